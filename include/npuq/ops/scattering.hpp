#pragma once

#include <npuq/ops/gathering.hpp>

namespace npuq::op {

/// The inverse of GATHER_ND, in the terms of gathering.hpp. Inputs: the updates, which are one slice for each entry,
/// and the indices. Each slice goes where its entry says. As in TFLite, the rest of the output is the stored number 0,
/// whatever the zero point.
struct scatter_nd {
    static constexpr std::string_view name = "SCATTER_ND";
    static constexpr signature takes{.inputs = {2, 2}, .types = all_types, .keeps_scaling = true};
    static constexpr int updates_input = 0, indices_input = 1, shape_input = 2;

    static constexpr auto rules() {
        return rule_list(rules::one_type<1>, rules::per_tensor<1>, rules::keeps_scaling,
                         rule{"scatter_indices", "the indices must be constant, distinct and within the output",
                              [](const call& c, interval) { return index_fault(c); }});
    }

    npuq::shape shape{};  ///< of the output

    constexpr void bind(parameter_reader& read) { shape = read.extents(shape_input, "shape"); }

    static constexpr bool only_moves(const call& c) { return index_fault(c).empty(); }

    constexpr inferred infer(const call& c) const {
        const tensor_info& indices = c.input(indices_input);
        if (const text fault = index_type_fault(indices); !fault.empty()) return fault;
        const npuq::shape& updates = c.input(updates_input).shape;
        const int entry_axes = indices.shape.rank() - 1, inner_axes = shape.rank() - indices.shape.from_end(1);
        bool fits = entry_axes >= 0 && inner_axes >= 0 && updates.rank() == entry_axes + inner_axes;
        for (int i = 0; fits && i < updates.rank(); ++i)
            fits = updates[i] == (i < entry_axes ? indices.shape[i] : shape.from_end(updates.rank() - i));
        if (!fits) return format("the indices ", indices.shape, " and the updates ", updates, " do not fit ", shape);
        return shape;
    }

    /// The updates may have any strides, so it takes one row of entries at a time, and copies each evenly spaced run.
    static constexpr void move(const call& c, moves& m) {
        const list<int> all_positions = positions(c);
        if (all_positions.size() < slice_count(c)) m.fill(m.out[0], 0);
        const int entry_axes = c.input(indices_input).shape.rank() - 1;
        operand updates = m.in[updates_input];
        if (entry_axes == 0) updates = updates.broadcast(updates.shape.inserted(0, 1));
        const int row_axis = max(entry_axes - 1, 0), length = updates.shape[row_axis];
        for (int row = 0; row < all_positions.size() / length; ++row) {
            const operand from = pick_batch(updates, row_axis, row);
            const operand into = m.out[0].reshaped(from.shape.with(0, slice_count(c)));
            list<int> places(length);
            for (int i = 0; i < length; ++i) places[i] = all_positions[row * length + i];
            for (const index_run& run : runs_of(places))
                m.copy(from.slice(0, run.first, run.count, run.step),
                       into.slice(0, run.source, run.count, run.source_step));
        }
    }

  private:
    /// How many slices the output has.
    static constexpr int slice_count(const call& c) {
        return c.output().shape.product(0, c.input(indices_input).shape.back());
    }

    /// Returns `gather_form::position` for each entry. The indices must be constant.
    static constexpr list<int> positions(const call& c) {
        const tensor_info& indices = c.input(indices_input);
        gather_form form{.count = indices.elements() / indices.shape.back(), .extents = {}};
        for (int i = 0; i < indices.shape.back(); ++i) form.extents.add(c.output().shape[i]);
        return form.positions(c.g, indices);
    }

    /// TFLite adds up the slices of equal entries, which no move can do.
    static constexpr text index_fault(const call& c) {
        if (c.input(indices_input).data.size() == 0) return format("they are computed");
        list<bool> taken(slice_count(c));
        for (int entry = 0; const int position : positions(c)) {
            if (position < 0) return format("entry ", entry, " lies outside ", c.output().shape);
            if (taken[position]) return format("entry ", entry, " repeats an earlier one");
            taken[position] = true;
            ++entry;
        }
        return {};
    }
};

}  // namespace npuq::op

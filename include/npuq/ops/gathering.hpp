#pragma once

#include <npuq/ops/moves.hpp>

// GATHER and GATHER_ND pick slices of a tensor, the data, at the places that a second tensor, the indices, names.
//
// An entry is the group of indices that names one slice: a single index for GATHER, and a row along the last axis of
// the indices for GATHER_ND. The axes of the data fall into four runs. The batch axes are shared with the indices, so
// each batch has entries of its own. The outer axes come next, then the indexed axes, of which an entry has an index
// for each, and last the inner axes. GATHER has one indexed axis, and GATHER_ND has no batch or outer axes.
namespace npuq {

/// What both operators come down to once each run of axes is merged. The data is [batches, outer, extents..., inner],
/// the indices are [batches, count, one for each extent], and the output is [batches, outer, count, inner].
struct gather_form {
    int batches = 1, outer = 1;
    int count = 1;  ///< of the entries in one batch
    int inner = 1;
    shape extents;  ///< of the indexed axes

    /// Returns the row-major position within `extents` that an entry names, or -1 if it lies outside. Entries are
    /// counted through all batches, and `index_at(i)` must give element i of the indices.
    constexpr int position(int entry, auto index_at) const {
        int at = 0;
        for (int axis = 0; axis < extents.rank(); ++axis) {
            const i64 index = index_at(entry * extents.rank() + axis);
            if (index < 0 || index >= extents[axis]) return -1;
            at = at * extents[axis] + static_cast<int>(index);
        }
        return at;
    }

    /// Returns the `position` of each entry of each batch. The indices must be constant.
    constexpr list<int> positions(const graph& g, const tensor_info& indices) const {
        list<int> all(batches * count);
        for (int entry = 0; entry < all.size(); ++entry)
            all[entry] = position(entry, [&](int i) { return g.integer(indices, i); });
        return all;
    }

    /// Whether every entry of constant indices lies within `extents`.
    constexpr bool holds_all(const graph& g, const tensor_info& indices) const {
        for (int entry = 0; entry < batches * count; ++entry)
            if (position(entry, [&](int i) { return g.integer(indices, i); }) < 0) return false;
        return true;
    }
};

/// Returns one batch of `data`, without the batch axes. `batch` counts through those in row-major order.
constexpr operand pick_batch(operand data, int batch_axes, int batch) {
    for (int i = batch_axes - 1; i >= 0; --i) {
        const int extent = data.shape[i];
        data = data.pick(i, batch % extent);
        batch /= extent;
    }
    return data;
}

constexpr text index_type_fault(const tensor_info& indices) {
    return unless(indices.type == element_type::int32 || indices.type == element_type::int64, "the indices are ",
                  name_of(indices.type), ", not int32 or int64");
}

namespace op {

/// Inputs: the data, and the indices. With constant indices it only moves data.
template <bool Nd>
struct gathering {
    static constexpr std::string_view name = Nd ? "GATHER_ND" : "GATHER";
    static constexpr signature takes{.inputs = {2, 2}, .types = all_types, .keeps_scaling = true};
    static constexpr int data_input = 0, indices_input = 1;

    static constexpr int copied_inputs = 1;

    int axis = 0;        ///< the indexed axis of GATHER
    int batch_dims = 0;  ///< how many batch axes GATHER has

    static constexpr bool only_moves(const call& c) { return c.input(indices_input).data.size() > 0; }

    constexpr inferred_shape infer(const call& c) const {
        const shape &in = c.input(data_input).shape, &indices = c.input(indices_input).shape;
        if (const text fault = index_type_fault(c.input(indices_input)); !fault.empty()) return fault;
        const auto [batch_end, indexed_begin, indexed_end, entries_end] = axes(c);
        if (indexed_begin < 0 || indexed_end > in.rank() || entries_end < 0 || batch_end < 0 ||
            batch_end > min(indexed_begin, entries_end) ||
            in.rank() + indices.rank() > shape::capacity() + batch_end + indexed_end - indexed_begin)
            return format("the indices ", indices, " and the axis do not fit ", in);
        // The output is the data with its indexed axes replaced by the axes that count entries.
        shape result;
        for (int i = 0; i < indexed_begin; ++i) result.add(in[i]);
        for (int i = 0; i < entries_end; ++i) {
            if (i >= batch_end) result.add(indices[i]);
            else if (indices[i] != in[i]) return format("the batches of ", indices, " and ", in, " differ");
        }
        for (int i = indexed_end; i < in.rank(); ++i) result.add(in[i]);
        if (only_moves(c) && !form(c).holds_all(c.g, c.input(indices_input)))
            return format("an index lies outside ", in);
        return result;
    }

    constexpr gather_form form(const call& c) const {
        const shape &in = c.input(data_input).shape, &indices = c.input(indices_input).shape;
        const auto [batch_end, indexed_begin, indexed_end, entries_end] = axes(c);
        gather_form result{.batches = in.product(0, batch_end),
                           .outer = in.product(batch_end, indexed_begin),
                           .count = indices.product(batch_end, entries_end),
                           .inner = in.product(indexed_end, in.rank()),
                           .extents = {}};
        for (int i = indexed_begin; i < indexed_end; ++i) result.extents.add(in[i]);
        return result;
    }

    /// Within each batch, it makes one copy of each run of entries that lie evenly spaced in the data.
    constexpr void move(const call& c, moves& m) const {
        const gather_form merged = form(c);
        const auto [batch_end, indexed_begin, indexed_end, entries_end] = axes(c);
        const list<int> all_positions = merged.positions(c.g, c.input(indices_input));
        const int along = indexed_begin - batch_end;  // the first indexed axis of one batch
        for (int batch = 0; batch < merged.batches; ++batch) {
            operand from = pick_batch(m.in[data_input], batch_end, batch);

            // The data may have any strides, so each entry becomes an offset in elements.
            list<int> offsets(merged.count);
            for (int entry = 0; entry < merged.count; ++entry) {
                int rest = all_positions[batch * merged.count + entry];
                for (int i = merged.extents.rank() - 1; i >= 0; --i) {
                    offsets[entry] += rest % merged.extents[i] * from.strides[along + i];
                    rest /= merged.extents[i];
                }
            }
            // A single axis of stride 1 replaces the indexed axes, so that an offset is an index along it.
            for (int i = indexed_begin + 1; i < indexed_end; ++i) from = from.pick(along, 0);
            from.strides[along] = 1;

            const operand into = m.out[0]
                                     .reshaped({merged.batches, m.out[0].shape.elements() / merged.batches})
                                     .pick(0, batch)
                                     .reshaped(from.shape.with(along, merged.count));
            for (const index_run& run : runs_of(offsets))
                m.copy(from.slice(along, run.source, run.count, run.source_step),
                       into.slice(along, run.first, run.count, run.step));
        }
    }

  private:
    /// Where the runs of axes begin and end. An end is the first axis past its run.
    struct axis_ranges {
        int batch_end;                   ///< in the data and in the indices
        int indexed_begin, indexed_end;  ///< in the data
        int entries_end;                 ///< in the indices, whose axes from `batch_end` up to this count entries
    };

    /// The result is not yet checked: `indexed_begin` is -1 if the data has no such `axis`.
    constexpr axis_ranges axes(const call& c) const {
        const shape& indices = c.input(indices_input).shape;
        if (Nd)
            return {.batch_end = 0,
                    .indexed_begin = 0,
                    .indexed_end = indices.from_end(1),
                    .entries_end = indices.rank() - 1};
        const shape& in = c.input(data_input).shape;
        const int indexed = in.has_axis(axis) ? in.axis(axis) : -1;
        return {.batch_end = indices.axis(batch_dims),
                .indexed_begin = indexed,
                .indexed_end = indexed + 1,
                .entries_end = indices.rank()};
    }
};

using gather = gathering<false>;
using gather_nd = gathering<true>;

}  // namespace op
}  // namespace npuq

#pragma once

#include <npuq/ops/moves.hpp>

namespace npuq {

/// What GATHER and GATHER_ND come down to. The data is [batches, outer, extents..., inner], the indices are
/// [batches, count, one for each extent], and the output is [batches, outer, count, inner].
struct gather_form {
    int batches = 1, outer = 1, count = 1, inner = 1;
    shape extents;

    /// The position of entry `entry` of the indices among the elements of `extents`, or -1 if it lies outside.
    constexpr int position(int entry, auto index_at) const {
        int at = 0;
        for (int axis = 0; axis < extents.rank(); ++axis) {
            const i64 index = index_at(entry * extents.rank() + axis);
            if (index < 0 || index >= extents[axis]) return -1;
            at = at * extents[axis] + static_cast<int>(index);
        }
        return at;
    }
};

namespace op {

/// Inputs: data, indices. With constant indices it only moves data.
template <bool Nd>
struct gathering {
    static constexpr std::string_view name = Nd ? "GATHER_ND" : "GATHER";
    static constexpr signature takes{.inputs = {2, 2}, .types = all_types, .keeps_scaling = true};

    static constexpr int copied_inputs = 1;

    int axis = 0;        ///< of GATHER
    int batch_dims = 0;  ///< likewise

    static constexpr bool only_moves(const call& c) { return c.input(1).data.size() > 0; }

    constexpr inferred infer(const call& c) const {
        const shape &in = c.input().shape, &indices = c.input(1).shape;
        if (c.input(1).type != element_type::int32 && c.input(1).type != element_type::int64)
            return format("the indices are ", name_of(c.input(1).type), ", not int32 or int64");
        const auto [batch, first, end, last_index] = axes(c);
        if (first < 0 || end > in.rank() || last_index < 0 || batch < 0 || batch > min(first, last_index) ||
            in.rank() + indices.rank() > shape::capacity() + batch + end - first)
            return format("the indices ", indices, " and the axis do not fit ", in);
        shape result;
        for (int i = 0; i < first; ++i) result.add(in[i]);
        for (int i = 0; i < last_index; ++i) {
            if (i >= batch) result.add(indices[i]);
            else if (indices[i] != in[i]) return format("the batches of ", indices, " and ", in, " differ");
        }
        for (int i = end; i < in.rank(); ++i) result.add(in[i]);
        if (only_moves(c) && positions(c).contains(-1)) return format("an index lies outside ", in);
        return result;
    }

    constexpr gather_form form(const call& c) const {
        const shape &in = c.input().shape, &indices = c.input(1).shape;
        const auto [batch, first, end, last_index] = axes(c);
        gather_form result{in.product(0, batch),
                           in.product(batch, first),
                           indices.product(batch, last_index),
                           in.product(end, in.rank()),
                           {}};
        for (int i = first; i < end; ++i) result.extents.add(in[i]);
        return result;
    }

    constexpr void move(const call& c, moves& m) const {
        const gather_form f = form(c);
        const auto [batch, first, end, last_index] = axes(c);
        const list<int> all = positions(c);
        for (int b = 0; b < f.batches; ++b) {
            operand from = m.in[0];
            for (int i = 0, rest = b; i < batch; ++i)
                from = from.pick(batch - 1 - i, rest % from.shape[batch - 1 - i]), rest /= m.in[0].shape[batch - 1 - i];
            const int along = first - batch;
            shape extents = from.shape;
            for (int i = first + 1; i < end; ++i) extents = extents.without(along);
            const operand into = m.out[0]
                                     .reshaped({f.batches, m.out[0].shape.elements() / f.batches})
                                     .pick(0, b)
                                     .reshaped(extents.with(along, f.count));
            // Each entry becomes an offset along one axis of unit stride.
            list<int> offsets(f.count);
            for (int entry = 0; entry < f.count; ++entry)
                for (int i = f.extents.rank() - 1, rest = all[b * f.count + entry]; i >= 0; rest /= f.extents[i--])
                    offsets[entry] += rest % f.extents[i] * from.strides[along + i];
            for (int i = first + 1; i < end; ++i) from = from.pick(along, 0);
            from.strides[along] = 1;
            for (const index_run& run : runs_of(offsets))
                m.copy(from.slice(along, run.source, run.count, run.source_step),
                       into.slice(along, run.first, run.count, run.step));
        }
    }

  private:
    /// The data's axes from `first` up to `end` are indexed, and the indices' axes up to `last_index` count entries.
    struct axis_ranges {
        int batch, first, end, last_index;
    };

    constexpr axis_ranges axes(const call& c) const {
        const shape& indices = c.input(1).shape;
        if (Nd) return {0, 0, indices.from_end(1), indices.rank() - 1};
        const int first = c.input().shape.has_axis(axis) ? c.input().shape.axis(axis) : -1;
        return {indices.axis(batch_dims), first, first + 1, indices.rank()};
    }

    constexpr list<int> positions(const call& c) const {
        const gather_form f = form(c);
        list<int> all(f.batches * f.count);
        for (int entry = 0; entry < all.size(); ++entry)
            all[entry] = f.position(entry, [&](int i) { return c.g.integer(c.input(1), i); });
        return all;
    }
};

using gather = gathering<false>;
using gather_nd = gathering<true>;

}  // namespace op
}  // namespace npuq

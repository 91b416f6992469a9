#pragma once

#include <npuq/ops/moves.hpp>

// The operators that pad a tensor. They only move data, in the terms of moves.hpp.
//
// `before` and `after` say for each axis how many elements are added at its start and at its end. The middle is the
// part of the output that holds the input, and the borders are the rest.
namespace npuq::op {

/// Returns the shape of `in` with this padding, or why the padding does not suit it.
constexpr inferred_shape infer_padded(const shape& in, const shape& before, const shape& after) {
    shape result = in;
    bool fits = before.rank() == in.rank() && after.rank() == in.rank();
    for (int i = 0; fits && i < in.rank(); ++i) {
        fits = min(before[i], after[i]) >= 0 && max(before[i], after[i]) <= limits::tensor_bytes;
        if (fits) result[i] += before[i] + after[i];
    }
    if (!fits) return format("the padding ", before, " and ", after, " does not fit ", in);
    return result;
}

/// Calls `border(part)` for the borders of `out`, two for each axis, and returns the middle. The parts do not overlap,
/// and some may be empty.
constexpr operand for_each_border(operand out, const shape& before, const shape& after, auto border) {
    for (int axis = 0; axis < before.rank(); ++axis) {
        const int middle = out.shape[axis] - before[axis] - after[axis];
        border(out.slice(axis, 0, before[axis]));
        border(out.slice(axis, before[axis] + middle, after[axis]));
        out = out.slice(axis, before[axis], middle);
    }
    return out;
}

/// PAD pads with real zero, and PADV2 with its second input, a scalar. The padding is a parameter, and comes last.
template <bool WithValue>
struct constant_pad {
    static constexpr std::string_view name = WithValue ? "PADV2" : "PAD";
    static constexpr signature takes{.inputs = {1, WithValue ? 2 : 1}, .types = all_types, .keeps_scaling = true};
    static constexpr int value_input = 1;  ///< of PADV2
    static constexpr int padding_input = WithValue ? 2 : 1;

    static constexpr bool holds_whole_inputs = true;

    shape before{}, after{};

    constexpr void bind(parameter_reader& read) {
        read.pairs(padding_input, "padding", read.site().input().shape.rank(), before, after);
    }

    constexpr inferred_shape infer(const call& c) const {
        if (c.has_input(value_input)) {
            const tensor_info& value = c.input(value_input);
            if (value.elements() != 1 || value.type != c.input().type)
                return format("the value is ", value, ", not one ", name_of(c.input().type));
        }
        return infer_padded(c.input().shape, before, after);
    }

    constexpr void move(const call& c, moves& m) const {
        // The borders are filled if the stored number is known now, and otherwise copied from the value when it runs.
        bool known = true;
        i64 stored = c.output().zero_point();
        if (c.has_input(value_input)) {
            const tensor_info& value = c.input(value_input);
            known = value.data.size() > 0 && is_quantized(value.type);
            if (known) {
                stored = c.g.integer(value, 0);
                if (const auto requantize = change_between(value, c.output())) stored = (*requantize)(stored);
            }
        }
        const operand middle = for_each_border(m.out[0], before, after, [&](const operand& border) {
            if (known) m.fill(border, static_cast<u64>(stored));
            else m.copy(m.in[value_input].reshaped({}), border, value_input);
        });
        m.copy(m.in[0], middle);
    }
};

using pad = constant_pad<false>;
using padv2 = constant_pad<true>;

/// Pads with mirror images of the input: 1 2 3 becomes 2 1 2 3 2, or 1 1 2 3 3 if it is `symmetric`.
struct mirror_pad {
    static constexpr std::string_view name = "MIRROR_PAD";
    static constexpr signature takes = moves_one_input;
    static constexpr int padding_input = 1;

    shape before{}, after{};
    flag symmetric{};  ///< the mirror image starts with the edge itself

    constexpr void bind(parameter_reader& read) {
        read.pairs(padding_input, "padding", read.site().input().shape.rank(), before, after);
    }

    constexpr inferred_shape infer(const call& c) const {
        const shape& in = c.input().shape;
        for (int i = 0; i < min(in.rank(), min(before.rank(), after.rank())); ++i)
            if (max(before[i], after[i]) > in[i] - (symmetric ? 0 : 1))
                return format("axis ", i, " of ", in, " is too short to mirror");
        return infer_padded(in, before, after);
    }

    constexpr void move(const call& /*c*/, moves& m) const { mirror(m.in[0], m.out[0], /*axis=*/0, m); }

  private:
    /// Pads along `axis` and every later one. Each axis gives up to three parts: two that run backwards, and the
    /// middle.
    constexpr void mirror(const operand& from, const operand& into, int axis, moves& m) const {
        if (axis == from.shape.rank()) return m.copy(from, into);
        constexpr int backwards = -1;
        const int extent = from.shape[axis], leading = before[axis], trailing = after[axis];
        const int skipped = symmetric ? 0 : 1;  // the edge itself
        if (leading > 0)
            mirror(from.slice(axis, leading - 1 + skipped, leading, backwards), into.slice(axis, 0, leading), axis + 1,
                   m);
        mirror(from, into.slice(axis, leading, extent), axis + 1, m);
        if (trailing > 0)
            mirror(from.slice(axis, extent - 1 - skipped, trailing, backwards),
                   into.slice(axis, leading + extent, trailing), axis + 1, m);
    }
};

}  // namespace npuq::op

#pragma once

#include <npuq/ops/moves.hpp>

namespace npuq::op {

constexpr inferred infer_padded(const shape& in, const shape& before, const shape& after) {
    shape result = in;
    bool fits = before.rank() == in.rank() && after.rank() == in.rank();
    for (int i = 0; fits && i < in.rank(); ++i) {
        fits = min(before[i], after[i]) >= 0 && max(before[i], after[i]) <= limits::tensor_bytes;
        if (fits) result[i] += before[i] + after[i];
    }
    if (!fits) return format("the padding ", before, " and ", after, " does not fit ", in);
    return result;
}

/// Calls `border(part)` for the parts of `out` around its middle, which it returns.
constexpr operand for_each_border(operand out, const shape& before, const shape& after, auto border) {
    for (int axis = 0; axis < before.rank(); ++axis) {
        const int middle = out.shape[axis] - before[axis] - after[axis];
        border(out.slice(axis, 0, before[axis]));
        border(out.slice(axis, before[axis] + middle, after[axis]));
        out = out.slice(axis, before[axis], middle);
    }
    return out;
}

/// PAD pads with real zero, and PADV2 with its second input, a scalar.
template <bool WithValue>
struct constant_pad {
    static constexpr std::string_view name = WithValue ? "PADV2" : "PAD";
    static constexpr signature takes{.inputs = {1, WithValue ? 2 : 1}, .types = all_types, .keeps_scaling = true};

    shape before{}, after{};

    constexpr void bind(parameter_reader& read) {
        read.pairs(WithValue ? 2 : 1, "padding", read.site().input().shape.rank(), before, after);
    }

    constexpr inferred infer(const call& c) const {
        if (c.has_input(1) && (c.input(1).elements() != 1 || c.input(1).type != c.input().type))
            return format("the value is ", c.input(1), ", not one ", name_of(c.input().type));
        return infer_padded(c.input().shape, before, after);
    }

    constexpr void move(const call& c, moves& m) const {
        const bool known = !c.has_input(1) || (c.input(1).data.size() > 0 && is_quantized(c.input(1).type));
        i64 value = c.output().zero_point();
        if (c.has_input(1) && known) {
            value = c.g.integer(c.input(1), 0);
            if (const auto change = change_between(c.input(1), c.output())) value = (*change)(value);
        }
        const operand middle = for_each_border(m.out[0], before, after, [&](const operand& border) {
            if (known) m.fill(border, static_cast<u64>(value));
            else m.copy(m.in[1].reshaped({}), border, 1);
        });
        m.copy(m.in[0], middle);
    }
};

using pad = constant_pad<false>;
using padv2 = constant_pad<true>;

struct mirror_pad {
    static constexpr std::string_view name = "MIRROR_PAD";
    static constexpr signature takes = moves_one_input;

    shape before{}, after{};
    flag symmetric{};  ///< the mirror image starts with the edge itself

    constexpr void bind(parameter_reader& read) {
        read.pairs(1, "padding", read.site().input().shape.rank(), before, after);
    }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        for (int i = 0; i < min(in.rank(), min(before.rank(), after.rank())); ++i)
            if (max(before[i], after[i]) > in[i] - (symmetric ? 0 : 1))
                return format("axis ", i, " of ", in, " is too short to mirror");
        return infer_padded(in, before, after);
    }

    constexpr void move(const call& /*c*/, moves& m) const { mirror(m.in[0], m.out[0], 0, m); }

  private:
    constexpr void mirror(const operand& from, const operand& into, int axis, moves& m) const {
        if (axis == from.shape.rank()) return m.copy(from, into);
        const int extent = from.shape[axis], skip = symmetric ? 0 : 1, first = before[axis], last = after[axis];
        if (first > 0) mirror(from.slice(axis, first - 1 + skip, first, -1), into.slice(axis, 0, first), axis + 1, m);
        mirror(from, into.slice(axis, first, extent), axis + 1, m);
        if (last > 0)
            mirror(from.slice(axis, extent - 1 - skip, last, -1), into.slice(axis, first + extent, last), axis + 1, m);
    }
};

}  // namespace npuq::op

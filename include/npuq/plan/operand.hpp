#pragma once

#include <npuq/plan/draft.hpp>
#include <npuq/plan/nest.hpp>

namespace npuq::plan {

/// Elements in memory: a tensor, a part of one, or a temporary.
struct operand {
    place at;
    element_type type = element_type::int8;
    npuq::shape shape;
    npuq::shape strides;  ///< in elements
    int zero_point = 0;

    constexpr bool dense() const {
        for (int axis = shape.rank() - 1, stride = 1; axis >= 0; stride *= shape[axis--])
            if (shape[axis] > 1 && strides[axis] != stride) return false;
        return true;
    }

    /// Of a dense operand.
    constexpr operand reshaped(const npuq::shape& to) const { return {at, type, to, to.strides(), zero_point}; }

    /// `count` indices along an axis, from `first` on and `step` apart.
    constexpr operand slice(int axis, int first, int count, int step = 1) const {
        return {at + first * strides[axis] * bytes_of(type), type, shape.with(axis, count),
                strides.with(axis, count == 1 ? strides[axis] : strides[axis] * step), zero_point};
    }

    constexpr operand with_zero_point(int value) const { return {at, type, shape, strides, value}; }
};

/// The loops over `out` that read `a` and `b` with broadcasting.
constexpr nest broadcast_nest(const operand& out, const operand& a, const operand& b) {
    nest loops{out.shape, {out.strides, {}, {}}};
    for (int back = out.shape.rank(); back >= 1; --back) {
        const bool repeats = out.shape.from_end(back) > 1;
        loops.strides[1].add(repeats && a.shape.from_end(back) == 1 ? 0 : a.strides.from_end(back));
        loops.strides[2].add(repeats && b.shape.from_end(back) == 1 ? 0 : b.strides.from_end(back));
    }
    return loops;
}

}  // namespace npuq::plan

#pragma once

#include <npuq/ir/nest.hpp>
#include <npuq/quant/element_type.hpp>

namespace npuq {

/// A byte of a buffer.
struct address {
    int buffer = -1;
    int offset = 0;

    NPUQ_PER_ISA constexpr bool exists() const { return buffer >= 0; }
    constexpr address operator+(int bytes) const { return {buffer, offset + bytes}; }
    friend constexpr bool operator==(address, address) = default;
};

/// Elements in memory: a tensor, a part of one, or a temporary.
struct operand {
    address at;
    element_type type = element_type::int8;
    npuq::shape shape;
    npuq::shape strides;  ///< in elements; 0 repeats a value
    int zero_point = 0;

    constexpr bool dense() const {
        for (int axis = shape.rank() - 1, stride = 1; axis >= 0; stride *= shape[axis--])
            if (shape[axis] > 1 && strides[axis] != stride) return false;
        return true;
    }

    /// Whether the last axis is adjacent elements, and no other repeats or runs backwards.
    constexpr bool has_dense_pixels() const {
        for (int axis = 0; axis < shape.rank(); ++axis)
            if (shape[axis] > 1 && (axis + 1 == shape.rank() ? strides[axis] != 1 : strides[axis] <= 0)) return false;
        return true;
    }

    /// The same elements in the same order with another shape. It has no address if no strides can say that, which is
    /// never so for a dense operand.
    constexpr operand reshaped(const npuq::shape& to) const {
        operand result{at, type, to, to.strides(), zero_point};
        if (dense()) return result;
        const nest runs = nest{shape, {strides, strides, strides}}.merged();
        for (int axis = to.rank() - 1, run = runs.extents.rank() - 1, used = 1; axis >= 0; --axis) {
            if (used == runs.extents[run] && run > 0) {
                --run;
                used = 1;
            }
            if (runs.extents[run] / used % to[axis] != 0) return {};
            result.strides[axis] = runs.strides[0][run] * used;
            used *= to[axis];
        }
        return result;
    }

    /// `count` indices along an axis, from `first` on and `step` apart.
    constexpr operand slice(int axis, int first, int count, int step = 1) const {
        return {at + first * strides[axis] * bytes_of(type), type, shape.with(axis, count),
                strides.with(axis, count <= 1 ? strides[axis] : strides[axis] * step), zero_point};
    }

    /// The first `extents[axis]` indices along each axis.
    constexpr operand corner(const npuq::shape& extents) const { return {at, type, extents, strides, zero_point}; }

    /// One index along an axis, without that axis.
    constexpr operand pick(int axis, int index) const {
        return {slice(axis, index, 1).at, type, shape.without(axis), strides.without(axis), zero_point};
    }

    /// Makes two axes of one, the second of extent `inner`.
    constexpr operand split(int axis, int inner) const {
        return {at, type, shape.with(axis, inner).inserted(axis, shape[axis] / inner),
                strides.inserted(axis, strides[axis] * inner), zero_point};
    }

    /// Axis i of the result is axis `order[i]` of this.
    constexpr operand permuted(const npuq::shape& order) const {
        operand result = *this;
        for (int i = 0; i < order.rank(); ++i) {
            result.shape[i] = shape[order[i]];
            result.strides[i] = strides[order[i]];
        }
        return result;
    }

    /// With its last two axes exchanged.
    constexpr operand transposed() const {
        operand result = *this;
        const int last = shape.rank() - 1;
        std::swap(result.shape[last], result.shape[last - 1]);
        std::swap(result.strides[last], result.strides[last - 1]);
        return result;
    }

    /// Repeats along every axis where this has extent 1, or none, and `to` has more.
    constexpr operand broadcast(const npuq::shape& to) const {
        operand result{at, type, to, {}, zero_point};
        for (int back = to.rank(); back >= 1; --back)
            result.strides.add(shape.from_end(back) < to.from_end(back) ? 0 : strides.from_end(back));
        return result;
    }

    constexpr operand with_zero_point(int value) const { return {at, type, shape, strides, value}; }

    /// The same bytes as narrower elements, which form a new last axis.
    constexpr operand in_parts(element_type part) const {
        const int count = bytes_of(type) / bytes_of(part);
        operand result{at, part, shape, strides, 0};
        for (int& stride : result.strides) stride *= count;
        if (count > 1) {
            result.shape.add(count);
            result.strides.add(1);
        }
        return result;
    }
};

/// The loops over `out` that read `a` and `b` with broadcasting.
constexpr nest broadcast_nest(const operand& out, const operand& a, const operand& b) {
    return {out.shape, {out.strides, a.broadcast(out.shape).strides, b.broadcast(out.shape).strides}};
}

}  // namespace npuq

#pragma once

#include <npuq/backends/ethosu/reduction.hpp>
#include <npuq/ops/comparison.hpp>
#include <npuq/ops/conversion.hpp>

// Comparisons, selections and casts, made of arithmetic and LUTs. The Ethos-U85 has modes of its own for them.
namespace npuq::ethosu {

/// The same bytes as integers with no zero point.
constexpr operand as_stored(const operand& x) {
    const element_type type = x.type == element_type::boolean   ? element_type::int8
                              : x.type == element_type::float32 ? element_type::int32
                                                                : x.type;
    return {x.at, type, x.shape, x.strides};
}

/// Copies integers into a type of at most 32 bits that holds them.
constexpr void widen(const lowering& to, const operand& in, const operand& out) {
    if (in.type == out.type) copy(to, in, out);
    else to.map(elementwise(elementwise_mode::mul), in, 1, out);
}

/// The LUT that gives the byte `of_sign(x)` for each int8 x.
constexpr address sign_lut(const lowering& to, auto of_sign) {
    return to.plan.constant(byte_table(element_type::int8, of_sign), 1);
}

/// Writes the byte `of_sign(a - b)`, which may depend only on the sign, since the difference saturates to 8 bits.
constexpr void by_difference(const lowering& to, const operand& a, const operand& b, const operand& out, auto of_sign) {
    const operand bytes = lowering::as_narrow(out);
    operation difference = elementwise(elementwise_mode::sub);
    if (a.type == element_type::int8) {
        difference.lut = sign_lut(to, of_sign);
        return to.combine(difference, a, b, bytes);
    }
    const integer_arithmetic on{to};
    const operand first = on.centered(a), second = on.centered(b);
    const operand wide = to.plan.temporary(element_type::int32, out.shape);
    const operand narrow = to.plan.temporary(element_type::int8, out.shape);
    on.apply(difference, first, second, wide);
    on.rescale(wide, {}, narrow);
    to.pass(narrow, bytes, no_clamp, sign_lut(to, of_sign));
}

template <bool Less, bool Equal, bool Greater>
constexpr void lower(const op::comparison<Less, Equal, Greater>& op, const call& c, const lowering& to) {
    const auto holds = [](i64 difference) { return difference < 0 ? Less : difference > 0 ? Greater : Equal; };
    const auto scaled = [&](int input, i64 stored) {
        if (!op.is_scaled(c)) return stored;
        return rescale((stored - c.input(input).zero_point()) * (1 << op.headroom), op.factor(c, input));
    };
    // Beside a number, 8-bit data needs only a LUT.
    for (const int data : {0, 1}) {
        const std::optional<int> number = to.plan.value_of(to.input(1 - data));
        if (!number || bytes_of(c.input().type) > 1) continue;
        const i64 threshold = scaled(1 - data, *number);
        const list<int> entries = byte_table(
            c.input().type, [&](int x) { return holds((scaled(data, x) - threshold) * (data == 0 ? 1 : -1)); });
        const operand& out = to.output();
        return to.pass(to.input(data), {out.at, c.input().type, out.shape, out.strides}, no_clamp,
                       to.plan.constant(entries, 1));
    }
    // Equal scalings keep the order of the stored numbers, unless rounding merges neighbours.
    if (!op.is_scaled(c) || (scale_equally(c.input(0), c.input(1)) && scaled(0, c.input().zero_point() + 1) > 2))
        return by_difference(to, as_stored(to.input(0)), as_stored(to.input(1)), to.output(), holds);
    const integer_arithmetic on{to};
    const auto on_common_scale = [&](int input) {
        const multiplier m = op.factor(c, input);
        return on.multiply(on.multiply(on.centered(to.input(input)), 1 << op.headroom), m.value, m.shift);
    };
    const operand first = on_common_scale(0), second = on_common_scale(1);
    by_difference(to, first, second, to.output(), holds);
}

/// Each side is multiplied by 1 where it is chosen and by 0 elsewhere, and the two are added.
template <bool Broadcasts>
constexpr void lower(const op::selection<Broadcasts>& op, const call& c, const lowering& to) {
    // The bits of every type are taken as a signed integer.
    const element_type type = bytes_of(c.output().type) == 1   ? element_type::int8
                              : bytes_of(c.output().type) == 2 ? element_type::int16
                                                               : element_type::int32;
    const auto part = [&](int input, const operand& chosen) {
        operand factor = as_stored(chosen);
        if (type != factor.type) {
            factor = to.plan.temporary(type, chosen.shape);
            widen(to, as_stored(chosen), factor);
        }
        const operand product = to.plan.temporary(type, c.output().shape);
        to.combine(elementwise(elementwise_mode::mul), to.input(input).in_parts(type), factor, product);
        return product;
    };
    const operand condition = to.input(2).reshaped(op.condition_shape(c));
    const operand opposite = to.plan.temporary(element_type::boolean, condition.shape);
    flip_bits(to, condition, opposite);
    const operand first = part(0, condition), second = part(1, opposite);
    to.combine(elementwise(elementwise_mode::add), first, second, to.output().in_parts(type));
}

/// An integer that does not grow keeps its low bytes, and an int64 is its two halves.
constexpr void lower(const op::cast& /*op*/, const call& /*c*/, const lowering& to) {
    const operand in = as_stored(to.input()), out = as_stored(to.output());
    const int rank = in.shape.rank();
    if (to.output().type == element_type::boolean) {
        const operand zero = to.plan.scalar(in.type, 0);
        return by_difference(to, in, zero, out, [](int x) { return x != 0; });
    }
    if (bytes_of(out.type) == bytes_of(in.type)) return copy(to, in, out);
    if (bytes_of(out.type) < bytes_of(in.type)) return copy(to, in.in_parts(out.type).pick(rank, 0), out);
    if (out.type != element_type::int64) return widen(to, in, out);
    const operand halves = out.in_parts(element_type::int32), signs = to.plan.temporary(element_type::int8, in.shape);
    widen(to, in, halves.pick(rank, 0));
    by_difference(to, in, to.plan.scalar(in.type, 0), signs, [](int x) { return x < 0 ? -1 : 0; });
    widen(to, signs, halves.pick(rank, 1));
}

}  // namespace npuq::ethosu

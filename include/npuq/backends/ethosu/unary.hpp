#pragma once

#include <npuq/backends/ethosu/integer_arithmetic.hpp>

namespace npuq::ethosu {

constexpr void lower(const integer::lookup& op, const call& /*c*/, const lowering& to) {
    to.pass(to.input(), to.output(), no_clamp, to.plan.constant(op.entries.as_blob()));
}

/// An operation that multiplies by a number and then by `m`. The scale register has no sign, so the number takes it.
constexpr operation amplifier(multiplier m, clamp_range range) {
    operation op = elementwise(elementwise_mode::mul, to_register({abs(m.value), m.shift}));
    op.range = range;
    op.scalar = m.value < 0 ? -1 : 1;
    return op;
}

/// Runs an `amplifier` with a further gain of at most 128. An 8-bit scalar needs a zero point to hold some of those.
constexpr void amplify(const lowering& to, const operation& op, const operand& in, const operand& out, int gain = 1) {
    gain *= op.scalar;
    int zero_point = 0;
    if (in.type == element_type::int8 && gain > 0) zero_point = -1;
    if (in.type == element_type::uint8 && gain < 0) zero_point = 128;
    to.map(op, in, gain + zero_point, out, zero_point);
}

/// A function that rescales positive inputs is the sum of that, clamped at zero, and of what `lower_half(part, result)`
/// makes of the input's negative part.
constexpr void by_sign(const lowering& to, multiplier positive, const operand& in, const operand& out,
                       auto lower_half) {
    const operand negative = to.plan.temporary(in.type, in.shape, in.zero_point);
    const operand lower = to.plan.temporary(out.type, out.shape, out.zero_point),
                  upper = to.plan.temporary(out.type, in.shape, out.zero_point);
    to.pass(in, negative, {no_clamp.low, in.zero_point});
    lower_half(negative, lower);
    amplify(to, amplifier(positive, {out.zero_point, no_clamp.high}), in, upper);
    to.combine(elementwise(elementwise_mode::add), lower, upper, out);
}

/// The NPU adds and subtracts only the zero point of 8-bit data by itself.
constexpr bool has_wide_zero_point(const operand& x) { return bytes_of(x.type) > 1 && x.zero_point != 0; }

/// Rescales the input into the output by way of int32, which serves any type and any zero point.
constexpr void rescale_as_int32(const lowering& to, multiplier m, bool rounds_once, clamp_range range) {
    const integer_arithmetic on{to};
    const operand in = on.centered(to.input()), &out = to.output();
    const bool adds_apart = has_wide_zero_point(out);
    operation last =
        adds_apart ? elementwise(elementwise_mode::add) : elementwise(elementwise_mode::mul, {1, m.shift}, rounds_once);
    last.range = range;
    last.lut = to.lut;
    if (!adds_apart) return on.apply(last, in, m.value, out);
    const operand product = to.plan.temporary(element_type::int32, in.shape);
    on.rescale(in, m, product, rounds_once);
    on.apply(last, product, out.zero_point, out.with_zero_point(0));
}

constexpr void lower(const integer::rescale& line, const call& /*c*/, const lowering& to) {
    if (line.positive != line.negative)
        return by_sign(to, line.positive, to.input(), to.output(), [&](const operand& part, const operand& result) {
            amplify(to, amplifier(line.negative, line.range), part, result);
        });
    if (has_wide_zero_point(to.input()) || has_wide_zero_point(to.output()))
        return rescale_as_int32(to, line.positive, line.rounds_once, line.range);
    operation op = amplifier(line.positive, line.range);
    op.rounding = rounding_for(line.rounds_once);
    op.lut = to.lut;
    amplify(to, op, to.input(), to.output());
}

constexpr void lower(const integer::wide_rescale& op, const call& /*c*/, const lowering& to) {
    rescale_as_int32(to, op.factor, op.rounds_once, no_clamp);
}

/// A 1x1 pool rescales, and the output stage has the function.
constexpr operation sigmoid_or_tanh(const integer::sigmoid_or_tanh& form) {
    operation op = pooling(pooling_mode::average, to_register(form.factor));
    op.function = form.tanh ? built_in_function::tanh : built_in_function::sigmoid;
    return op;
}

constexpr void lower(const integer::sigmoid_or_tanh& op, const call& /*c*/, const lowering& to) {
    to.map(sigmoid_or_tanh(op), to.input(), to.output());
}

}  // namespace npuq::ethosu

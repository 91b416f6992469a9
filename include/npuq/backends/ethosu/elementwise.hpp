#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/integer_arithmetic.hpp>
#include <npuq/backends/ethosu/unary.hpp>

namespace npuq::ethosu {

/// Both operands go to 16 bits on the common scale, and the rest is done in 32.
constexpr void square_difference(const lowering& to, const sum_scaling& scaling, const operand& a, const operand& b,
                                 const operand& out) {
    const operand first = to.plan.temporary(element_type::int16, a.shape),
                  second = to.plan.temporary(element_type::int16, b.shape);
    amplify(to, amplifier(scaling.first, no_clamp), a, first, 1 << scaling.headroom);
    amplify(to, amplifier(scaling.second, no_clamp), b, second, 1 << scaling.headroom);
    const operand difference = to.plan.temporary(element_type::int32, out.shape);
    to.combine(elementwise(elementwise_mode::sub), first, second, difference);
    const integer_arithmetic on{to};
    on.rescale(on.multiply(difference, difference), scaling.result, out);
}

/// The NPU shifts both operands of a sum up as TFLite does, scales one of them, and halves the other.
constexpr void lower(const integer::add& sum, const call& /*c*/, const lowering& to) {
    const sum_scaling& scaling = sum.scaling;
    if (sum.what == arithmetic::squared_difference)
        return square_difference(to, scaling, to.input(0), to.input(1), to.output());
    operation op = elementwise(sum.what == arithmetic::add ? elementwise_mode::add : elementwise_mode::sub,
                               to_register(scaling.result), scaling.result_rounds_once);
    op.operands_round_once = scaling.operands_round_once;
    const bool scales_second = scaling.first == to_multiplier(0.5);
    const multiplier m = scales_second ? scaling.second : scaling.first;
    op.scaling = scales_second ? operand_scaling::second : operand_scaling::first;
    op.first_scale = {static_cast<u32>(m.value), m.shift - scaling.headroom};
    op.range = sum.range;
    op.lut = to.lut;
    to.combine(op, to.input(0), to.input(1), to.output());
}

constexpr operation product_times(multiplier factor) { return elementwise(elementwise_mode::mul, to_register(factor)); }

constexpr void lower(const integer::multiply& product, const call& /*c*/, const lowering& to) {
    operation op = product_times(product.factor);
    op.rounding = rounding_for(product.rounds_once);
    op.range = product.range;
    op.lut = to.lut;
    to.combine(op, to.input(0), to.input(1), to.output());
}

constexpr elementwise_mode mode_of(arithmetic what) {
    switch (what) {
    case arithmetic::add: return elementwise_mode::add;
    case arithmetic::sub: return elementwise_mode::sub;
    case arithmetic::mul: return elementwise_mode::mul;
    case arithmetic::maximum: return elementwise_mode::max;
    default: return elementwise_mode::min;
    }
}

constexpr void lower(const integer::plain_binary& op, const call& /*c*/, const lowering& to) {
    to.combine(elementwise(mode_of(op.what)), to.input(0).with_zero_point(0), to.input(1).with_zero_point(0),
               to.output().with_zero_point(0));
}

/// Whether the result is always the larger of what the two sides' lines give, as it is if no slope is above 1. The
/// lines round differently, so this tries the inputs near zero with the steepest slope.
constexpr bool is_larger_line(const integer::prelu& op, const call& c) {
    const tensor_info &in = c.input(), &slopes = c.input(1);
    if (!slopes.is_constant || bytes_of(in.type) > 1 || in.shape != c.output().shape) return false;
    i64 steepest = range_of(slopes.type).low;
    for (int i = 0; i < slopes.elements(); ++i) steepest = max(steepest, c.g.integer(slopes, i));
    steepest -= slopes.zero_point();
    if (steepest <= 0) return true;
    // Each line is within one step of its real value, so their order is certain once they are a few steps apart.
    constexpr i64 far = 256, safe_gap = 4;
    const i64 gap_when_far = rescale(far, op.positive) - rescale(far * steepest, op.negative);
    const i64 doubtful = gap_when_far > safe_gap ? divide_up(far * safe_gap, gap_when_far) : far;
    const interval stored = range_of(in.type);
    const i64 last = min(stored.high - in.zero_point(), doubtful);
    for (i64 x = max(stored.low - in.zero_point(), -doubtful); x <= last; ++x) {
        const i64 lead = rescale(x, op.positive) - rescale(x * steepest, op.negative);
        if (x < 0 ? lead > 0 : lead < 0) return false;
    }
    return true;
}

/// The line of the negative side, for every element of `in`.
constexpr void multiply_by_slopes(const integer::prelu& op, const call& c, const lowering& to, const operand& in,
                                  const operand& out) {
    // With fewer pixels, fetching a scale record for each channel takes longer than the convolution saves.
    constexpr int fewest_pixels = 256, fewest_channels = 8;
    const tensor_info& slopes = c.input(1);
    const int depth = in.shape.from_end(1);
    const bool per_channel = slopes.is_constant && slopes.elements() == depth && slopes.shape.from_end(1) == depth;
    const bool large_image = in.shape.rank() == 4 && depth >= fewest_channels && depth <= largest_extent &&
                             in.shape[height_axis] * in.shape[width_axis] >= fewest_pixels;
    if (!per_channel || !large_image || bytes_of(in.type) > 1 || in.shape != out.shape)
        return to.combine(product_times(op.negative), in, to.input(1), out);
    integer::bound_convolution layer = channel_products(in.shape);
    layer.weights.channel_step = 1;
    layer.weights.is_unsigned = true;
    layer.scaling = channel_scaling::by(op.negative);
    // Only unsigned weights may have a zero point, so the slopes count from the lowest value of their type.
    const i64 lowest = range_of(slopes.type).low;
    list<i64> weights(depth);
    for (int i = 0; i < depth; ++i) weights[i] = c.g.integer(slopes, i) - lowest;
    layer.weights.zero_point = static_cast<int>(slopes.zero_point() - lowest);
    layer.weight_bytes = to.plan.g.keep(weights, 1);
    convolve(to, layer, in, out);
}

/// The line of the positive side, for every element of `in`.
constexpr operand positive_line(const integer::prelu& op, const lowering& to, const operand& in, const operand& like) {
    if (op.positive == multiplier{} && in.zero_point == like.zero_point) return in;
    const operand line = to.plan.temporary(like.type, like.shape, like.zero_point);
    amplify(to, amplifier(op.positive, no_clamp), in, line);
    return line;
}

/// The same for 8-bit values, but the lowest value wherever `in` is negative.
constexpr operand positive_side(const integer::prelu& op, const lowering& to, const operand& in, const operand& like) {
    const list<int> entries = byte_table(in.type, [&](int x) {
        return x < in.zero_point ? range_of(in.type).low
                                 : saturate(rescale(x - in.zero_point, op.positive) + like.zero_point, in.type);
    });
    const operand side = to.plan.temporary(like.type, like.shape);
    to.pass(in, side, no_clamp, to.plan.constant(entries, 1));
    return side;
}

/// The NPU takes a maximum three times as fast as a sum. So the result is the larger of two lines where the slopes
/// allow that. Else it is the larger of the positive side and of the negative side, which is zero for positive inputs.
constexpr void lower(const integer::prelu& op, const call& c, const lowering& to) {
    constexpr int fewest_for_a_lut = 1024;  // elements, on which a maximum saves what loading the LUT costs
    const operand &in = to.input(), &out = to.output();
    const bool two_lines = is_larger_line(op, c);
    if (!two_lines && (bytes_of(in.type) > 1 || in.shape != out.shape || in.shape.elements() < fewest_for_a_lut))
        return by_sign(to, op.positive, in, out, [&](const operand& part, const operand& result) {
            multiply_by_slopes(op, c, to, part, result);
        });
    operand negative = in;
    if (!two_lines) {
        negative = to.plan.temporary(in.type, in.shape, in.zero_point);
        to.pass(in, negative, {no_clamp.low, in.zero_point});
    }
    const operand sloped = to.plan.temporary(out.type, out.shape, out.zero_point);
    multiply_by_slopes(op, c, to, negative, sloped);
    const operand straight = two_lines ? positive_line(op, to, in, out) : positive_side(op, to, in, out);
    to.combine(elementwise(elementwise_mode::max), sloped.with_zero_point(0), straight.with_zero_point(0),
               out.with_zero_point(0));
}

}  // namespace npuq::ethosu

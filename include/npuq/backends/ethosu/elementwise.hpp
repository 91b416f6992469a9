#pragma once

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
                               to_register(scaling.result));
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

constexpr void lower(const integer::prelu& op, const call& /*c*/, const lowering& to) {
    by_sign(to, op.positive, to.input(0), to.output(), [&](const operand& part, const operand& result) {
        to.combine(product_times(op.negative), part, to.input(1), result);
    });
}

}  // namespace npuq::ethosu

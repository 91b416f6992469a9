#pragma once

#include <npuq/backends/ethosu/elementwise.hpp>
#include <npuq/backends/ethosu/logic.hpp>
#include <npuq/backends/ethosu/u85/lowering.hpp>
#include <npuq/ops/comparison.hpp>
#include <npuq/ops/conversion.hpp>

// The elementwise operators for which the Ethos-U55 has no modes. A mask is -1 where something holds, and 0 elsewhere.
namespace npuq::ethosu::u85 {

constexpr void mask_to_boolean(const lowering& to, const operand& mask) {
    to.map(elementwise(elementwise_mode::bit_and), mask, 1, mask);
}

/// There is no mode for "less", so those operands change places.
template <bool Less, bool Equal, bool Greater>
constexpr void lower(const op::comparison<Less, Equal, Greater>& comparison, const call& c, const lowering& to) {
    using enum elementwise_mode;
    operation op = elementwise(Less == Greater ? (Equal ? cmp_eq : cmp_ne) : Equal ? cmp_ge : cmp_gt);
    const int first = Less && !Greater ? 1 : 0, second = 1 - first;
    const operand out = as_stored(to.output());
    if (comparison.is_scaled(c)) {
        op.headroom = comparison.headroom;
        const auto scale_of = [&](int input) {
            const multiplier m = comparison.factor(c, input);
            return to_register({m.value, m.shift - op.headroom});
        };
        op.first_scale = scale_of(first);
        op.second_scale = scale_of(second);
        to.combine(op, to.input(first), to.input(second), out);
    } else {
        to.combine(op, as_stored(to.input(first)), as_stored(to.input(second)), out);
    }
    mask_to_boolean(to, out);
}

template <bool Broadcasts>
constexpr void lower(const op::selection<Broadcasts>& selection, const call& c, const lowering& to) {
    const operand out = as_stored(to.output());
    const operand condition = as_stored(to.input(2)).reshaped(selection.condition_shape(c));
    // The bits of uint8 are taken as int8, so that a mask has their type.
    const element_type type = bytes_of(out.type) == 1 ? element_type::int8 : carrier_of(out.type);
    const auto bits = [&](const operand& x) { return operand{x.at, type, x.shape, x.strides}; };
    const operand mask = to.plan.temporary(type, condition.shape);
    const operand chosen = to.plan.temporary(type, out.shape), others = to.plan.temporary(type, out.shape);
    to.map(elementwise(elementwise_mode::mul), condition, -1, mask);
    to.combine(elementwise(elementwise_mode::bit_and), bits(to.input(0)), mask, chosen);
    to.combine(elementwise(elementwise_mode::and_not), bits(to.input(1)), mask, others);
    to.combine(elementwise(elementwise_mode::bit_or), chosen, others, bits(out));
}

/// Elementwise operations take at most 32 bits, so an int64 is its two halves.
constexpr void lower(const op::cast& /*op*/, const call& c, const lowering& to) {
    const auto half = [](const operand& x, int which) {
        return x.in_parts(element_type::int32).pick(x.shape.rank(), which);
    };
    const auto low_half = [&](const operand& x) { return x.type == element_type::int64 ? half(x, 0) : as_stored(x); };
    if (c.input().type == c.output().type) return ethosu::copy(to.shared(), to.input(), to.output());
    const operand in = low_half(to.input()), out = low_half(to.output());
    if (c.output().type == element_type::boolean) {
        to.map(elementwise(elementwise_mode::cmp_ne), in, 0, out);
        return mask_to_boolean(to, out);
    }
    operation keep_low_bits = elementwise(elementwise_mode::add);
    keep_low_bits.range = wrapping;
    to.map(keep_low_bits, in, 0, out);
    if (c.output().type != element_type::int64) return;
    operation extend_sign = elementwise(elementwise_mode::shr);
    extend_sign.rounding = ethosu::rounding_mode::truncate;
    to.map(extend_sign, out, 31, half(to.output(), 1));
}

constexpr void lower(const integer::plain_binary& op, const call& c, const lowering& to) {
    if (op.what != arithmetic::div) return ethosu::lower(op, c, to.shared());
    // A quotient by zero is undefined on the NPU, which cannot fail a run. So those divisors become -1, and their
    // results 0.
    const operand divisor = as_stored(to.input(1)), out = as_stored(to.output());
    const operand is_zero = to.plan.temporary(divisor.type, divisor.shape),
                  safe = to.plan.temporary(divisor.type, divisor.shape),
                  quotient = to.plan.temporary(out.type, out.shape);
    to.map(elementwise(elementwise_mode::cmp_eq), divisor, 0, is_zero);
    to.combine(elementwise(elementwise_mode::bit_or), divisor, is_zero, safe);
    to.combine(elementwise(elementwise_mode::div), as_stored(to.input(0)), safe, quotient);
    to.combine(elementwise(elementwise_mode::and_not), quotient, is_zero, out);
}

}  // namespace npuq::ethosu::u85

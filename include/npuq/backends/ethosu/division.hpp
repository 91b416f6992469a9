#pragma once

#include <npuq/backends/ethosu/integer_arithmetic.hpp>

// integer::divide, step by step in 32 bits. What depends on the divisor alone comes from LUTs.
namespace npuq::ethosu {

/// Looks up 8-bit values in a LUT of int32, whose first entry is for the lowest value.
constexpr operand look_up_words(const lowering& to, const operand& in, const list<int>& entries) {
    const operand words = to.plan.temporary(element_type::int32, in.shape);
    // Such a LUT is indexed by the result of an operation as an int8.
    operation op = elementwise(elementwise_mode::sub);
    op.lut = to.plan.constant(entries, 4);
    to.map(op, in.with_zero_point(0), in.type == element_type::uint8 ? 128 : 0, words);
    return words;
}

constexpr void lower(const integer::divide& op, const call& /*c*/, const lowering& to) {
    using enum elementwise_mode;
    const integer_arithmetic on{to};
    const operand &divisor = to.input(1), &out = to.output();
    list<int> signs, inverses, shifts;
    for (i64 b = range_of(divisor.type).low; b <= range_of(divisor.type).high; ++b) {
        const integer::divide::divisor prepared = op.prepare(static_cast<int>(b) - divisor.zero_point);
        signs.add(prepared.sign);
        inverses.add(prepared.inverse);
        shifts.add(prepared.shift);
    }

    const operand dividend = on.centered(to.input(0)), a = to.plan.temporary(element_type::int32, out.shape);
    on.apply(elementwise(mul), dividend, look_up_words(to, divisor, signs), a);
    // The larger of a number and its complement has a zero for each of its leading sign bits.
    const operand headroom = on.subtract(on.leading_zeros(on.at_least(a, on.subtract(-1, a))), 1);
    const operand filled = on.apply(shl, a, headroom);
    const operand quotient = on.multiply(filled, look_up_words(to, divisor, inverses), 31);
    const operand product = on.multiply(quotient, op.factor.value, 31);

    // The shift rounds halves up. Subtracting one from a negative number makes that away from zero.
    const operand lowered = on.add(product, on.at_most(on.at_least(a, -1), 0));
    const operand shift = look_up_words(to, divisor, shifts);
    const operand steps = on.apply(shr, lowered, on.add(headroom, shift));

    // This is 1 where the dividend is zero and the shift is positive, and else 0.
    const operand step_from_zero = on.at_least(on.at_most(on.subtract(1, on.multiply(a, a)), shift), 0);
    // Vela narrows 32 bits to 8 in products, and never in sums.
    operation narrow = elementwise(mul);
    narrow.range = op.range;
    on.apply(narrow, on.add(steps, step_from_zero), 1, out);
}

}  // namespace npuq::ethosu

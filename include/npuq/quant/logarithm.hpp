#pragma once

#include <npuq/quant/fixed_point.hpp>

// The fixed-point logarithm whose last bits decide TFLite's 8-bit LOG_SOFTMAX, with Qm as in fixed_point.hpp.
//
// It is written once for both processors, over an `Arithmetic` whose values are 32-bit numbers or whole tensors of
// them. That has `add`, `subtract`, `shift_left`, `leading_zeros`, `reciprocal`, and
// `multiply(a, b, shift)`, which is `rescale(a, {b, shift})` with saturation. No call has two calls as its arguments.
namespace npuq::inline NPUQ_ISA_NAME::fixed_point {

inline constexpr i32 ln_2 = 1488522236;  // Q0

/// The arithmetic on single numbers.
struct scalar_arithmetic {
    static constexpr i64 add(i64 a, i64 b) { return a + b; }
    static constexpr i64 subtract(i64 a, i64 b) { return a - b; }
    static constexpr i64 shift_left(i64 a, i64 bits) { return a << bits; }
    static constexpr i64 leading_zeros(i64 a) { return 32 - bits_in(static_cast<u64>(a)); }
    static constexpr i64 reciprocal(i64 d) { return fixed_point::reciprocal(static_cast<i32>(d)); }
    static constexpr i64 multiply(i64 a, i64 b, int shift = 0) {
        const i64 product = shift_half_up(a * b, min(shift, 31));
        return clamp(shift_half_away(product, max(shift - 31, 0)), -0x7fffffff - 1, 0x7fffffff);
    }
};

/// ln(r) + ln(2) / 4 in Q6, for r in Q0 between the root of 1/2 and 1. It is a quotient of two cubics in the distance
/// of r from `middle`, the fourth root of 1/2, where it is zero.
template <class Arithmetic, class Value>
constexpr Value logarithm_near_one(const Arithmetic& on, const Value& r) {
    constexpr i32 middle = 1805811301;
    // With f as the fourth root of 2, these are 11 f / 240, f / 20, 2 / f - f and f / 4, in Q0.
    constexpr i32 cubic_above = 117049297, quadratic_below = 127690142, constant_below = 1057819769,
                  linear_below = 638450708;
    const auto times = [&](const auto& a, const auto& b) { return on.multiply(a, b, 31); };

    const Value distance = on.subtract(r, middle);
    const Value mean = on.add(on.multiply(distance, 1, 1), middle);
    const Value q = on.multiply(distance, 2);
    const Value square = times(q, q);

    const Value cubic_term = times(times(q, square), cubic_above);
    const Value above = on.add(times(q, r), cubic_term);
    const Value bracket = on.add(on.add(times(square, quadratic_below), q), constant_below);
    const Value linear_term = times(q, linear_below);
    const Value below_less_one = on.add(times(mean, bracket), linear_term);

    // Half of the divisor is rounded down, and the dividend goes to Q6 with its halves away from zero.
    const Value half_below = on.add(on.multiply(on.subtract(below_less_one, 1), 1, 1), 1 << 30);
    const Value inverse = on.multiply(on.reciprocal(half_below), 2);
    return times(on.multiply(on.multiply(above, 2), 1 << 30, 31 + 6), inverse);
}

/// ln(x) in Q5, for x >= 1 in Q12. It writes x as r times a power of the root of 2, with r between the root of 1/2
/// and 1. Shifting brings x between 1/2 and 1, and a value in the lower part of that is then multiplied by the root.
template <class Arithmetic, class Value>
constexpr Value logarithm(const Arithmetic& on, const Value& x) {
    constexpr i32 root_of_half = 1518500250;  // Q0
    constexpr int integer_bits = 12;
    constexpr i32 quarter = 1 << 23;  // Q6

    const Value zeros = on.leading_zeros(x);
    const Value normalized = on.shift_left(x, on.subtract(zeros, 1));
    const Value is_low = on.subtract(on.leading_zeros(on.multiply(x, root_of_half, 31)), zeros);  // 0 or 1
    const Value raised = on.multiply(on.multiply(normalized, root_of_half, 31), 2);
    const Value r = on.add(on.multiply(on.subtract(raised, normalized), is_low), normalized);
    const Value fraction = logarithm_near_one(on, r);

    // The power counts quarters of a bit, less the one that `fraction` holds.
    const Value half_bits_down = on.add(on.multiply(zeros, 2), is_low);
    const Value power = on.subtract(4 * (integer_bits + 1) - 1, on.multiply(half_bits_down, 2));
    return on.multiply(on.add(on.multiply(on.multiply(power, quarter), ln_2, 31), fraction), 2);
}

}  // namespace npuq::inline NPUQ_ISA_NAME::fixed_point

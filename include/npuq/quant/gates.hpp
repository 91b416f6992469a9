#pragma once

#include <npuq/quant/multiplier.hpp>

// The 16-bit sigmoid and tanh of TFLite's LSTM on int8 data, which differ in their last bits from those of its LOGISTIC
// and TANH. Qm means a 16-bit number with m integer bits and 15 - m fraction bits.
namespace npuq::inline NPUQ_ISA_NAME::gates {

inline constexpr int one_in_q0 = 32767;  ///< Q0 cannot hold 1, so its largest value stands in.
inline constexpr int one_in_q2 = 1 << 13;

/// The nearest 16-bit value.
constexpr int saturate(i64 value) { return static_cast<int>(clamp(value, -32768, 32767)); }

/// The product of a Qm and a Qn number in Q(m + n), with halves rounded up.
constexpr int multiply(int a, int b) { return saturate((i64{a} * b + (1 << 14)) >> 15); }

// The constants of the exponential, all in Q0. The powers are exp(-1/4), exp(-1/2), exp(-1) and so on, as far as they
// are not zero.
inline constexpr int eighth = 1 << 12, third = 10923, exp_of_minus_eighth = 28918;
inline constexpr int power_count = 6;
inline constexpr int powers[power_count] = {25520, 19875, 12055, 4435, 600, 11};

/// Newton's method for a reciprocal starts from 48/17 - 32/17 d, in Q2.
inline constexpr int intercept = 23130, slope = -15420, newton_steps = 3;

/// exp(x) in Q0, for x <= 0 with `integer_bits` integer bits. fixed_point::exp_of_negative explains the method.
constexpr int exp_of_negative(int x, int integer_bits) {
    if (x == 0) return one_in_q0;
    const int quarter = 1 << (13 - integer_bits);
    const int part = (x & (quarter - 1)) - quarter;
    const int offset = (part << integer_bits) + eighth;
    const int square = multiply(offset, offset);
    const int upper_terms = static_cast<int>(shift_half_away(multiply(square, square), 2)) + multiply(square, offset);
    const int series = offset + static_cast<int>(shift_half_away(multiply(upper_terms, third) + square, 1));
    int result = saturate(exp_of_minus_eighth + multiply(exp_of_minus_eighth, series));

    int quarters = (part - x) / quarter;
    for (int bit = 0; quarters != 0; ++bit) {
        if ((quarters & 1) != 0) result = bit < power_count ? multiply(result, powers[bit]) : 0;
        quarters >>= 1;
    }
    return result;
}

/// 2 / (1 + x) in Q2, for x in [0, 1] in Q0. It is the reciprocal of (1 + x) / 2, by Newton's method as in
/// fixed_point::reciprocal.
constexpr int twice_reciprocal(int x) {
    const int denominator = (x + 32768) / 2;
    int estimate = intercept + multiply(denominator, slope);
    for (int step = 0; step < newton_steps; ++step)
        estimate += saturate(4 * multiply(estimate, one_in_q2 - multiply(denominator, estimate)));
    return estimate;
}

/// The sigmoid in Q0 of x in Q3. For a positive x it is 1 / (1 + exp(-x)), and the rest follows by symmetry.
constexpr int sigmoid(int x) {
    if (x == 0) return 1 << 14;
    const int of_abs = saturate(2 * twice_reciprocal(exp_of_negative(-abs(x), 3)));
    return x > 0 ? of_abs : one_in_q0 - of_abs;
}

/// tanh in Q0 of an x with `integer_bits` integer bits. For a positive x it is 2 / (1 + exp(-2x)) - 1, and reading x
/// with one more integer bit doubles it.
constexpr int tanh(int x, int integer_bits) {
    if (x == 0) return 0;
    const int of_abs = saturate(4 * (twice_reciprocal(exp_of_negative(-abs(x), integer_bits + 1)) - one_in_q2));
    return x > 0 ? of_abs : -of_abs;
}

}  // namespace npuq::inline NPUQ_ISA_NAME::gates

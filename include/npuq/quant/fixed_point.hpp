#pragma once

#include <npuq/quant/multiplier.hpp>

// The fixed-point exponential and reciprocal whose last bits decide TFLite's 8-bit softmax. Qm means a 32-bit number
// with m integer bits and 31 - m fraction bits.
namespace npuq::inline NPUQ_ISA_NAME::fixed_point {

/// exp(x) in Q0, for x <= 0 in Q5.
constexpr i32 exp_of_negative(i32 x) {
    if (x == 0) return 0x7fffffff;
    constexpr i32 quarter = 1 << 24;                 // Q5
    constexpr i32 eighth = 1 << 28;                  // Q0
    constexpr i32 third = 715827883;                 // Q0
    constexpr i32 exp_of_minus_eighth = 1895147668;  // Q0

    // x is split into a part in [-1/4, 0), less a whole number of quarters. The exponential of the part comes from the
    // Taylor series around -1/8, up to the fourth power of the offset from there.
    const i32 part = (x & (quarter - 1)) - quarter;
    const i32 offset = part * 32 + eighth;  // Q0
    const i32 square = high_multiply(offset, offset);
    const i32 cube = high_multiply(square, offset);
    const auto upper_terms = static_cast<i32>(shift_half_away(high_multiply(square, square), 2)) + cube;
    const auto series = static_cast<i32>(offset + shift_half_away(high_multiply(upper_terms, third) + square, 1));
    i64 result = exp_of_minus_eighth + high_multiply(exp_of_minus_eighth, series);

    // Each bit of the number of quarters stands for a factor: exp(-1/4), exp(-1/2), exp(-1) and so on, in Q0.
    constexpr i32 powers[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
    int quarters = static_cast<int>((i64{part} - x) / quarter);
    for (int bit = 0; quarters != 0; ++bit) {
        if ((quarters & 1) != 0) result = (result * powers[bit] + (1 << 30)) >> 31;
        quarters >>= 1;
    }
    return static_cast<i32>(result);
}

/// Newton's method for 1/d starts from 48/17 - 32/17 d, in Q2, and takes three steps.
inline constexpr i32 reciprocal_intercept = 1515870810;
inline constexpr i32 reciprocal_slope = -1010580540;
inline constexpr i32 one_in_q2 = 1 << 29;
inline constexpr int reciprocal_steps = 3;

/// 1/d in Q2, for d in [1/2, 1) in Q0.
constexpr i32 reciprocal(i32 d) {
    const auto times = [](i64 a, i64 b) { return shift_half_up(a * b, 31); };  // high_multiply, where none saturates
    i64 estimate = reciprocal_intercept + times(d, reciprocal_slope);
    for (int step = 0; step < reciprocal_steps; ++step) estimate += 4 * times(estimate, one_in_q2 - times(d, estimate));
    return static_cast<i32>(estimate);
}

/// 1/sqrt(x) as a multiplier, as TFLite's GetInvSqrtQuantizedMultiplierExp gives it.
constexpr multiplier inverse_root(i32 x) {
    if (x <= 1) return {.value = 0x7fffffff, .shift = 31};

    // Factors of four bring x / 2^29 into [1/4, 1), and each moves the root by one bit. The shift starts from
    // 28 fraction bits of the root and 14 for the root of 2^28; the remaining root of 2 is divided out at the end.
    int shift = 28 + 14;
    for (; x >= 1 << 29; ++shift) x /= 4;
    for (; x < 1 << 27; --shift) x *= 4;

    // A step of Newton's method is root = 3/2 root - x/2 root^3, in Q3. The integer bits of factors add up in their
    // product, so the cube is Q9 and the difference is Q6 until they are scaled back.
    constexpr int newton_steps = 5;
    constexpr i32 one = 1 << 28;
    constexpr i32 three_halves = 3 << 27;
    const auto half_x = static_cast<i32>(shift_half_away(x >> 1, 1));
    const auto saturating_times = [](i32 value, int factor) {
        return static_cast<i32>(clamp(i64{value} * factor, -0x7fffffff - 1, 0x7fffffff));
    };
    i32 root = one;
    for (int step = 0; step < newton_steps; ++step) {
        const i32 cube = saturating_times(high_multiply(high_multiply(root, root), root), 64);
        root = saturating_times(high_multiply(three_halves, root) - high_multiply(half_x, cube), 8);
    }
    constexpr i32 root_of_half = 1518500250;  // Q0
    return {.value = high_multiply(root, root_of_half) << max(31 - shift, 0), .shift = max(shift, 31)};
}

}  // namespace npuq::inline NPUQ_ISA_NAME::fixed_point

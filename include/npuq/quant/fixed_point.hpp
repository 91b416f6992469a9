#pragma once

#include <npuq/quant/multiplier.hpp>

// The fixed-point exponential and reciprocal whose last bits decide TFLite's 8-bit softmax. Qm means a 32-bit number
// with m integer bits and 31 - m fraction bits.
namespace npuq::inline NPUQ_ISA_NAME::fixed_point {

/// exp(x) in Q0, for x <= 0 in Q5.
constexpr i32 exp_of_negative(i32 x) {
    if (x == 0) return 0x7fffffff;
    // x = offset - 1/8 - quarters / 4, with the offset in [-1/8, 1/8), where four terms of the series are enough.
    constexpr i32 quarter = 1 << 24, exp_of_minus_eighth = 1895147668, third = 715827883;
    const i32 part = (x & (quarter - 1)) - quarter, offset = part * 32 + (1 << 28);
    const i32 square = high_multiply(offset, offset), cube = high_multiply(square, offset);
    const auto upper_terms = static_cast<i32>(shift_half_away(high_multiply(square, square), 2)) + cube;
    const auto series = static_cast<i32>(offset + shift_half_away(high_multiply(upper_terms, third) + square, 1));
    i64 result = exp_of_minus_eighth + high_multiply(exp_of_minus_eighth, series);
    // exp(-1/4), exp(-1/2), exp(-1) and so on, one for each bit of the quarters.
    constexpr i32 powers[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
    for (int quarters = static_cast<int>((i64{part} - x) / quarter), bit = 0; quarters != 0; quarters >>= 1, ++bit)
        if ((quarters & 1) != 0) result = (result * powers[bit] + (1 << 30)) >> 31;
    return static_cast<i32>(result);
}

/// Newton's method for 1/d starts from 48/17 - 32/17 d, in Q2, and takes three steps.
inline constexpr i32 reciprocal_intercept = 1515870810, reciprocal_slope = -1010580540, one_in_q2 = 1 << 29;
inline constexpr int reciprocal_steps = 3;

/// 1/d in Q2, for d in [1/2, 1) in Q0.
constexpr i32 reciprocal(i32 d) {
    const auto times = [](i64 a, i64 b) { return shift_half_up(a * b, 31); };  // high_multiply, where none saturates
    i64 estimate = reciprocal_intercept + times(d, reciprocal_slope);
    for (int step = 0; step < reciprocal_steps; ++step) estimate += 4 * times(estimate, one_in_q2 - times(d, estimate));
    return static_cast<i32>(estimate);
}

/// 1/sqrt(x), by five steps of Newton's method in Q3 on x brought into [1/4, 1).
constexpr multiplier inverse_root(i32 x) {
    if (x <= 1) return {0x7fffffff, 31};
    int shift = 42;
    for (; x >= 1 << 29; ++shift) x /= 4;
    for (; x < 1 << 27; --shift) x *= 4;
    const auto half = static_cast<i32>(shift_half_away(x >> 1, 1));
    const auto times = [](i32 value, int factor) {
        return static_cast<i32>(clamp(i64{value} * factor, -0x7fffffff - 1, 0x7fffffff));
    };
    i32 root = 1 << 28;
    for (int step = 0; step < 5; ++step) {
        const i32 cube = times(high_multiply(high_multiply(root, root), root), 64);
        root = times(high_multiply(3 << 27, root) - high_multiply(half, cube), 8);
    }
    constexpr i32 root_of_half = 1518500250;
    return {high_multiply(root, root_of_half) << max(31 - shift, 0), max(shift, 31)};
}

}  // namespace npuq::inline NPUQ_ISA_NAME::fixed_point

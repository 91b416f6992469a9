#pragma once

#include <npuq/quant/multiplier.hpp>

// The fixed-point exponential and reciprocal whose last bits decide TFLite's 8-bit softmax. Qm means a 32-bit number
// with m integer bits and 31 - m fraction bits.
namespace npuq::fixed_point {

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
    i32 estimate = reciprocal_intercept + high_multiply(d, reciprocal_slope);
    for (int step = 0; step < reciprocal_steps; ++step)
        estimate += 4 * high_multiply(estimate, one_in_q2 - high_multiply(d, estimate));
    return estimate;
}

}  // namespace npuq::fixed_point

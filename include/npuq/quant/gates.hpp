#pragma once

#include <npuq/quant/multiplier.hpp>

// The 16-bit sigmoid and tanh of TFLite's integer LSTM, which differ in their last bits from those of its LOGISTIC and
// TANH. Qm means a 16-bit number with m integer bits and 15 - m fraction bits.
namespace npuq::inline NPUQ_ISA_NAME::gates {

constexpr int saturate(i64 value) { return static_cast<int>(clamp(value, -32768, 32767)); }
constexpr int multiply(int a, int b) { return saturate((i64{a} * b + (1 << 14)) >> 15); }

/// exp(x) in Q0, for x <= 0 with `bits` integer bits; by the method of fixed_point::exp_of_negative.
constexpr int exp_of_negative(int x, int bits) {
    if (x == 0) return 32767;
    constexpr int exp_of_minus_eighth = 28918, third = 10923, powers[] = {25520, 19875, 12055, 4435, 600, 11, 0};
    const int quarter = 1 << (13 - bits), part = (x & (quarter - 1)) - quarter, offset = (part << bits) + (1 << 12);
    const int square = multiply(offset, offset),
              upper_terms = static_cast<int>(shift_half_away(multiply(square, square), 2)) + multiply(square, offset);
    const int series = offset + static_cast<int>(shift_half_away(multiply(upper_terms, third) + square, 1));
    int result = saturate(exp_of_minus_eighth + multiply(exp_of_minus_eighth, series));
    for (int quarters = (part - x) / quarter, bit = 0; quarters != 0; quarters >>= 1, ++bit)
        if ((quarters & 1) != 0) result = bit < 7 ? multiply(result, powers[bit]) : 0;
    return result;
}

/// 2 / (1 + x) in Q2, for x in [0, 1] in Q0; by the method of fixed_point::reciprocal.
constexpr int twice_reciprocal(int x) {
    const int half = (x + 32768) / 2;
    int estimate = 23130 + multiply(half, -15420);
    for (int step = 0; step < 3; ++step) estimate += saturate(4 * multiply(estimate, 8192 - multiply(half, estimate)));
    return estimate;
}

/// From Q3 to Q0.
constexpr int sigmoid(int x) {
    if (x == 0) return 1 << 14;
    const int upper = saturate(2 * twice_reciprocal(exp_of_negative(-abs(x), 3)));
    return x > 0 ? upper : 32767 - upper;
}

/// From `bits` integer bits to Q0.
constexpr int tanh(int x, int bits) {
    if (x == 0) return 0;
    const int size = saturate(4 * (twice_reciprocal(exp_of_negative(-abs(x), bits + 1)) - 8192));
    return x > 0 ? size : -size;
}

}  // namespace npuq::inline NPUQ_ISA_NAME::gates

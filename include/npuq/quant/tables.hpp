#pragma once

#include <npuq/base/list.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/real.hpp>
#include <npuq/quant/scaling.hpp>

// Lookup tables (LUTs), with the values that TFLite's kernels give them and in the forms that the NPU reads. An 8-bit
// LUT has an entry for each input. A 16-bit one cuts the inputs into 512 segments of 128, and has a pair for each: the
// base is the value at the start of the segment, and the slope is the difference to the next base.
namespace npuq {

/// The 8-bit LUT of `function(q)`, from the lowest value of the input type on.
constexpr list<int> byte_table(element_type input, auto function) {
    list<int> lut(256);
    const int lowest = static_cast<int>(range_of(input).low);
    for (int i = 0; i < 256; ++i) lut[i] = static_cast<int>(function(lowest + i));
    return lut;
}

/// The 16-bit LUT that approximates `gain * function(x)` for x from `first` to `last`. As in TFLite, each base is moved
/// by half the error that interpolating makes at the middle of its segment.
template <std::floating_point Real>
constexpr list<int> interpolated_table(Real first, Real last, Real gain, auto function) {
    using real::unfused;
    constexpr int segments = 512;
    constexpr float far_beyond_int16 = 1e9F;  // keeps the product finite
    const Real step = unfused((last - first) / segments);
    const auto start_of = [&](int i) { return first + unfused(static_cast<Real>(i) * step); };
    const auto scaled = [&](Real x) {
        return unfused(clamp(function(x), -far_beyond_int16 / gain, far_beyond_int16 / gain) * gain);
    };
    list<int> lut(2 * segments);
    // The end of the last segment has no pair, but gives the last slope.
    for (int i = 0; i <= segments; ++i) {
        const Real x = i == segments ? last : start_of(i);
        i64 base = round_half_away(scaled(x));
        if (i < segments) {
            const i64 interpolated = round_half_away((scaled(start_of(i + 1)) + static_cast<Real>(base)) / 2);
            base -= shift_half_away(interpolated - round_half_away(scaled(x + step / 2)), 1);
        }
        base = clamp(base, -32768, 32767);
        if (i < segments) lut[2 * i] = static_cast<int>(base);
        if (i > 0) lut[2 * i - 1] = static_cast<int>(clamp(base - lut[2 * i - 2], -32768, 32767));
    }
    return lut;
}

/// Looks up an int16 value in a 16-bit LUT. Its upper nine bits choose the segment, and the lower seven interpolate.
NPUQ_PER_ISA constexpr int interpolate(const i16* lut, int value) {
    const i16* pair = lut + 2 * (256 + (value >> 7));
    const int base = pair[0];
    const int slope = pair[1];
    return clamp(base + ((slope * (value & 127) + 64) >> 7), -32768, 32767);
}

/// The LUT that the 16-bit sigmoid and tanh of both TFLite and the NPU interpolate. Entry i is 65536 sigmoid(i / 24),
/// moved by half the error of interpolating linearly. That error is an eighth of the second difference.
constexpr list<int> sigmoid_table() {
    const auto exact = [](int i) { return 65536 / (1 + real::exp(i / -24.0)); };
    list<int> lut(256, 65535);
    double before = exact(-1);
    double here = exact(0);
    for (int i = 0; i < 255; ++i) {
        const double after = exact(i + 1);
        lut[i] = round_half_away(here - (before - 2 * here + after) / 16);
        before = here;
        here = after;
    }
    return lut;
}

/// The 16-bit sigmoid or tanh of `x / 12288`, in Q0.15, interpolated in the entries of `sigmoid_table`.
template <std::integral Entry>
NPUQ_PER_ISA constexpr int squash(const Entry* sigmoid, bool tanh, i64 x) {
    // Entries are 12288 / 24 = 2^9 apart. tanh(x) is 2 sigmoid(2x) - 1, so it passes them twice as fast.
    const int fraction_bits = tanh ? 8 : 9;
    const int index = static_cast<int>(min(abs(x) >> fraction_bits, 255));
    // This is the sigmoid of the absolute value, with 24 fraction bits for tanh and otherwise 25.
    const i64 of_abs = index == 255 ? (tanh ? 0xffff << 8 : 0x7fff << 10)
                                    : (sigmoid[index] << fraction_bits) +
                                          (abs(x) & ((1 << fraction_bits) - 1)) * (sigmoid[index + 1] - sigmoid[index]);
    // Negative inputs follow by symmetry. Their ties round down, so that the two sides mirror each other.
    if (tanh) return static_cast<int>((x < 0 ? (1 << 23) - of_abs + 127 : of_abs - (1 << 23) + 128) >> 8);
    return static_cast<int>((x < 0 ? (1 << 25) - of_abs + 511 : of_abs + 512) >> 10);
}

}  // namespace npuq

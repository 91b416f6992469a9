#pragma once

#include <npuq/base/list.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/real.hpp>
#include <npuq/quant/scaling.hpp>

// Tables as TFLite's kernels fill them, in the forms that the NPU looks up.
namespace npuq {

/// `function(q)` for each value of an 8-bit type, from the lowest on.
constexpr list<int> byte_table(element_type input, auto function) {
    list<int> table(256);
    for (int i = 0, lowest = static_cast<int>(range_of(input).low); i < 256; ++i)
        table[i] = static_cast<int>(function(lowest + i));
    return table;
}

/// 512 pairs of a base and a slope, which approximate `function` from `first` to `last`. Its values times `gain` are
/// int16. Each base is moved by half the error at the middle of its step.
template <std::floating_point Real>
constexpr list<int> interpolated_table(Real first, Real last, Real gain, auto function) {
    using real::unfused;
    const Real step = unfused((last - first) / 512);
    const auto at = [&](int i) { return first + unfused(static_cast<Real>(i) * step); };
    const auto scaled = [&](Real x) { return unfused(clamp(function(x), -1e9F / gain, 1e9F / gain) * gain); };
    list<int> table(1024);
    for (int i = 0; i <= 512; ++i) {
        const Real x = i == 512 ? last : at(i);
        i64 base = round_half_away(scaled(x));
        if (i < 512) {
            const i64 between = round_half_away((scaled(at(i + 1)) + static_cast<Real>(base)) / 2);
            base -= shift_half_away(between - round_half_away(scaled(x + step / 2)), 1);
        }
        base = clamp(base, -32768, 32767);
        if (i < 512) table[2 * i] = static_cast<int>(base);
        if (i > 0) table[2 * i - 1] = static_cast<int>(clamp(base - table[2 * i - 2], -32768, 32767));
    }
    return table;
}

NPUQ_PER_ISA constexpr int interpolate(const i16* table, int value) {
    const i16* entry = table + 2 * (256 + (value >> 7));
    return clamp(entry[0] + ((entry[1] * (value & 127) + 64) >> 7), -32768, 32767);
}

/// 65536 sigmoid(i / 24), each moved by half the error of interpolating linearly, which is an eighth of the second
/// difference. The 16-bit sigmoid and tanh of both TFLite and the NPU interpolate this.
constexpr list<int> sigmoid_table() {
    const auto at = [](int i) { return 65536 / (1 + real::exp(i / -24.0)); };
    list<int> table(256, 65535);
    double before = at(-1), here = at(0);
    for (int i = 0; i < 255; ++i) {
        const double after = at(i + 1);
        table[i] = round_half_away(here - (before - 2 * here + after) / 16);
        before = here, here = after;
    }
    return table;
}

/// The 16-bit sigmoid or tanh of `x / 12288`, in Q0.15. tanh(x) is 2 sigmoid(2x) - 1.
template <std::integral Entry>
NPUQ_PER_ISA constexpr int squash(const Entry* sigmoid, bool tanh, i64 x) {
    const int bits = tanh ? 8 : 9, index = static_cast<int>(min(abs(x) >> bits, 255));
    const i64 curve =
        index == 255 ? (tanh ? 0xffff << 8 : 0x7fff << 10)
                     : (sigmoid[index] << bits) + (abs(x) & ((1 << bits) - 1)) * (sigmoid[index + 1] - sigmoid[index]);
    if (tanh) return static_cast<int>((x < 0 ? (1 << 23) - curve + 127 : curve - (1 << 23) + 128) >> 8);
    return static_cast<int>((x < 0 ? (1 << 25) - curve + 511 : curve + 512) >> 10);
}

}  // namespace npuq

#pragma once

#include <npuq/base/integer.hpp>

// The integer arithmetic that multiplies by a real factor, such as the ratio of two scales. Every rounding rule has its
// one scalar definition here. "Halves up" rounds a tie towards plus infinity, and "halves away" rounds it away from
// zero.
namespace npuq {

/// The real factor `value / 2^shift`. The shift is the whole right shift, as the NPU takes it; TFLite's shift for the
/// same factor is `31 - shift`.
struct multiplier {
    i32 value = 1 << 30;
    int shift = 30;

    NPUQ_PER_ISA friend constexpr bool operator==(multiplier, multiplier) = default;
};

/// The nearest multiplier with 31 significant bits, as TFLite's QuantizeMultiplier gives it. As there, factors below
/// 2^-32 become zero.
NPUQ_PER_ISA constexpr multiplier to_multiplier(double factor) {
    // A double is its 53-bit significand times 2^(exponent field - 1075). Rounding to 31 bits drops 22 of them.
    const auto bits = bits_as<u64>(factor);
    const u64 significand = bits << 12 >> 12 | u64{1} << 52;
    u64 value = (significand + (1 << 21)) >> 22;
    int shift = 1075 - 22 - static_cast<int>(bits >> 52 & 0x7ff);
    if (value >> 31 != 0) {  // the rounding carried into a 32nd bit
        value >>= 1;
        --shift;
    }
    if (shift > 62) return {.value = 0, .shift = 31};
    // From 2^29 on, every factor saturates every output that is not zero, so the shift can stop at 1.
    return {.value = static_cast<i32>(bits >> 63 == 0 ? value : 0 - value), .shift = shift < 1 ? 1 : shift};
}

/// A multiplier just above `factor`. Rounding its products once, halves up, takes exact halves away from zero.
constexpr multiplier just_above(double factor) {
    const multiplier nearest = to_multiplier(factor);
    if (nearest.value == 0) return nearest;
    if (nearest.value < 0x7fffffff) return {.value = nearest.value + 1, .shift = nearest.shift};
    return {.value = (1 << 30) + 1, .shift = nearest.shift - 1};
}

/// Rounds a multiplier to 15 significant bits. TFLite applies that form to 64-bit sums, with one rounding.
constexpr multiplier shorten(multiplier m) {
    const i32 value = m.value < 0x7fff0000 ? (m.value + 0x8000) >> 16 : 0x7fff;
    if (m.shift >= 16) return {.value = value, .shift = m.shift - 16};
    return {.value = value << (16 - m.shift), .shift = 0};
}

/// `x / 2^shift`, with halves rounded up.
NPUQ_PER_ISA constexpr i64 shift_half_up(i64 x, int shift) { return (x + (i64{1} << shift >> 1)) >> shift; }

/// `x / 2^shift`, with halves rounded away from zero. This is gemmlowp's RoundingDivideByPOT.
NPUQ_PER_ISA constexpr i64 shift_half_away(i64 x, int shift) {
    return x < 0 ? -shift_half_up(-x, shift) : shift_half_up(x, shift);
}

/// `a * b / 2^31`, with halves rounded up. This is gemmlowp's SaturatingRoundingDoublingHighMul.
NPUQ_PER_ISA constexpr i32 high_multiply(i32 a, i32 b) {
    return static_cast<i32>(min((i64{a} * b + (1 << 30)) >> 31, 0x7fffffff));
}

/// `x * m`, rounded as TFLite's reference kernels and the NPU round it: first half up after 31 bits, then half away
/// from zero. Every vector path equals this. `x` may have up to 47 bits.
NPUQ_PER_ISA constexpr i64 rescale(i64 x, multiplier m) {
    // With so large a factor, whatever is clamped here saturates every output anyway.
    if (m.shift < 16) return shift_half_up(clamp(x, -(i64{1} << 31), i64{1} << 31) * m.value, m.shift);
    // The whole product could overflow, so this computes it without its low 15 bits, which no rounding looks at.
    const i64 upper = (x >> 15) * m.value + ((x & 0x7fff) * m.value >> 15);
    return m.shift <= 31 ? shift_half_up(upper, m.shift - 15) : shift_half_away(shift_half_up(upper, 16), m.shift - 31);
}

/// The multiplier with which `rescale` is `shift_half_away`, for any `x` of less than 2^30 in magnitude. Its value is
/// so near 1 that the first rounding changes nothing.
constexpr multiplier rounding_shift(int shift) { return {.value = 0x7fffffff, .shift = 31 + shift}; }

/// `x * m`, rounded once with halves up. The product must fit in 63 bits.
NPUQ_PER_ISA constexpr i64 rescale_once(i64 x, multiplier m) {
    return m.shift == 0 ? clamp(x, -(i64{1} << 31), i64{1} << 31) * m.value : shift_half_up(x * m.value, m.shift);
}

/// `x * m`, rounded once or twice.
NPUQ_PER_ISA constexpr i64 rescale(i64 x, multiplier m, bool once) { return once ? rescale_once(x, m) : rescale(x, m); }

}  // namespace npuq

#pragma once

#include <npuq/base/integer.hpp>

namespace npuq::simulation {

/// How a right shift rounds.
struct rounding {
    enum class rule : int {
        twice,     ///< TFLite's: half up at `first_bit`, then half away from zero
        twice_up,  ///< half up at `first_bit`, and half up again
        half_up,
        half_away,
        toward_zero,
        down,
    };

    rule how = rule::twice;
    int first_bit = 31;  ///< a shift by no more than this rounds once
};

/// What rounding adds before a shift. It is never negative.
template <class Integer>
constexpr Integer nudge(bool negative, int shift, rounding mode) {
    using enum rounding::rule;
    if (shift == 0) return 0;
    const Integer half = Integer{1} << (shift - 1);
    const Integer first_half = shift > mode.first_bit ? Integer{1} << (mode.first_bit - 1) : 0;
    switch (mode.how) {
    case twice: return negative ? half - first_half : half + first_half;
    case twice_up: return half + first_half;
    case half_up: return half;
    case half_away: return negative ? half - 1 : half;
    case toward_zero: return negative ? half - 1 + half : 0;
    case down: break;
    }
    return 0;
}

template <class Integer>
constexpr Integer shift_down(Integer value, int shift, rounding mode) {
    return (value + nudge<Integer>(value < 0, shift, mode)) >> shift;
}

/// Beyond what any accumulator holds.
inline constexpr i64 scaled_limit = i64{1} << 48;

/// `shift_down` of a product that 64 bits do not hold, such as a 40-bit accumulator times a 32-bit scale. The value and
/// the nudge are each split into their low 16 bits and the rest. Results saturate at `scaled_limit`.
constexpr i64 scale_down(i64 value, i64 scale, int shift, rounding mode) {
    constexpr int split = 16, longest_shift = 63, room = 61;
    constexpr i64 low_bits = (1 << split) - 1;
    // Only the operands of the Ethos-U55's ADD shift further, and they have as many zeros at their low end.
    if (shift > longest_shift) {
        value >>= shift - longest_shift;
        shift = longest_shift;
    }
    const i64 added = nudge<i64>(value < 0 && scale > 0, shift, mode);
    const i64 largest = i64{1} << (room - bits_in(static_cast<u64>(scale)));
    const i64 upper = clamp(value >> split, -largest, largest) * scale + (added >> split);
    const i64 lower = (value & low_bits) * scale + (added & low_bits);
    if (shift >= split) return clamp((upper + (lower >> split)) >> (shift - split), -scaled_limit, scaled_limit);
    const i64 largest_upper = i64{1} << (room - split + shift);
    return clamp((clamp(upper, -largest_upper, largest_upper) << (split - shift)) + (lower >> shift), -scaled_limit,
                 scaled_limit);
}

/// Multiplies by `scale / 2^shift`, after adding the bias.
struct channel_scale {
    i64 bias = 0;
    i64 scale = 1;
    int shift = 0;

    /// Below these, a sum times a 32-bit scale, with its nudge, fits in 64 bits.
    static constexpr int short_sum = 1 << 29, short_shift = 62;

    constexpr i64 apply(i64 value, rounding mode) const {
        const i64 sum = value + bias;
        if (shift < short_shift && sum > -short_sum && sum < short_sum) return shift_down(sum * scale, shift, mode);
        return scale_down(sum, scale, shift, mode);
    }
};

}  // namespace npuq::simulation

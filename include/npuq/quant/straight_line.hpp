#pragma once

#include <npuq/base/list.hpp>
#include <npuq/quant/scaling.hpp>

#include <optional>

namespace npuq {

/// A change of scaling between 8-bit types as one multiplication, one addition and one shift. An input q becomes
/// `(q * slope + (q < zero_point ? below : above)) >> bits`, saturated. There are two offsets because rounding away
/// from zero differs on the two sides of the input's zero point.
struct straight_line {
    int slope = 0;
    int below = 0;
    int above = 0;
    int bits = 0;  ///< The fraction bits of the other three.

    /// The line that gives every entry of a LUT, if there is one with the slope of the two scales. The LUT starts at
    /// the lowest input.
    static constexpr std::optional<straight_line> through(const list<int>& lut, element_type in, scaling from,
                                                          element_type out, scaling to) {
        constexpr int slope_bits = 21;  // so that its product with an 8-bit value, plus an offset, fits in 32
        const double ratio = double{from.scale} / to.scale;
        if (ratio >= 256) return {};
        const int bits = slope_bits - bits_in(static_cast<u64>(ratio) + 1);
        const int slope = round_half_away(ratio * (1 << bits));

        // Each entry narrows the offsets that its side may have. One that is saturated bounds them from one end only.
        const interval range = range_of(out);
        interval below{.low = -(1 << 30), .high = 1 << 30};
        interval above = below;
        const int lowest_input = static_cast<int>(range_of(in).low);
        for (int i = 0; i < 256; ++i) {
            const int q = lowest_input + i;
            const i64 min_offset = (i64{lut[i]} << bits) - i64{q} * slope;
            interval& allowed = q < from.zero_point ? below : above;
            if (lut[i] > range.low) allowed.low = max(allowed.low, min_offset);
            if (lut[i] < range.high) allowed.high = min(allowed.high, min_offset + (1 << bits) - 1);
            if (allowed.low > allowed.high) return {};
        }
        return straight_line{
            .slope = slope, .below = static_cast<int>(below.low), .above = static_cast<int>(above.low), .bits = bits};
    }
};

}  // namespace npuq

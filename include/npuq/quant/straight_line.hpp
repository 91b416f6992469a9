#pragma once

#include <npuq/base/list.hpp>
#include <npuq/quant/scaling.hpp>

#include <optional>

namespace npuq {

/// A change of scaling between 8-bit types in one step: `(q * slope + (q < zero_point ? below : above)) >> bits`, and
/// then saturated.
struct straight_line {
    int slope = 0, below = 0, above = 0, bits = 0;

    /// None unless it gives every entry of the table, which starts at the lowest input.
    static constexpr std::optional<straight_line> through(const list<int>& table, element_type in, scaling from,
                                                          element_type out, scaling to) {
        const double ratio = double{from.scale} / to.scale;
        if (ratio >= 256) return {};
        const int bits = 21 - bits_in(static_cast<u64>(ratio) + 1), slope = round_half_away(ratio * (1 << bits));
        const interval range = range_of(out);
        interval offsets[] = {{-(1 << 30), 1 << 30}, {-(1 << 30), 1 << 30}};
        for (int i = 0, q = static_cast<int>(range_of(in).low); i < 256; ++i, ++q) {
            const i64 lowest = (i64{table[i]} << bits) - i64{q} * slope;
            interval& allowed = offsets[q < from.zero_point ? 0 : 1];
            if (table[i] > range.low) allowed.low = max(allowed.low, lowest);
            if (table[i] < range.high) allowed.high = min(allowed.high, lowest + (1 << bits) - 1);
            if (allowed.low > allowed.high) return {};
        }
        return straight_line{slope, static_cast<int>(offsets[0].low), static_cast<int>(offsets[1].low), bits};
    }
};

}  // namespace npuq

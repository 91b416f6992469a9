#pragma once

#include <npuq/base/text.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/scaling.hpp>

namespace npuq {

/// A clamp that leaves every 8- and 16-bit value as it is.
inline constexpr clamp_range no_clamp{-32768, 32767};

/// The one clamp that does what `first` and then `second` do.
constexpr clamp_range clamp_in_turn(clamp_range first, clamp_range second) {
    return {clamp(first.low, second.low, second.high), clamp(first.high, second.low, second.high)};
}

constexpr text print(clamp_range range) { return format("clamp to [", range.low, ", ", range.high, ']'); }
constexpr text print(multiplier m) { return format(m.value, " >> ", m.shift); }

}  // namespace npuq

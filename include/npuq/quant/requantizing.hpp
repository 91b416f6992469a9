#pragma once

#include <npuq/quant/tables.hpp>

namespace npuq {

/// A change of scaling within one quantized type, as operators that only move data make it when their output scales
/// differently from their input. It gives the real value on the new scale, rounded once with halves away from zero.
struct scaling_change {
    element_type type = element_type::int8;
    scaling from{}, to{};

    /// Whether any stored number changes. Converters round equal scales separately, and a difference in their last bits
    /// changes none.
    constexpr bool changes_values() const {
        constexpr float relative_tolerance = 1e-5F;
        return from.zero_point != to.zero_point || abs(from.scale - to.scale) > relative_tolerance * from.scale;
    }

    /// The multiplier that makes the change for int16.
    constexpr multiplier factor() const { return just_above(double{from.scale} / to.scale); }

    /// Converts one stored value.
    constexpr i64 operator()(i64 stored) const { return saturate(steps(stored) + to.zero_point, type); }

    /// The LUT that makes the change for an 8-bit type.
    constexpr list<int> table() const { return byte_table(type, *this); }

  private:
    /// The result less its zero point.
    constexpr i64 steps(i64 stored) const {
        if (type == element_type::int16) return rescale_once(stored - from.zero_point, factor());
        constexpr double saturating_ratio = 1e6;  // any larger one saturates the same values
        const double ratio = min(double{from.scale} / to.scale, saturating_ratio);
        if (type == element_type::int8) return round_half_away(static_cast<double>(stored - from.zero_point) * ratio);
        // TFLite's CONCATENATION requantizes uint8, and does so in float.
        const float gain =
            ratio < saturating_ratio && to.scale > 1e-30F ? from.scale * (1 / to.scale) : static_cast<float>(ratio);
        const float offset = real::unfused(static_cast<float>(-from.zero_point) * gain);
        return round_half_away(real::unfused(static_cast<float>(stored) * gain) + offset);
    }
};

}  // namespace npuq

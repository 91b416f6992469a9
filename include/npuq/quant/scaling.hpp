#pragma once

#include <npuq/base/integer.hpp>
#include <npuq/quant/element_type.hpp>

#include <concepts>
#include <limits>

namespace npuq {

/// Whether a scale is positive and finite. It is tested by its bits, so that -ffinite-math-only cannot remove the test.
NPUQ_PER_ISA constexpr bool is_valid_scale(float scale) { return bits_as<u32>(scale) - 1 < 0x7f7fffff; }

/// Whether a value is not a number, likewise by its bits.
NPUQ_PER_ISA constexpr bool is_nan(float value) { return (bits_as<u32>(value) & 0x7fffffff) > 0x7f800000; }

/// The nearest integer, with halves away from zero. It saturates at 2^31 - 128, the last float that an int32 holds.
/// Not-a-number becomes 0.
template <std::floating_point T>
NPUQ_PER_ISA constexpr i32 round_half_away(T value) {
    value = clamp(value, -0x7fffff80, 0x7fffff80);
    if (is_nan(static_cast<float>(value))) return 0;
    const auto whole = static_cast<i32>(value);
    const T rest = value - static_cast<T>(whole);
    return whole + (rest >= T{0.5} ? 1 : 0) - (rest <= T{-0.5} ? 1 : 0);
}

/// `a / b`, for floats or vectors of them. -ffast-math would multiply by a reciprocal, and only a double one gives the
/// same float.
template <class Floats>
NPUQ_PER_ISA constexpr Floats quotient(Floats a, Floats b) {
#if defined(__FAST_MATH__) || defined(__RECIPROCAL_MATH__)
    if constexpr (!std::floating_point<Floats>) {
        for (unsigned i = 0; i < sizeof a / sizeof(float); ++i) a[i] = quotient<float>(a[i], b[i]);
        return a;
    } else if (!std::is_constant_evaluated()) {
        return [=] {
            const volatile double reciprocal = 1.0 / b;
            return static_cast<float>(a * reciprocal);
        }();
    }
#endif
    return a / b;
}

/// A quantized value `q` stands for `scale * (q - zero_point)`.
struct scaling {
    float scale = 0;
    int zero_point = 0;

    /// The nearest quantized value that `type` holds. Not-a-number becomes the zero point.
    NPUQ_PER_ISA constexpr int quantize(float real, element_type type) const {
        const interval range = range_of(type);
        return static_cast<int>(clamp(i64{zero_point} + round_half_away(quotient(real, scale)), range.low, range.high));
    }

    NPUQ_PER_ISA constexpr float dequantize(i64 quantized) const {
        return scale * static_cast<float>(quantized - zero_point);
    }

    friend constexpr bool operator==(scaling, scaling) = default;
};

/// The scaling whose range just covers `low` to `high` and holds zero exactly.
constexpr scaling covering_scaling(float low, float high, element_type type) {
    const interval range = range_of(type);
    const double bottom = min(low, 0);
    const double scale = (max(high, 0) - bottom) / static_cast<double>(range.high - range.low);
    if (!is_valid_scale(static_cast<float>(scale))) return {.scale = 1, .zero_point = 0};
    return {.scale = static_cast<float>(scale),
            .zero_point = static_cast<int>(range.low + round_half_away(-bottom / scale))};
}

/// The scaling with zero in the middle of its range, and `largest` at the top.
NPUQ_PER_ISA constexpr scaling symmetric_scaling(float largest, element_type type) {
    const int middle = type == element_type::uint8 ? 128 : 0;
    const float scale = largest / static_cast<float>(range_of(type).high - middle);
    return {.scale = is_valid_scale(scale) ? scale : 1, .zero_point = middle};
}

/// The fused activation functions, each of which is a clamp on an operator's output.
enum class activation : int { none, relu, relu_n1_to_1, relu6, relu_0_to_1 };

/// The stored numbers that an operator may produce. For float32, the fields hold the bits of the bounds.
struct clamp_range {
    int low = 0;
    int high = 0;

    friend constexpr bool operator==(clamp_range, clamp_range) = default;
};

constexpr clamp_range float_range(float low, float high) { return {bits_as<int>(low), bits_as<int>(high)}; }

/// From minus to plus infinity.
inline constexpr clamp_range all_floats{.low = bits_as<int>(u32{0xff800000}), .high = 0x7f800000};

/// The clamp that a fused activation amounts to, as TFLite gives it. Even without one, floats stay finite there.
constexpr clamp_range range_after(activation fused, element_type type, scaling output) {
    if (type == element_type::float32) {
        constexpr float largest = std::numeric_limits<float>::max();
        if (fused == activation::none) return float_range(-largest, largest);
        return float_range(fused == activation::relu_n1_to_1 ? -1 : 0, fused == activation::relu    ? largest
                                                                       : fused == activation::relu6 ? 6
                                                                                                    : 1);
    }
    clamp_range range{.low = static_cast<int>(range_of(type).low), .high = static_cast<int>(range_of(type).high)};
    if (fused == activation::none) return range;
    range.low = output.quantize(fused == activation::relu_n1_to_1 ? -1.0F : 0.0F, type);
    if (fused != activation::relu) range.high = output.quantize(fused == activation::relu6 ? 6.0F : 1.0F, type);
    return range;
}

}  // namespace npuq

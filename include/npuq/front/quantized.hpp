#pragma once

#include <npuq/ir/tensor_info.hpp>
#include <npuq/quant/multiplier.hpp>

#include <array>
#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>

// The element types of tensors, which carry their quantization in the C++ type.
//
// A scaling is a scale and a zero point, by which a stored integer q stands for the real value scale * (q - zero
// point). The storage of an element is the C++ type of that integer. An element is one of three kinds: plain, such as
// `float`, with no scaling; `quantized`, with one scaling for the whole tensor; or `per_axis`, with one for each index
// along an axis. The last two give their scalings to the compiler as the constant `parameters`.
namespace npuq {

/// The `element_type` that a C++ type stores, or `unknown`. The wide integers go by size, since targets differ in which
/// of `int`, `long` and `long long` they are.
template <class T>
inline constexpr element_type element_type_of = std::same_as<T, i8>                           ? element_type::int8
                                                : std::same_as<T, u8>                         ? element_type::uint8
                                                : std::same_as<T, i16>                        ? element_type::int16
                                                : std::same_as<T, bool>                       ? element_type::boolean
                                                : std::same_as<T, float>                      ? element_type::float32
                                                : std::signed_integral<T> && sizeof(T) == 4   ? element_type::int32
                                                : std::signed_integral<T> && sizeof(T) == 8   ? element_type::int64
                                                : std::unsigned_integral<T> && sizeof(T) == 4 ? element_type::uint32
                                                : std::unsigned_integral<T> && sizeof(T) == 8 ? element_type::uint64
                                                                                              : element_type::unknown;

/// A number that a tensor can hold without quantization.
template <class T>
concept plain_element = element_type_of<T> != element_type::unknown;

// These two are concepts so that the compiler's error names the requirement that a scaling breaks.
template <float Scale>
concept finite_and_positive = is_valid_scale(Scale);

template <class Storage, int ZeroPoint>
concept zero_point_in_range = range_of(element_type_of<Storage>).contains(ZeroPoint);

/// A number stored as an integer: it stands for `Scale * (raw - ZeroPoint)`. Each scaling is a type of its own, so
/// values with different scalings mix only through `requantize`.
template <std::integral Storage, float Scale, int ZeroPoint>
    requires finite_and_positive<Scale> && zero_point_in_range<Storage, ZeroPoint>
struct quantized {
    using storage = Storage;
    static constexpr float scale = Scale;
    static constexpr int zero_point = ZeroPoint;
    static constexpr quantization parameters = quantization::per_tensor({Scale, ZeroPoint});

    Storage raw;

    NPUQ_PER_ISA friend constexpr auto operator<=>(quantized, quantized) = default;
};

template <float Scale, int ZeroPoint = 0>
using qint8 = quantized<i8, Scale, ZeroPoint>;

template <float Scale, int ZeroPoint = 0>
using quint8 = quantized<u8, Scale, ZeroPoint>;

template <float Scale>
using qint16 = quantized<i16, Scale, 0>;

/// This is for biases, whose scale is that of the input times that of the weights.
template <float Scale>
using qint32 = quantized<i32, Scale, 0>;

/// There is at least one scale, each has a zero point, and each such pair would be valid for `quantized`.
template <class Storage, auto Scales, auto ZeroPoints>
concept valid_scalings = Scales.size() == ZeroPoints.size() && [] {
    bool valid = !Scales.empty();
    for (const float scale : Scales) valid = valid && is_valid_scale(scale);
    for (const i64 zero_point : ZeroPoints) valid = valid && range_of(element_type_of<Storage>).contains(zero_point);
    return valid;
}();

/// The element of a tensor with a scaling for each index along an axis; a negative one counts from the end.
template <std::integral Storage, int Axis, std::array Scales, std::array ZeroPoints = std::array<int, Scales.size()>{}>
    requires valid_scalings<Storage, Scales, ZeroPoints>
struct per_axis {
    using storage = Storage;

  private:
    static constexpr std::size_t count = Scales.size();

    // A `quantization` points to its scalings in the form that a .tflite file has: the bytes of float32 scales, and of
    // int64 zero points.
    static constexpr auto scale_bytes = std::bit_cast<std::array<u8, sizeof(float) * count>>(Scales);
    static constexpr auto zero_point_bytes = [] {
        std::array<i64, count> wide{};
        for (std::size_t i = 0; i < count; ++i) wide[i] = ZeroPoints[i];
        return std::bit_cast<std::array<u8, sizeof(i64) * count>>(wide);
    }();

  public:
    static constexpr quantization parameters{
        .count = count,
        .first = {.scale = Scales[0], .zero_point = static_cast<int>(ZeroPoints[0])},
        .axis = Axis,
        .scales = {.bytes = {scale_bytes.data(), sizeof(scale_bytes)}},
        .zero_points = {zero_point_bytes.data(), sizeof(zero_point_bytes)}};
};

template <int Axis, std::array Scales>
using qint8_per_axis = per_axis<i8, Axis, Scales>;

template <int Axis, std::array Scales>
using qint32_per_axis = per_axis<i32, Axis, Scales>;

/// A `quantized` or a `per_axis` element.
template <class T>
concept quantized_element = requires {
    typename T::storage;
    { T::parameters } -> std::convertible_to<quantization>;
};

/// A quantized element that has a single scaling, and so is a number even outside a tensor.
template <class T>
concept quantized_number = quantized_element<T> && requires(T value) { value.raw; };

template <class T>
concept element = plain_element<T> || quantized_element<T>;

/// Gives the storage and the quantization of any element. A plain one is its own storage, and has no quantization.
template <element Element>
struct element_traits {
    using storage = Element;
    static constexpr quantization parameters{};
};

template <quantized_element Element>
struct element_traits<Element> {
    using storage = typename Element::storage;
    static constexpr quantization parameters = Element::parameters;
};

/// Returns the nearest value of Q, rounding halves away from zero and saturating at the ends of its range.
template <quantized_number Q>
NPUQ_PER_ISA constexpr Q quantize(float real) {
    return {static_cast<typename Q::storage>(Q::parameters.first.quantize(real, element_type_of<typename Q::storage>))};
}

template <quantized_number Q>
NPUQ_PER_ISA constexpr float dequantize(Q value) {
    return Q::parameters.first.dequantize(value.raw);
}

/// Returns the same real value in another scaling, rounded and saturated as TFLite's QUANTIZE does it.
template <quantized_number To, quantized_number From>
NPUQ_PER_ISA constexpr To requantize(From value) {
    constexpr multiplier factor = to_multiplier(double{From::scale} / To::scale);
    constexpr interval range = range_of(element_type_of<typename To::storage>);
    return {static_cast<typename To::storage>(
        clamp(rescale(i64{value.raw} - From::zero_point, factor) + To::zero_point, range.low, range.high))};
}

}  // namespace npuq

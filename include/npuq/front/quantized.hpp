#pragma once

#include <npuq/graph/tensor_info.hpp>

#include <compare>
#include <concepts>
#include <type_traits>

namespace npuq {

template <class T>
inline constexpr element_type element_type_of = std::same_as<T, i8>                         ? element_type::int8
                                                : std::same_as<T, u8>                       ? element_type::uint8
                                                : std::same_as<T, i16>                      ? element_type::int16
                                                : std::same_as<T, bool>                     ? element_type::boolean
                                                : std::same_as<T, float>                    ? element_type::float32
                                                : std::signed_integral<T> && sizeof(T) == 4 ? element_type::int32
                                                : std::signed_integral<T> && sizeof(T) == 8 ? element_type::int64
                                                                                            : element_type::unknown;

/// A number that a tensor can hold without quantization.
template <class T>
concept plain_element = element_type_of<T> != element_type::unknown;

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

    /// The nearest value, with halves away from zero, or the end of the range.
    static constexpr quantized from(float real) {
        return {static_cast<Storage>(parameters.first.quantize(real, element_type_of<Storage>))};
    }
    constexpr float real() const { return parameters.first.dequantize(raw); }

    friend constexpr auto operator<=>(quantized, quantized) = default;
};

template <float Scale, int ZeroPoint = 0>
using qint8 = quantized<i8, Scale, ZeroPoint>;

template <float Scale, int ZeroPoint = 0>
using quint8 = quantized<u8, Scale, ZeroPoint>;

template <float Scale>
using qint16 = quantized<i16, Scale, 0>;

template <class T>
concept quantized_element = requires {
    typename T::storage;
    { T::parameters } -> std::convertible_to<quantization>;
};

template <class T>
concept element = plain_element<T> || quantized_element<T>;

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

}  // namespace npuq

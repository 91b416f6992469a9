#pragma once

#include <npuq/front/tensor.hpp>
#include <npuq/quant/real.hpp>

#include <array>
#include <cstddef>
#include <type_traits>

// Turns what training gives, which is weights, biases and the ranges of results in floats, into the constants and the
// types of typed layers. It follows TFLite's quantization specification.
namespace npuq {

/// The int8 element whose values just cover the real numbers from `Low` to `High`, and zero.
template <float Low, float High>
    requires(Low < High)
using qint8_covering = qint8<covering_scaling(Low, High, element_type::int8).scale,
                             covering_scaling(Low, High, element_type::int8).zero_point>;

/// Returns a constexpr tensor of floats as int8 weights with a scale for each output channel. `Axis` is that of the
/// output channels: 3 for DEPTHWISE_CONV_2D, and otherwise 0.
template <const auto& Reals, int Axis = 0>
consteval auto quantize_weights() {
    return quantize<qint8_per_axis<Axis, weight_scales<Axis>(Reals)>>(Reals);
}

namespace front {

/// It is not constexpr, so a call of it ends the build with an error that has its name.
inline void a_bias_is_too_large_for_the_scales_of_its_input_and_weights() {}

/// Returns an object of the element type in which a layer sums the products of its input and its weights.
template <quantized_number Input, quantized_element Weight>
constexpr auto sum_element() {
    using storage = std::conditional_t<std::same_as<typename Input::storage, i16>, i64, i32>;
    if constexpr (Weight::parameters.per_axis()) {
        constexpr auto scales = [] {
            std::array<float, static_cast<std::size_t>(Weight::parameters.count)> products{};
            for (int channel = 0; float& scale : products) scale = Input::scale * Weight::parameters[channel++].scale;
            return products;
        }();
        return per_axis<storage, 0, scales>{};
    } else {
        return quantized<storage, Input::scale * Weight::parameters.first.scale, 0>{};
    }
}

}  // namespace front

/// Returns the biases of a layer that has these weights, and whose input has the element `Input`. Their scale is that
/// of the input times that of the weights. They are int64 for an int16 input, and otherwise int32.
template <quantized_number Input, int Channels, quantized_element Weight, int... Extents>
consteval auto quantize_bias(const tensor<float, Channels>& reals, const tensor<Weight, Extents...>& /*weights*/) {
    using sum = decltype(front::sum_element<Input, Weight>());
    constexpr auto too_large = static_cast<double>(range_of(element_type_of<typename sum::storage>).high);
    return converted<sum>(reals, [&](std::size_t channel, scaling to) {
        const double steps = real::round(double{reals[channel]} / to.scale);
        const bool fits = abs(steps) < too_large;
        if (!fits) front::a_bias_is_too_large_for_the_scales_of_its_input_and_weights();
        return steps;
    });
}

}  // namespace npuq

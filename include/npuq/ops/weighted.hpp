#pragma once

#include <npuq/ops/float_layers.hpp>
#include <npuq/ops/legalizer.hpp>

// What the source operators that have constant weights share.
namespace npuq {

/// The part of an integer convolution that does not depend on the operator, from its inputs: data, weights, and perhaps
/// a bias.
constexpr integer::convolution convolution_of(const call& c, const window& geometry, int groups, filter weights,
                                              activation fused, bool sums_in_32_bits = false) {
    using enum channel_scaling::product;
    const tensor_info &in = c.input(), &w = c.input(1), &out = c.output();
    const bool signed_with_zero_point = w.type == element_type::int8 && w.zero_point() != 0;
    weights.is_unsigned = w.type == element_type::uint8 || signed_with_zero_point;
    weights.zero_point = w.zero_point() + (signed_with_zero_point ? 128 : 0);
    if (signed_with_zero_point) weights.storage = weight_storage::signed_bytes;
    if (w.is_packed) weights.storage = weight_storage::packed;
    const int bias_bytes = c.has_input(2) ? bytes_of(c.input(2).type) : sums_in_32_bits ? 4 : 4 * bytes_of(in.type);
    return {.geometry = geometry,
            .input_depth = weights.depth * groups,
            .groups = groups,
            .weights = weights,
            .scaling = {.input = in.scale(),
                        .weight = w.scale(),
                        .output = out.scale(),
                        .precision = in.type == element_type::uint8 ? in_float : in_double,
                        .rounds_once = bias_bytes == 8,
                        .bias_bytes = bias_bytes},
            .range = range_after(fused, out.type, out.quant.first)};
}

/// A source operator with constant weights.
template <class T>
concept weighted_operator = an_operator<T> && requires(const T op, const call& c) {
    { op.as_convolution(c) } -> std::same_as<integer::convolution>;
};

namespace rules {

inline constexpr rule constant_weights{"constant_weights", "the weights and the bias must be constant",
                                       [](const call& c, interval) {
    if (!c.input(1).is_constant) return format("the weights are computed");
    return unless(!c.has_input(2) || c.input(2).is_constant, "the bias is computed");
}};

inline constexpr rule weight_type{"weight_type", "the weights must be uint8 for uint8 data, and otherwise int8",
                                  [](const call& c, interval) {
    const element_type wanted = c.input().type == element_type::uint8 ? element_type::uint8 : element_type::int8;
    return unless(c.input(1).type == wanted, "they are ", name_of(c.input(1).type));
}};

template <int ChannelAxis>
inline constexpr rule weight_scaling{
    "weight_scaling", "the weights must have one scale, or one for each output channel", [](const call& c, interval) {
    const quantization& q = c.input(1).quant;
    if (!q.known()) return format("they have none");
    return unless(!q.per_axis() || q.axis == ChannelAxis, "their scales lie along axis ", q.axis);
}};

inline constexpr rule symmetric_weights{"symmetric_weights", "weights with several scales must have zero point 0",
                                        [](const call& c, interval) {
    const tensor_info& w = c.input(1);
    if (!w.quant.per_axis()) return text{};
    for (int i = 0; i < (w.quant.zero_points.size == 0 ? 1 : w.quant.count); ++i)
        if (w.quant[i].zero_point != 0) return format("one is ", w.quant[i].zero_point);
    return text{};
}};

inline constexpr rule bias_type{"bias_type", "the bias must be int32, or int64 for int16 data",
                                [](const call& c, interval) {
    if (!c.has_input(2) || c.input(2).type == element_type::int32) return text{};
    return unless(c.input(2).type == element_type::int64 && c.input().type == element_type::int16, "it is ",
                  name_of(c.input(2).type));
}};

/// Typed biases may say their scale. Files say it too, but TFLite takes no notice, so their reader drops it.
inline constexpr rule bias_scale{"bias_scale",
                                 "a bias that states its scale must have that of the input times that of the weights",
                                 [](const call& c, interval) {
    if (!c.has_input(2) || !c.input(2).quant.known()) return text{};
    const quantization &weights = c.input(1).quant, &bias = c.input(2).quant;
    for (int i = 0; i < (weights.per_axis() ? min(weights.count, c.input(2).elements()) : bias.count); ++i)
        if (const double wanted = double{c.input().scale()} * weights[i].scale;
            abs(bias[i].scale - wanted) > 1e-5 * wanted)
            return format("it has ", bias[i].scale, " and needs ", wanted);
    return text{};
}};

/// For rules on the size of the biases, which are asked without values too.
constexpr text input_bits_within(const call& c, int input, interval bits) {
    if (!c.has_input(input) || c.input(input).type != element_type::int64) return {};
    const i64 bound = bias_bound(c.g.bytes(c.input(input).data), 8);
    return unless(bound <= i64{1} << (bits.high - 1), "one needs ", bits_in(static_cast<u64>(bound - 1)) + 1, " bits");
}

constexpr text bias_bits_within(const call& c, interval bits) { return input_bits_within(c, 2, bits); }

inline constexpr rule bias_size{"bias_size", "each bias must fit in {high} bits", bias_bits_within, {0, 47}};

template <int ChannelAxis>
constexpr auto weighted() {
    return rule_list(arithmetic<1>(), constant_weights, weight_type, weight_scaling<ChannelAxis>, symmetric_weights,
                     bias_type, bias_scale, bias_size);
}

}  // namespace rules

constexpr text bias_misfit(const call& c, int channels) {
    if (!c.has_input(2)) return {};
    return unless(c.input(2).elements() == channels, "the bias is ", c.input(2).shape, " for ", channels,
                  " output channels");
}

}  // namespace npuq

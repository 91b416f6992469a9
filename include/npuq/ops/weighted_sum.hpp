#pragma once

#include <npuq/ops/common_rules.hpp>
#include <npuq/ops/window.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/real.hpp>

#include <bit>

namespace npuq {

/// Where the weights of a convolution lie among their bytes.
struct filter {
    int channels = 1, height = 1, width = 1, depth = 1;
    int channel_step = 0, row_step = 0, column_step = 0, depth_step = 0;
    int offset = 0;
    flag is_unsigned{};
    int zero_point = 0;

    constexpr int kernel_area() const { return height * width; }

    /// The output channels from `first` on, taking every `step`th.
    constexpr filter select(int first, int count, int step = 1) const {
        filter part = *this;
        part.channels = count, part.offset += first * channel_step, part.channel_step *= step;
        return part;
    }
};

/// How the sum of each output channel becomes an output value: a bias, then a multiplier.
struct channel_scaling {
    /// TFLite derives its multipliers in different ways, and they differ in the last bits.
    enum class product : int { in_double, in_float, given };

    float input = 1, weight = 1, output = 1;  ///< scales
    product precision = product::in_double;
    flag rounds_once{};  ///< as TFLite does for 64-bit sums, with multipliers of 15 bits
    int bias_bytes = 4;
    multiplier given{};

    /// `scales` is empty when all channels share one.
    constexpr multiplier multiplier_of(int channel, byte_view scales) const {
        if (precision == product::given) return given;
        const float own = scales.size == 0 ? weight : scales.element<float>(channel);
        const multiplier m = to_multiplier(
            (precision == product::in_float ? double{real::to_float(double{input} * own)} : double{input} * own) /
            output);
        return rounds_once ? shorten(m) : m;
    }

    constexpr i64 bias_of(int channel, byte_view biases) const {
        if (biases.size == 0) return 0;
        return bias_bytes == 4 ? biases.load<i32>(4 * channel) : biases.load<i64>(8 * channel);
    }
};

/// What every operator with constant weights comes down to. Both targets start from this.
struct weighted_sum {
    window geometry;
    int input_depth = 1;
    int groups = 1;  ///< each output channel sees the input channels of its own group
    filter weights;
    channel_scaling scaling;
    blob weight_bytes, biases, scales;
    clamp_range range;

    constexpr bool depthwise() const { return groups > 1 && groups == input_depth && groups == weights.channels; }

    /// Fills in all that does not depend on the operator, from its inputs: data, weights, and perhaps a bias.
    static constexpr weighted_sum of(const call& c, const window& geometry, int groups, filter weights,
                                     activation fused, bool sums_in_32_bits = false) {
        const tensor_info &in = c.input(), &w = c.input(1), &out = c.output();
        weights.is_unsigned = w.type == element_type::uint8;
        weights.zero_point = w.zero_point();
        const int bias_bytes = c.has_input(2) ? bytes_of(c.input(2).type) : sums_in_32_bits ? 4 : 4 * bytes_of(in.type);
        using enum channel_scaling::product;
        return {geometry,
                weights.depth * groups,
                groups,
                weights,
                {in.scale(), w.scale(), out.scale(), in.type == element_type::uint8 ? in_float : in_double,
                 bias_bytes == 8, bias_bytes},
                w.data,
                c.has_input(2) ? c.input(2).data : blob{},
                w.quant.per_axis() ? w.quant.scales : blob{},
                range_after(fused, out.type, out.quant.first)};
    }
};

template <class T>
concept weighted_operator = an_operator<T> && requires(const T op, const call& c) {
    { op.as_sum(c) } -> std::same_as<weighted_sum>;
};

/// A bound on the biases' magnitudes, from their top bytes alone.
constexpr i64 bias_bound(byte_view biases, int width) {
    int top = 0;
    for (int at = 0; at < biases.size; at += width) {
        const int high = width == 4 ? static_cast<i8>(biases.data[at + 3])
                                    : static_cast<int>(clamp(biases.load<i64>(at) >> 24, -(1 << 30), 1 << 30));
        if (high >= top) top = high + 1;
        else if (-high > top) top = -high;
    }
    return i64{top} << 24;
}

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

inline constexpr rule symmetric_weights{"symmetric_weights",
                                        "int8 weights, and weights with several scales, must have zero point 0",
                                        [](const call& c, interval) {
    const tensor_info& w = c.input(1);
    if (w.type != element_type::int8 && !w.quant.per_axis()) return text{};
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
constexpr text bias_bits_within(const call& c, interval bits) {
    if (!c.has_input(2) || c.input(2).type != element_type::int64) return {};
    const i64 bound = bias_bound(c.g.bytes(c.input(2).data), 8);
    return unless(bound <= i64{1} << (bits.high - 1), "one needs ", bits_in(static_cast<u64>(bound - 1)) + 1, " bits");
}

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

#pragma once

#include <npuq/backends/ethosu/u55/rules.hpp>
#include <npuq/backends/ethosu/u85/windows.hpp>

// What each source operator must meet, beyond being valid, to run on an Ethos-U85. An operator that has no rules here
// has those of the Ethos-U55.
namespace npuq::ethosu::u85 {

template <class Op>
constexpr auto support_rules(const Op& op) {
    return u55::support_rules(op);
}

/// Converters give a layer whose input is a constant of zeros, such as a first recurrent state, arbitrary scales.
constexpr bool gives_only_zeros(const call& c) {
    constexpr int bias_input = 2;
    bool zeros = c.input().is_constant && !c.has_input(bias_input);
    for (int i = 0; zeros && i < c.input().elements(); ++i) zeros = c.g.integer(c.input(), i) == 0;
    return zeros;
}

/// A 48-bit bias leaves 15 bits for the multiplier, and a shift cannot be negative.
template <an_operator Op>
inline constexpr rule short_multiplier{
    "int16_factor",
    "for int16, the scales of the input and a weight over that of the output must be at most {high}",
    [](const call& c, interval limit) {
    const bool lists_multipliers = c.has_input(3);  // which are short already
    if (c.input().type != element_type::int16 || lists_multipliers || gives_only_zeros(c)) return text{};
    const quantization& weights = c.input(1).quant;
    const byte_view scales = weights.per_axis() ? c.g.bytes(weights.scales) : byte_view{};
    float largest = weights.first.scale;
    for (int i = 0; i < scales.size / 4; ++i) largest = max(largest, scales.element<float>(i));
    return unless(double{c.input().scale()} * largest <= static_cast<double>(limit.high) * c.output().scale(),
                  "they are more");
},
    {0, largest_short_multiplier}};

template <class Op>
    requires weighted_operator<Op> || std::same_as<Op, op::transpose_conv>
constexpr auto support_rules(const Op& op) {
    return rule_list(u55::support_rules(op), short_multiplier<Op>);
}

/// The multiplier that divides a sum has a bit less than the Ethos-U55's.
template <std::same_as<op::average_pool_2d> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rules::windowed<Op, 256, 65536>(), rules::int16_average<8192>);
}

/// The index must fit above the 16 bits of the value.
template <std::same_as<op::arg_max> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rule{"npu_types", "the data must be int8, uint8 or int16",
                          [](const call& c, interval) {
        return unless(is_quantized(c.input().type), "the input is ", name_of(c.input().type));
    }},
                     rules::reduced_length<Op, 32768>);
}

template <std::same_as<op::resize_bilinear> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(
        rules::data_types<1>, rules::depth,
        rule{"resize_size",
             "each side must be at most {high}, and shrink by less than 16 or grow by at most 1024",
             [](const call& c, interval limit) {
        constexpr int longest_step = 16;
        const auto fits = [&](const resize_axis& axis) {
            const resize_steps steps = steps_of(axis);
            return limit.contains(max(axis.input, axis.output)) && steps.d > 0 && steps.d < longest_step * steps.n();
        };
        const Op op = c.as<Op>();
        return unless(op.only_moves(c) || (fits(op.rows(c)) && fits(op.columns(c))), "it goes from ", c.input().shape,
                      " to ", c.output().shape);
    },
             {1, largest_extent}},
        // TFLite interpolates uint8 in float, which is exact only so far. For int16 this keeps the sum within 32 bits.
        rule{"resize_factor",
             "unless the data is int8, outputs must lie at whole 256ths of a pixel, as they do for powers of two",
             [](const call& c, interval) {
        constexpr int finest_bits = 8;
        const auto is_coarse = [&](const resize_axis& axis) {
            if (c.input().type == element_type::int16) return steps_of(axis).log2_n <= finest_bits;
            // Float weights are rounded even along an axis of one pixel.
            return (i64{axis.inputs()} << (axis.half_pixel_centers ? finest_bits - 1 : finest_bits)) % axis.outputs() ==
                   0;
        };
        const Op op = c.as<Op>();
        return unless(c.input().type == element_type::int8 || op.only_moves(c) ||
                          (is_coarse(op.rows(c)) && is_coarse(op.columns(c))),
                      "it goes from ", c.input().shape, " to ", c.output().shape);
    }});
}

template <std::same_as<op::batch_matmul> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rules::data_types<1>, rules::matmul_depth, short_multiplier<Op>,
                     rule{"matmul_size",
                          "each side of the result must be at most 65536, and it must have at most {high} batches",
                          [](const call& c, interval limit) {
        const shape& out = c.output().shape;
        return unless(
            max(out.from_end(1), out.from_end(2)) <= largest_extent && limit.contains(out.product(0, out.rank() - 2)),
            "it is ", out);
    },
                          {1, 16384}});
}

template <std::same_as<op::gather> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rule{"gather_size",
                          "computed indices must be at most 65535 in a batch, and the axes before theirs must have at "
                          "most {high} elements",
                          [](const call& c, interval limit) {
        constexpr int most_rows = 65535;
        const gather_form form = c.as<Op>().form(c);
        return unless(Op::only_moves(c) || (form.count <= most_rows && limit.contains(i64{form.batches} * form.outer)),
                      "there are ", form.count, " and ", i64{form.batches} * form.outer);
    },
                          {1, 4096}});
}

template <std::same_as<op::embedding_lookup> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(u85::support_rules(op::gather{}), npuq::rules::one_type<1>);
}

template <std::same_as<op::div> Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rule{"npu_types", "the data must be int8 or uint8, or int32 without a fused activation",
                          [](const call& c, interval) {
        return unless(is_quantized(c.input().type) ||
                          (c.input().type == element_type::int32 && c.as<Op>().activation == npuq::activation::none),
                      "it is ", name_of(c.input().type));
    }});
}

template <has_logic_rules Op>
constexpr auto support_rules(const Op& op) {
    return logic_rules(op);
}

}  // namespace npuq::ethosu::u85

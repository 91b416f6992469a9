#pragma once

#include <npuq/ethosu/blocks.hpp>
#include <npuq/ethosu/common_rules.hpp>
#include <npuq/ethosu/weights.hpp>
#include <npuq/ops/convolution.hpp>

namespace npuq::ethosu {

namespace rules {

template <weighted_operator Op>
inline constexpr rule weight_sum{"weight_sum",
                                 "the absolute weights of an output channel add up to at most {high}",
                                 [](const call& c, interval limit) {
    const weighted_sum sum = c.as<Op>().as_sum(c);
    const filter& f = sum.weights;
    const byte_view bytes = c.g.bytes(sum.weight_bytes);
    if (i64{255} * f.taps() * f.depth <= limit.high || bytes.size == 0) return text{};
    for (int channel = 0; channel < f.channels; ++channel) {
        i64 total = 0;
        for (int tap = 0; tap < f.taps(); ++tap)
            for (int i = 0, at = f.offset + channel * f.channel_step + tap / f.width * f.row_step +
                                 tap % f.width * f.column_step;
                 i < f.depth; ++i, at += f.depth_step) {
                const int weight = f.is_unsigned ? bytes.data[at] - f.zero_point : static_cast<i8>(bytes.data[at]);
                total += weight < 0 ? -weight : weight;
            }
        if (total > limit.high) return say("those of channel ", channel, " add up to ", total);
    }
    return text{};
},
                                 {0, largest_weight_sum}};

inline constexpr rule bias_size{
    "npu_bias_size", "each bias fits in {high} bits", npuq::rules::bias_bits_within, {0, 40}};

inline constexpr rule row_length{
    "row_length", "a row has at most {high} inputs and as many outputs", [](const call& c, interval limit) {
    const shape& w = c.input(1).shape;
    return unless(limit.contains(w[0]) && limit.contains(w[1]), "the weights are ", w);
}, {1, largest_extent}};

}  // namespace rules

template <weighted_operator Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rules::windowed<Op, 64, 4096>(), rules::weight_sum<Op>, rules::bias_size);
}

constexpr auto support_rules(const op::fully_connected& /*op*/) {
    return rule_list(rules::data_types<1>, rules::row_length, rules::weight_sum<op::fully_connected>, rules::bias_size);
}

constexpr auto support_rules(const op::transpose_conv& /*op*/) {
    using Op = op::transpose_conv;
    return rule_list(rules::data_types<1>, rules::depth, rules::window_height<Op, 64>, rules::window_area<Op, 4096>,
                     rules::weight_sum<Op>, rules::bias_size,
                     rule{"phases",
                          "the batch times both strides is at most {high}, and the kernel is at most 128 wide",
                          [](const call& c, interval limit) {
        const pair_2d stride = c.as<Op>().stride;
        const i64 phases = i64{stride.height} * stride.width * c.input().shape[0];
        return unless(limit.contains(phases) && c.input(1).shape[2] <= 128, "they are ", phases, " and ",
                      c.input(1).shape[2]);
    },
                          {1, 4096}});
}

/// A stride that the NPU lacks costs nothing along the width if a window's row can count as one deep pixel.
constexpr void fold_columns_into_depth(weighted_sum& sum, operand& in) {
    window_axis& x = sum.geometry.columns;
    filter& f = sum.weights;
    if (x.stride <= largest_stride || x.padded() || x.dilation > 1 || sum.groups > 1 || in.strides[2] != f.depth ||
        f.column_step != f.depth * f.depth_step || x.taps * f.depth > largest_extent)
        return;
    f.depth = sum.input_depth = in.shape[3] = x.taps * f.depth;
    f.width = x.taps = 1;
}

/// The operands are images: batch, height, width, depth.
constexpr void convolve(const lowering& to, weighted_sum sum, operand in, const operand& out) {
    fold_columns_into_depth(sum, in);
    const int groups = sum.depthwise() ? 1 : sum.groups, depth = sum.input_depth / groups,
              channels = sum.weights.channels / groups;
    for (int group = 0; group < groups; ++group) {
        operation op{.what = sum.depthwise() ? code::depthwise : code::conv,
                     .rounding = sum.scaling.rounds_once ? rounding_mode::natural : rounding_mode::twice,
                     .range = sum.range};
        for_each_part(
            sum.geometry, true, in.slice(3, group * depth, depth), out.slice(3, group * channels, channels),
            [&](const window_axis& rows, const window_axis& columns, const feature_map& from, const feature_map& into) {
            op.rows = rows, op.columns = columns, op.input = from, op.output = into;
            if (!op.weights.exists()) {  // the first part is the largest, and the others share its weights
                op.part_kernel = prefers_part_kernel(op);
                op.block = choose_block(op, to.npu);
                op.weights = add_weights(op, sum, group * channels, to.npu, to.plan);
            }
            to.add(op, from, into);
        });
    }
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/ethosu/common_rules.hpp>
#include <npuq/backends/ethosu/u55/blocks.hpp>
#include <npuq/backends/ethosu/u55/weights.hpp>
#include <npuq/ops/convolution.hpp>

namespace npuq::ethosu {

namespace rules {

template <weighted_operator Op>
inline constexpr rule weight_sum{"weight_sum",
                                 "the absolute weights of an output channel must add up to at most {high}",
                                 [](const call& c, interval limit) {
    const weighted_sum sum = c.as<Op>().as_sum(c);
    const filter& f = sum.weights;
    const byte_view bytes = c.g.bytes(sum.weight_bytes);
    if (i64{255} * f.kernel_area() * f.depth <= limit.high || bytes.size == 0) return text{};
    for (int channel = 0; channel < f.channels; ++channel) {
        i64 total = 0;
        for (int tap = 0; tap < f.kernel_area(); ++tap)
            for (int i = 0, at = f.offset + channel * f.channel_step + tap / f.width * f.row_step +
                                 tap % f.width * f.column_step;
                 i < f.depth; ++i, at += f.depth_step) {
                const int weight = f.is_unsigned ? bytes.data[at] - f.zero_point : static_cast<i8>(bytes.data[at]);
                total += weight < 0 ? -weight : weight;
            }
        if (total > limit.high) return format("those of channel ", channel, " add up to ", total);
    }
    return text{};
},
                                 {0, largest_weight_sum}};

inline constexpr rule bias_size{
    "npu_bias_size", "each bias must fit in {high} bits", npuq::rules::bias_bits_within, {0, 40}};

inline constexpr rule row_length{
    "row_length", "a row must have at most {high} inputs and as many outputs", [](const call& c, interval limit) {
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
                          "the batch times both strides must be at most {high}, and the kernel at most 128 wide",
                          [](const call& c, interval limit) {
        const pair_2d stride = c.as<Op>().stride;
        const i64 phases = i64{stride.height} * stride.width * c.input().shape[0];
        return unless(limit.contains(phases) && c.input(1).shape[2] <= 128, "that product is ", phases,
                      " and the width is ", c.input(1).shape[2]);
    },
                          {1, 4096}});
}

/// A stride that the NPU lacks costs nothing along the width if a window's row can count as one deep pixel.
constexpr void fold_columns_into_depth(weighted_sum& sum, operand& in) {
    window_axis& x = sum.geometry.columns;
    filter& f = sum.weights;
    if (x.stride <= largest_stride || x.padded() || x.dilation > 1 || sum.groups > 1 || in.strides[2] != f.depth ||
        f.column_step != f.depth * f.depth_step || x.kernel_size * f.depth > largest_extent)
        return;
    f.depth = sum.input_depth = in.shape[3] = x.kernel_size * f.depth;
    f.width = x.kernel_size = 1;
}

/// The multipliers take 8 channels at a time. So where an image has few and a stride, that many columns count
/// as one pixel, and zero weights fill the kernel up to whole pixels.
constexpr void fold_stride_into_depth(weighted_sum& sum, operand& in, graph& g) {
    window_axis& x = sum.geometry.columns;
    const filter f = sum.weights;
    const int before = divide_up(x.before, x.stride), shift = before * x.stride - x.before,
              taps = divide_up(shift + x.kernel_size, x.stride);
    if (x.stride == 1 || x.dilation > 1 || sum.groups > 1 || f.depth * x.stride > 8 || x.input % x.stride != 0 ||
        in.strides[2] != f.depth || divide_up(f.height * taps, 4) >= divide_up(f.kernel_area(), 4) ||
        i64{f.channels} * f.kernel_area() * f.depth > plan::chunk_weights)
        return;
    const int depth = f.depth * x.stride, row = taps * depth;
    list<u8> folded(f.channels * f.height * row, static_cast<u8>(f.zero_point));
    const byte_view bytes = g.bytes(sum.weight_bytes);
    for (int line = 0; line < f.channels * f.height; ++line)
        for (int i = 0; i < f.width * f.depth; ++i)
            folded[line * row + shift * f.depth + i] =
                bytes.data[f.offset + line / f.height * f.channel_step + line % f.height * f.row_step +
                           i / f.depth * f.column_step + i % f.depth * f.depth_step];
    sum.weight_bytes = g.keep(folded);
    sum.weights = {f.channels, f.height, taps, depth, f.height * row, row, depth, 1, 0, f.is_unsigned, f.zero_point};
    sum.input_depth = in.shape[3] = in.strides[2] = depth;
    in.shape[2] = x.input / x.stride;
    x = {in.shape[2], x.output, taps, 1, 1, before};
}

/// Chooses the block of a convolution, and says how many channels each of its slices has. Slices have weights of their
/// own, so that one can be copied to SRAM while the one before runs.
constexpr int choose_slices(operation& op, const system& in) {
    const int channels = op.output.shape.depth, taps = op.rows.kernel_size * op.columns.kernel_size;
    const int each = scale_record_bytes + taps * (op.what == code::conv ? op.input.shape.depth : 1);
    op.part_kernel = prefers_part_kernel(op);
    operation likely = op;
    for (feature_map* map : {&likely.input, &likely.output}) map->stride_c = map->shape.depth >= brick_depth ? 1 : 0;
    op.block = choose_block(likely, {.weight_bytes = static_cast<int>(min(i64{each} * channels, 1 << 28))}, in);
    const bool rereads = op.block.height < op.output.shape.height || op.block.width < op.output.shape.width;
    const int usual_bytes = op.output.shape.elements() == channels ? 128 * 1024 : rereads ? 3 * 1024 : 12 * 1024;
    if (op.what != code::conv || op.block.depth >= channels || in.mode == memory_mode::sram_only) return channels;
    return min(even_part(channels, max(usual_bytes / each, divide_up(channels, 12)), op.block.depth), channels);
}

/// Each window reaches the input.
constexpr void convolve_within(const lowering& to, weighted_sum sum, operand in, const operand& out) {
    fold_stride_into_depth(sum, in, to.plan.g);
    fold_columns_into_depth(sum, in);
    const int groups = sum.depthwise() ? 1 : sum.groups, depth = sum.input_depth / groups,
              channels = sum.weights.channels / groups;
    for (int group = 0; group < groups; ++group) {
        operation op{.what = sum.depthwise() ? code::depthwise : code::conv,
                     .rounding = sum.scaling.rounds_once ? rounding_mode::natural : rounding_mode::twice,
                     .range = sum.range};
        for (int first = 0, slice = 0; first < channels; first += slice, op.weights = {})
            for_each_part(sum.geometry, true, in.slice(3, group * depth, depth),
                          out.slice(3, group * channels, channels),
                          [&](const window_axis& rows, const window_axis& columns, const feature_map& from,
                              const feature_map& into) {
                op.rows = rows, op.columns = columns, op.input = from, op.output = into;
                if (slice == 0) slice = choose_slices(op, to.system);  // the first part is the largest
                op.output = into.channels(first, min(slice, channels - first));
                if (!op.weights.exists()) {  // and the others share its weights
                    op.block.depth =
                        min(op.block.depth, round_up(op.output.shape.depth, to.system.npu.micro_block.depth));
                    op.weights = add_weights(op, sum, group * channels + first, to.system.npu, to.plan);
                }
                to.add(op, from, op.output);
            });
    }
}

/// Outputs whose window holds only padding get the bias alone. One pixel of them is computed, with weights of zero, and
/// spread over the rest.
constexpr void convolve_padding(const lowering& to, const weighted_sum& sum, const operand& in, const operand& out) {
    const int channels = sum.weights.channels;
    weighted_sum bias_only = sum;
    bias_only.geometry = {};
    bias_only.input_depth = bias_only.groups = 1;
    bias_only.weights = {.channels = channels};
    bias_only.weight_bytes = to.plan.g.keep(list<u8>{0});
    convolve_within(to, bias_only, in.corner({1, 1, 1, 1}), out.corner({1, 1, 1, channels}));
    to.spread(out, {1, 1, 1, channels});
}

/// The operands are images: batch, height, width, depth. The NPU's padding must be smaller than its kernel, which a
/// transposed convolution can exceed at the end of an axis.
constexpr void convolve(const lowering& to, weighted_sum sum, const operand& in, operand out) {
    for (const int axis : {1, 2}) {
        window_axis& along = axis == 1 ? sum.geometry.rows : sum.geometry.columns;
        const int reaching = clamp(divide_up(along.input + along.before, along.stride), 0, along.output);
        if (reaching == along.output) continue;
        convolve_padding(to, sum, in, out.slice(axis, reaching, along.output - reaching));
        if (reaching == 0) return;
        along.output = reaching;
        out = out.slice(axis, 0, reaching);
    }
    convolve_within(to, sum, in, out);
}

}  // namespace npuq::ethosu

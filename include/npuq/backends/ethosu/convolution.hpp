#pragma once

#include <npuq/backends/composite.hpp>
#include <npuq/backends/ethosu/window_parts.hpp>

// The operands here are images with the axes batch, height, width and depth.
namespace npuq::ethosu {

inline constexpr int height_axis = 1, width_axis = 2, depth_axis = 3;

/// A stride that the NPU lacks costs nothing along the width if a row of the kernel can count as one deep pixel.
constexpr void fold_columns_into_depth(integer::bound_convolution& layer, operand& in) {
    window_axis& x = layer.geometry.columns;
    filter& f = layer.weights;
    if (x.stride <= largest_stride || x.padded() || x.dilation > 1 || layer.groups > 1) return;
    const bool adjacent = in.strides[width_axis] == f.depth && f.column_step == f.depth * f.depth_step;
    if (!adjacent || x.kernel_size * f.depth > largest_extent) return;
    f.depth = layer.input_depth = in.shape[depth_axis] = x.kernel_size * f.depth;
    f.width = x.kernel_size = 1;
}

/// The multipliers take 8 channels of 4 kernel positions at a time. So where an image has few channels and a stride,
/// that many columns count as one pixel, and zero weights fill the kernel up to whole pixels.
constexpr void fold_stride_into_depth(integer::bound_convolution& layer, operand& in, graph& g) {
    constexpr int channels_at_once = 8, positions_at_once = 4;
    window_axis& x = layer.geometry.columns;
    const filter old = layer.weights;
    if (x.stride == 1 || x.dilation > 1 || layer.groups > 1 || old.depth * x.stride > channels_at_once) return;
    const int padding = divide_up(x.before, x.stride), leading_zeros = padding * x.stride - x.before;
    const int width = divide_up(leading_zeros + x.kernel_size, x.stride), depth = old.depth * x.stride;
    const bool possible = x.input % x.stride == 0 && in.strides[width_axis] == old.depth;
    const bool faster =
        divide_up(old.height * width, positions_at_once) < divide_up(old.kernel_area(), positions_at_once);
    if (!possible || !faster || i64{old.channels} * old.kernel_area() * old.depth > plan::chunk_weights) return;

    const int line_bytes = width * depth;  // one row of one output channel's kernel
    list<u8> folded(old.channels * old.height * line_bytes, static_cast<u8>(old.zero_point));
    const u8* const bytes = g.bytes(layer.weight_bytes).data + old.offset;
    for (int line = 0; line < old.channels * old.height; ++line) {
        const int start = line / old.height * old.channel_step + line % old.height * old.row_step;
        u8* out = folded.begin() + line * line_bytes + leading_zeros * old.depth;
        for (int i = 0; i < old.width * old.depth; ++i)
            *out++ = bytes[start + i / old.depth * old.column_step + i % old.depth * old.depth_step];
    }
    layer.weight_bytes = g.keep(folded);
    layer.weights = filter::dense(old.channels, old.height, width, depth);
    layer.weights.is_unsigned = old.is_unsigned;
    layer.weights.zero_point = old.zero_point;
    layer.input_depth = in.shape[depth_axis] = in.strides[width_axis] = depth;
    in.shape[width_axis] = x.input / x.stride;
    x = {.input = in.shape[width_axis], .output = x.output, .kernel_size = width, .before = padding};
}

/// Each window reaches the input.
constexpr void convolve_within(const lowering& to, integer::bound_convolution layer, operand in, const operand& out) {
    fold_stride_into_depth(layer, in, to.plan.g);
    fold_columns_into_depth(layer, in);
    const int groups = layer.depthwise() ? 1 : layer.groups;
    const int depth = layer.input_depth / groups, channels = layer.weights.channels / groups;
    operation op{.kind = layer.depthwise() ? operation_kind::depthwise : operation_kind::convolution,
                 .rounding = layer.scaling.rounds_once ? rounding_mode::natural : rounding_mode::twice,
                 .range = layer.range,
                 .lut = to.lut};
    for (int group = 0; group < groups; ++group) {
        op.weights.set = to.weight_sets.add({.weights = layer.weights.select(group * channels, channels),
                                             .scaling = layer.scaling,
                                             .first_channel = group * channels,
                                             .from = {layer.weight_bytes, layer.biases, layer.scales},
                                             .owner = to.operations.size()});
        for_each_part(
            layer.geometry, true, in.slice(depth_axis, group * depth, depth),
            out.slice(depth_axis, group * channels, channels),
            [&](const window_axis& rows, const window_axis& columns, const feature_map& from, const feature_map& into) {
            op.rows = rows;
            op.columns = columns;
            to.add(op, from, into);
        });
    }
}

/// Outputs whose window holds only padding get the bias alone. One pixel of them is computed, with weights of zero, and
/// spread over the rest.
constexpr void convolve_padding(const lowering& to, const integer::bound_convolution& layer, const operand& in,
                                const operand& out) {
    const shape pixel{1, 1, 1, layer.weights.channels};
    integer::bound_convolution bias_only = layer;
    bias_only.geometry = {};
    bias_only.input_depth = bias_only.groups = 1;
    bias_only.weights = {.channels = layer.weights.channels};
    bias_only.weight_bytes = to.plan.g.keep(list<u8>{0});
    convolve_within(to, bias_only, in.corner({1, 1, 1, 1}), out.corner(pixel));
    to.spread(out, pixel);
}

/// The NPU's padding must be smaller than its kernel, which a transposed convolution can exceed at the end of an axis.
constexpr void convolve(const lowering& to, integer::bound_convolution layer, const operand& in, operand out) {
    for (const int axis : {height_axis, width_axis}) {
        window_axis& along = axis == height_axis ? layer.geometry.rows : layer.geometry.columns;
        const int reaching = clamp(divide_up(along.input + along.before, along.stride), 0, along.output);
        if (reaching == along.output) continue;
        convolve_padding(to, layer, in, out.slice(axis, reaching, along.output - reaching));
        if (reaching == 0) return;
        along.output = reaching;
        out = out.slice(axis, 0, reaching);
    }
    convolve_within(to, layer, in, out);
}

/// A depthwise convolution of single pixels, for the caller to give its weights and its scaling. The NPU multiplies by
/// a constant for each channel faster so than in an elementwise operation.
constexpr integer::bound_convolution channel_products(const shape& image) {
    const int height = image[height_axis], width = image[width_axis], depth = image[depth_axis];
    return {{.geometry = {image[0], {.input = height, .output = height}, {.input = width, .output = width}},
             .input_depth = depth,
             .groups = depth,
             .weights = {.channels = depth}}};
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/composite.hpp>
#include <npuq/backends/ethosu/window_parts.hpp>

// The operands here are images with the axes batch, height, width and depth.
namespace npuq::ethosu {

inline constexpr int height_axis = 1, width_axis = 2, depth_axis = 3;

/// In one step the multipliers take so many channels of so many kernel positions, or half the positions of 16-bit data.
inline constexpr int channels_at_once = 8, positions_at_once = 4;

/// The steps for one result of a kernel, which the NPU works through in sub-kernels.
constexpr int steps_for(int height, int width, int depth, element_type type) {
    int steps = 0;
    for (int top = 0; top < height; top += sub_kernel_size)
        for (int left = 0; left < width; left += sub_kernel_size)
            steps += divide_up(min(height - top, sub_kernel_size) * min(width - left, sub_kernel_size),
                               positions_at_once / bytes_of(type));
    return steps * divide_up(depth, channels_at_once);
}

/// Whether each row of the kernel is adjacent weights, which meet adjacent elements of the image.
constexpr bool has_dense_rows(const integer::bound_convolution& layer, const operand& in) {
    const filter& f = layer.weights;
    return layer.geometry.columns.dilation == 1 && layer.groups == 1 && in.strides[width_axis] == f.depth &&
           f.column_step == f.depth * f.depth_step && f.width * f.depth <= largest_extent;
}

/// Of a shallow layer, with each row of its kernel as one deep pixel.
constexpr int folded_steps(const filter& f, element_type type) {
    return steps_for(f.height, 1, f.width * f.depth, type);
}

/// Makes each row of the kernel one deep pixel, which needs no padding at its sides. That gives any stride along the
/// width, and can fill the multipliers better.
constexpr void fold_columns_into_depth(integer::bound_convolution& layer, operand& in) {
    window_axis& x = layer.geometry.columns;
    filter& f = layer.weights;
    f.depth = layer.input_depth = in.shape[depth_axis] = x.kernel_size * f.depth;
    f.width = x.kernel_size = 1;
}

/// A copy of an image with the layer's padding at its sides, which the layer then no longer has.
constexpr operand with_padded_sides(const lowering& to, window_axis& x, const operand& in) {
    const int width = x.before + x.input + max(x.after(), 0);
    const operand padded = to.plan.temporary(in.type, in.shape.with(width_axis, width), in.zero_point);
    const auto zero = static_cast<u64>(in.zero_point);
    if (x.before > 0) fill(to, padded.slice(width_axis, 0, x.before), zero, in);
    copy(to, in, padded.slice(width_axis, x.before, x.input));
    if (x.after() > 0) fill(to, padded.slice(width_axis, x.before + x.input, x.after()), zero, in);
    x.input = width;
    x.before = 0;
    return padded;
}

/// Where an image has few channels and a stride, that many columns count as one pixel, and zero weights fill the kernel
/// up to whole pixels.
constexpr void fold_stride_into_depth(integer::bound_convolution& layer, operand& in, graph& g) {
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
    const weight_reader bytes = old.reader(g.bytes(layer.weight_bytes));
    for (int line = 0; line < old.channels * old.height; ++line) {
        const int start = old.offset + line / old.height * old.channel_step + line % old.height * old.row_step;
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

/// Picks the way to read a shallow image that takes the fewest steps.
constexpr void fill_multipliers(const lowering& to, integer::bound_convolution& layer, operand& in) {
    // The output stage takes as long as two steps, and a step takes two cycles for each pixel and 8 output channels.
    constexpr int fewest_steps = 2, step_cycles = 2;
    // Roughly, a copy with padding takes its three kernels, and a burst for each row or element that it moves.
    constexpr int copy_cycles = 1000, cycles_for_each_element = 2;
    const auto steps_of = [&](const filter& f) {
        return max(steps_for(f.height, f.width, f.depth, in.type), fewest_steps);
    };
    integer::bound_convolution by_stride = layer;
    operand strided = in;
    fold_stride_into_depth(by_stride, strided, to.plan.g);
    window_axis& x = layer.geometry.columns;
    if (layer.weights.depth < channels_at_once && has_dense_rows(layer, in) && x.before >= 0) {
        const int saved_steps = steps_of(by_stride.weights) - max(folded_steps(layer.weights, in.type), fewest_steps);
        const i64 saved = i64{saved_steps} * step_cycles * (layer.output_shape().elements() / channels_at_once);
        // The copy must also be small beside the output, so that it cannot make the peak much higher.
        const bool small_input = 8 * i64{in.shape.elements()} <= layer.output_shape().elements();
        if (x.padded() ? small_input && saved > copy_cycles + cycles_for_each_element * i64{in.shape.elements()}
                       : saved > 0) {
            if (x.padded()) in = with_padded_sides(to, x, in);
            return fold_columns_into_depth(layer, in);
        }
    }
    layer = by_stride;
    in = strided;
    if (x.stride > largest_stride && !x.padded() && has_dense_rows(layer, in)) fold_columns_into_depth(layer, in);
}

/// Each window reaches the input.
constexpr void convolve_within(const lowering& to, integer::bound_convolution layer, operand in, const operand& out) {
    if (layer.groups == 1) fill_multipliers(to, layer, in);
    const int groups = layer.depthwise() ? 1 : layer.groups;
    const int depth = layer.input_depth / groups, channels = layer.weights.channels / groups;
    operation op{.kind = layer.depthwise() ? operation_kind::depthwise : operation_kind::convolution,
                 .rounding = rounding_for(layer.scaling.rounds_once),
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

#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/integer/convolution.hpp>

// A convolution with few output channels leaves most lanes of a wide vector empty. Adjacent output pixels are adjacent
// in memory, so several can be computed side by side, as the channels of one pixel. Its window covers all of theirs,
// and each channel has weights of zero outside its own.
namespace npuq::kernels {

/// The columns of the convolution that computes so many pixels side by side.
constexpr window_axis columns_side_by_side(window_axis x, int pixels) {
    x.kernel_size = x.span(pixels);
    x.stride *= pixels;
    x.output /= pixels;
    return x;
}

/// How many pixels of a layer with 8-bit data are fastest side by side.
constexpr int pixels_side_by_side(const integer::bound_convolution& layer, const simd::unit& unit) {
    constexpr int steps_to_requantize = 7;  // measured with AVX-512
    constexpr int most_weights = 4096;      // since they are copied in constant evaluation
    const window_axis& x = layer.geometry.columns;
    const filter& weights = layer.weights;
    if (!unit.is_wide() || layer.groups > 1 || x.dilation > 1) return 1;
    int best = 1;
    for (int pixels = 1, least_steps = 0; pixels <= unit.lanes && x.output % pixels == 0; pixels *= 2) {
        const i64 run = i64{x.span(pixels)} * weights.depth;
        if (run * weights.height * weights.channels * pixels > most_weights) break;
        const int steps = weights.height * divide_up(static_cast<int>(run), 4) + steps_to_requantize;
        const int steps_for_all = steps * divide_up(pixels * weights.channels, unit.lanes) * (unit.lanes / pixels);
        if (pixels > 1 && steps_for_all >= least_steps) continue;
        best = pixels;
        least_steps = steps_for_all;
    }
    return best;
}

/// A copy of a value for each channel, once for each pixel.
constexpr blob for_each_pixel(graph& g, const blob& values, int bytes, int pixels) {
    const byte_view stored = g.bytes(values);
    if (stored.size == 0) return values;
    list<u8> all;
    for (int i = 0; i < bytes * pixels; ++i) all.add(stored.data[i % bytes]);
    return g.keep(all);
}

/// The layer that gives the same bytes, with so many pixels side by side.
constexpr integer::bound_convolution side_by_side(const integer::bound_convolution& layer, int pixels, graph& g) {
    if (pixels == 1) return layer;
    const filter& old = layer.weights;
    integer::bound_convolution merged = layer;
    window_axis& x = merged.geometry.columns = columns_side_by_side(layer.geometry.columns, pixels);
    filter& weights = merged.weights = filter::dense(pixels * old.channels, old.height, x.kernel_size, old.depth);
    weights.is_unsigned = old.is_unsigned;
    weights.zero_point = old.zero_point;

    const weight_reader values = old.reader(g.bytes(layer.weight_bytes));
    list<u8> all(weights.channels * weights.channel_step, static_cast<u8>(old.zero_point));
    for (int channel = 0; channel < weights.channels; ++channel) {
        const int first_column = channel / old.channels * layer.geometry.columns.stride;
        for (int tap = 0; tap < old.kernel_area(); ++tap) {
            const int row = tap / old.width, column = tap % old.width;
            const int from =
                old.offset + channel % old.channels * old.channel_step + row * old.row_step + column * old.column_step;
            const int into =
                channel * weights.channel_step + row * weights.row_step + (first_column + column) * old.depth;
            for (int i = 0; i < old.depth; ++i) all[into + i] = values[from + i * old.depth_step];
        }
    }
    const bool listed = layer.scaling.precision == channel_scaling::product::listed;
    const int scale_bytes = listed ? int{sizeof(multiplier)} : int{sizeof(float)};
    merged.weight_bytes = g.keep(all);
    merged.biases = for_each_pixel(g, layer.biases, old.channels * layer.scaling.bias_bytes, pixels);
    merged.scales = for_each_pixel(g, layer.scales, old.channels * scale_bytes, pixels);

    // Windows that divide a row among them are pixels of a deeper input, which need not form the same rows.
    if (x.kernel_size == x.stride && x.before == 0 && x.input == x.output * x.stride) {
        x = {.input = x.output, .output = x.output};
        merged.input_depth = weights.depth = weights.row_step;
        weights.width = 1;
    }
    return merged;
}

}  // namespace npuq::kernels

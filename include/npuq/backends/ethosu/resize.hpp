#pragma once

#include <npuq/backends/ethosu/arg_max.hpp>
#include <npuq/ops/resize.hpp>

#include <numeric>

namespace npuq::ethosu {

/// 0 unless outputs lie at 1, 2, 4, 8 or 16 even places between inputs. Half-pixel centers double the weights, which
/// for 16 would then not fit 8 bits.
constexpr int factor_of(const resize_axis& axis) {
    if (axis.output == 1 && axis.input == 1) return 1;
    for (int factor = 1; factor <= (axis.half_pixel_centers ? 8 : 16); factor *= 2)
        if (axis.outputs() == factor * axis.inputs()) return factor;
    return 0;
}

/// The image with each edge repeated once.
constexpr operand with_repeated_edges(const lowering& to, const operand& in) {
    const int height = in.shape[1], width = in.shape[2];
    const operand padded = to.plan.temporary(in.type, in.shape.with(1, height + 2).with(2, width + 2)),
                  rows = padded.slice(1, 1, height);
    copy(to, in, rows.slice(2, 1, width));
    copy(to, in.slice(2, 0, 1), rows.slice(2, 0, 1));
    copy(to, in.slice(2, width - 1, 1), rows.slice(2, width + 1, 1));
    copy(to, rows.slice(1, 0, 1), padded.slice(1, 0, 1));
    copy(to, rows.slice(1, height - 1, 1), padded.slice(1, height + 1, 1));
    return padded;
}

/// The outputs at one place between two inputs, along one axis.
struct resize_phase {
    int first_input = 0;  ///< in the image with repeated edges
    int near_weight = 0, far_weight = 0;
    int outputs = 0;

    /// For the outputs from `first_output` on, one for each input.
    static constexpr resize_phase of(const resize_axis& axis, int first_output) {
        // Positions count in parts of the distance between two inputs.
        const int factor = factor_of(axis), parts = axis.half_pixel_centers ? 2 * factor : factor;
        const int position = axis.half_pixel_centers ? 2 * first_output + 1 - factor : first_output;
        const int past_near = position < 0 ? position + parts : position;
        const int common = std::gcd(parts, past_near);
        return {.first_input = position < 0 ? 0 : 1,
                .near_weight = (parts - past_near) / common,
                .far_weight = past_near / common,
                .outputs = divide_up(axis.output - first_output, factor)};
    }

    constexpr window_axis window() const { return {.input = outputs + 1, .output = outputs, .kernel_size = 2}; }
    constexpr int total_weight() const { return near_weight + far_weight; }
};

/// Computes the rows of one phase. With such factors all weights are small integers over a power of two, so the outputs
/// at each place between the inputs are exactly a 2x2 depthwise convolution.
constexpr void interpolate_rows(const lowering& to, const resize_phase& y, const resize_axis& columns,
                                const operand& padded, const operand& rows) {
    const int depth = rows.shape[depth_axis], across = factor_of(columns);
    for (int column = 0; column < across; ++column) {
        const resize_phase x = resize_phase::of(columns, column);
        const list<int> kernel{y.near_weight * x.near_weight, y.near_weight * x.far_weight,
                               y.far_weight * x.near_weight, y.far_weight * x.far_weight};
        const integer::convolution layer{
            .geometry = {rows.shape[0], y.window(), x.window()},
            .input_depth = depth,
            .groups = depth,
            // Every channel has the same kernel.
            .weights =
                {.channels = depth, .height = 2, .width = 2, .row_step = 2, .column_step = 1, .is_unsigned = true},
            .scaling = channel_scaling::by(just_above(1.0 / (y.total_weight() * x.total_weight())), true)};
        convolve(
            to, {layer, to.plan.g.keep(kernel, 1)},
            padded.slice(height_axis, y.first_input, y.outputs + 1).slice(width_axis, x.first_input, x.outputs + 1),
            rows.slice(width_axis, column, x.outputs, across));
    }
}

constexpr void lower(const op::resize_bilinear& op, const call& c, const lowering& to) {
    const operand padded = with_repeated_edges(to, to.input()), out = to.output().with_zero_point(0);
    const int down = factor_of(op.rows(c));
    for (int row = 0; row < down; ++row) {
        const resize_phase y = resize_phase::of(op.rows(c), row);
        interpolate_rows(to, y, op.columns(c), padded, out.slice(height_axis, row, y.outputs, down));
    }
}

/// The resized image never exists as a whole: the rows of each phase become indices before the next are computed.
/// Those stay bytes until the end, so that the wide output and the keys never take memory at the same time.
constexpr void lower(const integer::resized_arg_max& op, const call& /*c*/, const lowering& to) {
    const operand padded = with_repeated_edges(to, to.input());
    const operand indices = to.plan.temporary(element_type::int8, {1, op.rows.output, op.columns.output});
    const int down = factor_of(op.rows);
    const operand band =
        to.plan.temporary(padded.type, {1, divide_up(op.rows.output, down), op.columns.output, padded.shape.back()});
    const depth_tournament tournament{to, op.largest, band.shape, most_key_parts / down};
    for (int row = 0; row < down; ++row) {
        const resize_phase y = resize_phase::of(op.rows, row);
        interpolate_rows(to, y, op.columns, padded, band.slice(height_axis, 0, y.outputs));
        tournament.run(band.slice(height_axis, 0, y.outputs), indices.slice(height_axis, row, y.outputs, down));
    }
    convert_indices(to, indices, to.output().reshaped(indices.shape));
}

}  // namespace npuq::ethosu

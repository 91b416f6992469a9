#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/unary.hpp>

#include <utility>

namespace npuq::ethosu {

/// In rows of its kernel.
inline constexpr int highest_pool = 256;

/// Slightly above 1/count, so that rounding halves up takes them away from zero as TFLite does. Nothing else moves
/// across a half while sum x count stays below 2^30.
constexpr scale_register reciprocal_of(int count) {
    const int bits = bits_in(static_cast<u64>(count - 1));
    return {static_cast<u32>(((u64{1} << (31 + bits)) + (u64{1} << bits)) / static_cast<u64>(count)), 31 + bits};
}

/// Pools the middle axis of [outer, length, inner] into [outer, inner]. A single slab is pooled as an image that is
/// `height` high, which suits the NPU's 8x8 sub-kernels better than one row does.
constexpr void pool_middle(const lowering& to, operation op, const operand& in, const operand& out, int height = 1) {
    const int outer = in.shape[0], width = in.shape[1] / height, inner = in.shape[2];
    for (int y = 0; y < outer; y += largest_extent)
        for (int c = 0; c < inner; c += largest_extent) {
            const int rows = min(largest_extent, outer - y), depth = min(largest_extent, inner - c);
            const operand from = in.slice(0, y, rows).slice(2, c, depth),
                          into = out.slice(0, y, rows).slice(1, c, depth);
            op.rows = {.input = rows * height, .output = rows, .kernel_size = height};
            op.columns = {.input = width, .output = 1, .kernel_size = width};
            to.add(op, feature_map::of(height == 1 ? from : from.split(1, width)),
                   feature_map::of(into.split(1, depth)));
        }
}

/// The sum of so many 8-bit values, each less a zero point, fits 16 bits.
inline constexpr int longest_narrow_sum = 128;

/// Whether `average_by_rows` can take an image, and is faster than one pool. It has two more kernels, and a scale
/// record for each channel.
constexpr bool suits_row_sums(const operand& image) {
    constexpr int shortest_side = 8, fewest_pixels = 100, fewest_elements = 4096;
    const int height = image.shape[height_axis], width = image.shape[width_axis], depth = image.shape[depth_axis];
    return bytes_of(image.type) == 1 && image.shape[0] == 1 && min(height, width) >= shortest_side &&
           width <= longest_narrow_sum && height <= highest_pool && height * width >= fewest_pixels && depth > 1 &&
           depth <= largest_extent && image.shape.elements() >= fewest_elements;
}

/// A depthwise convolution whose weights are all 1 sums each row of [1, rows, width, depth] into [1, rows, 1, depth].
/// Unlike a pool, it can widen its results.
constexpr void sum_rows(const lowering& to, const operand& in, const operand& out) {
    integer::bound_convolution ones = channel_products(out.shape);
    ones.weights.width = in.shape[width_axis];
    ones.geometry.columns = {.input = ones.weights.width, .kernel_size = ones.weights.width};
    ones.scaling = channel_scaling::by({});
    ones.weight_bytes = to.plan.g.keep(list<u8>{1});
    convolve(to, ones, in, out);
}

/// Does what the pool `average` does over a whole image, into [1, depth]. A pool takes one position of its kernel at a
/// time and a convolution takes four, so that sums the rows first. It also takes stripes, and so can end a cascade.
constexpr void average_by_rows(const lowering& to, operation average, const operand& image, const operand& out) {
    const operand sums = to.plan.temporary(element_type::int16, image.shape.with(width_axis, 1));
    const operand means = to.plan.temporary(element_type::int16, out.shape);
    const operation narrow = amplifier({}, std::exchange(average.range, no_clamp));
    sum_rows(to, image, sums);
    pool_middle(to, average, sums.pick(width_axis, 0), means, image.shape[height_axis]);
    amplify(to, narrow, means, out);
}

/// Whether a maximum along the rows and then one along the columns take under two thirds of the steps of one pool,
/// which pays for the image between them. A pool takes a step for each position of its kernel, and at least four.
constexpr bool is_faster_apart(const window& w) {
    constexpr int fewest_steps = 4;
    const i64 across = i64{max(w.columns.kernel_size, fewest_steps)} * w.rows.input,
              down = i64{max(w.rows.kernel_size, fewest_steps)} * w.rows.output;
    return 3 * (across + down) < 2 * i64{w.rows.kernel_size} * w.columns.kernel_size * w.rows.output;
}

/// Runs a pool over each part of its window.
constexpr void pool_parts(const lowering& to, operation op, const window& w, bool npu_pads, const operand& in,
                          const operand& out) {
    for_each_part(
        w, npu_pads, in, out,
        [&](const window_axis& rows, const window_axis& columns, const feature_map& from, const feature_map& into) {
        op.rows = rows;
        op.columns = columns;
        const bool scales = op.is(pooling_mode::average) && !rows.padded() && !columns.padded();
        op.output_scale = scales ? reciprocal_of(rows.kernel_size * columns.kernel_size) : scale_register{};
        to.add(op, from, into);
    });
}

/// Does what the pool `maximum` does, along one axis at a time.
constexpr void maximum_by_axes(const lowering& to, const operation& maximum, const window& w, const operand& in,
                               const operand& out) {
    const operand between = to.plan.temporary(in.type, in.shape.with(width_axis, w.columns.output));
    window across = w, down = w;
    across.rows = {.input = w.rows.input, .output = w.rows.input};
    down.columns = {.input = w.columns.output, .output = w.columns.output};
    pool_parts(to, pooling(pooling_mode::max), across, true, in, between);
    pool_parts(to, maximum, down, true, between, out);
}

/// With padding the NPU divides by itself, in a way that Arm does not specify. So the exact form gives each window at
/// the border an operation of its own.
constexpr void lower(const integer::pool& pool, const call& /*c*/, const lowering& to) {
    const window& w = pool.geometry;
    const bool npu_pads =
        !pool.average || (pool.inexact && max(w.rows.kernel_size, w.columns.kernel_size) <= sub_kernel_size);
    operation op = pooling(pool.average ? pooling_mode::average : pooling_mode::max);
    op.range = pool.range;
    op.rounding = rounding_mode::natural;
    op.lut = to.lut;
    const operand in = to.input().with_zero_point(pool.input_offset),
                  out = to.output().with_zero_point(pool.output_offset);
    const bool global = !w.padded() && w.rows.kernel_size == w.rows.input && w.columns.kernel_size == w.columns.input;
    if (pool.average && global && !to.lut.exists() && suits_row_sums(in)) {
        op.output_scale = reciprocal_of(w.rows.kernel_size * w.columns.kernel_size);
        return average_by_rows(to, op, in, out.pick(width_axis, 0).pick(height_axis, 0));
    }
    if (!pool.average && is_faster_apart(w)) return maximum_by_axes(to, op, w, in, out);
    pool_parts(to, op, w, npu_pads, in, out);
}

}  // namespace npuq::ethosu

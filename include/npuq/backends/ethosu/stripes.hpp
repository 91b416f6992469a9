#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/plan/buffer.hpp>

#include <utility>

// How the scheduler sees an operation, and how one is cut into stripes.
namespace npuq::ethosu {

/// Every stripe must read some real rows. And a padded average divides in another way than its stripes without
/// padding would.
constexpr bool takes_stripes(const operation& op) {
    return op.ofm.shape.height > 1 && op.follows_window() && op.upscale == upscale_mode::none && op.rows.before >= 0 &&
           max(op.rows.before, op.rows.after()) < op.rows.dilated_size() &&
           !(op.is(pooling_mode::average) && op.rows.padded());
}

constexpr plan::access access_of(const feature_map& map, const list<plan::buffer>& buffers) {
    if (!map.exists()) return {};
    plan::access image{.buffer = map.at.buffer, .row_bytes = map.stride_y};
    if (map.shape.height == 1 || map.at.offset >= map.stride_y) return image;
    const interval first_row = map.rows(0, 1).bytes();
    const int bytes = buffers[map.at.buffer].bytes;
    if (first_row.low >= 0 && first_row.high < map.stride_y && bytes % map.stride_y == 0)
        image.rows = bytes / map.stride_y;
    return image;
}

constexpr plan::footprint footprint_of(const operation& op, const list<plan::buffer>& buffers) {
    plan::footprint task{.output = access_of(op.ofm, buffers),
                         .inputs = {access_of(op.ifm, buffers), access_of(op.ifm2, buffers)},
                         .rows = op.rows,
                         .takes_stripes = takes_stripes(op)};
    if (op.kind != operation_kind::elementwise) return task;
    task.written = op.ofm.bytes();
    task.inputs[0].in_place = op.ifm.has_layout_of(op.ofm);
    task.inputs[1].in_place = op.ifm2.exists() && op.ifm2.has_layout_of(op.ofm);
    return task;
}

/// Makes an operation compute only some rows of its output.
constexpr void keep_rows(operation& op, int first, int count) {
    const int top = first * op.rows.stride - op.rows.before;
    const int begin = max(top, 0), end = min(top + op.rows.span(count), op.rows.input);
    if (op.ifm2.exists() && op.ifm2.shape.height > 1) op.ifm2 = op.ifm2.rows(first, count);
    op.ifm = op.ifm.rows(begin, end - begin);
    op.ofm = op.ofm.rows(first, count);
    op.rows.input = end - begin;
    op.rows.output = count;
    op.rows.before = begin - top;
}

/// A micro-block is at least as wide as it is high, so an image of one column, as audio models have, leaves half the
/// multipliers idle. A convolution that runs whole reads such an image as one row instead. Its weights keep their
/// order.
constexpr void lay_column_flat(operation& op) {
    const auto is_column = [](const feature_map& map) {
        return map.shape.width == 1 && !map.is_nhcwb16() && map.stride_y > 0;
    };
    if (!op.weights.exists() || op.ofm.shape.height == 1 || op.columns.kernel_size > 1 ||
        op.upscale != upscale_mode::none || !is_column(op.ifm) || !is_column(op.ofm))
        return;
    std::swap(op.rows, op.columns);
    for (feature_map* map : {&op.ifm, &op.ofm}) {
        std::swap(map->shape.height, map->shape.width);
        map->stride_x = map->stride_y;
        map->stride_y *= map->shape.width;
    }
}

/// Moves a map into its buffer's rows, if that has become a rolling buffer.
constexpr void wrap_rows(feature_map& map, const list<plan::buffer>& buffers) {
    const int rows = map.exists() ? buffers[map.at.buffer].rolling_rows : 0;
    if (rows == 0) return;
    const int first = map.at.offset / map.stride_y % rows;
    map.at.offset = first * map.stride_y + map.at.offset % map.stride_y;
    if (first + map.shape.height > rows) map.rolling_rows = rows;
}

}  // namespace npuq::ethosu

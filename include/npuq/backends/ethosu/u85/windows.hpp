#pragma once

#include <npuq/backends/ethosu/reduction.hpp>
#include <npuq/backends/ethosu/u85/moves.hpp>
#include <npuq/ops/resize.hpp>

#include <bit>

// The operators for which the Ethos-U85 has an operation of their own, where the Ethos-U55 needs many.
namespace npuq::ethosu::u85 {

/// RESIZE and ARGMAX give their results at this bit.
inline constexpr int result_bit = 16;

/// The positions that TFLite has for int8 and int16, which are in 1024ths, with the smallest n that holds them.
constexpr resize_steps steps_of(const resize_axis& axis) {
    constexpr int fraction_bits = 10;
    const i64 offset = axis.fixed_position(0);
    const i64 d = axis.input == 1 || axis.output == 1 ? 1 << fraction_bits : axis.fixed_position(1) - offset;
    if (axis.input == 1) return {};
    const int common = std::countr_zero(static_cast<u64>(d | offset | 1 << fraction_bits));
    return {.d = static_cast<int>(d >> common),
            .log2_n = fraction_bits - common,
            .offset = static_cast<int>(offset >> common)};
}

/// Resizes an image of [height, width, depth] into some rows of the result, which start at `first_row`.
constexpr void resize_rows(const lowering& to, const resize_axis& rows, const resize_axis& columns, operand in,
                           const operand& out, int first_row) {
    operation op{.kind = operation_kind::resize, .mode = static_cast<int>(resize_mode::bilinear)};
    const auto set_axis = [&](int axis, resize_steps steps, int first, scale_register& step, window_axis& window) {
        // The offset must be below one pixel, so the IFM starts at the first pixel that is read.
        const i64 position = i64{first} * steps.d + steps.offset;
        const int skipped = static_cast<int>(clamp(position >> steps.log2_n, 0, in.shape[axis] - 1));
        const int offset = static_cast<int>(min(position - i64{skipped} * steps.n(), steps.n() - 1));
        in = in.slice(axis, skipped, in.shape[axis] - skipped);
        step = {static_cast<u32>(steps.d), steps.log2_n};
        window = {.input = in.shape[axis], .output = out.shape[axis], .before = -offset};
    };
    set_axis(0, steps_of(rows), first_row, op.first_scale, op.rows);
    set_axis(1, steps_of(columns), 0, op.second_scale, op.columns);
    op.output_scale = {1, result_bit + op.first_scale.shift + op.second_scale.shift};
    op.ifm = feature_map::of(in.with_zero_point(0));
    op.ofm = feature_map::of(out.with_zero_point(0));
    to.operations.add(op);
}

constexpr void lower(const op::resize_bilinear& op, const call& c, const lowering& to) {
    for (int batch = 0; batch < to.input().shape[0]; ++batch)
        resize_rows(to, op.rows(c), op.columns(c), to.input().pick(0, batch), to.output().pick(0, batch), 0);
}

/// Each pair of matrices is a 1x1 convolution whose weights are IFM2. A pixel of that holds one column.
constexpr void lower(const integer::matmul& product, const call& /*c*/, const lowering& to) {
    const auto as_rows = [&](int input) {
        const operand rows = product.as_rows(to.input(input), input);
        return rows.has_dense_pixels() ? rows : made_dense(to, rows);
    };
    const operand rows = as_rows(0);
    const operand columns = as_rows(1);
    const operand& out = to.output();
    const bool is_16_bit = rows.type == element_type::int16;
    operation op{.kind = operation_kind::convolution,
                 .mode = weights_ifm2(true),
                 .output_scale = to_register(product.factor),
                 .rounding = rounding_for(product.rounds_once),
                 .has_48_bit_sums = is_16_bit};
    const auto batch_of = [](const operand& x) { return x.pick(x.shape.rank() - 1, 0).pick(x.shape.rank() - 2, 0); };
    const auto matrix_at = [](const operand& x, int offset) {
        return feature_map::of({x.at + offset * bytes_of(x.type),
                                x.type,
                                {x.shape.from_end(2), x.shape.back()},
                                {x.strides.from_end(2), 1},
                                x.zero_point});
    };
    const nest batches = broadcast_nest(batch_of(out), batch_of(rows), batch_of(columns));
    batches.for_each_outer(batches.extents.rank(), [&](nest::offsets at) {
        op.ifm2 = matrix_at(columns, at.second);
        to.add(op, matrix_at(rows, at.first), matrix_at(out, at.output));
    });
}

/// The index of the first largest value along the middle axis of [outer, length, inner]. A pool works on 16 channels at
/// once, so rows without an inner axis are transposed first.
constexpr void index_of_largest(const lowering& to, const operand& in, const operand& out) {
    operation op = pooling(pooling_mode::argmax_x);
    op.output_scale = {1, result_bit};
    op.rounding = ethosu::rounding_mode::truncate;
    op.has_48_bit_sums = out.type == element_type::int64;
    const int outer = in.shape[0];
    if (in.shape[2] > 1 || outer == 1) return pool_middle(to, op, in, out);
    const operand columns = to.plan.temporary(in.type, {1, in.shape[1], outer});
    copy(to, in.permuted({2, 1, 0}), columns);
    pool_middle(to, op, columns, out.reshaped({1, outer}));
}

/// Indices are found in parts, which keeps their temporaries small. This is how many of some lines go in one.
constexpr int lines_in_part(int lines, int line_elements) {
    return clamp(max(usual_keys / line_elements, divide_up(lines, most_key_parts)), 1, lines);
}

/// The resized image never exists as a whole: each band of its rows becomes indices before the next is computed.
constexpr void lower(const integer::resized_arg_max& op, const call& /*c*/, const lowering& to) {
    const int height = op.rows.output, width = op.columns.output, depth = to.input().shape.back();
    const int in_band = lines_in_part(height, width * depth);
    for (int first = 0; first < height; first += in_band) {
        const int rows = min(in_band, height - first);
        const operand band = to.plan.temporary(to.input().type, {rows, width, depth});
        resize_rows(to, op.rows, op.columns, to.input().pick(0, 0), band, first);
        const operand pixels = band.reshaped({rows * width, depth, 1});
        const operand indices = to.output().reshaped({height * width, 1}).slice(0, first * width, rows * width);
        if (op.largest) index_of_largest(to, pixels, indices);
        else find_indices(to, false, pixels, indices, width);
    }
}

constexpr void lower(const integer::reduce& op, const call& c, const lowering& to) {
    if (op.kind != reduction::min && op.kind != reduction::arg_max) return ethosu::lower(op, c, to.shared());
    const operand in =
        made_dense(to, to.input().permuted(op.order)).reshaped({op.outer, op.length, op.inner}).with_zero_point(0);
    const operand out = to.output().reshaped({op.outer, op.inner}).with_zero_point(0);
    if (op.kind == reduction::min) return pool_middle(to, pooling(pooling_mode::min), in, out);
    const int in_part = op.inner > 1 ? op.outer : round_up(lines_in_part(op.outer, op.length), brick_depth);
    for (int first = 0; first < op.outer; first += in_part) {
        const int count = min(in_part, op.outer - first);
        index_of_largest(to, in.slice(0, first, count), out.slice(0, first, count));
    }
}

}  // namespace npuq::ethosu::u85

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

constexpr void lower(const op::resize_bilinear& resize, const call& c, const lowering& to) {
    operation op{.kind = operation_kind::resize, .mode = static_cast<int>(resize_mode::bilinear)};
    operand in = to.input().with_zero_point(0);
    const auto set_axis = [&](int axis, const resize_axis& along, scale_register& step, window_axis& window) {
        const resize_steps steps = steps_of(along);
        // The offset must be below one pixel, so the IFM starts at the first pixel that is read.
        const int skipped = clamp(steps.offset >> steps.log2_n, 0, along.input - 1);
        in = in.slice(axis, skipped, along.input - skipped);
        step = {static_cast<u32>(steps.d), steps.log2_n};
        window = {.input = in.shape[axis],
                  .output = along.output,
                  .before = -min(steps.offset - skipped * steps.n(), steps.n() - 1)};
    };
    set_axis(height_axis, resize.rows(c), op.first_scale, op.rows);
    set_axis(width_axis, resize.columns(c), op.second_scale, op.columns);
    op.output_scale = {1, result_bit + op.first_scale.shift + op.second_scale.shift};
    for (int batch = 0; batch < in.shape[0]; ++batch) {
        op.ifm = feature_map::of(in.pick(0, batch));
        op.ofm = feature_map::of(to.output().with_zero_point(0).pick(0, batch));
        to.operations.add(op);
    }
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
                 .rounding = is_16_bit ? ethosu::rounding_mode::natural : ethosu::rounding_mode::twice,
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
/// once, so rows without an inner axis are transposed first, in parts that keep the copy small.
constexpr void index_of_largest(const lowering& to, const operand& in, const operand& out) {
    constexpr int usual_bytes = 16 * 1024, most_parts = 32;
    operation op = pooling(pooling_mode::argmax_x);
    op.output_scale = {1, result_bit};
    op.rounding = ethosu::rounding_mode::truncate;
    op.has_48_bit_sums = out.type == element_type::int64;
    const int outer = in.shape[0], length = in.shape[1];
    if (in.shape[2] > 1 || outer == 1) return pool_middle(to, op, in, out);
    const int part = min(round_up(max(usual_bytes / length, divide_up(outer, most_parts)), brick_depth), outer);
    const operand columns = to.plan.temporary(in.type, {1, length, part});
    for (int first = 0; first < outer; first += part) {
        const int count = min(part, outer - first);
        copy(to, in.slice(0, first, count).permuted({2, 1, 0}), columns.slice(2, 0, count));
        pool_middle(to, op, columns.slice(2, 0, count), out.slice(0, first, count).reshaped({1, count}));
    }
}

constexpr void lower(const integer::reduce& op, const call& c, const lowering& to) {
    if (op.kind != reduction::min && op.kind != reduction::arg_max) return ethosu::lower(op, c, to.shared());
    const operand in =
        made_dense(to, to.input().permuted(op.order)).reshaped({op.outer, op.length, op.inner}).with_zero_point(0);
    const operand out = to.output().reshaped({op.outer, op.inner}).with_zero_point(0);
    if (op.kind == reduction::min) pool_middle(to, pooling(pooling_mode::min), in, out);
    else index_of_largest(to, in, out);
}

}  // namespace npuq::ethosu::u85

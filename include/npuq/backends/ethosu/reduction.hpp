#pragma once

#include <npuq/backends/ethosu/arg_max.hpp>
#include <npuq/backends/ethosu/integer_arithmetic.hpp>
#include <npuq/ops/logic.hpp>

namespace npuq::ethosu {

/// Sums along the last axis of [..., length] into [..., 1].
constexpr void sum_depth(const lowering& to, const operation& op, const operand& in, const operand& out) {
    const int axis = in.shape.rank() - 2;
    for (int first = 0; first < in.shape[axis]; first += largest_extent) {
        const int count = min(largest_extent, in.shape[axis] - first);
        to.add(op, feature_map::of(in.slice(axis, first, count)), feature_map::of(out.slice(axis, first, count)));
    }
}

/// Sums each row of [1, rows, width, depth] into the int32 [1, rows, 1, depth].
constexpr void sum_rows_wide(const lowering& to, const operand& in, const operand& out) {
    if (in.shape[depth_axis] > 1) sum_rows(to, in, out);
    else sum_depth(to, pooling(pooling_mode::reduce_sum), in.pick(depth_axis, 0), out.pick(depth_axis, 0));
}

/// For more values than a pool takes. Runs of them are summed to int32, and the upper half of those sums is added to
/// the lower until one is left.
constexpr void sum_long_middle(const lowering& to, const integer::reduce& op, const operand& in, const operand& out) {
    constexpr int run = 256;  // keeps both the weights and the partial sums small
    const int whole_runs = in.shape[1] / run, rest = in.shape[1] % run, inner = in.shape[2];
    const integer_arithmetic on{to};
    for (int slab = 0; slab < in.shape[0]; ++slab) {
        const operand values = in.slice(0, slab, 1);
        const operand sums = to.plan.temporary(element_type::int32, {1, divide_up(in.shape[1], run), 1, inner});
        sum_rows_wide(to, values.slice(1, 0, whole_runs * run).split(1, run), sums.slice(1, 0, whole_runs));
        if (rest > 0)
            sum_rows_wide(to, values.slice(1, whole_runs * run, rest).split(1, rest), sums.slice(1, whole_runs, 1));
        for (int count = sums.shape[1]; count > 1; count -= count / 2) {
            const operand lower = sums.slice(1, 0, count / 2), upper = sums.slice(1, count - count / 2, count / 2);
            on.apply(elementwise(elementwise_mode::add), lower, upper, lower);
        }
        on.rescale(sums.slice(1, 0, 1).reshaped({1, inner}), op.factor, out.slice(0, slab, 1), op.rounds_once);
    }
}

/// The NPU sums in a pool, and its output scale makes that a mean.
constexpr void sum_middle(const lowering& to, const integer::reduce& op, const operand& in, const operand& out,
                          int height) {
    const operation average = pooling(pooling_mode::average, to_register(op.factor), op.rounds_once);
    const operand image = in.split(1, in.shape[1] / height);
    if (suits_row_sums(image)) average_by_rows(to, average, image, out);
    else if (in.shape[1] > largest_extent) sum_long_middle(to, op, in, out);
    else if (in.shape[2] == 1)
        sum_depth(to, pooling(pooling_mode::reduce_sum, to_register(op.factor), op.rounds_once), in.pick(2, 0), out);
    else pool_middle(to, average, in, out, height);
}

/// Flips every bit that a value of the type has, by subtracting it from the value in which all of them are set.
constexpr void flip_bits(const lowering& to, const operand& in, const operand& out) {
    operation flip = elementwise(elementwise_mode::sub);
    flip.reversed = true;
    to.map(flip, in, static_cast<int>(range_of(in.type).low + range_of(in.type).high), out);
}

constexpr void lower(const op::logical_not& /*op*/, const call& /*c*/, const lowering& to) {
    flip_bits(to, to.input().with_zero_point(0), to.output().with_zero_point(0));
}

/// The minimum is the maximum with every bit flipped, before and after.
constexpr void minimum_of_middle(const lowering& to, const operand& in, const operand& out, int height) {
    const operand flipped = to.plan.temporary(in.type, in.shape), largest = to.plan.temporary(out.type, out.shape);
    flip_bits(to, in, flipped);
    pool_middle(to, pooling(pooling_mode::max), flipped, largest, height);
    flip_bits(to, largest, out);
}

constexpr void lower(const integer::reduce& op, const call& /*c*/, const lowering& to) {
    const operand in = made_dense(to, to.input().permuted(op.order)).reshaped({op.outer, op.length, op.inner});
    const operand out = to.output().reshaped({op.outer, op.inner});
    const shape& image = to.input().shape;
    const bool over_image =
        op.outer == 1 && op.inner == image.from_end(1) && op.length == image.from_end(2) * image.from_end(3);
    const int height = over_image && image.from_end(3) <= highest_pool ? image.from_end(3) : 1;
    const operand stored = in.with_zero_point(0);
    switch (op.kind) {
    case reduction::max: return pool_middle(to, pooling(pooling_mode::max), stored, out.with_zero_point(0), height);
    case reduction::min: return minimum_of_middle(to, stored, out.with_zero_point(0), height);
    case reduction::arg_max:
    case reduction::arg_min: return find_indices(to, op.kind == reduction::arg_max, stored, out, image.from_end(2));
    default: return sum_middle(to, op, in, out, height);
    }
}

}  // namespace npuq::ethosu

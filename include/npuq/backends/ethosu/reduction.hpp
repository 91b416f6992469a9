#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/integer_arithmetic.hpp>

namespace npuq::ethosu {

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

/// Sums along the last axis of [..., length] into [..., 1].
constexpr void sum_depth(const lowering& to, const operation& op, const operand& in, const operand& out) {
    const int axis = in.shape.rank() - 2;
    for (int first = 0; first < in.shape[axis]; first += largest_extent) {
        const int count = min(largest_extent, in.shape[axis] - first);
        to.add(op, feature_map::of(in.slice(axis, first, count)), feature_map::of(out.slice(axis, first, count)));
    }
}

/// Sums each row of [1, rows, width, depth] into the int32 [1, rows, 1, depth]. A pool must keep its type, so this is a
/// depthwise convolution whose weights are all 1.
constexpr void sum_rows_wide(const lowering& to, const operand& in, const operand& out) {
    const int rows = in.shape[1], width = in.shape[2], depth = in.shape[3];
    if (depth == 1) return sum_depth(to, pooling(pooling_mode::reduce_sum), in.pick(3, 0), out.pick(3, 0));
    const integer::convolution ones{
        .geometry = {.rows = {.input = rows, .output = rows}, .columns = {.input = width, .kernel_size = width}},
        .input_depth = depth,
        .groups = depth,
        .weights = {.channels = depth, .width = width},
        .scaling = channel_scaling::by({})};
    convolve(to, {ones, to.plan.g.keep(list<u8>{1})}, in, out);
}

/// For more values than a pool takes. Runs of them are summed to int32, and the upper half of those sums is added to
/// the lower until one is left.
constexpr void sum_long_middle(const lowering& to, multiplier factor, const operand& in, const operand& out) {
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
        on.rescale(sums.slice(1, 0, 1).reshaped({1, inner}), factor, out.slice(0, slab, 1));
    }
}

/// The NPU sums in a pool, and its output scale makes that a mean.
constexpr void sum_middle(const lowering& to, multiplier factor, const operand& in, const operand& out, int height) {
    if (in.shape[1] > largest_extent) sum_long_middle(to, factor, in, out);
    else if (in.shape[2] == 1)
        sum_depth(to, pooling(pooling_mode::reduce_sum, to_register(factor)), in.pick(2, 0), out);
    else pool_middle(to, pooling(pooling_mode::average, to_register(factor)), in, out, height);
}

/// The minimum is the maximum with every bit flipped, before and after.
constexpr void minimum_of_middle(const lowering& to, const operand& in, const operand& out, int height) {
    operation flip = elementwise(elementwise_mode::sub);
    flip.reversed = true;
    const int ones = in.type == element_type::uint8 ? 255 : -1;
    const operand flipped = to.plan.temporary(in.type, in.shape), largest = to.plan.temporary(out.type, out.shape);
    to.map(flip, in, ones, flipped);
    pool_middle(to, pooling(pooling_mode::max), flipped, largest, height);
    to.map(flip, largest, ones, out);
}

/// Each value becomes a 16-bit key with 127 less its index in the low bits, so that the first of equal values wins.
/// A table whose every step falls from 127 to 0 turns the largest key back into the index.
constexpr void index_in_middle(const lowering& to, bool largest, const operand& in, const operand& out) {
    list<int> ranks(in.shape[1]), steps(1024);
    for (int i = 0; i < ranks.size(); ++i) ranks[i] = 127 - i;
    for (int i = 0; i < steps.size(); ++i) steps[i] = i % 2 == 0 ? 127 : -128;
    // The keys are made in parts, to keep them small, but not in so many that the commands grow large.
    constexpr int usual_keys = 32 * 1024, most_parts = 32;
    const int part = clamp(max(usual_keys / (in.shape[1] * in.shape[2]), in.shape[0] / most_parts), 1, in.shape[0]);
    const operand keys = to.plan.temporary(element_type::int16, in.shape.with(0, part)),
                  indices = to.plan.temporary(element_type::int16, out.shape.with(0, part));
    const address ranked = to.plan.constant(ranks, 1);
    operation make_keys = elementwise(largest ? elementwise_mode::add : elementwise_mode::sub),
              choose = pooling(pooling_mode::max);
    make_keys.second_scale = {128};
    choose.lut = to.plan.constant(steps, 2);

    const operand low_words = out.type == element_type::int64 ? out.in_parts(element_type::int32).pick(2, 0) : out;
    for (int first = 0; first < in.shape[0]; first += part) {
        const int count = min(part, in.shape[0] - first);
        to.combine(make_keys, {ranked, in.type, {ranks.size(), 1}, {1, 1}}, in.slice(0, first, count),
                   keys.slice(0, 0, count));
        pool_middle(to, choose, keys.slice(0, 0, count), indices.slice(0, 0, count));
        to.map(elementwise(elementwise_mode::add), indices.slice(0, 0, count), 0, low_words.slice(0, first, count));
        if (out.type == element_type::int64)
            to.map(elementwise(elementwise_mode::mul), indices.slice(0, 0, count), 0,
                   out.in_parts(element_type::int32).pick(2, 1).slice(0, first, count));
    }
}

constexpr void lower(const integer::reduce& op, const call& /*c*/, const lowering& to) {
    constexpr int highest_pool = 256;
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
    case reduction::arg_max: return index_in_middle(to, true, stored, out);
    case reduction::arg_min: return index_in_middle(to, false, stored, out);
    default: return sum_middle(to, op.factor, in, out, height);
    }
}

}  // namespace npuq::ethosu

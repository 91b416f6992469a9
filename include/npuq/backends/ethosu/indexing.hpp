#pragma once

#include <npuq/backends/ethosu/logic.hpp>
#include <npuq/backends/ethosu/softmax.hpp>
#include <npuq/backends/streaming.hpp>
#include <npuq/ops/indexing.hpp>

namespace npuq::ethosu {

constexpr void lower(const op::circular_buffer& /*op*/, const call& /*c*/, const lowering& to) { push_frame(to); }

/// As int32. An int64 index within a tensor keeps its value, and any other stays outside.
constexpr operand narrow_indices(const integer_arithmetic& on, const operand& indices) {
    if (indices.type == element_type::int32) return indices;
    const operand halves = indices.in_parts(element_type::int32);
    const operand low = halves.pick(indices.shape.rank(), 0), high = halves.pick(indices.shape.rank(), 1);
    // The products saturate, so this is the largest int32 unless the high half is zero.
    const operand penalty = on.multiply(on.multiply(high, high), 0x7fffffff);
    return on.add(on.add(low, penalty), penalty);
}

/// Each place is compared with its index.
constexpr void lower(const op::one_hot& op, const call& c, const lowering& to) {
    const integer_arithmetic on{to};
    const shape merged = op.merged_shape(c);
    const operand indices = narrow_indices(on, to.input(op::one_hot::indices_input)).reshaped(merged.with(1, 1));
    list<i32> counting(op.depth);
    for (int i = 0; i < op.depth; ++i) counting[i] = i;
    const shape column{op.depth, 1};
    const operand places{to.plan.constant(counting), element_type::int32, column, column.strides()};

    by_difference(to, indices, places, to.output().reshaped(merged), [&](int distance) {
        return c.g.integer(c.input(distance == 0 ? op::one_hot::on_input : op::one_hot::off_input), 0);
    });
}

/// With the keys of arg_max.hpp, which count from the lowest value here and so are never negative. Each round takes the
/// largest key of every row, and then multiplies it by 0 and the others by 1.
constexpr void lower(const op::topk_v2& op, const call& c, const lowering& to) {
    const int length = c.input().shape.back(), rows = c.input().elements() / length;
    const auto lowest = static_cast<int>(range_of(c.input().type).low);
    const shape row{length}, matrix{rows, length}, results{rows, op.k};
    const auto int16_temporary = [&](const shape& extents) { return to.plan.temporary(element_type::int16, extents); };

    operation make_keys = elementwise(elementwise_mode::add), are_others = elementwise(elementwise_mode::sub);
    make_keys.second_scale = {rank_count};
    are_others.range = {0, 1};
    operand keys = int16_temporary(matrix);
    const operand ranks{to.plan.constant(ranks_of(length), 1), c.input().type, row, row.strides()};
    to.combine(make_keys, ranks, to.input().reshaped(matrix).with_zero_point(lowest), keys);

    const operand best = int16_temporary(results);
    for (int round = 0; round < op.k; ++round) {
        const operand winners = best.slice(1, round, 1);
        pool_middle(to, pooling(pooling_mode::max), keys.split(1, 1), winners);
        if (round + 1 == op.k) break;
        const operand others = int16_temporary(matrix), left = int16_temporary(matrix);
        to.combine(are_others, winners, keys, others);
        to.combine(elementwise(elementwise_mode::mul), keys, others, left);
        keys = left;
    }

    const operand indices = int16_temporary(results), centred = int16_temporary(results);
    to.pass(best, indices, no_clamp, index_lut(to));
    convert_indices(to, indices, to.output(op::topk_v2::indices_output).reshaped(results).with_zero_point(0));
    // Once the ranks lie around zero, rounding drops them.
    to.map(elementwise(elementwise_mode::sub), best, rank_count / 2, centred);
    operation drop_ranks = amplifier(to_multiplier(1.0 / rank_count), no_clamp);
    drop_ranks.rounding = rounding_mode::natural;
    amplify(to, drop_ranks, centred, to.output(op::topk_v2::values_output).reshaped(results).with_zero_point(lowest));
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/ethosu/u85/lowering.hpp>
#include <npuq/ops/gathering.hpp>

// The ways of moving data that the Ethos-U55 lacks.
namespace npuq::ethosu::u85 {

/// The loop along which one operand of a copy has adjacent elements, or -1.
constexpr int dense_loop(const nest& loops, int which) {
    for (int axis = loops.extents.rank() - 1; axis >= 0; --axis)
        if (loops.strides[which][axis] == 1) return axis;
    return -1;
}

/// If the elements are adjacent along one axis in the source and along another in the target, the output stage
/// exchanges those as width and depth. True if it copies so.
constexpr bool copy_transposing(const lowering& to, const operand& from, const operand& into) {
    if (bytes_of(from.type) > 2) return false;
    nest loops = broadcast_nest(into, from, from).merged();
    for (int axis = 0; axis < loops.extents.rank(); ++axis)
        if (min(loops.strides[nest::of_output][axis], loops.strides[nest::of_first][axis]) <= 0 ||
            loops.extents[axis] > largest_extent)
            return false;
    const int read = dense_loop(loops, nest::of_first), written = dense_loop(loops, nest::of_output);
    if (read < 0 || written < 0 || read == written) return false;

    // The last three loops become the height, the width and the depth. The height is the longest that is left.
    const int last = loops.extents.rank() - 1;
    loops.swap(read, last);
    loops.swap(written == last ? read : written, last - 1);
    for (int axis = 0; axis < last - 2; ++axis)
        if (loops.extents[axis] > loops.extents[last - 2]) loops.swap(axis, last - 2);

    const element_type type = bytes_of(from.type) == 1 ? element_type::int8 : element_type::int16;
    operation op = pooling(pooling_mode::sum);
    op.transposes = true;
    loops.for_each_outer(max(last - 2, 0), [&](nest::offsets at) {
        const operand source{from.at + at.first * bytes_of(type), type, loops.extents, loops.strides[nest::of_first]};
        const operand target{into.at + at.output * bytes_of(type), type, loops.extents, loops.strides[nest::of_output]};
        to.add(op, feature_map::of(source), feature_map::of(target.transposed()));
    });
    return true;
}

/// The output stage reverses one axis. If a copy reverses more, this does the first into a temporary, and returns that.
constexpr operand with_one_reversal(const lowering& to, operand from, const operand& into) {
    from = from.broadcast(into.shape);
    const auto reverses = [&](int axis) {
        return into.shape[axis] > 1 && (from.strides[axis] < 0) != (into.strides[axis] < 0);
    };
    for (int axis = 0; axis < into.shape.rank(); ++axis)
        for (int later = axis + 1; reverses(axis) && later < into.shape.rank(); ++later) {
            if (!reverses(later)) continue;
            // The temporary runs the way of the source along the other axes, and of the target along this one.
            operand between = to.plan.temporary(from.type, into.shape);
            for (int other = 0; other < into.shape.rank(); ++other)
                if (const int count = into.shape[other]; (other == axis ? into : from).strides[other] < 0)
                    between = between.slice(other, count - 1, count, -1);
            ethosu::copy(to.shared(), from, between);
            from = between;
        }
    return from;
}

constexpr void copy(const lowering& to, const operand& from, const operand& into) {
    if (!copy_transposing(to, from, into)) ethosu::copy(to.shared(), with_one_reversal(to, from, into), into);
}

/// With computed indices, a DMA copies the rows that they name. Its IFM is the rows, and its IFM2 the indices.
constexpr void lower(const op::gather& op, const call& c, const lowering& to) {
    const gather_form form = op.form(c);
    const int row_bytes = form.inner * bytes_of(to.input().type), rows = form.extents[0];
    const auto as_rows = [&](const operand& x, int table, int count) {
        return feature_map::of(
            {x.at + table * count * row_bytes, element_type::int8, {count, 1, row_bytes}, {row_bytes, row_bytes, 1}});
    };
    operation dma{.kind = operation_kind::gather};
    for (int table = 0; table < form.batches * form.outer; ++table) {
        dma.ifm2 = feature_map::of(to.input(1).reshaped({form.batches, form.count, 1, 1}).pick(0, table / form.outer));
        to.add(dma, as_rows(to.input(), table, rows), as_rows(to.output(), table, form.count));
    }
}

}  // namespace npuq::ethosu::u85

#pragma once

#include <npuq/ethosu/operation.hpp>
#include <npuq/plan/builder.hpp>
#include <npuq/quant/multiplier.hpp>

namespace npuq::ethosu {

using plan::operand;

constexpr scale_register to_register(multiplier m) { return {static_cast<u32>(m.value), m.shift}; }

constexpr operation elementwise(elementwise_mode mode) {
    return {.what = code::elementwise, .mode = static_cast<int>(mode)};
}
constexpr operation pooling(pooling_mode mode) { return {.what = code::pool, .mode = static_cast<int>(mode)}; }

/// Cuts loops into parts that feature maps can hold: three loops, the innermost over adjacent or repeated elements,
/// and none longer than 65536. Calls `visit(maps)` with the output and both inputs of each; an input has extent 1
/// wherever it repeats.
constexpr void for_each_volume(plan::nest loops, const operand (&operands)[3], auto visit) {
    const auto natural = [&] {
        if (loops.extents.empty() || loops.extents.product(0, loops.extents.rank() - 3) > 1) return false;
        return loops.extents.back() >= 8 || loops.extents.back() == loops.extents.elements();
    };
    if (!natural()) loops = loops.merged();
    if (loops.strides[0].back() != 1 || (loops.strides[1].back() | loops.strides[2].back()) >> 1 != 0) loops.add_loop();
    // The longest loops go to the height and the width, so that the fewest remain outside.
    for (int place = loops.extents.rank() - 2;
         place >= greatest(loops.extents.rank() - 3, 1) && loops.extents.product(0, loops.extents.rank() - 3) > 1;
         --place)
        for (int axis = 0; axis < loops.extents.rank() - 3; ++axis)
            if (loops.extents[axis] > loops.extents[place]) loops.swap(axis, place);
    const volume whole{loops.extents.from_end(3), loops.extents.from_end(2), loops.extents.from_end(1)};
    loops.for_each_outer(greatest(loops.extents.rank() - 3, 0), [&](plan::nest::offsets at) {
        const int offsets[] = {at.output, at.first, at.second};
        for (int y = 0; y < whole.height; y += largest_extent)
            for (int x = 0; x < whole.width; x += largest_extent)
                for (int c = 0; c < whole.depth; c += largest_extent) {
                    feature_map maps[3];
                    for (int i = 0; i < 3; ++i) {
                        operand part = operands[i];
                        part.at = part.at + offsets[i] * bytes_of(part.type), part.shape = loops.extents,
                        part.strides = loops.strides[i];
                        const int starts[] = {c, x, y};
                        for (int back = 0; back < least(part.shape.rank(), 3); ++back) {
                            const int axis = part.shape.rank() - 1 - back;
                            part = part.slice(
                                axis, starts[back],
                                part.strides[axis] == 0 ? 1 : least(largest_extent, part.shape[axis] - starts[back]));
                        }
                        maps[i] = feature_map::of(part);
                    }
                    visit(maps);
                }
    });
}

/// What the `lower` function of each operator works with when the operator runs on the NPU.
struct lowering {
    plan::builder& plan;
    const hardware& npu;
    list<operation>& operations;
    bool inexact = false;  ///< the user lets this operator be off by one

    constexpr operand input(const call& c, int i = 0) const { return plan.operand_of(c.n.inputs[i]); }
    constexpr operand output(const call& c, int i = 0) const { return plan.operand_of(c.n.outputs[i]); }

    constexpr operand temporary(element_type type, const shape& extents, int zero_point = 0) const {
        return {plan.scratch(extents.elements() * bytes_of(type)), type, extents, extents.strides(), zero_point};
    }

    /// The scalar register has only 16 bits, so 32-bit operations read their constants from memory.
    constexpr operand constant(i32 value) const {
        return {plan.constant(plan.g.keep(list<i32>{value})), element_type::int32, {}, {}};
    }

    constexpr void add(operation op, const feature_map& in, const feature_map& out) const {
        op.node = plan.node_index, op.input = in, op.output = out;
        if (op.what == code::elementwise ||
            (op.rows.taps == 1 && op.rows.output == 1 && op.columns.taps == 1 && op.columns.output == 1))
            op.rows = {out.shape.height, out.shape.height}, op.columns = {out.shape.width, out.shape.width};
        operations.add(op);
    }

    /// Applies an operation without a window or a second tensor to operands of any shape.
    constexpr void map(const operation& op, const operand& in, const operand& out) const {
        for_each_volume(plan::broadcast_nest(out, in, in), {out, in, in},
                        [&](const feature_map(&maps)[3]) { add(op, maps[1], maps[0]); });
    }

    /// Applies a binary operation with broadcasting. The NPU can broadcast only its second input, which can be either
    /// operand; if both need it, one is first repeated into a temporary.
    constexpr void combine(operation op, operand a, const operand& b, const operand& out) const {
        const int elements = out.shape.elements();
        if (a.shape.elements() < elements && b.shape.elements() < elements) {
            const operand repeated = temporary(a.type, out.shape, a.zero_point);
            repeat(a, repeated);
            a = repeated;
        }
        op.reversed = a.shape.elements() < elements;
        const operand &full = op.reversed ? b : a, &other = op.reversed ? a : b;
        for_each_volume(plan::broadcast_nest(out, full, other), {out, full, other}, [&](const feature_map(&maps)[3]) {
            op.second = maps[2];
            add(op, maps[1], maps[0]);
        });
    }

    /// Sets 8- or 16-bit elements to one value, by clamping whatever is there.
    constexpr void fill(const operand& out, int value) const {
        operation op = pooling(pooling_mode::max);
        op.range = {value, value};
        map(op, out.with_zero_point(0), out.with_zero_point(0));
    }

    /// Copies with broadcasting.
    constexpr void repeat(const operand& in, const operand& out) const {
        fill(out, 0);
        combine(elementwise(elementwise_mode::add), out.with_zero_point(0), in.with_zero_point(0),
                out.with_zero_point(0));
    }
};

}  // namespace npuq::ethosu

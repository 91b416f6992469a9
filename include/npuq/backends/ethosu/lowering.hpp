#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/plan/backend.hpp>

// Lowering turns each integer operator into operations. This is what the lowerings of all operators share.
//
// An operand has any rank and any strides, but an operation takes only volumes: height x width x depth elements, whose
// depth is adjacent in memory. So elementwise work is first stated as nested loops (ir/nest.hpp). The innermost three
// become a volume, and each step of the loops outside them becomes an operation of its own.
namespace npuq::ethosu {

constexpr scale_register to_register(multiplier m) { return {static_cast<u32>(m.value), m.shift}; }

constexpr rounding_mode rounding_for(bool once) { return once ? rounding_mode::natural : rounding_mode::twice; }

constexpr operation elementwise(elementwise_mode mode, scale_register scale = {}, bool rounds_once = false) {
    return {.kind = operation_kind::elementwise,
            .mode = static_cast<int>(mode),
            .output_scale = scale,
            .rounding = rounding_for(rounds_once)};
}
constexpr operation pooling(pooling_mode mode, scale_register scale = {}, bool rounds_once = false) {
    return {.kind = operation_kind::pool,
            .mode = static_cast<int>(mode),
            .output_scale = scale,
            .rounding = rounding_for(rounds_once)};
}

/// Rearranges loops so that the innermost runs over adjacent elements, and those outside the innermost three take as
/// few steps as possible. Images keep their axes, so that they can be NHCWB16.
constexpr nest as_volumes(nest loops) {
    constexpr int shortest_row = 8;  // a shorter one would leave most of a micro-block idle
    const auto outer = [&] { return loops.extents.product(0, loops.extents.rank() - 3); };
    if (loops.extents.empty() || outer() > 1 || loops.extents.back() < shortest_row || !loops.has_rows())
        loops = loops.merged();
    if (!loops.has_rows()) loops.add_loop();
    for (int inner = loops.extents.rank() - 2; outer() > 1 && inner >= loops.extents.rank() - 3; --inner)
        for (int axis = 0; axis < loops.extents.rank() - 3; ++axis)
            if (loops.extents[axis] > loops.extents[inner]) loops.swap(axis, inner);
    return loops;
}

/// Calls `visit(output, first, second)` with feature maps that together cover the operands. An input has extent 1
/// wherever it is repeated.
constexpr void for_each_volume(const operand& out, const operand& a, const operand& b, auto visit) {
    const nest loops = as_volumes(broadcast_nest(out, a, b));
    const volume whole{loops.extents.from_end(3), loops.extents.from_end(2), loops.extents.from_end(1)};
    loops.for_each_outer(max(loops.extents.rank() - 3, 0), [&](nest::offsets at) {
        const auto part = [&](const operand& x, int which, int offset, volume start) {
            const shape& strides = loops.strides[which];
            const auto extent = [&](int back, int size, int first) {
                return strides.from_end(back) == 0 ? 1 : min(largest_extent, size - first);
            };
            return feature_map::of({x.at + offset * bytes_of(x.type), x.type, loops.extents, strides, x.zero_point})
                .rows(strides.from_end(3) == 0 ? 0 : start.height, extent(3, whole.height, start.height))
                .columns(strides.from_end(2) == 0 ? 0 : start.width, extent(2, whole.width, start.width))
                .channels(strides.back() * start.depth, extent(1, whole.depth, start.depth));
        };
        for (int y = 0; y < whole.height; y += largest_extent)
            for (int x = 0; x < whole.width; x += largest_extent)
                for (int c = 0; c < whole.depth; c += largest_extent)
                    visit(part(out, 0, at.output, {y, x, c}), part(a, 1, at.first, {y, x, c}),
                          part(b, 2, at.second, {y, x, c}));
    });
}

/// Whether `x` must be broadcast to fill the shape `whole`, because it has fewer distinct elements.
constexpr bool repeats(const operand& x, const shape& whole) {
    for (int back = 1; back <= whole.rank(); ++back)
        if (whole.from_end(back) > 1 && (x.shape.from_end(back) == 1 || x.strides.from_end(back) == 0)) return true;
    return false;
}

/// What the `lower` function of each operator works with when the operator runs on the NPU.
struct lowering : plan::lowering_context {
    /// It has a `convolve` function, so the lowerings in backends/composite.hpp apply.
    static constexpr bool convolves = true;

    list<operation>& operations;
    list<weight_set>& weight_sets;

    /// Operations are written in the terms of the Ethos-U55. A generation that differs restates each one with this.
    void (*restate)(operation&, const lowering&) = nullptr;

    /// Appends a copy of `like` with this IFM and OFM. If it has no window, each output pixel reads the same pixel of
    /// the input.
    constexpr void add(const operation& like, const feature_map& in, const feature_map& out) const {
        operation& op = operations[operations.add(like)];
        op.ifm = in;
        op.ofm = out;
        if (restate != nullptr) restate(op, *this);
        const bool has_no_window =
            op.rows.kernel_size == 1 && op.rows.output == 1 && op.columns.kernel_size == 1 && op.columns.output == 1;
        if (op.kind != operation_kind::elementwise && !has_no_window) return;
        op.rows = {.input = out.shape.height, .output = out.shape.height};
        op.columns = {.input = out.shape.width, .output = out.shape.width};
    }

    /// Applies an operation without a window or a second tensor to operands of any shape.
    constexpr void map(const operation& op, const operand& in, const operand& out) const {
        for_each_volume(out, in, in, [&](const feature_map& into, const feature_map& from, const feature_map&) {
            add(op, from, into);
        });
    }

    /// Applies a binary operation to 8- or 16-bit elements and a number.
    constexpr void map(operation op, const operand& in, int scalar, const operand& out, int zero_point = 0) const {
        op.has_scalar = true;
        op.scalar = scalar;
        op.ifm2 = {.type = in.type, .zero_point = zero_point};
        map(op, in, out);
    }

    /// Applies a binary operation with broadcasting. The NPU can broadcast only its second input, which can be either
    /// operand; if both need it, one is first repeated into a temporary.
    constexpr void combine(operation op, operand a, const operand& b, const operand& out) const {
        if (repeats(a, out.shape) && repeats(b, out.shape)) {
            const operand repeated = plan.temporary(a.type, out.shape, a.zero_point);
            repeat(a, repeated);
            a = repeated;
        }
        op.reversed = repeats(a, out.shape);
        const operand &full = op.reversed ? b : a, &other = op.reversed ? a : b;
        if (const std::optional<int> value = plan.value_of(other)) return map(op, full, *value, out, other.zero_point);
        for_each_volume(out, full, other,
                        [&](const feature_map& into, const feature_map& from, const feature_map& second) {
            op.ifm2 = second;
            add(op, from, into);
        });
    }

    /// Passes 8- or 16-bit elements to the output stage, which clamps them to `range`, and looks them up in the LUT at
    /// `through` if there is one. The operation is their maximum with the type's lowest value, which changes none.
    constexpr void pass(const operand& in, const operand& out, clamp_range range = no_clamp,
                        address through = {}) const {
        operation op = elementwise(elementwise_mode::max);
        op.range = range;
        op.lut = through;
        map(op, in.with_zero_point(0), static_cast<int>(range_of(in.type).low), out.with_zero_point(0));
    }

    /// Given the corner of `whole` that has the extents `done`, repeats it over the rest. Each copy doubles one extent.
    constexpr void spread(const operand& whole, shape done) const {
        for (int axis = whole.shape.rank() - 1; axis >= 0; --axis)
            while (done[axis] < whole.shape[axis]) {
                const int count = min(done[axis], whole.shape[axis] - done[axis]);
                const operand band = whole.corner(done.with(axis, whole.shape[axis]));
                pass(as_narrow(band.slice(axis, 0, count)), as_narrow(band.slice(axis, done[axis], count)));
                done[axis] += count;
            }
    }

    /// Copies with broadcasting.
    constexpr void repeat(const operand& in, const operand& out) const {
        const operand from = in.broadcast(out.shape);
        shape distinct = out.shape;
        for (int axis = 0; axis < distinct.rank(); ++axis)
            if (from.strides[axis] == 0) distinct[axis] = 1;
        copy_distinct(from.corner(distinct), out.corner(distinct));
        spread(out, distinct);
    }

    /// Copies without broadcasting. Like Vela, it walks backwards only through outputs.
    constexpr void copy_distinct(operand from, operand into) const {
        for (int axis = 0; axis < from.shape.rank(); ++axis)
            if (const int count = from.shape[axis]; from.strides[axis] < 0) {
                from = from.slice(axis, count - 1, count, -1);
                into = into.slice(axis, count - 1, count, -1);
            }
        pass(as_narrow(from), as_narrow(into));
    }

    /// Elements of any type as 8- or 16-bit ones with no zero point. A wider element becomes several 16-bit parts.
    static constexpr operand as_narrow(const operand& x) {
        return x.in_parts(bytes_of(x.type) == 1 ? element_type::int8 : element_type::int16);
    }
};

constexpr void copy(const lowering& to, const operand& from, const operand& into) {
    if (repeats(from, into.shape)) to.repeat(from, into);
    else to.copy_distinct(from, into);
}

/// Gives every element of `into` the value whose bit pattern is `bits`.
///
/// Every operation of the NPU reads an input of its output's shape, so a fill clamps some input to the value. Reading
/// SRAM that nothing has written can be an ECC fault, so that input is `written`: any operand of the same type that
/// holds data. Where `into` is larger, the filled corner is spread over the rest.
constexpr void fill(const lowering& to, const operand& into, u64 bits, const operand& written) {
    const bool serves = written.shape.rank() == into.shape.rank() && written.has_dense_pixels();
    const operand source = serves ? written : to.plan.scalar(into.type, 0).broadcast(into.shape);
    shape extents = into.shape;
    for (int axis = 0; axis < extents.rank(); ++axis)
        extents[axis] = serves ? min(extents[axis], written.shape[axis]) : 1;

    const operand from = lowering::as_narrow(source.corner(extents)),
                  corner = lowering::as_narrow(into.corner(extents));
    const int parts = bits == 0 ? 1 : divide_up(bytes_of(into.type), 2);
    for (int i = 0; i < parts; ++i) {
        const int value = corner.type == element_type::int8 ? static_cast<i8>(bits) : static_cast<i16>(bits >> 16 * i);
        if (parts == 1) to.pass(from, corner, {value, value});
        else to.pass(from.pick(extents.rank(), i), corner.pick(extents.rank(), i), {value, value});
    }
    to.spread(into, extents);
}

}  // namespace npuq::ethosu

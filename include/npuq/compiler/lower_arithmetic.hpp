#pragma once

#include <npuq/backends/cpu/all.hpp>
#include <npuq/backends/ethosu/all.hpp>

// Operators that come down to the same few operations on both processors: `convolve`, `combine`, `multiply`,
// `calculate`, `look_up`, `apply`, `copy` and `fill`. Each is written once here, and finds those by its processor.
namespace npuq::compiler {

template <class T>
concept processor = std::derived_from<T, plan::lowering_context>;

template <class T>
concept the_cpu = std::same_as<T, kernels::lowering>;

template <weighted_operator Op>
constexpr void lower(const Op& op, const call& c, const processor auto& to) {
    convolve(to, op.as_sum(c), to.input(), to.output());
}

constexpr void lower(const op::fully_connected& op, const call& c, const processor auto& to) {
    const weighted_sum sum = op.as_sum(c);
    const int rows = sum.geometry.columns.output;
    convolve(to, sum, to.input().reshaped({1, 1, rows, sum.input_depth}),
             to.output().reshaped({1, 1, rows, sum.weights.channels}));
}

constexpr void lower(const op::transpose_conv& op, const call& c, const processor auto& to) {
    using phase = op::transpose_conv::phase;
    const weighted_sum whole = op.as_sum(c);
    const shape& in = c.input().shape;
    for (int row = 0; row < min(op.stride.height, op.size.height); ++row)
        for (int column = 0; column < min(op.stride.width, op.size.width); ++column) {
            phase y = phase::of(row, in[1], op.size.height, whole.weights.height, op.stride.height, op.padding);
            phase x = phase::of(column, in[2], op.size.width, whole.weights.width, op.stride.width, op.padding);
            weighted_sum sum = whole;
            filter& f = sum.weights;
            if (y.axis.kernel_size < 1 || x.axis.kernel_size < 1) {
                // Only the bias reaches these outputs: one tap, of zeros.
                y = {{min(in[1], y.axis.output), y.axis.output}, 0},
                x = {{min(in[2], x.axis.output), x.axis.output}, 0};
                sum.weight_bytes = to.plan.g.keep(list<int>(f.depth, f.zero_point), 1), f.channel_step = 0;
            }
            f.offset = y.last_tap * f.row_step + x.last_tap * f.column_step;
            f.height = y.axis.kernel_size, f.row_step *= -op.stride.height, f.width = x.axis.kernel_size,
            f.column_step *= -op.stride.width;
            // A window that starts inside the input has no padding before, and a later first input.
            operand image = to.input();
            for (const auto& [axis, along] : {std::pair{1, &y.axis}, std::pair{2, &x.axis}}) {
                const int skipped = max(-along->before, 0);
                along->input -= skipped, along->before += skipped;
                image = image.slice(axis, skipped, along->input);
            }
            sum.geometry.rows = y.axis, sum.geometry.columns = x.axis;
            convolve(to, sum, image,
                     to.output()
                         .slice(1, row, y.axis.output, op.stride.height)
                         .slice(2, column, x.axis.output, op.stride.width));
        }
}

constexpr void lower(const op::batch_matmul& op, const call& c, const processor auto& to) {
    const channel_scaling scaling = op::batch_matmul::scaling(c);
    const operand &out = to.output(), rows = op.as_rows(to.input(0), 0), columns = op.as_rows(to.input(1), 1);
    if (!op::batch_matmul::has_weights(c))
        return multiply_matrices(to, scaling.multiplier_of(0, {}), rows, columns, out);

    // With one matrix of weights, all rows of all batches form one layer.
    const int depth = op.depth(c), channels = out.shape.back();
    const int count =
        columns.shape.elements() == depth * channels ? out.shape.elements() / channels : out.shape.from_end(2);
    const operand dense = made_dense(to, rows);
    const auto batch = [](const operand& x) { return x.pick(x.shape.rank() - 1, 0).pick(x.shape.rank() - 2, 0); };
    const nest batches = broadcast_nest(batch(out), batch(dense), batch(columns));
    batches.for_each_outer(count == out.shape.from_end(2) ? batches.extents.rank() : 0, [&](nest::offsets at) {
        const weighted_sum sum{
            {1, {}, {count, count}},
            depth,
            1,
            {channels, 1, 1, depth, columns.strides.from_end(2), 0, 0, columns.strides.back(), at.second},
            scaling,
            c.input(1).data,
            {},
            {},
            range_after(activation::none, out.type, {})};
        const auto image = [&](const operand& x, int offset, int length) {
            const shape extents{1, 1, count, length};
            return operand{x.at + offset * bytes_of(x.type), x.type, extents, extents.strides(), x.zero_point};
        };
        convolve(to, sum, image(dense, at.first, depth), image(out, at.output, channels));
    });
}

template <curve Kind>
constexpr void lower(const op::unary<Kind>& op, const call& c, const processor auto& to) {
    const function f = op.as_function();
    const tensor_info &in = c.input(), &out = c.output();
    if (in.type == element_type::float32) {
        if constexpr (the_cpu<std::remove_cvref_t<decltype(to)>>) apply(to, f, to.input(), to.output());
    } else if (f.has_slopes() && (in.type == element_type::int16 || Kind <= curve::relu_0_to_1)) {
        apply(to, f.as_slopes(in, out), to.input(), to.output());
    } else if (in.type == element_type::int16 && f.squashes()) {
        apply(to, squashing::of(Kind == curve::tanh, in.scale()), to.input(), to.output());
    } else {
        look_up(to, f.table(in, out), to.input(), to.output());
    }
}

constexpr void requantize(const processor auto& to, const scaling_change& change, const operand& in,
                          const operand& out) {
    if (change.type != element_type::int16) return look_up(to, change.table(), in, out);
    const multiplier m = change.factor();
    apply(to, slopes{m, m, {-32768, 32767}, true}, in.with_zero_point(change.from.zero_point),
          out.with_zero_point(change.to.zero_point));
}

/// If all three scales of an int16 sum are powers of two, and one operand has the output's, TFLite can be asked to
/// round the other to that scale first. True if it is done so.
constexpr bool add_by_shifting(const processor auto& to, arithmetic what, const call& c, clamp_range range) {
    const real::near_power_of_two a{c.input(0).scale()}, b{c.input(1).scale()}, out{c.output().scale()};
    if (!a.holds || !b.holds || !out.holds || max(a.exponent, b.exponent) != out.exponent) return false;
    operand terms[] = {to.input(0), to.input(1)};
    if (a.exponent != b.exponent) {
        operand& finer = terms[a.exponent < b.exponent ? 0 : 1];
        const operand rounded = to.plan.temporary(finer.type, finer.shape);
        const auto ratio = static_cast<float>(real::power_of_two(-abs(a.exponent - b.exponent)));
        requantize(to, {element_type::int16, {.scale = ratio}, {.scale = 1}}, finer, rounded);
        finer = rounded;
    }
    combine(to, what, sum_scaling::of(element_type::int16, 1, 1, 1), range, terms[0], terms[1], to.output());
    return true;
}

template <arithmetic What>
constexpr void lower(const op::binary<What>& op, const call& c, const processor auto& to) {
    const tensor_info &a = c.input(0), &b = c.input(1), &out = c.output();
    if (!is_quantized(out.type) ||
        (op.selects && (!out.quant.known() || (scale_equally(a, out) && scale_equally(b, out))))) {
        calculate(to, What, op.activation, to.input(0), to.input(1), to.output());
    } else if constexpr (op::binary<What>::selects) {
        if constexpr (the_cpu<std::remove_cvref_t<decltype(to)>>) select_real(to, What, c);
    } else if constexpr (What == arithmetic::mul) {
        multiply(to, product_factor(c), op.range(c), to.input(0), to.input(1), to.output());
    } else if (!op.shifts_int16 || out.type != element_type::int16 || !add_by_shifting(to, What, c, op.range(c))) {
        const auto scaling = What == arithmetic::squared_difference ? sum_scaling::of_square : sum_scaling::of;
        combine(to, What, scaling(out.type, a.scale(), b.scale(), out.scale()), op.range(c), to.input(0), to.input(1),
                to.output());
    }
}

/// The kernels of some operators pass stored numbers on. Where the output scales differently, one such input is
/// requantized in the output, and several are requantized beforehand.
template <an_operator Op, processor To>
constexpr void lower_with_scalings(const Op& op, const call& c, To to) {
    if constexpr (requires { Op::copied_inputs; }) {
        for (int i = 0; Op::copied_inputs > 1 && i < Op::copied_inputs; ++i)
            if (const auto change = change_between(c.input(i), c.output())) {
                const operand changed = to.plan.temporary(change->type, to.input(i).shape, change->to.zero_point);
                requantize(to, *change, to.input(i), changed);
                to.inputs[i] = changed;
            }
        lower(op, c, to);
        if (const auto change = change_between(c.input(), c.output()); change && Op::copied_inputs == 1)
            requantize(to, *change, to.output(), to.output());
    } else {
        lower(op, c, to);
    }
}

/// Carries out one transfer of an operator that moves data. One that is already in place costs nothing. `data` is the
/// operator's first input.
constexpr void lower_transfer(const call& c, const transfer& t, const operand& data, const processor auto& to) {
    if (!t.from.at.exists()) return fill(to, t.into, t.bits, data);
    const std::optional<scaling_change> change = t.change(c);
    if (change && t.from.has_dense_pixels()) return requantize(to, *change, t.from, t.into);
    const nest loops = broadcast_nest(t.into, t.from, t.from).merged();
    if (t.from.at != t.into.at || loops.strides[0] != loops.strides[1]) copy(to, t.from, t.into);
    if (change) requantize(to, *change, t.into, t.into);
}

}  // namespace npuq::compiler

#pragma once

#include <npuq/backends/ethosu/lowering.hpp>

#include <numeric>

// The NPU has strides up to 3 and dilations up to 2. Any other window is cut into parts that it can run, by stepping
// through input and output with larger address strides.
namespace npuq::ethosu {

inline constexpr int largest_stride = 3;

/// Some outputs along one axis, and the inputs that they read.
struct axis_part {
    int input_first = 0, input_step = 1;
    int output_first = 0, output_step = 1;
    window_axis axis;  ///< as the NPU sees it; its input is not positive if no window meets the real input
};

/// `count` outputs from `first` on, `output_step` apart, that read every `input_step`th input.
constexpr axis_part part_of(const window_axis& whole, int first, int count, int output_step, int input_step) {
    const int start = first * whole.stride - whole.before;
    window_axis axis{.output = count,
                     .kernel_size = whole.kernel_size,
                     .stride = count == 1 ? 1 : output_step * whole.stride / input_step,
                     .dilation = whole.kernel_size == 1 ? 1 : whole.dilation / input_step,
                     .before = start < 0 ? divide_up(-start, input_step) : 0};
    const int input_first = start + axis.before * input_step;
    axis.input = min(divide_up(whole.input - input_first, input_step), axis.span(count) - axis.before);
    return {input_first, input_step, first, output_step, axis};
}

/// Covers the outputs from `first` up to `end`. Each part skips inputs so that its dilation is 1 or 2. Outputs whose
/// windows then start on different inputs form different phases.
constexpr void add_parts(list<axis_part>& parts, const window_axis& whole, int first, int end) {
    const int input_step = whole.kernel_size == 1    ? (whole.stride > largest_stride ? whole.stride : 1)
                           : whole.dilation % 2 == 0 ? whole.dilation / 2
                                                     : whole.dilation;
    const int phases = input_step / std::gcd(input_step, whole.stride), stride = phases * whole.stride / input_step;
    const int most =
        stride > largest_stride ? 1 : max((largest_extent - whole.dilated_size() / input_step) / stride, 1);
    for (int phase = first; phase < min(first + phases, end); ++phase)
        for (int at = phase; at < end; at += most * phases)
            parts.add(part_of(whole, at, min(most, divide_up(end - at, phases)), phases, input_step));
}

/// Without `padding`, each window that reaches outside the input is a part of its own, with a smaller kernel.
constexpr list<axis_part> parts_of(const window_axis& whole, bool padding = true) {
    list<axis_part> parts;
    int run_start = 0;
    for (int at = 0; !padding && whole.padded() && at < whole.output; ++at) {
        const int start = at * whole.stride - whole.before, first = max(start, 0),
                  inside = min(start + whole.kernel_size, whole.input) - first;
        if (inside == whole.kernel_size) continue;
        add_parts(parts, whole, run_start, at);
        parts.add(
            {.input_first = first, .output_first = at, .axis = {.input = inside, .output = 1, .kernel_size = inside}});
        run_start = at + 1;
    }
    add_parts(parts, whole, run_start, whole.output);
    return parts;
}

/// Calls `visit(rows, columns, input, output)` for each part of each image.
constexpr void for_each_part(const window& w, bool padding, const operand& in, const operand& out, auto visit) {
    const list<axis_part> row_parts = parts_of(w.rows, padding), column_parts = parts_of(w.columns, padding);
    for (int batch = 0; batch < w.batches; ++batch) {
        const feature_map image = feature_map::of(in.slice(0, batch, 1)),
                          result = feature_map::of(out.slice(0, batch, 1));
        for (const axis_part& y : row_parts)
            for (const axis_part& x : column_parts)
                visit(y.axis, x.axis,
                      image.rows(y.input_first, y.axis.input, y.input_step)
                          .columns(x.input_first, x.axis.input, x.input_step),
                      result.rows(y.output_first, y.axis.output, y.output_step)
                          .columns(x.output_first, x.axis.output, x.output_step));
    }
}

}  // namespace npuq::ethosu

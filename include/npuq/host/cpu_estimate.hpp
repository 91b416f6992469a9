#pragma once

#include <npuq/host/floor.hpp>
#include <npuq/ops/all.hpp>

// Counts an operator's multiply-adds, and estimates the instructions that it takes on a Cortex-M55. Both take a node
// after `legalize`.
namespace npuq::host {

inline i64 macs_in(const call& c) {
    const auto rows = [&] { return i64{c.input().elements()} / max(c.input().shape.from_end(1), 1); };
    if (c.n.is<integer::matmul>())
        return i64{c.output().elements()} * c.input().shape.from_end(c.as<integer::matmul>().first_transposed ? 2 : 1);
    if (c.n.is<op::svdf>())
        return rows() *
               (i64{c.input(op::svdf::feature_weights).elements()} + c.input(op::svdf::time_weights).elements());
    if (c.n.is<integer::lstm>() || c.n.is<op::unidirectional_sequence_lstm>()) {
        i64 weights = 0;
        for (int i = integer::lstm::input_weights; i < integer::lstm::biases; ++i)
            weights += c.has_input(i) ? c.input(i).elements() : 0;
        return rows() * weights;
    }
    return weighted_products_in(c);
}

/// The instructions for each unit of an operator's work.
struct instruction_rates {
    double mac = 0;
    double input = 0;  ///< for each element of its largest input, or of each window of a pool
    double result = 0;
};

/// The rates are rounded from the counts of `benchmarks/instructions.py`, with GCC at -O2. Those for floats, and the
/// last one, are guesses. docs/report.md says how far off the sums are.
inline instruction_rates rates_of(const call& c) {
    const node& n = c.n;
    const int width = bytes_of(c.input().type);
    const bool is_float = c.input().type == element_type::float32;
    const double product = is_float ? 0.5 : width == 2 ? 0.21 : 0.125;
    if (n.is<integer::convolution>() && c.as<integer::convolution>().depthwise())
        return {.mac = 2 * product, .result = 3.5};
    if (n.is<integer::matmul>()) return {.mac = max(product, 0.45), .result = 3.5};
    if (n.is<integer::lstm>() || n.is<op::unidirectional_sequence_lstm>()) return {.mac = product, .result = 170};
    if (macs_in(c) > 0) return {.mac = product, .result = 3.5};
    if (n.is<integer::pool>()) return {.input = 0.5, .result = c.as<integer::pool>().average ? 4.0 : 0.0};
    if (n.is<integer::reduce>()) return {.input = 0.75};
    if ((n.is<integer::lookup>() || n.is<integer::rescale>()) && width == 1 && bytes_of(c.output().type) == 1)
        return {.result = 0.3};
    if (n.is<integer::add>() || n.is<integer::multiply>() || n.is<integer::rescale>()) return {.result = 4};
    if (n.is<integer::softmax>()) return {.result = 9};
    if (n.is<op::quantize>()) return {.result = 5};
    if (n.is<op::dequantize>()) return {.result = 1.5};
    if (n.is<op::resize<true>>()) return {.result = 6};
    bool moves = n.is<integer::copy>() || n.is<integer::plain_binary>() || n.is<op::resize<false>>();
    visit(builtin_operators{}, n, [&]<class Op>(const Op& /*op*/) { moves = moves || moving_operator<Op>; });
    if (moves) return {.result = 0.6 * width};
    return {.input = 5, .result = 5};
}

inline i64 estimate_instructions(const call& c) {
    if (!c.has_input(0) || !called_by(c.n).empty()) return 0;
    i64 inputs = 0, results = 0;
    for (int i = 0; i < c.input_count(); ++i)
        if (c.has_input(i) && !c.input(i).is_constant) inputs = max(inputs, c.input(i).elements());
    for (int i = 0; i < c.output_count(); ++i) results += c.output(i).elements();
    if (c.n.is<integer::pool>()) {
        const window w = c.as<integer::pool>().geometry;
        inputs = results * min(w.rows.kernel_size, w.rows.input) * min(w.columns.kernel_size, w.columns.input);
    }
    const instruction_rates each = rates_of(c);
    return static_cast<i64>(each.mac * static_cast<double>(macs_in(c)) + each.input * static_cast<double>(inputs) +
                            each.result * static_cast<double>(results));
}

}  // namespace npuq::host

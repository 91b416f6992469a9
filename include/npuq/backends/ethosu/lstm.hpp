#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/elementwise.hpp>

namespace npuq::ethosu {

/// The NPU has no loops, so each time step gets operations of its own.
class lstm_unroller {
    using lstm = integer::lstm;

  public:
    constexpr lstm_unroller(const lstm& op, const call& c, const lowering& to)
        : op_(op), c_(c), to_(to), cell_(to.input(lstm::cell_state)) {}

    constexpr void run() {
        const int time_axis = op_.time_major ? 0 : 1;
        const operand &in = to_.input(), &out = to_.output();
        operand hidden = to_.input(lstm::hidden_state);
        for (int step = 0; step < in.shape[time_axis]; ++step) {
            operand gates[lstm::gates];
            for (int i = 0; i < lstm::gates; ++i) gates[i] = gate(i, in.pick(time_axis, step), hidden);
            hidden = out.pick(time_axis, step).with_zero_point(hidden.zero_point);
            update(gates, hidden.with_zero_point(op_.hidden_zero_point));
        }
        copy(to_, hidden, to_.input(lstm::hidden_state));
    }

  private:
    /// The NPU's sigmoid and tanh take their argument in 12288ths, which is this many times 4096ths.
    static constexpr int argument_gain = 3;
    /// A gate's result is in Q0.15.
    static constexpr int gate_bits = 15;

    constexpr operand temporary() const { return to_.plan.temporary(element_type::int16, cell_.shape); }

    /// Multiplies rows by the weights that are input `weights`. Later time steps repeat the operation of the first.
    constexpr void multiply_by(int weights, const operand& rows, const operand& into) {
        operation& known = products_[weights - lstm::input_weights];
        if (known.weights.exists()) return to_.add(known, feature_map::of(rows), feature_map::of(into));
        const int count = rows.shape[0], depth = rows.shape[1], cells = into.shape[1];
        const integer::convolution layer{
            .geometry = integer::convolution::over_rows(count),
            .input_depth = depth,
            .weights = filter::matrix(cells, depth),
            .scaling = channel_scaling::by(op_.gate_factors[weights - lstm::input_weights])};
        const blob biases =
            weights < lstm::recurrent_weights ? c_.input(weights - lstm::input_weights + lstm::biases).data : blob{};
        convolve(to_, {layer, c_.input(weights).data, biases}, rows.reshaped(layer.input_shape()),
                 into.reshaped(layer.output_shape()));
        known = to_.operations.back();
    }

    constexpr operand gate(int index, const operand& input, const operand& hidden) {
        const operand from_input = temporary(), from_state = temporary(), result = temporary();
        multiply_by(lstm::input_weights + index, input, from_input);
        multiply_by(lstm::recurrent_weights + index, hidden, from_state);
        operation sum = elementwise(elementwise_mode::add, {argument_gain, 0});
        sum.function = index == lstm::cell_gate ? built_in_function::tanh : built_in_function::sigmoid;
        to_.combine(sum, from_input, from_state, result);
        return result;
    }

    constexpr void update(const operand (&gates)[lstm::gates], const operand& hidden) const {
        const operand kept = temporary(), added = temporary(), activated = temporary();
        to_.combine(product_times({1, gate_bits}), gates[lstm::forget_gate], cell_, kept);
        to_.combine(product_times({1, 2 * gate_bits + op_.cell_exponent}), gates[lstm::input_gate],
                    gates[lstm::cell_gate], added);
        operation sum = elementwise(elementwise_mode::add);
        sum.range = op_.cell_range;
        to_.combine(sum, kept, added, cell_);
        const multiplier to_argument{argument_gain << (gate_bits + op_.cell_exponent), gate_bits - 12};
        to_.map(sigmoid_or_tanh({.tanh = true, .factor = to_argument}), cell_, activated);
        to_.combine(product_times(op_.hidden_factor), gates[lstm::output_gate], activated, hidden);
    }

    const lstm& op_;
    const call& c_;
    const lowering& to_;
    operand cell_;
    operation products_[2 * lstm::gates]{};
};

constexpr void lower(const integer::lstm& op, const call& c, const lowering& to) { lstm_unroller{op, c, to}.run(); }

}  // namespace npuq::ethosu

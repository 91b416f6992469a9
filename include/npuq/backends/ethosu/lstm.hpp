#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/elementwise.hpp>

namespace npuq::ethosu {

/// The NPU has no loops, so each time step gets operations of its own.
class lstm_unroller {
    using lstm = integer::lstm;

  public:
    constexpr lstm_unroller(const lstm& op, const call& c, const lowering& to)
        : op_(op),
          c_(c),
          to_(to),
          hidden_(to.plan.operand_of(c.n.inputs[lstm::hidden_state])),
          cell_(to.plan.operand_of(c.n.inputs[lstm::cell_state])) {}

    constexpr void run() {
        const int time_axis = op_.time_major ? 0 : 1;
        const operand &in = to_.input(), &out = to_.output();
        operand hidden = hidden_;
        for (int step = 0; step < in.shape[time_axis]; ++step) {
            operand gates[lstm::gates];
            for (int i = 0; i < lstm::gates; ++i) gates[i] = gate(i, in.pick(time_axis, step), hidden);
            hidden = out.pick(time_axis, step).with_zero_point(hidden.zero_point);
            update(gates, hidden.with_zero_point(op_.hidden_zero_point));
        }
        copy(to_, hidden, hidden_);
    }

  private:
    /// The NPU's sigmoid and tanh take their argument in 12288ths, which is this many times 4096ths.
    static constexpr int argument_gain = 3;

    constexpr operand temporary() const { return to_.plan.temporary(element_type::int16, cell_.shape); }

    /// Multiplies rows by the weights that are input `weights`. Later time steps repeat the operation of the first.
    constexpr void multiply_by(int weights, const operand& rows, const operand& into) {
        operation& known = products_[weights - lstm::input_weights];
        if (known.weights.exists()) return to_.add(known, feature_map::of(rows), feature_map::of(into));
        const integer::bound_convolution layer = op_.product(c_, weights, rows.shape[0]);
        convolve(to_, layer, rows.reshaped(layer.input_shape()), into.reshaped(layer.output_shape()));
        known = to_.operations.back();
    }

    constexpr operand gate(int index, const operand& input, const operand& hidden) {
        const operand from_input = temporary(), from_state = temporary(), result = temporary();
        multiply_by(lstm::input_weights + index, input, from_input);
        multiply_by(lstm::recurrent_weights + index, hidden, from_state);
        if (input.type == element_type::int16) {
            // To be exact, the sum must saturate before the function takes it.
            const operand total = temporary();
            to_.combine(elementwise(elementwise_mode::add), from_input, from_state, total);
            to_.map(
                sigmoid_or_tanh({.tanh = index == lstm::cell_gate, .factor = lstm::to_argument(lstm::gate_exponent)}),
                total, result);
            return result;
        }
        operation sum = elementwise(elementwise_mode::add, {argument_gain, 0});
        sum.function = index == lstm::cell_gate ? built_in_function::tanh : built_in_function::sigmoid;
        to_.combine(sum, from_input, from_state, result);
        return result;
    }

    constexpr void update(const operand (&gates)[lstm::gates], const operand& hidden) const {
        const operand kept = temporary(), added = temporary(), activated = temporary();
        to_.combine(product_times(op_.kept_factor), gates[lstm::forget_gate], cell_, kept);
        to_.combine(product_times(op_.added_factor), gates[lstm::input_gate], gates[lstm::cell_gate], added);
        operation sum = elementwise(elementwise_mode::add);
        sum.range = op_.cell_range;
        to_.combine(sum, kept, added, cell_);
        to_.map(sigmoid_or_tanh({.tanh = true, .factor = lstm::to_argument(op_.cell_exponent)}), cell_, activated);
        to_.combine(product_times(op_.hidden_factor), gates[lstm::output_gate], activated, hidden);
    }

    const lstm& op_;
    const call& c_;
    const lowering& to_;
    operand hidden_, cell_;
    operation products_[2 * lstm::gates]{};
};

constexpr void lower(const integer::lstm& op, const call& c, const lowering& to) { lstm_unroller{op, c, to}.run(); }

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/elementwise.hpp>
#include <npuq/ops/lstm.hpp>

namespace npuq::ethosu {

constexpr auto support_rules(const op::unidirectional_sequence_lstm& /*op*/) {
    return rule_list(rule{"lstm_size",
                          "it must have at most {high} time steps, and at most 32768 batches, inputs and cells",
                          [](const call& c, interval limit) {
        const shape& in = c.input().shape;
        const bool time_major = c.as<op::unidirectional_sequence_lstm>().time_major;
        return unless(limit.contains(in[time_major ? 0 : 1]) &&
                          max(in[time_major ? 1 : 0], max(in[2], c.output().shape[2])) <= 32768,
                      "the input is ", in, " and the output is ", c.output().shape);
    },
                          {1, 1024}});
}

/// The NPU's sigmoid and tanh differ from those of TFLite's LSTM in the last bits of the gates.
constexpr bool is_only_inexact(const op::unidirectional_sequence_lstm& /*op*/) { return true; }

class lstm_unroller {
    using lstm = op::unidirectional_sequence_lstm;

  public:
    constexpr lstm_unroller(const lstm& op, const call& c, const lowering& to)
        : op_(op), c_(c), to_(to), state_(to.input(lstm::cell_state)) {}

    constexpr void run() {
        const int time = op_.time_major ? 0 : 1;
        const operand &in = to_.input(), &out = to_.output();
        operand hidden = to_.input(lstm::hidden_state);
        for (int step = 0; step < in.shape[time]; ++step) {
            operand gates[lstm::gates];
            for (int i = 0; i < lstm::gates; ++i) gates[i] = gate(i, in.pick(time, step), hidden);
            hidden = out.pick(time, step).with_zero_point(hidden.zero_point);
            update(gates, hidden.with_zero_point(op_.hidden.zero_point));
        }
        copy(to_, hidden, to_.input(lstm::hidden_state));
    }

  private:
    constexpr operand temporary() const { return to_.plan.temporary(element_type::int16, state_.shape); }

    /// Each set of weights is encoded once, and later steps repeat its operations.
    constexpr void weigh(int input, const operand& rows, const operand& into) {
        list<operation>& known = weighing_[input - lstm::input_weights];
        for (int first = 0; const operation& slice : known) {
            to_.add(slice, feature_map::of(rows), feature_map::of(into).channels(first, slice.output.shape.depth));
            first += slice.output.shape.depth;
        }
        if (!known.empty()) return;
        const int before = to_.operations.size();
        const int count = rows.shape[0], depth = rows.shape[1], cells = into.shape[1];
        const weighted_sum sum{
            {1, {}, {count, count}},
            depth,
            1,
            {cells, 1, 1, depth, depth, 0, 0, 1},
            {.precision = channel_scaling::product::given, .given = lstm::gate_factor(c_, input)},
            c_.input(input).data,
            input < lstm::recurrent_weights ? c_.input(input - lstm::input_weights + lstm::biases).data : blob{},
            {},
            {-32768, 32767}};
        convolve(to_, sum, rows.reshaped({1, 1, count, depth}), into.reshaped({1, 1, count, cells}));
        for (int i = before; i < to_.operations.size(); ++i) known.add(to_.operations[i]);
    }

    /// The NPU's functions take their argument in 12288ths, and a gate's sum is in 4096ths.
    constexpr operand gate(int index, const operand& input, const operand& hidden) {
        const operand from_input = temporary(), from_state = temporary(), result = temporary();
        weigh(lstm::input_weights + index, input, from_input);
        weigh(lstm::recurrent_weights + index, hidden, from_state);
        operation sum = elementwise(elementwise_mode::add, {3, 0});
        sum.function = index == lstm::cell_gate ? activation_word::tanh : activation_word::sigmoid;
        to_.combine(sum, from_input, from_state, result);
        return result;
    }

    constexpr void update(const operand (&gates)[lstm::gates], const operand& hidden) const {
        constexpr clamp_range all{-32768, 32767};
        const int exponent = lstm::cell_exponent(c_);
        const operand kept = temporary(), added = temporary(), squashed = temporary();
        multiply(to_, {1, 15}, all, gates[1], state_, kept);
        multiply(to_, {1, 30 + exponent}, all, gates[0], gates[lstm::cell_gate], added);
        operation sum = elementwise(elementwise_mode::add);
        sum.range = op_.cell_range(c_);
        to_.combine(sum, kept, added, state_);
        apply(to_, squashing{true, {3 << (15 + exponent), 3}}, state_, squashed);
        multiply(to_, op_.hidden_factor(), all, gates[3], squashed, hidden);
    }

    const lstm& op_;
    const call& c_;
    const lowering& to_;
    operand state_;
    list<operation> weighing_[2 * lstm::gates]{};
};

constexpr void lower(const op::unidirectional_sequence_lstm& op, const call& c, const lowering& to) {
    lstm_unroller{op, c, to}.run();
}

}  // namespace npuq::ethosu

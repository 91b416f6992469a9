#pragma once

#include <npuq/base/erased.hpp>
#include <npuq/ops/integer/clamp.hpp>

namespace npuq::integer {

/// An LSTM with int8 data and int16 gates.
struct lstm {
    static constexpr std::string_view name = "lstm";

    /// The gates, in their order.
    static constexpr int input_gate = 0, forget_gate = 1, cell_gate = 2, output_gate = 3, gates = 4;
    /// The positions of the inputs after the sequence. Each gate has its own weights and bias.
    static constexpr int input_weights = 1, recurrent_weights = 5, biases = 9, hidden_state = 13, cell_state = 14;

    flag time_major{};
    multiplier gate_factors[2 * gates]{};  ///< from the sum of each set of weights to Q3.12
    int cell_exponent = 0;                 ///< the cell state's scale is 2 to this power
    clamp_range cell_range = no_clamp;
    multiplier hidden_factor{};  ///< from the product of the output gate and the tanh of the cell
    int hidden_zero_point = 0;
};

}  // namespace npuq::integer

#pragma once

#include <npuq/base/erased.hpp>
#include <npuq/ops/integer/convolution.hpp>

namespace npuq::integer {

/// An LSTM with int16 gates. With int8 data, it follows TFLite: its sigmoid and tanh are those of quant/gates.hpp, and
/// a gate saturates only the whole of its sum. With int16 data, it follows TFLite Micro: they are those of LOGISTIC and
/// TANH, and the product with the hidden state saturates too.
struct lstm {
    static constexpr std::string_view name = "lstm";
    static constexpr bool has_weights_as_inputs = true;

    /// The gates, in their order.
    static constexpr int input_gate = 0, forget_gate = 1, cell_gate = 2, output_gate = 3, gates = 4;
    /// The positions of the inputs after the sequence. Each gate has its own weights and bias.
    static constexpr int input_weights = 1, recurrent_weights = 5, biases = 9, hidden_state = 13, cell_state = 14;

    flag time_major{};
    multiplier gate_factors[2 * gates]{};  ///< from the sum of each set of weights to Q3.12
    int cell_exponent = 0;                 ///< the cell state's scale is 2 to this power
    multiplier kept_factor{};              ///< from the product of the forget gate and the cell state
    multiplier added_factor{};             ///< from the product of the input gate and the cell gate
    clamp_range cell_range = no_clamp;
    multiplier hidden_factor{};  ///< from the product of the output gate and the tanh of the cell
    int hidden_zero_point = 0;

    /// The product of `rows` rows with the weights that are input `weights`, as a fully connected layer.
    constexpr bound_convolution product(const call& c, int weights, int rows) const {
        const tensor_info& matrix = c.input(weights);
        const bool wide = c.input().type == element_type::int16;
        const multiplier factor = gate_factors[weights - input_weights];
        convolution layer{.geometry = convolution::over_rows(rows),
                          .input_depth = matrix.shape[1],
                          .weights = filter::matrix(matrix.shape[0], matrix.shape[1]),
                          .scaling = channel_scaling::by(wide ? shorten(factor) : factor, wide)};
        layer.scaling.bias_bytes = wide ? 8 : 4;
        return {layer, matrix.data,
                weights < recurrent_weights ? c.input(weights - input_weights + biases).data : blob{}};
    }

    /// The factor from a number whose scale is 2 to the power of `exponent` to the 12288ths that `sigmoid_or_tanh`
    /// takes.
    NPUQ_PER_ISA static constexpr multiplier to_argument(int exponent) { return {3 << (15 + exponent), 3}; }

    /// The sum of a gate is in Q3.12.
    static constexpr int gate_exponent = -12;
};

}  // namespace npuq::integer

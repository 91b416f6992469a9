#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/weighted_sum.hpp>

namespace npuq::op {

/// The integer LSTM with int8 data and int16 gates, without peepholes, projection or layer normalization.
///
/// Inputs: the sequence; four input weights, four recurrent weights and four biases, each for the input, forget, cell
/// and output gates; the hidden state (int8) and the cell state (int16).
struct unidirectional_sequence_lstm {
    static constexpr std::string_view name = "UNIDIRECTIONAL_SEQUENCE_LSTM";
    static constexpr signature takes{.inputs = {15, 15}, .types = {element_type::int8}};
    static constexpr int gates = 4, input_weights = 1, recurrent_weights = 5, biases = 9, hidden_state = 13,
                         cell_state = 14;
    static constexpr int cell_gate = 2;

    flag time_major{};
    float cell_clip = 0;     ///< 0 for none
    npuq::scaling hidden{};  ///< of the product of the output gate and the cell

    static constexpr auto rules() {
        return rule_list(rules::arithmetic<1>(),
                         rule{"lstm_operands",
                              "the weights must be constant int8 with one scale and zero point 0, the biases constant "
                              "int32, and the states int8 and int16",
                              [](const call& c, interval) {
            for (int i = input_weights; i <= cell_state; ++i) {
                const tensor_info& t = c.input(i);
                const element_type wanted = i == cell_state                   ? element_type::int16
                                            : i >= biases && i < hidden_state ? element_type::int32
                                                                              : element_type::int8;
                const bool scaled =
                    wanted == element_type::int32 || (t.quant.count == 1 && (i == hidden_state || t.zero_point() == 0));
                if (t.type != wanted || !scaled || (i < hidden_state ? !t.is_constant : !t.is_state))
                    return format("input ", i, " is ", t);
            }
            return unless(is_valid_scale(c.as<unidirectional_sequence_lstm>().hidden.scale),
                          "the hidden values have no scale");
        }},
                         rule{"lstm_cell_scale",
                              "the cell state's scale must be a power of two, from 2^{low} to 2^{high}",
                              [](const call& c, interval limit) {
            const real::near_power_of_two power{max(c.input(cell_state).scale(), 1e-30F)};
            return unless(power.holds && limit.contains(power.exponent), "it is ", c.input(cell_state).scale());
        },
                              {-15, -9}});
    }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (in.rank() != 3) return format("the input is ", in, " and needs rank 3");
        const int cells = c.input(biases).elements();
        for (int i = input_weights; i <= cell_state; ++i) {
            const shape wanted = i < recurrent_weights ? shape{cells, in[2]}
                                 : i < biases          ? shape{cells, cells}
                                 : i < hidden_state    ? shape{cells}
                                                       : shape{in[time_major ? 1 : 0], cells};
            if (c.input(i).shape != wanted)
                return format("input ", i, " is ", c.input(i).shape, " and needs to be ", wanted);
        }
        return in.with(2, cells);
    }

    static constexpr int cell_exponent(const call& c) {
        return real::near_power_of_two{c.input(cell_state).scale()}.exponent;
    }

    /// From the sum of weight tensor `weights` to a gate in Q3.12.
    static constexpr multiplier gate_factor(const call& c, int weights) {
        return float_ratio(
            double{c.input(weights).scale()} * c.input(weights < recurrent_weights ? 0 : hidden_state).scale(),
            1.0F / 4096);
    }

    constexpr multiplier hidden_factor() const { return to_multiplier(real::to_float(0x1p-30 / hidden.scale)); }

    constexpr clamp_range cell_range(const call& c) const {
        const int limit =
            cell_clip > 0 ? static_cast<int>(min(double{cell_clip} / c.input(cell_state).scale(), 32767)) : 0;
        return limit > 0 ? clamp_range{-limit, limit} : clamp_range{-32768, 32767};
    }
};

}  // namespace npuq::op

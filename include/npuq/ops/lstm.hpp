#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/weighted.hpp>

namespace npuq::op {

/// The integer LSTM with int8 or int16 data and int16 gates, without peepholes, projection or layer normalization.
///
/// Inputs: the sequence; four input weights, four recurrent weights and four biases, each for the input, forget, cell
/// and output gates; the hidden state, of the type of the data, and the cell state (int16). It also runs with all of
/// them float32.
struct unidirectional_sequence_lstm {
    static constexpr std::string_view name = "UNIDIRECTIONAL_SEQUENCE_LSTM";
    static constexpr signature takes{.inputs = {15, 15},
                                     .types = {element_type::int8, element_type::int16, element_type::float32}};
    static constexpr bool has_weights_as_inputs = true;
    static constexpr int input_weights = integer::lstm::input_weights,
                         recurrent_weights = integer::lstm::recurrent_weights, biases = integer::lstm::biases,
                         hidden_state = integer::lstm::hidden_state, cell_state = integer::lstm::cell_state;

    flag time_major{};
    float cell_clip = 0;     ///< 0 for none
    npuq::scaling hidden{};  ///< of the product of the output gate and the cell; int16 data takes the hidden state's

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<1>(),
            rule{"lstm_operands",
                 "the weights must be constant int8 with one scale and zero point 0, the biases constant "
                 "int32, or int64 for int16 data, the hidden state of the data's type and the cell state int16",
                 [](const call& c, interval) {
            const bool wide = has_wide_data(c);
            for (int i = input_weights; i <= cell_state; ++i) {
                const tensor_info& t = c.input(i);
                const element_type wanted = i == cell_state     ? element_type::int16
                                            : i == hidden_state ? c.input().type
                                            : i < biases        ? element_type::int8
                                            : wide              ? element_type::int64
                                                                : element_type::int32;
                const bool scaled = !is_quantized(wanted) ||
                                    (t.quant.count == 1 && ((i == hidden_state && !wide) || t.zero_point() == 0));
                if (t.type != wanted || !scaled || (i < hidden_state ? !t.is_constant : !t.is_state))
                    return format("input ", i, " is ", t);
            }
            return unless(wide || is_valid_scale(c.as<unidirectional_sequence_lstm>().hidden.scale),
                          "the hidden values have no scale");
        }},
            rule{"lstm_cell_scale",
                 "the cell state's scale must be a power of two, from 2^{low} to 2^{high}, or to 2^-1 for int16 data",
                 [](const call& c, interval limit) {
            if (has_wide_data(c)) limit.high = -1;
            const real::near_power_of_two power{max(c.input(cell_state).scale(), 1e-30F)};
            return unless(power.holds && limit.contains(power.exponent), "it is ", c.input(cell_state).scale());
        },
                 {-15, -9}},
            rule{"bias_size", "each bias must fit in {high} bits", bias_bits_within, {0, 47}});
    }

    static constexpr bool has_wide_data(const call& c) { return c.input().type == element_type::int16; }

    static constexpr text bias_bits_within(const call& c, interval bits) {
        for (int i = biases; i < hidden_state; ++i)
            if (const text seen = rules::input_bits_within(c, i, bits); !seen.empty()) return seen;
        return {};
    }

    static constexpr auto float_rules() { return rules::float_layer<hidden_state, cell_state + 1>(); }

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

    constexpr void legalize(const call& c, legalizer& to) const {
        if (c.input().type == element_type::float32) return to.keep();
        constexpr float gate_scale = 1.0F / 4096;
        const float cell_scale = c.input(cell_state).scale();
        integer::lstm form{.time_major = time_major, .cell_exponent = real::near_power_of_two{cell_scale}.exponent};
        if (has_wide_data(c)) {
            form.kept_factor = to_multiplier(0x1p-15);
            form.added_factor = to_multiplier(0x1p-30 / cell_scale);
            form.hidden_factor = to_multiplier(0x1p-30 / c.input(hidden_state).scale());
        } else {
            form.kept_factor = rounding_shift(15);
            form.added_factor = rounding_shift(30 + form.cell_exponent);
            form.hidden_factor = to_multiplier(real::to_float(0x1p-30 / hidden.scale));
            form.hidden_zero_point = hidden.zero_point;
        }
        for (int weights = input_weights; weights < biases; ++weights) {
            const float data_scale = c.input(weights < recurrent_weights ? 0 : hidden_state).scale();
            // TFLite rounds this product to float, and TFLite Micro does not.
            const double product = double{c.input(weights).scale()} * data_scale;
            form.gate_factors[weights - input_weights] =
                has_wide_data(c) ? to_multiplier(product / gate_scale) : float_ratio(product, gate_scale);
        }
        const int limit = cell_clip > 0 ? static_cast<int>(min(double{cell_clip} / cell_scale, 32767)) : 0;
        if (limit > 0) form.cell_range = {-limit, limit};
        to.replace_with(form);
    }
};

}  // namespace npuq::op

#pragma once

#include <npuq/ops/activations.hpp>

namespace npuq::op {

/// Inputs: the base and the exponent, with broadcasting. One of them may be 8-bit data if the other is a constant
/// float, and that is a LUT.
struct pow {
    static constexpr std::string_view name = "POW";
    static constexpr signature takes{
        .inputs = {2, 2},
        .types = {element_type::int8, element_type::uint8, element_type::int32, element_type::float32}};
    static constexpr bool tabulates_floats = true;

    /// The input beside a constant float scalar, or -1 if there is none.
    static constexpr int data_input(const call& c) {
        for (const int i : {1, 0})
            if (c.input(i).type == element_type::float32 && c.input(i).is_constant && c.input(i).elements() == 1)
                return 1 - i;
        return -1;
    }

    static constexpr element_type result_type(const call& c) { return c.input(max(data_input(c), 0)).type; }

    static constexpr auto rules() {
        return rule_list(
            rules::has_scaling<2>, rules::per_tensor<2>,
            rule{"power_types",
                 "the inputs and the output must all be int32 or all float32, or one input must be a constant float32 "
                 "scalar and the other have the output's 8-bit type",
                 [](const call& c, interval) {
            const element_type base = c.input(0).type, exponent = c.input(1).type, out = c.output().type;
            const bool fits = is_quantized(out) ? bytes_of(out) == 1 && data_input(c) >= 0 && result_type(c) == out
                                                : base == out && exponent == out;
            return unless(fits, "they are ", name_of(base), ", ", name_of(exponent), " and ", name_of(out));
        }});
    }

    static constexpr inferred infer(const call& c) { return infer_broadcast(c); }

    static constexpr void legalize(const call& c, legalizer& to) {
        if (!is_quantized(c.output().type)) return to.keep();
        const int data = data_input(c);
        const auto constant = c.g.bytes(c.input(1 - data).data).element<float>(0);
        const list<int> entries = table_through_floats(c.input(data), c.output(), [&](float x) {
            return data == 0 ? real::pow(x, constant) : real::pow(constant, x);
        });
        // The constant may have more axes than the data, but only of extent 1.
        const int result = to.temporary(c.n.inputs[data], c.output().quant.first);
        const bool reshapes = c.input(data).shape != c.output().shape;
        to.add(integer::lookup{to.table(entries, 1)}, {c.n.inputs[data]}, {reshapes ? result : c.n.outputs[0]});
        if (reshapes) to.add(integer::copy{}, {result}, c.n.outputs);
    }
};

}  // namespace npuq::op

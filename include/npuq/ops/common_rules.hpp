#pragma once

#include <npuq/ops/operator.hpp>

namespace npuq::rules {

/// The first finding of `check(tensor)` over the first `inputs` inputs and all outputs, led by the tensor's role.
constexpr text for_activations(const call& c, int inputs, auto check) {
    for (int i = 0; i < min(inputs, c.input_count()); ++i)
        if (const text seen = check(c.input(i)); !seen.empty()) return format("input ", i, seen);
    for (int i = 0; i < c.output_count(); ++i)
        if (const text seen = check(c.output(i)); !seen.empty()) return format("output ", i, seen);
    return {};
}

template <int Inputs>
inline constexpr rule one_type{"one_type", "the data inputs and the output must have one type",
                               [](const call& c, interval) {
    return for_activations(c, Inputs, [&](const tensor_info& t) {
        return unless(t.type == c.input().type, " is ", name_of(t.type), " and input 0 is ", name_of(c.input().type));
    });
}};

template <int Inputs>
inline constexpr rule has_scaling{"has_scaling", "8- and 16-bit data must have a scale and a zero point",
                                  [](const call& c, interval) {
    return for_activations(
        c, Inputs, [](const tensor_info& t) { return unless(!is_quantized(t.type) || t.quant.known(), " has none"); });
}};

template <int Inputs>
inline constexpr rule per_tensor{"per_tensor", "the data must have one scale for all channels",
                                 [](const call& c, interval) {
    return for_activations(c, Inputs, [](const tensor_info& t) {
        return unless(!t.quant.per_axis(), " has ", t.quant.count, " along axis ", t.quant.axis);
    });
}};

template <int Inputs>
inline constexpr rule symmetric_int16{"symmetric_int16", "int16 data must have zero point 0",
                                      [](const call& c, interval) {
    return for_activations(c, Inputs, [](const tensor_info& t) {
        return unless(t.type != element_type::int16 || t.zero_point() == 0, " has ", t.zero_point());
    });
}};

inline constexpr rule all_or_no_scaling{
    "has_scaling", "either all of the data or none must have a scale and a zero point", [](const call& c, interval) {
    return for_activations(c, many, [&](const tensor_info& t) {
        return unless(!is_quantized(t.type) || t.quant.known() == c.input().quant.known(), " is ", t,
                      " and input 0 is ", c.input());
    });
}};

/// The rules of every operator that computes on its first `Inputs` inputs.
template <int Inputs>
constexpr auto arithmetic() {
    return rule_list(one_type<Inputs>, has_scaling<Inputs>, per_tensor<Inputs>, symmetric_int16<Inputs>);
}

/// Converters round the two scales separately, so TFLite allows them to differ in the last bits.
inline constexpr rule keeps_scaling{"keeps_scaling", "the output must have the scale and zero point of the input",
                                    [](const call& c, interval) {
    const tensor_info &in = c.input(), &out = c.output();
    return unless(in.type != out.type ||
                      (in.zero_point() == out.zero_point() && abs(in.scale() - out.scale()) <= 1e-5F * in.scale()),
                  "it is ", out, " and the input is ", in);
}};

template <element_type Type>
inline constexpr rule result_is{"result_type", "the output must have the type that the operator gives",
                                [](const call& c, interval) {
    return for_activations(c, 0, [](const tensor_info& t) {
        return unless(t.type == Type, " is ", name_of(t.type), " and not ", name_of(Type));
    });
}};

inline constexpr rule index_result{"result_type", "the output must be int32 or int64", [](const call& c, interval) {
    return unless(c.output().type == element_type::int32 || c.output().type == element_type::int64, "it is ",
                  name_of(c.output().type));
}};

}  // namespace npuq::rules

#pragma once

#include <npuq/ops/common_rules.hpp>

// The rules of layers with weights whose data is float32. Only the CPU runs those.
namespace npuq::rules {

inline constexpr rule float_weights{"float_weights", "a layer on float32 data must have float32 weights",
                                    [](const call& c, interval) {
    for (int i = 1; i < c.input_count(); ++i) {
        if (!c.has_input(i) || c.input(i).type == element_type::float32) continue;
        if (i > 1 || !c.input(i).is_constant) return format("input ", i, " is ", name_of(c.input(i).type));
        return format("they are ", name_of(c.input(i).type),
                      ", so this is a hybrid model: convert it again with a representative dataset, which quantizes "
                      "the data too, or without optimizations, which keeps it float");
    }
    return text{};
}};

/// The inputs from `FirstState` to before `EndState` are the layer's state.
template <int FirstState, int EndState>
inline constexpr rule float_constants{
    "float_constants", "the weights and biases of a float layer must be constant, and its state must be a variable",
    [](const call& c, interval) {
    for (int i = 1; i < c.input_count(); ++i) {
        const bool state = interval{FirstState, EndState - 1}.contains(i);
        if (c.has_input(i) && !(state ? c.input(i).is_state : c.input(i).is_constant))
            return format("input ", i, " is not");
    }
    return text{};
}};

template <int FirstState = 0, int EndState = 0>
constexpr auto float_layer() {
    return rule_list(one_type<1>, float_weights, float_constants<FirstState, EndState>);
}

}  // namespace npuq::rules

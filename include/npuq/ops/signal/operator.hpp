#pragma once

#include <npuq/ops/operator.hpp>

// What the operators of TFLite Micro's Signal library share. They work on stored numbers, whatever their scaling. A
// file holds them as custom operators, and their attributes have the names of its options.
//
// Every model parses these headers and few use them, so each function is a template.
namespace npuq {

/// Makes a template of a function that takes a `call`.
template <class T>
concept a_call = std::same_as<T, call>;

/// An operator of the Signal library. `operand_types` has the types of its inputs and then of its outputs, with
/// `unknown` for that of the first input. If it has options, `for_each_option(visit)` calls `visit(name, field, range)`
/// for each.
template <class Op>
concept signal_operator = requires { Op::operand_types; };

namespace op::signal_limits {
inline constexpr interval shift{0, 31}, wide_shift{0, 63};
inline constexpr interval length{1, 1 << 20}, offset{0, 1 << 20};  ///< in samples or channels
inline constexpr interval factor{0, 0x7fffffff};
inline constexpr interval boolean{0, 1};
}  // namespace op::signal_limits

/// Empty if every option lies in its range.
template <signal_operator Op>
constexpr text option_fault(Op op) {
    text fault;
    if constexpr (!std::is_empty_v<Op>)
        op.for_each_option([&](std::string_view name, int value, interval range) {
            if (fault.empty() && !range.contains(value))
                fault << name << " is " << value << ", and must be from " << range.low << " to " << range.high;
        });
    return fault;
}

template <signal_operator Op>
constexpr text operand_type_fault(const call& c) {
    for (int i = 0; const element_type listed : Op::operand_types) {
        const bool is_input = i < c.input_count();
        const int index = is_input ? i : i - c.input_count();
        const element_type wanted = listed == element_type::unknown ? c.input().type : listed;
        const element_type given = (is_input ? c.input(index) : c.output(index)).type;
        if (given != wanted)
            return format(is_input ? "input " : "output ", index, " is ", name_of(given), " and not ", name_of(wanted));
        ++i;
    }
    return {};
}

template <an_operator Op>
    requires signal_operator<Op> && (!requires { Op::rules(); })
constexpr auto validity_rules() {
    return rule_list(rule{"signal_types", "each operand must have the type that TFLite Micro gives it",
                          [](const call& c, interval) { return operand_type_fault<Op>(c); }},
                     rule{"signal_options", "each option must lie in its range",
                          [](const call& c, interval) { return option_fault(c.as<Op>()); }});
}

/// Returns `outputs` if input `index` has one axis of `length` elements, and otherwise why it does not fit.
constexpr inferred if_vector(const a_call auto& c, int index, int length, inferred outputs) {
    if (c.input(index).shape == shape{length}) return outputs;
    return format("input ", index, " is ", c.input(index).shape, " and needs to be [", length, ']');
}

}  // namespace npuq

#pragma once

#include <npuq/ops/elementwise.hpp>

namespace npuq::op {

/// True for the orders of its operands that it lists.
template <bool Less, bool Equal, bool Greater>
struct comparison {
    static constexpr std::string_view name = Less      ? (Greater ? "NOT_EQUAL"
                                                          : Equal ? "LESS_EQUAL"
                                                                  : "LESS")
                                             : Greater ? (Equal ? "GREATER_EQUAL" : "GREATER")
                                                       : "EQUAL";
    static constexpr signature takes{.inputs = {2, 2}, .types = comparable_types};

    static constexpr auto rules() {
        return rule_list(
            rules::per_tensor<2>, rules::result_is<element_type::boolean>,
            rule{"comparable", "the inputs must have one type, and either both or neither must have a scale",
                 [](const call& c, interval) {
            const tensor_info &a = c.input(0), &b = c.input(1);
            return unless(a.type == b.type && (!is_quantized(a.type) || a.quant.known() == b.quant.known()),
                          "they are ", a, " and ", b);
        }});
    }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::boolean; }
    static constexpr inferred infer(const call& c) { return infer_broadcast(c); }

    /// Quantized values are compared as TFLite compares them: shifted left by `headroom`, and then times a factor.
    static constexpr int headroom = 8;
    static constexpr bool is_scaled(const call& c) { return is_quantized(c.input().type) && c.input().quant.known(); }

    /// An int16 step is far below 1/256, so those are compared at the finer of their scales.
    static constexpr multiplier factor(const call& c, int input) {
        const double unit = c.input().type == element_type::int16 ? min(c.input(0).scale(), c.input(1).scale()) : 1;
        return to_multiplier(c.input(input).scale() / unit);
    }
};

using less = comparison<true, false, false>;
using less_equal = comparison<true, true, false>;
using equal = comparison<false, true, false>;
using not_equal = comparison<true, false, true>;
using greater_equal = comparison<false, true, true>;
using greater = comparison<false, false, true>;

/// Inputs: the values where the condition holds, those where it does not, and the condition. SELECT_V2 broadcasts all
/// three; for SELECT, a condition that is a vector chooses along the first axis.
template <bool Broadcasts>
struct selection {
    static constexpr std::string_view name = Broadcasts ? "SELECT_V2" : "SELECT";
    static constexpr signature takes{.inputs = {3, 3}, .types = all_types, .keeps_scaling = true};
    static constexpr int copied_inputs = 2;
    static constexpr auto rules() { return rule_list(rules::one_type<2>, rules::per_tensor<2>); }

    static constexpr shape condition_shape(const call& c) {
        shape extents = c.input(2).shape;
        while (!Broadcasts && extents.rank() < c.input().shape.rank()) extents.add(1);
        return extents;
    }

    static constexpr inferred infer(const call& c) {
        if (c.input(2).type != element_type::boolean)
            return format("the condition is ", name_of(c.input(2).type), ", not bool");
        if (Broadcasts) return infer_broadcast(c);
        const shape &values = c.input().shape, &condition = c.input(2).shape;
        const bool fits = condition == values || condition.rank() == 0 ||
                          (condition.rank() == 1 && values.rank() > 0 && condition[0] == values[0]);
        if (!fits || values != c.input(1).shape)
            return format("the shapes ", values, ", ", c.input(1).shape, " and ", condition, " differ");
        return values;
    }
};

using select = selection<false>;
using select_v2 = selection<true>;

}  // namespace npuq::op

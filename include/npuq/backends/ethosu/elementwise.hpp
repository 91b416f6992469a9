#pragma once

#include <npuq/backends/ethosu/integer_arithmetic.hpp>
#include <npuq/backends/ethosu/unary.hpp>

namespace npuq::ethosu {

namespace rules {

template <class Op>
inline constexpr rule arithmetic_types{"npu_types",
                                       "the data must be int8, uint8 or int16, or int32 without a fused activation",
                                       [](const call& c, interval limits) {
    const bool plain = c.input().type == element_type::int32 && c.as<Op>().activation == activation::none;
    return plain ? text{} : data_types<2>.check(c, limits);
}};

inline constexpr rule same_scaling{"same_scaling", "both inputs must have the scale and zero point of the output",
                                   [](const call& c, interval) {
    for (const int i : {0, 1})
        if (!scale_equally(c.input(i), c.output()))
            return format("input ", i, " is ", c.input(i), " and the output is ", c.output());
    return text{};
}};

}  // namespace rules

template <arithmetic What>
    requires(!op::binary<What>::divides)
constexpr auto support_rules(const op::binary<What>& /*op*/) {
    if constexpr (What <= arithmetic::mul) return rule_list(rules::arithmetic_types<op::binary<What>>);
    else if constexpr (op::binary<What>::selects) return rule_list(rules::data_types<2>, rules::same_scaling);
    else return rule_list(rules::data_types<2>);
}

constexpr auto support_rules(const op::prelu& /*op*/) { return rule_list(rules::data_types<2>); }

/// Both operands go to 16 bits on the common scale, and the rest is done in 32.
constexpr void square_difference(const lowering& to, const sum_scaling& scaling, const operand& a, const operand& b,
                                 const operand& out) {
    const operand first = to.plan.temporary(element_type::int16, a.shape),
                  second = to.plan.temporary(element_type::int16, b.shape);
    amplify(to, a, 1 << scaling.headroom, scaling.first, {-32768, 32767}, first);
    amplify(to, b, 1 << scaling.headroom, scaling.second, {-32768, 32767}, second);
    const operand difference = to.plan.temporary(element_type::int32, out.shape);
    to.combine(elementwise(elementwise_mode::sub), first, second, difference);
    const integer_arithmetic on{to};
    on.rescale(on.multiply(difference, difference), scaling.result, out);
}

/// The NPU shifts both operands of a sum up as TFLite does, scales one of them, and halves the other.
constexpr void combine(const lowering& to, arithmetic what, const sum_scaling& scaling, clamp_range range,
                       const operand& a, const operand& b, const operand& out) {
    if (what == arithmetic::squared_difference) return square_difference(to, scaling, a, b, out);
    operation op = elementwise(what == arithmetic::add ? elementwise_mode::add : elementwise_mode::sub,
                               to_register(scaling.result));
    const bool scales_second = scaling.first == to_multiplier(0.5);
    const multiplier m = scales_second ? scaling.second : scaling.first;
    op.scaling = scales_second ? operand_scaling::second : operand_scaling::first;
    op.first_scale = {static_cast<u32>(m.value), m.shift - scaling.headroom};
    op.range = range;
    to.combine(op, a, b, out);
}

constexpr void multiply(const lowering& to, multiplier factor, clamp_range range, const operand& a, const operand& b,
                        const operand& out) {
    operation op = elementwise(elementwise_mode::mul, to_register(factor));
    op.range = range;
    to.combine(op, a, b, out);
}

/// On the stored numbers as they are.
constexpr void calculate(const lowering& to, arithmetic what, activation /*none*/, const operand& a, const operand& b,
                         const operand& out) {
    using enum elementwise_mode;
    const elementwise_mode mode = what == arithmetic::add       ? add
                                  : what == arithmetic::sub     ? sub
                                  : what == arithmetic::mul     ? mul
                                  : what == arithmetic::maximum ? max
                                                                : min;
    to.combine(elementwise(mode), a.with_zero_point(0), b.with_zero_point(0), out.with_zero_point(0));
}

constexpr void lower(const op::prelu& /*op*/, const call& c, const lowering& to) {
    by_sign(to, op::prelu::positive_factor(c), to.input(0), to.output(),
            [&](const operand& part, const operand& result) {
        multiply(to, op::prelu::negative_factor(c), {-32768, 32767}, part, to.input(1), result);
    });
}

}  // namespace npuq::ethosu

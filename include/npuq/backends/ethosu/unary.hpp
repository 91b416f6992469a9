#pragma once

#include <npuq/backends/ethosu/common_rules.hpp>
#include <npuq/backends/ethosu/integer_arithmetic.hpp>
#include <npuq/ops/conversion.hpp>

namespace npuq::ethosu {

template <curve Kind>
constexpr auto support_rules(const op::unary<Kind>& /*op*/) {
    return rule_list(rules::data_types<1>);
}

constexpr auto support_rules(const op::quantize& /*op*/) {
    return rule_list(rules::data_types<1>, npuq::rules::per_tensor<1>);
}

/// For 8-bit values a table of 256; for 16-bit values, of bases and slopes.
constexpr void look_up(const lowering& to, const list<int>& table, const operand& in, const operand& out) {
    to.pass(in, out, {-32768, 32767}, to.plan.constant(table, bytes_of(out.type)));
}

/// Multiplies by `gain`, from -128 to 128, and rescales. The scale register has no sign, so the gain takes it.
constexpr void amplify(const lowering& to, const operand& in, int gain, multiplier m, clamp_range range,
                       const operand& out, bool rounds_once = false) {
    operation op = elementwise(elementwise_mode::mul, to_register({abs(m.value), m.shift}));
    op.range = range, op.rounding = rounds_once ? rounding_mode::natural : rounding_mode::twice;
    const int signed_gain = m.value < 0 ? -gain : gain;
    const int zero_point = in.type == element_type::int16  ? 0
                           : in.type == element_type::int8 ? (signed_gain < 0 ? 0 : -1)
                                                           : (signed_gain < 0 ? 128 : 0);
    to.map(op, in, signed_gain + zero_point, out, zero_point);
}

/// A function that rescales positive inputs is the sum of that, clamped at zero, and of what `lower_half(part, result)`
/// makes of the input's negative part.
constexpr void by_sign(const lowering& to, multiplier positive, const operand& in, const operand& out,
                       auto lower_half) {
    const operand negative = to.plan.temporary(in.type, in.shape, in.zero_point);
    const operand lower = to.plan.temporary(out.type, out.shape, out.zero_point),
                  upper = to.plan.temporary(out.type, in.shape, out.zero_point);
    to.pass(in, negative, {-32768, in.zero_point});
    lower_half(negative, lower);
    amplify(to, in, 1, positive, {out.zero_point, 32767}, upper);
    to.combine(elementwise(elementwise_mode::add), lower, upper, out);
}

constexpr void apply(const lowering& to, const slopes& line, const operand& in, const operand& out) {
    if (line.positive == line.negative) return amplify(to, in, 1, line.positive, line.range, out, line.rounds_once);
    by_sign(to, line.positive, in, out, [&](const operand& part, const operand& result) {
        amplify(to, part, 1, line.negative, line.range, result);
    });
}

constexpr void apply(const lowering& to, const squashing& form, const operand& in, const operand& out) {
    operation op = pooling(pooling_mode::average, to_register(form.factor));
    op.function = form.tanh ? activation_word::tanh : activation_word::sigmoid;
    to.map(op, in, out);
}

constexpr void lower(const op::quantize& /*op*/, const call& c, const lowering& to) {
    apply(to, op::quantize::as_slopes(c), to.input(), to.output());
}

}  // namespace npuq::ethosu

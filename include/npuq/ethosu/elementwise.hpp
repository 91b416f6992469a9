#pragma once

#include <npuq/ethosu/common_rules.hpp>
#include <npuq/ops/elementwise.hpp>

namespace npuq::ethosu {

constexpr auto support_rules(const op::add& /*op*/) { return rule_list(rules::data_types<2>); }

/// The NPU shifts both operands up as TFLite does, scales one of them, and halves the other.
constexpr operation scaled_sum(elementwise_mode mode, const sum_scaling& scaling) {
    operation op = elementwise(mode);
    const bool scales_second = scaling.first == to_multiplier(0.5);
    const multiplier m = scales_second ? scaling.second : scaling.first;
    op.scaling = scales_second ? operand_scaling::second : operand_scaling::first;
    op.first_scale = {static_cast<u32>(m.value), m.shift - scaling.headroom};
    op.output_scale = to_register(scaling.result);
    return op;
}

constexpr void lower(const op::add& add, const call& c, const lowering& to) {
    operation op = scaled_sum(elementwise_mode::add, sum_scaling::of(c));
    op.range = range_after(add.activation, c.output().type, c.output().quant.first);
    to.combine(op, to.input(c, 0), to.input(c, 1), to.output(c));
}

}  // namespace npuq::ethosu

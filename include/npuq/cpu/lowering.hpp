#pragma once

#include <npuq/cpu/kernel.hpp>
#include <npuq/plan/builder.hpp>

namespace npuq::kernels {

using plan::operand;

/// What the `lower` function of each operator works with when the operator runs on the CPU.
struct lowering {
    plan::builder& plan;
    simd::unit unit;

    constexpr operand input(const call& c, int i = 0) const { return plan.operand_of(c.n.inputs[i]); }
    constexpr operand output(const call& c, int i = 0) const { return plan.operand_of(c.n.outputs[i]); }
};

}  // namespace npuq::kernels

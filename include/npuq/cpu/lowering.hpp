#pragma once

#include <npuq/cpu/kernel.hpp>
#include <npuq/plan/builder.hpp>

namespace npuq::kernels {

/// What the `lower` function of each operator works with when the operator runs on the CPU. Its operands are dense.
struct lowering : plan::site {
    simd::unit unit;
    bool saves_memory = false;
};

/// Loops whose innermost runs over adjacent elements of the output, and adjacent or repeated ones of the inputs.
constexpr nest rows_of(const operand& out, const operand& a, const operand& b) {
    nest loops = broadcast_nest(out, a, b).merged();
    if (!loops.has_rows()) loops.add_loop();
    return loops;
}

/// Calls `visit(offsets)` for every element.
[[gnu::always_inline]] inline void for_each_element(const nest& loops, auto visit) {
    const int inner = loops.extents.rank() - 1, count = loops.extents[inner];
    const nest::offsets step{loops.strides[0][inner], loops.strides[1][inner], loops.strides[2][inner]};
    loops.for_each_outer(inner, [&](nest::offsets at) {
        for (int i = 0; i < count; ++i)
            visit(nest::offsets{at.output + i * step.output, at.first + i * step.first, at.second + i * step.second});
    });
}

}  // namespace npuq::kernels

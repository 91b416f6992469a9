#pragma once

#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/streaming.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Ends all runs but every `period`th. Operand: the count of runs since the last that went on.
struct run_divider {
    static constexpr std::string_view name = "run_divider";
    static constexpr int variants = 1;

    int period = 1;

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        i32& count = *memory.get<i32>(0);
        count = count < period - 1 ? count + 1 : 0;
        return count == 0 ? status{} : status::waiting();
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::circular_buffer& op, const call& /*c*/, const lowering& to) {
    push_frame(to);
    if (op.cycles_max > 1) to.add_step(run_divider{op.cycles_max}, {to.input(op::circular_buffer::counter_input).at});
}

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/tosa/elementwise.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Applies a scalar function to integers of any types, with broadcasting. Operands: output, first input, second input.
struct any_integers {
    static constexpr std::string_view name = "any_integers";
    static constexpr int variants = 1;

    nest loops;
    op::tosa_elementwise function;
    element_type second_type = element_type::int32;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const auto load = [&](int operand, element_type type, int index) {
            return with_storage(type, [&]<class T>(T) { return static_cast<i64>(memory.get<T>(operand)[index]); });
        };
        for_each_element(loops, [&](nest::offsets at) {
            const i64 result = function.apply(load(1, function.input_type, at.first),
                                              [&](int entry) { return load(2, second_type, at.second + entry); });
            with_storage(function.output_type,
                         [&]<class T>(T) { memory.get<T>(0)[at.output] = static_cast<T>(result); });
        });
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::tosa_elementwise& op, const call& /*c*/, const lowering& to) {
    const operand &a = to.input(0), &out = to.output();
    const operand b = op.what == op::tosa_elementwise::function::interpolate ? to.input(1).pick(0, 0) : to.input(1);
    to.add_step(any_integers{broadcast_nest(out, a, b).merged(), op, b.type}, {out.at, a.at, b.at});
}

}  // namespace npuq::kernels

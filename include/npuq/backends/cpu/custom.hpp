#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/operator.hpp>

namespace npuq::kernels {

/// An operator from outside the library. `cpu_kernel(call)` gives a word_struct of what its `run(operands)` needs to
/// know. The operands are the inputs and then the outputs, all dense.
template <class Op>
concept custom_operator = an_operator<Op> && requires(const Op op, const call& c, const operands& memory) {
    { op.cpu_kernel(c) } -> word_struct;
    op.cpu_kernel(c).run(memory);
};

template <custom_operator Op>
struct custom {
    static constexpr std::string_view name = Op::name;
    static constexpr int variants = 1;

    decltype(std::declval<const Op&>().cpu_kernel(std::declval<const call&>())) own;

    template <simd::instruction_set Isa, int Variant>
    auto run(const operands& memory) const {
        return own.run(memory);
    }
};

template <custom_operator Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    static_assert(Op::takes.inputs.high + Op::takes.outputs.high <= plan::step::most_operands,
                  "a custom operator has at most 16 operands");
    to.add_step(custom<Op>{op.cpu_kernel(c)}, to.addresses());
}

}  // namespace npuq::kernels

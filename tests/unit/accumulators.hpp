// Two small static models with state, for the tests of what runs them.
#pragma once

#include <npuq/npuq.hpp>

namespace test {

using namespace npuq;

using Npu = ethos_u55<128>;
using Row = tensor<qint8<1.0F>, 1, 16>;

/// Twice the sum of all inputs so far.
inline constexpr auto total = layer<op::add{}, Row::element>(layer<op::read_variable{}>(state<Row>), input<Row>);
inline constexpr network accumulator{layer<op::add{}, Row::element>(total, total),
                                     layer<op::assign_variable{}>(total, state<Row>)};
using Net = model<accumulator, Npu, {.caller_inputs = true}>;

/// An operator for the CPU, which passes its input on.
struct pass_on {
    static constexpr std::string_view name = "PassOn";
    static constexpr signature takes{.types = {element_type::int8}, .keeps_scaling = true};

    struct kernel {
        int count;
        void run(const kernels::operands& memory) const { std::copy_n(memory.get<i8>(0), count, memory.get<i8>(1)); }
    };

    static constexpr inferred infer(const call& c) { return c.input().shape; }
    static constexpr kernel cpu_kernel(const call& c) { return {c.input().elements()}; }
};

/// The same sum, with a step on the CPU before the stream.
inline constexpr auto late_total =
    layer<op::add{}, Row::element>(layer<op::read_variable{}>(state<Row>), layer<pass_on{}>(input<Row>));
inline constexpr network late_accumulator{layer<op::add{}, Row::element>(late_total, late_total),
                                          layer<op::assign_variable{}>(late_total, state<Row>)};
using Mixed = model<late_accumulator, with_operators<Npu, pass_on>, {.allow_cpu = {pass_on{}}}>;

}  // namespace test

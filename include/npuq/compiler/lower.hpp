#pragma once

#include <npuq/compiler/partition.hpp>
#include <npuq/cpu/all.hpp>

namespace npuq::compiler {

/// The first stage's result: everything but the bytes of the constants, and the addresses that depend on their sizes.
struct lowered {
    violations refusals{};
    plan::draft draft{};
    list<ethosu::operation> operations{};
    list<u8> pool{};
    int cpu_operators = 0;
};

template <class Operators>
class lowerer {
  public:
    constexpr lowerer(graph& g, const settings& target) : g_(g), target_(target), plan_(g) {}

    constexpr lowered run(const list<bool>& on_npu) {
        for (const int t : g_.inputs) plan_.result.inputs.add(port_of(t));
        for (int i = 0; i < g_.nodes.size(); ++i) {
            plan_.node_index = g_.nodes[i].index;
            visit(Operators{}, g_.nodes[i], [&](const auto& op) { lower_node(op, {g_, g_.nodes[i]}, on_npu[i]); });
            if (!on_npu[i]) ++result_.cpu_operators;
        }
        for (const int t : g_.outputs) plan_.result.outputs.add(port_of(t));
        result_.draft = std::move(plan_.result);
        result_.pool = std::move(g_.pool);
        return std::move(result_);
    }

  private:
    constexpr plan::port port_of(int tensor) { return {plan_.operand_of(tensor).at, g_.tensors[tensor]}; }

    template <an_operator Op>
    constexpr void lower_node(const Op& op, const call& c, bool on_npu) {
        kernels::lowering cpu{plan_, target_.cpu};
        // Compilers evaluate a call's arguments in different orders, so no lowering may be the first to ask for a
        // tensor's buffer: the image would depend on the compiler.
        for (int i = 0; i < (weighted_operator<Op> ? 1 : c.input_count()); ++i)
            if (c.has_input(i)) cpu.input(c, i);
        for (int i = 0; !reshaping_operator<Op> && i < c.output_count(); ++i) cpu.output(c, i);
        if constexpr (std::same_as<Op, op::precompiled>) {
            call_precompiled(c);
        } else if constexpr (reshaping_operator<Op>) {
            const plan::operand view = cpu.input(c).reshaped(c.output().shape);
            if (!plan_.make_view(c.n.outputs[0], view) && cpu.output(c).at != view.at)
                kernels::add_copy(view, cpu.output(c), cpu);
        } else if (!on_npu) {
            kernels::lower(op, c, cpu);
        } else if constexpr (ethosu::lowered_operator<Op>) {
            const int first = result_.operations.size();
            ethosu::lower(op, c,
                          ethosu::lowering{plan_, target_.hardware(), result_.operations,
                                           target_.options.allow_inexact.contains(c.n.id)});
            call_npu(first);
        }
    }

    /// Adjacent operators on the NPU share one stream.
    constexpr void call_npu(int first_operation) {
        list<plan::step>& steps = plan_.result.steps;
        if (first_operation == result_.operations.size()) return;
        if (steps.empty() || steps.back().kernel != id_of<plan::npu_call> || !steps.back().operands.empty())
            plan_.add_step(plan::npu_call{.first_operation = first_operation}, {});
        auto stream = steps.back().parameters.as<plan::npu_call>();
        stream.operations = result_.operations.size() - stream.first_operation;
        steps.back().parameters = erased<64>::from(stream);
    }

    constexpr void call_precompiled(const call& c) {
        small_list<plan::place, plan::step::most_operands> regions;
        for (int i = 0; i < 4; ++i) regions.add(plan_.operand_of(c.n.inputs[i]).at);
        plan_.add_step(plan::npu_call{c.input(0).bytes(), c.input(1).bytes(), c.input(2).bytes(), c.input(3).bytes()},
                       regions);
    }

    graph& g_;
    const settings& target_;
    plan::builder plan_;
    lowered result_;
};

/// Checks a graph and lowers it. `found` holds what was wrong with its source.
template <class Operators>
constexpr lowered lower(graph g, violations found, const settings& target) {
    if (found.empty()) found = validate<Operators>(g);
    if (!found.empty()) return {std::move(found)};
    const list<bool> on_npu = partition<Operators>(g, target, found);
    if (!found.empty()) return {std::move(found)};
    return lowerer<Operators>{g, target}.run(on_npu);
}

}  // namespace npuq::compiler

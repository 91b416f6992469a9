#pragma once

#include <npuq/ops/control_flow.hpp>

// How the arguments of a WHILE or an IF reach its subgraphs.
namespace npuq {

/// Whether an argument has the same value wherever the subgraphs see it: it goes to an IF, or a loop's body hands it
/// back as it is.
template <calls_subgraphs Op>
constexpr bool is_invariant(const Op& op, const graph& g, int argument) {
    const subgraph& body = g.subgraphs[op.called[1]];
    return std::same_as<Op, op::if_else> || body.outputs[argument] == body.inputs[argument];
}

/// Empty if the node and its subgraphs agree on how many values they pass. The node must not yet list any state.
template <calls_subgraphs Op>
constexpr text count_fault(const Op& op, const graph& g, const node& n) {
    const int arguments = n.inputs.size() - Op::first_argument;
    for (const int called : op.called)
        if (const subgraph& s = g.subgraphs[called]; s.inputs.size() != arguments)
            return format("it has ", arguments, " arguments, and subgraph ", s.number, " takes ", s.inputs.size());
    const int results = g.subgraphs[op.called[1]].outputs.size();
    return unless(std::same_as<Op, op::if_else> || (results == arguments && n.outputs.size() == arguments), "it has ",
                  arguments, " arguments and ", n.outputs.size(), " outputs, and its body has ", results, " results");
}

/// Takes an invariant argument out of the node and its subgraphs, after calling `bind(tensor)` for each tensor that
/// stood for it.
template <calls_subgraphs Op>
constexpr void remove_argument(const Op& op, graph& g, node& n, int argument, auto bind) {
    for (const int called : op.called) {
        bind(g.subgraphs[called].inputs[argument]);
        g.subgraphs[called].inputs.erase(argument);
    }
    n.inputs.erase(Op::first_argument + argument);
    if constexpr (std::same_as<Op, op::while_loop>) {
        bind(n.outputs[argument]);
        n.outputs.erase(argument);
        g.subgraphs[op.body()].outputs.erase(argument);
    }
}

/// Gives the inputs of the subgraphs the shapes of the arguments, and makes constants of those that stand for one, such
/// as weights. Returns why it cannot, if so.
template <calls_subgraphs Op>
constexpr text pass_arguments(const Op& op, graph& g, node& n) {
    if (g.subgraphs.empty()) return format("only a file can give it subgraphs");
    list<int> arguments;
    for (int i = 0; i < g.subgraphs[op.called[0]].inputs.size(); ++i) arguments.add(n.inputs[Op::first_argument + i]);
    for (const int called : op.called)
        if (const text fault = mismatch(g, arguments, g.subgraphs[called].inputs, "argument"); !fault.empty())
            return fault;
    if constexpr (std::same_as<Op, op::while_loop>)
        if (const text fault = mismatch(g, arguments, n.outputs, "argument"); !fault.empty()) return fault;

    for (int i = arguments.size() - 1; i >= 0; --i) {
        const tensor_info& value = g.tensors[arguments[i]];
        const auto describe = [&](int tensor) -> tensor_info& {
            tensor_info& t = g.tensors[tensor];
            if (!std::exchange(t.has_shape, true)) t.shape = value.shape;
            if (!t.quant.known()) t.quant = value.quant;
            return t;
        };
        for (const int called : op.called) describe(g.subgraphs[called].inputs[i]);
        if (!value.is_constant || !is_invariant(op, g, i)) continue;
        remove_argument(op, g, n, i, [&](int tensor) {
            describe(tensor).data = value.data;
            g.tensors[tensor].dequantized_from = value.dequantized_from;
            g.tensors[tensor].is_constant = true;
        });
    }
    return {};
}

}  // namespace npuq

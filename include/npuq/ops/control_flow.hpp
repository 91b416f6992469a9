#pragma once

#include <npuq/ops/indexing.hpp>

// WHILE and IF run subgraphs. The inputs of their nodes that a subgraph gets are its arguments, and its outputs are its
// results. After the arguments come the state tensors that the subgraphs use, so that the passes keep such a node in
// its place. As in TFLite, arguments and results pass as stored numbers, whatever their scaling.
namespace npuq {

/// An operator that runs two subgraphs, which `called` names by their positions in the graph's list.
template <class Op>
concept calls_subgraphs = requires(Op op) {
    { op.called[0] } -> std::same_as<int&>;
    { Op::first_argument } -> std::convertible_to<int>;
};

/// Empty if two lists of tensors have the same types and sizes. `what` is how a message calls each of `given`.
constexpr text mismatch(const graph& g, const list<int>& given, const list<int>& taken, std::string_view what) {
    if (given.size() != taken.size()) return format("there are ", given.size(), ' ', what, "s for ", taken.size());
    for (int i = 0; i < given.size(); ++i) {
        const tensor_info &value = g.tensors[given[i]], &place = g.tensors[taken[i]];
        if (value.type != place.type || (place.has_shape && value.elements() != place.elements()))
            return format(what, ' ', i, " is ", name_of(value.type), value.shape, " and must be ", name_of(place.type),
                          place.shape);
    }
    return {};
}

constexpr text condition_fault(const tensor_info& condition) {
    return unless(condition.type == element_type::boolean && condition.elements() == 1, "the condition is ", condition,
                  ", not one bool");
}

/// Each output has the shape that it is declared with, or else that of the result in its place.
constexpr inferred shapes_of_results(const call& c, const list<int>& results) {
    if (const text fault = mismatch(c.g, results, c.n.outputs, "result"); !fault.empty()) return fault;
    list<shape> shapes;
    for (int i = 0; i < results.size(); ++i)
        shapes.add(c.output(i).has_shape ? c.output(i).shape : c.g.tensors[results[i]].shape);
    return shapes;
}

namespace op {

/// Runs its body for as long as its condition holds. Both take the carried values, which start as the node's arguments
/// and become the results of the body after each round. The outputs are the last of those.
struct while_loop {
    static constexpr std::string_view name = "WHILE";
    static constexpr signature takes{.inputs = {0, many}, .types = all_types, .outputs = {0, many}};
    static constexpr int first_argument = 0;
    static constexpr int unknown_rounds = -1;
    using may_become = dynamic_update_slice;  ///< a part of its body may, as list_updates.hpp explains

    int called[2]{};
    int rounds = unknown_rounds;  ///< known if it counts from a constant to a constant

    constexpr int condition() const { return called[0]; }
    constexpr int body() const { return called[1]; }

    constexpr inferred infer(const call& c) const {
        const subgraph &test = c.g.subgraphs[condition()], &step = c.g.subgraphs[body()];
        if (test.outputs.size() != 1) return format("its condition has ", test.outputs.size(), " results, not one");
        text fault = condition_fault(c.g.tensors[test.outputs[0]]);
        if (fault.empty()) fault = mismatch(c.g, step.outputs, step.inputs, "result");
        if (!fault.empty()) return fault;
        return shapes_of_results(c, step.outputs);
    }
};

/// Runs one of two subgraphs. Inputs: the condition, and the arguments of both.
struct if_else {
    static constexpr std::string_view name = "IF";
    static constexpr signature takes{.inputs = {1, many}, .types = all_types, .outputs = {0, many}};
    static constexpr int first_argument = 1;

    int called[2]{};

    constexpr int then_branch() const { return called[0]; }
    constexpr int else_branch() const { return called[1]; }

    constexpr inferred infer(const call& c) const {
        const list<int>&first = c.g.subgraphs[then_branch()].outputs, &second = c.g.subgraphs[else_branch()].outputs;
        text fault = condition_fault(c.input());
        if (fault.empty()) fault = mismatch(c.g, second, first, "result");
        if (!fault.empty()) return fault;
        return shapes_of_results(c, first);
    }
};

}  // namespace op

/// The subgraphs that a node runs.
constexpr small_list<int, 2> called_by(const node& n) {
    const auto both = [](const auto& op) { return small_list<int, 2>{op.called[0], op.called[1]}; };
    if (n.is<op::while_loop>()) return both(n.attributes.as<op::while_loop>());
    if (n.is<op::if_else>()) return both(n.attributes.as<op::if_else>());
    return {};
}

/// Calls `use(g)` for the graph, and then within each subgraph that it calls, directly or not.
constexpr void for_each_graph(graph& g, const auto& use) {
    use(g);
    if (g.subgraphs.empty()) return;
    for (const node& n : g.nodes)
        for (const int called : called_by(n)) g.within(called, [&] { for_each_graph(g, use); });
}

/// Calls `use(node)` for each node of the graph and of those subgraphs.
constexpr void for_each_node(graph& g, const auto& use) {
    for_each_graph(g, [&](graph& each) {
        for (node& n : each.nodes) use(n);
    });
}

/// Whether a node only decides what runs: it is a WHILE or an IF, or it works on the counters, indices and conditions
/// of a subgraph. That takes a CPU less time than it takes to start an NPU.
constexpr bool is_bookkeeping(const graph& g, const node& n) {
    if (!g.in_subgraph) return !g.subgraphs.empty() && !called_by(n).empty();
    bool small = true;
    for (const list<int>* side : {&n.inputs, &n.outputs})
        for (const int t : *side)
            if (t != node::absent)
                small = small && g.tensors[t].elements() <= limits::rank && !real_types.contains(g.tensors[t].type);
    return small || !called_by(n).empty();
}

}  // namespace npuq

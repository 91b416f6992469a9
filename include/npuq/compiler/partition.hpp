#pragma once

#include <npuq/backends/ethosu/all.hpp>
#include <npuq/compiler/settings.hpp>
#include <npuq/ops/all.hpp>
#include <npuq/ops/validate.hpp>
#include <npuq/vela/interpreter.hpp>

namespace npuq::compiler {

inline constexpr rule runs_on_npu{"runs_on_npu", "the NPU must be able to run it",
                                  [](const call&, interval) { return format("the NPU has no form of this operator"); }};

inline constexpr rule exact_on_npu{"exact_on_npu", "its result must be exact", [](const call&, interval) {
    return format("the NPU's form of it can differ in the last bits");
}};

/// What an operator must meet, beyond being valid, to run on the NPU. The NPU moves data of any type.
template <an_operator Op>
constexpr auto npu_rules() {
    if constexpr (ethosu::has_support_rules<Op>) return ethosu::support_rules(Op{});
    else if constexpr (moving_operator<Op> || std::same_as<Op, op::precompiled> || std::same_as<Op, op::shape_of>)
        return rule_list();
    else return rule_list(runs_on_npu);
}

/// Appends the rules of a target that a valid call breaks. True if it breaks none. `Rules` has the user's own.
template <class Rules, an_operator Op>
constexpr bool check_support(const call& c, const settings& target, violations& found) {
    list<rule> rules = to_list(Rules::template rules_for<Op>());
    if (target.has_npu()) rules.append(to_list(npu_rules<Op>()));
    if (target.has_npu() && ethosu::only_inexact<Op> && !target.options.allow_inexact.contains(c.n.id))
        rules.add(exact_on_npu);
    return check_rules(rules, c, found, target.has_npu());
}

/// Conversion from and to float at the model's edges, and the post-processing of detections, need no permission.
constexpr list<bool> expected_on_cpu(const graph& g) {
    list<bool> at_edge(g.tensors.size()), expected(g.nodes.size());
    for (const int t : g.inputs) at_edge[t] = true;
    for (const int t : g.outputs) at_edge[t] = true;
    for (int i = g.nodes.size() - 1; i >= 0; --i) {
        const node& n = g.nodes[i];
        if (n.is<op::detection_postprocess>())
            for (const int t : n.inputs) at_edge[t] = true;
        expected[i] =
            n.is<op::detection_postprocess>() || (n.is<op::dequantize>() && at_edge[n.outputs[0]]) ||
            (n.is<op::quantize>() && g.tensors[n.inputs[0]].type == element_type::float32 && at_edge[n.inputs[0]]);
    }
    return expected;
}

/// Puts each node in the first turn of its processor that follows its inputs, starting with the CPU. That takes the
/// fewest streams, and a delegate that runs all ready streams together keeps this order.
constexpr void take_turns(graph& g, list<bool>& on_npu) {
    list<int> turn_of(g.tensors.size());
    list<list<node>> turns;
    for (int i = 0; i < g.nodes.size(); ++i) {
        int turn = 0;
        for (const int t : g.nodes[i].inputs)
            if (t != node::absent) turn = max(turn, turn_of[t]);
        if ((turn % 2 == 1) != on_npu[i]) ++turn;
        for (const int t : g.nodes[i].outputs) turn_of[t] = turn;
        turns.resize(max(turns.size(), turn + 1));
        turns[turn].add(std::move(g.nodes[i]));
    }
    for (int turn = 0, i = 0; turn < turns.size(); ++turn)
        for (node& n : turns[turn]) g.nodes[i] = std::move(n), on_npu[i++] = turn % 2 == 1;
}

/// For each node of a valid graph, whether it runs on the NPU. One that cannot is a violation, unless it is allowed
/// on the CPU. For an interpreter, this also orders the nodes.
template <class Operators, class Rules>
constexpr list<bool> partition(graph& g, const settings& target, violations& found) {
    list<bool> on_npu(g.nodes.size());
    const list<bool> expected = expected_on_cpu(g);
    const bool from_vela = op::is_from_vela(g);  // then what it left on the CPU stays there
    for (int i = 0; i < g.nodes.size(); ++i) {
        const node& n = g.nodes[i];
        if (!target.has_npu() && n.is<op::precompiled>())
            found.add({"needs_npu", format("a stream from Vela must run on an NPU"), format("the target is the CPU"),
                       n.index, n.name});
        violations broken;
        visit(Operators{}, n,
              [&]<class Op>(Op) { on_npu[i] = check_support<Rules, Op>({g, n}, target, broken) && target.has_npu(); });
        if (from_vela && !n.is<op::precompiled>()) on_npu[i] = false;
        if (!target.has_npu() || !(expected[i] || target.options.allow_cpu.contains(n.id))) found.append(broken);
        if (target.interpreted && !on_npu[i])
            visit(Operators{}, n, [&](const auto& op) { vela::check_interpreter(op, {g, n}, found); });
    }
    if (target.interpreted && found.empty()) take_turns(g, on_npu);
    return on_npu;
}

}  // namespace npuq::compiler

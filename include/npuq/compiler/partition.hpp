#pragma once

#include <npuq/compiler/backend_set.hpp>
#include <npuq/ops/all.hpp>
#include <npuq/plan/options.hpp>

// Gives each node of a valid graph its back end.
namespace npuq::compiler {

/// For a target whose user has added no rules.
struct no_user_rules {
    template <an_operator Op>
    static constexpr auto rules_for() {
        return rule_list();
    }
};

/// Appends the rules of the user and of the preferred back end that a valid call breaks. True if it breaks none.
template <class UserRules, an_operator Op>
constexpr bool check_support(const Op& op, const call& c, set_of_backends auto& backends, violations& found) {
    list<rule> rules = to_list(UserRules::template rules_for<Op>());
    backends.visit(backends.preferred, [&](const auto& backend) { rules.append(to_list(backend.rules_for(op))); });
    const bool supported = check_rules(rules, c, found, backends.preferred > 0);
    if (!supported && backends.preferred > 0 && c.has_input(0) && c.input().type == element_type::float32)
        found.back().way_out = "an NPU runs no float layer: to remove those, quantize the whole model to integers";
    return supported;
}

/// Conversion from and to float at the edges of the model and of its subgraphs, the post-processing of detections, and
/// the bookkeeping of loops and branches need no permission.
constexpr list<bool> expected_on_cpu(const graph& g) {
    list<bool> at_edge(g.tensors.size()), expected(g.nodes.size());
    for (const int t : g.inputs) at_edge[t] = true;
    for (const int t : g.outputs) at_edge[t] = true;
    if (!g.subgraphs.empty())
        for (const node& n : g.nodes)
            for (const list<int>* side : {&n.inputs, &n.outputs})
                for (const int t : *side)
                    if (!called_by(n).empty()) at_edge[t] = true;
    for (int i = g.nodes.size() - 1; i >= 0; --i) {
        const node& n = g.nodes[i];
        if (n.is<op::detection_postprocess>())
            for (const int t : n.inputs) at_edge[t] = true;
        expected[i] =
            is_bookkeeping(g, n) || n.is<op::detection_postprocess>() ||
            (n.is<op::dequantize>() && at_edge[n.outputs[0]]) ||
            (n.is<op::quantize>() && g.tensors[n.inputs[0]].type == element_type::float32 && at_edge[n.inputs[0]]);
    }
    return expected;
}

/// A node that the preferred back end cannot run is a violation, unless it may fall back to the CPU.
template <class Operators, class UserRules>
constexpr void partition(graph& g, set_of_backends auto& backends, const options& chosen, violations& found) {
    const list<bool> expected = expected_on_cpu(g);
    for (int i = 0; i < g.nodes.size(); ++i) {
        node& n = g.nodes[i];
        n.inexact = chosen.allow_inexact.contains(n.id);
        violations broken;
        visit(Operators{}, n, [&](const auto& op) { check_support<UserRules>(op, {g, n}, backends, broken); });
        n.backend = broken.empty() && !(expected[i] && is_bookkeeping(g, n)) ? backends.preferred : 0;
        const bool may_fall_back = backends.preferred > 0 && (expected[i] || chosen.allow_cpu.contains(n.id));
        if (!may_fall_back) found.append(broken);
    }
}

constexpr int count_cpu_operators(const graph& g) {
    int count = 0;
    for (const node& n : g.nodes) count += n.backend == 0 && !n.is<integer::copy>() ? 1 : 0;
    return count;
}

}  // namespace npuq::compiler

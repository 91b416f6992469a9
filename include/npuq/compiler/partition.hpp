#pragma once

#include <npuq/compiler/settings.hpp>
#include <npuq/ethosu/all.hpp>
#include <npuq/ops/all.hpp>
#include <npuq/ops/validate.hpp>

namespace npuq::compiler {

inline constexpr rule runs_on_npu{"runs_on_npu", "the NPU has a form of it",
                                  [](const call&, interval) { return say("it has none"); }};

/// What an operator must meet, beyond being valid, to run on the NPU.
template <an_operator Op>
constexpr auto npu_rules() {
    if constexpr (ethosu::lowered_operator<Op>) return ethosu::support_rules(Op{});
    else if constexpr (reshaping_operator<Op> || std::same_as<Op, op::precompiled>) return rule_list();
    else return rule_list(runs_on_npu);
}

/// For each node of a valid graph, whether it runs on the NPU. One that cannot is a violation, unless it is allowed
/// on the CPU.
template <class Operators>
constexpr list<bool> partition(const graph& g, const settings& target, violations& found) {
    list<bool> on_npu(g.nodes.size());
    for (int i = 0; i < g.nodes.size(); ++i) {
        const node& n = g.nodes[i];
        if (!target.has_npu()) {
            if (n.is<op::precompiled>())
                found.add({"needs_npu", say("a stream from Vela needs an NPU target"), {}, n.index, n.name});
            continue;
        }
        violations broken;
        visit(Operators{}, n,
              [&]<class Op>(Op) { on_npu[i] = check_rules(to_list(npu_rules<Op>()), {g, n}, broken, true); });
        if (!target.options.allow_cpu.contains(n.id)) found.append(broken);
    }
    return on_npu;
}

}  // namespace npuq::compiler

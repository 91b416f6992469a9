#pragma once

#include <npuq/ops/variables.hpp>

#include <utility>

namespace npuq::passes {

/// Drops the nodes on which no output and no state depends.
constexpr void drop_unused(graph& g) {
    list<bool> needed(g.tensors.size());
    for (const int t : g.outputs) needed[t] = true;
    int first_kept = g.nodes.size();
    for (int i = g.nodes.size() - 1; i >= 0; --i) {
        node& n = g.nodes[i];
        bool keep = false;
        for (const int t : n.outputs) keep = keep || needed[t];
        if (!keep && !op::writes_state(g, n)) continue;
        for (const int t : n.inputs)
            if (t != node::absent) needed[t] = true;
        if (--first_kept != i) g.nodes[first_kept] = std::move(n);
    }
    if (first_kept > 0) g.nodes.erase(0, first_kept);
}

}  // namespace npuq::passes

#pragma once

#include <npuq/ir/graph.hpp>

namespace npuq::passes {

/// Puts each node in the first turn of its back end that follows its inputs, starting with the CPU. That takes the
/// fewest streams, and a delegate that runs all ready streams together keeps this order. The graph must have
/// no state, since more than its tensors would then order its nodes.
constexpr void take_turns(graph& g) {
    list<int> turn_of(g.tensors.size());
    list<list<node>> turns;
    for (node& n : g.nodes) {
        int turn = 0;
        for (const int t : n.inputs)
            if (t != node::absent) turn = max(turn, turn_of[t]);
        if ((turn % 2 == 0) != (n.backend == 0)) ++turn;
        for (const int t : n.outputs) turn_of[t] = turn;
        turns.resize(max(turns.size(), turn + 1));
        turns[turn].add(std::move(n));
    }
    g.nodes.clear();
    for (const list<node>& turn : turns) g.nodes.append(turn);
}

}  // namespace npuq::passes

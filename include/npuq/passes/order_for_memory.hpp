#pragma once

#include <npuq/ops/control_flow.hpp>
#include <npuq/passes/shorten_state_copies.hpp>

#include <utility>

namespace npuq::passes {

/// The bytes that are live while the nodes of a graph run in some order.
class live_bytes {
  public:
    constexpr explicit live_bytes(const graph& g) : g_(g), readers_(g.readers()) {}

    /// What running a node would add, once its inputs are dropped.
    constexpr i64 growth(const node& n) const {
        i64 bytes = 0;
        for (const int t : n.outputs) bytes += g_.tensors[t].bytes();
        for (const int t : n.inputs)
            if (t != node::absent && readers_[t] == 1 && !g_.tensors[t].is_constant) bytes -= g_.tensors[t].bytes();
        return bytes;
    }

    constexpr void run(const node& n) {
        for (const int t : n.outputs) now_ += g_.tensors[t].bytes();
        peak_ = max(peak_, now_);
        total_ += now_;
        for (const int t : n.inputs)
            if (t != node::absent && --readers_[t] == 0 && !g_.tensors[t].is_constant) now_ -= g_.tensors[t].bytes();
    }

    /// Beyond the inputs.
    constexpr i64 peak() const { return peak_; }
    /// The sum over the nodes.
    constexpr i64 total() const { return total_; }

  private:
    const graph& g_;
    list<int> readers_;
    i64 now_ = 0, peak_ = 0, total_ = 0;
};

/// Runs next, of the nodes that can run, whichever adds least.
constexpr list<int> greedy_order(const graph& g, const list<int>& producers) {
    list<list<int>> followers(g.nodes.size());
    list<int> missing(g.nodes.size()), ready, order;
    live_bytes live{g};
    for (int i = 0; i < g.nodes.size(); ++i) {
        for (const int t : g.nodes[i].inputs) {
            if (t == node::absent || producers[t] == node::absent) continue;
            followers[producers[t]].add(i);
            ++missing[i];
        }
        if (missing[i] == 0) ready.add(i);
    }
    constexpr int most_choices = 32;  // keeps the time linear in a wide graph
    while (!ready.empty()) {
        int best = ready.size() - 1;
        for (int i = best - 1; i >= max(ready.size() - most_choices, 0); --i)
            if (live.growth(g.nodes[ready[i]]) < live.growth(g.nodes[ready[best]])) best = i;
        order.add(ready[best]);
        ready.erase(best);
        live.run(g.nodes[order.back()]);
        for (const int next : followers[order.back()])
            if (--missing[next] == 0) ready.add(next);
    }
    return order;
}

/// The given order, except that a node whose outputs are no smaller than its inputs waits until they are needed.
constexpr list<int> lazy_order(const graph& g, const list<int>& producers) {
    list<int> order, waiting;
    list<bool> done(g.nodes.size());
    const auto run_with_inputs = [&](int last) {
        for (waiting.add(last); !waiting.empty();) {
            const int next = waiting.back(), before = waiting.size();
            for (const int t : g.nodes[next].inputs)
                if (t != node::absent && producers[t] != node::absent && !done[producers[t]]) waiting.add(producers[t]);
            if (waiting.size() > before) continue;
            waiting.erase(before - 1);
            if (!std::exchange(done[next], true)) order.add(next);
        }
    };
    for (int i = 0; i < g.nodes.size(); ++i) {
        i64 growth = 0;
        for (const int t : g.nodes[i].outputs) growth += g.tensors[t].bytes();
        for (const int t : g.nodes[i].inputs)
            if (t != node::absent && !g.tensors[t].is_constant) growth -= g.tensors[t].bytes();
        if (growth < 0) run_with_inputs(i);
    }
    for (int i = 0; i < g.nodes.size(); ++i)
        if (!done[i]) run_with_inputs(i);
    return order;
}

/// Whether each node reads the one before it, so that there is no other order.
constexpr bool is_chain(const graph& g) {
    for (int i = 1; i < g.nodes.size(); ++i)
        if (g.nodes[i - 1].outputs.empty() || !g.nodes[i].inputs.contains(g.nodes[i - 1].outputs[0])) return false;
    return true;
}

constexpr bool calls_a_subgraph(const graph& g) {
    for (const node& n : g.nodes)
        if (n.is<op::while_loop>() || n.is<op::if_else>()) return true;
    return false;
}

/// Takes the best of those orders, if it needs less memory than the given one. A graph with state keeps its order,
/// since more than its tensors orders its nodes. So does one that calls a subgraph, since its peak may lie in there.
constexpr void order_for_memory(graph& g) {
    if (is_chain(g) || has_state(g) || calls_a_subgraph(g)) return;
    const list<int> producers = g.producers();
    const live_bytes start{g};
    live_bytes given = start;
    for (const node& n : g.nodes) given.run(n);
    // The given order tends to keep neighbours together, which suits cascades, so a small gain does not count. A tiny
    // graph has no cascades. There, shorter lives at the same peak still help, since they leave fewer gaps in the
    // arena.
    constexpr int least_gain = 16;  // as one part in so many
    constexpr int tiny_peak = 4096;
    const bool tiny = given.peak() <= tiny_peak;
    i64 lowest = tiny ? given.peak() : given.peak() - given.peak() / least_gain, lowest_total = given.total();
    list<int> best;
    const auto consider = [&](const list<int>& order) {
        live_bytes live = start;
        for (const int i : order) live.run(g.nodes[i]);
        if (live.peak() > lowest || (live.peak() == lowest && (!tiny || live.total() >= lowest_total))) return;
        lowest = live.peak();
        lowest_total = live.total();
        best = order;
    };
    consider(greedy_order(g, producers));
    consider(lazy_order(g, producers));
    if (best.empty()) return;
    list<node> nodes;
    for (const int i : best) nodes.add(std::move(g.nodes[i]));
    g.nodes = std::move(nodes);
}

}  // namespace npuq::passes

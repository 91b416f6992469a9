#pragma once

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
        for (const int t : n.inputs)
            if (t != node::absent && --readers_[t] == 0 && !g_.tensors[t].is_constant) now_ -= g_.tensors[t].bytes();
    }

    /// Beyond the inputs.
    constexpr i64 peak() const { return peak_; }

  private:
    const graph& g_;
    list<int> readers_;
    i64 now_ = 0, peak_ = 0;
};

/// Runs next, of the nodes that can run, whichever adds least, if that order needs less memory than the given one.
/// A graph with state keeps its order, since more than its tensors orders its nodes.
constexpr void order_for_memory(graph& g) {
    if (has_state(g)) return;
    const list<int> producers = g.producers();
    list<list<int>> followers(g.nodes.size());
    list<int> missing(g.nodes.size()), ready, order;
    live_bytes given{g}, greedy{g};
    for (int i = 0; i < g.nodes.size(); ++i) {
        for (const int t : g.nodes[i].inputs) {
            if (t == node::absent || producers[t] == node::absent) continue;
            followers[producers[t]].add(i);
            ++missing[i];
        }
        if (missing[i] == 0) ready.add(i);
        given.run(g.nodes[i]);
    }
    constexpr int most_choices = 32;  // keeps the time linear in a wide graph
    while (!ready.empty()) {
        int best = ready.size() - 1;
        for (int i = best - 1; i >= max(ready.size() - most_choices, 0); --i)
            if (greedy.growth(g.nodes[ready[i]]) < greedy.growth(g.nodes[ready[best]])) best = i;
        order.add(ready[best]);
        ready.erase(best);
        greedy.run(g.nodes[order.back()]);
        for (const int next : followers[order.back()])
            if (--missing[next] == 0) ready.add(next);
    }
    // The given order tends to keep neighbours together, which suits cascades, so a small gain does not count.
    constexpr int least_gain = 16;  // as one part in so many
    if (greedy.peak() >= given.peak() - given.peak() / least_gain) return;
    list<node> nodes;
    for (const int i : order) nodes.add(std::move(g.nodes[i]));
    g.nodes = std::move(nodes);
}

}  // namespace npuq::passes

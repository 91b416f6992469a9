#pragma once

#include <npuq/ops/circular_buffer.hpp>
#include <npuq/ops/slicing.hpp>
#include <npuq/ops/variables.hpp>

#include <utility>

namespace npuq::passes {

constexpr bool has_state(const graph& g) {
    for (const tensor_info& t : g.tensors)
        if (t.is_state) return true;
    return false;
}

/// Whether `later` reads what `earlier` writes, or both touch the same state, or `earlier` may end the run.
constexpr bool must_follow(const graph& g, const node& later, const node& earlier) {
    if (earlier.is<op::circular_buffer>()) return true;
    for (const int t : later.inputs)
        if (t != node::absent && (earlier.outputs.contains(t) || (g.tensors[t].is_state && earlier.inputs.contains(t))))
            return true;
    return false;
}

/// Converters read all state first and store it last. This moves each read down to what needs it, and each store, with
/// the slice that it stores, up to what computes it, so that the copies of the state live less long.
constexpr void shorten_state_copies(graph& g) {
    if (!has_state(g)) return;
    list<node>& nodes = g.nodes;
    for (int i = nodes.size() - 1; i >= 0; --i) {
        if (!nodes[i].is<op::read_variable>()) continue;
        for (int at = i; at + 1 < nodes.size() && !must_follow(g, nodes[at + 1], nodes[at]); ++at)
            std::swap(nodes[at], nodes[at + 1]);
    }
    for (int i = 1; i < nodes.size(); ++i) {
        if (!nodes[i].is<op::assign_variable>() && !nodes[i].is<op::strided_slice>()) continue;
        for (int at = i; at > 0 && !must_follow(g, nodes[at], nodes[at - 1]); --at) std::swap(nodes[at], nodes[at - 1]);
    }
}

}  // namespace npuq::passes

#pragma once

#include <npuq/ops/control_flow.hpp>
#include <npuq/ops/traits.hpp>

#include <algorithm>
#include <utility>

// Each round of a loop starts the NPU anew, and that takes longer than a small body does. So a short loop with a known
// count becomes so many copies of its body, which share their weights and run from one command stream.
namespace npuq::passes {

template <class Operators>
class loop_unroller {
  public:
    constexpr explicit loop_unroller(graph& g) : g_(g), readers_(g.readers()) {}

    /// True if it has unrolled any. The graph must then be validated again, which folds the counters.
    constexpr bool run() {
        bool unrolled = false;
        for (node& n : std::exchange(g_.nodes, {})) {
            if (n.is<op::while_loop>() && suits(n)) {
                unroll(n);
                unrolled = true;
            } else {
                g_.nodes.add(std::move(n));
            }
        }
        return unrolled;
    }

  private:
    /// These bound the commands that the copies add to the flash.
    static constexpr int most_rounds = 16, most_nodes = 256;

    constexpr bool are_alike(int first, int second) const {
        const tensor_info &a = g_.tensors[first], &b = g_.tensors[second];
        return a.shape == b.shape && a.quant.count == b.quant.count && (!a.quant.known() || scale_equally(a, b));
    }

    /// Floats would go through the CPU in each round anyway.
    constexpr bool suits(const node& n) const {
        const auto loop = n.attributes.as<op::while_loop>();
        const subgraph& body = g_.subgraphs[loop.body()];
        const bool uses_state = n.inputs.size() > body.inputs.size();
        if (uses_state || !interval{1, most_rounds}.contains(loop.rounds)) return false;
        list<int> computed;
        for (const node& inner : body.nodes) {
            computed.append(inner.outputs);
            if (!called_by(inner).empty() || has_own_state<Operators>(inner) ||
                loop.rounds * computed.size() > most_nodes)
                return false;
        }
        for (int i = 0; i < n.outputs.size(); ++i) {
            const int carried = body.inputs[i], result = body.outputs[i];
            if (g_.tensors[carried].type == element_type::float32 || !are_alike(carried, n.inputs[i]) ||
                !are_alike(carried, result) || !are_alike(carried, n.outputs[i]))
                return false;
            if (readers_[n.outputs[i]] == 0) continue;
            // The last round must compute this output, and for no other.
            int* const own = std::find(computed.begin(), computed.end(), result);
            if (own == computed.end()) return false;
            *own = node::absent;
        }
        return true;
    }

    constexpr void unroll(const node& n) {
        const auto loop = n.attributes.as<op::while_loop>();
        const subgraph& body = g_.subgraphs[loop.body()];
        list<int> current(g_.tensors.size());  // for each tensor of the body, its copy in this round
        for (int t = 0; t < current.size(); ++t) current[t] = t;
        list<int> carried = n.inputs;
        for (int round = 1; round <= loop.rounds; ++round) {
            for (int i = 0; i < carried.size(); ++i) current[body.inputs[i]] = carried[i];
            for (node copy : body.nodes) {
                for (int& t : copy.inputs)
                    if (t != node::absent) t = current[t];
                for (int& t : copy.outputs) {
                    const int output = round == loop.rounds ? output_for(t, body, n) : node::absent;
                    t = current[t] = output != node::absent ? output : g_.tensors.add(g_.tensors[t]);
                }
                g_.nodes.add(std::move(copy));
            }
            for (int i = 0; i < carried.size(); ++i) carried[i] = current[body.outputs[i]];
        }
    }

    /// The output of the loop that something reads and that a tensor of the body becomes, if there is one.
    constexpr int output_for(int result, const subgraph& body, const node& n) const {
        for (int i = 0; i < n.outputs.size(); ++i)
            if (body.outputs[i] == result && readers_[n.outputs[i]] > 0) return n.outputs[i];
        return node::absent;
    }

    graph& g_;
    list<int> readers_;
};

/// True if it has unrolled a loop, in the graph or in any subgraph.
template <class Operators>
constexpr bool unroll_loops(graph& g) {
    bool unrolled = false;
    for_each_graph(g, [&](graph& each) { unrolled = loop_unroller<Operators>{each}.run() || unrolled; });
    return unrolled;
}

}  // namespace npuq::passes

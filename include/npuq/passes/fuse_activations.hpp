#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/ops/reshaping.hpp>
#include <npuq/ops/traits.hpp>

// An activation is a node that only clamps its input, or looks it up in a LUT. The node that computes that input can
// often do so as its last step, which saves a trip through memory.
namespace npuq::passes {

/// Whether a node only gives its input another shape.
constexpr bool only_reshapes(const call& c) {
    return (c.n.is<op::reshape>() || c.n.is<op::squeeze>() || c.n.is<op::expand_dims>()) &&
           scale_equally(c.input(), c.output());
}

class activation_fuser {
  public:
    /// `fuses_luts` says for each back end whether its operators can end with a LUT.
    constexpr activation_fuser(graph& g, const list<bool>& fuses_luts)
        : g_(g), fuses_luts_(fuses_luts), producers_(g.producers()), readers_(g.readers()) {}

    constexpr void run() {
        int kept = 0;
        for (int i = 0; i < g_.nodes.size(); ++i) {
            if (is_activation(g_.nodes[i]) && fuse(g_.nodes[i])) continue;
            for (const int t : g_.nodes[i].outputs) producers_[t] = kept;
            if (kept != i) g_.nodes[kept] = std::move(g_.nodes[i]);
            ++kept;
        }
        g_.nodes.erase(kept, g_.nodes.size() - kept);
    }

  private:
    constexpr bool is_activation(const node& n) const {
        if (n.is<integer::lookup>()) return fuses_luts_[n.backend];
        return n.is<integer::rescale>() && n.attributes.as<integer::rescale>().only_clamps({g_, n});
    }

    /// True if an earlier node now does the activation's work, and writes its output.
    constexpr bool fuse(const node& activation) {
        list<int> path{activation.inputs[0]};  // the tensors back to the node that computes their values
        for (;; path.add(g_.nodes[producers_[path.back()]].inputs[0])) {
            if (readers_[path.back()] > 1 || producers_[path.back()] == node::absent) return false;
            if (!only_reshapes({g_, g_.nodes[producers_[path.back()]]})) break;
        }
        if (!take_activation(g_.nodes[producers_[path.back()]], activation)) return false;

        const int result = activation.outputs[0];
        for (const int t : path) g_.tensors[t].quant = g_.tensors[result].quant;
        producers_[result] = producers_[path[0]];
        g_.nodes[producers_[result]].outputs[0] = result;
        return true;
    }

    constexpr bool take_activation(node& n, const node& activation) const {
        if (n.backend != activation.backend || n.lut.entries.exists()) return false;
        const call c{g_, activation};
        bool taken = false;
        visit(integer::operators{}, n, [&]<class Op>(Op op) {
            if constexpr (may_take_activation<Op>) {
                taken = op.takes_activation();
                if (taken && activation.is<integer::lookup>()) {
                    n.lut = {c.as<integer::lookup>().entries, c.input().zero_point()};
                } else if (taken) {
                    op.range = clamp_in_turn(op.range, c.as<integer::rescale>().range);
                    n.attributes = n.attributes.from(op);
                }
            }
        });
        return taken;
    }

    graph& g_;
    const list<bool>& fuses_luts_;
    list<int> producers_, readers_;
};

/// Moves each activation into the node that computes its input, if nothing else reads that. Reshapes may lie between.
constexpr void fuse_activations(graph& g, const list<bool>& fuses_luts) { activation_fuser{g, fuses_luts}.run(); }

}  // namespace npuq::passes

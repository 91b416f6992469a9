#pragma once

#include <npuq/ops/joining.hpp>
#include <npuq/passes/fuse_activations.hpp>

#include <utility>

// Detectors join the scores of several layers in a CONCATENATION, and look the result up in a LUT. That takes a trip
// through memory of its own. Before the CONCATENATION it takes none: an input that scales differently is copied through
// a LUT anyway, and a convolution can end with one.
namespace npuq::passes {

class lut_hoister {
  public:
    constexpr explicit lut_hoister(graph& g) : g_(g), producers_(g.producers()), readers_(g.readers()) {}

    constexpr void run(const list<bool>& fuses_luts) {
        list<bool> dropped(g_.nodes.size());
        for (int i = 0; i < g_.nodes.size(); ++i)
            if (const node& n = g_.nodes[i]; n.is<integer::lookup>() && fuses_luts[n.backend]) dropped[i] = hoist(n);
        if (!dropped.contains(true)) return;
        list<node> nodes;
        for (int i = 0; i < g_.nodes.size(); ++i) {
            nodes.append(copies_before_[i]);
            if (!dropped[i]) nodes.add(std::move(g_.nodes[i]));
        }
        g_.nodes = std::move(nodes);
    }

  private:
    /// True if every input of a CONCATENATION has taken the lookup's LUT, and that now writes the lookup's output.
    constexpr bool hoist(const node& lookup) {
        const int joined = lookup.inputs[0], result = lookup.outputs[0];
        if (producers_[joined] == node::absent || readers_[joined] > 1 || bytes_of(g_.tensors[joined].type) > 1)
            return false;
        node& joining = g_.nodes[producers_[joined]];
        if (!joining.is<op::concatenation>() || joining.backend != lookup.backend) return false;
        for (const int t : joining.inputs)
            if (!change_between(g_.tensors[t], g_.tensors[joined]) && layer_behind(t, lookup.backend) == node::absent)
                return false;

        copies_before_.resize(g_.nodes.size());
        list<node>& copies = copies_before_[producers_[joined]];
        for (int& t : joining.inputs) {
            if (const std::optional<scaling_change> change = change_between(g_.tensors[t], g_.tensors[joined])) {
                tensor_info part;
                part.type = change->type;
                part.shape = g_.tensors[t].shape;
                part.quant = g_.tensors[result].quant;
                const integer::lookup both{followed_by(change->table(), lookup)};
                const int source = std::exchange(t, g_.tensors.add(part));
                copies[copies.add(node::of(both, {source}, {t}, joining.index))].backend = lookup.backend;
            } else {
                fuse(t, lookup);
            }
        }
        joining.outputs = {result};
        return true;
    }

    /// The position of a convolution without a LUT that computes a tensor for one reader, perhaps through reshapes.
    constexpr int layer_behind(int tensor, int backend) const {
        while (readers_[tensor] == 1 && producers_[tensor] != node::absent) {
            const node& before = g_.nodes[producers_[tensor]];
            if (before.is<integer::convolution>() && before.backend == backend && !before.lut.entries.exists())
                return producers_[tensor];
            if (!only_reshapes({g_, before})) break;
            tensor = before.inputs[0];
        }
        return node::absent;
    }

    constexpr void fuse(int tensor, const node& lookup) {
        const int layer = layer_behind(tensor, lookup.backend);
        g_.nodes[layer].lut = {lookup.attributes.as<integer::lookup>().entries, g_.tensors[tensor].zero_point()};
        for (;; tensor = g_.nodes[producers_[tensor]].inputs[0]) {
            g_.tensors[tensor].quant = g_.tensors[lookup.outputs[0]].quant;
            if (producers_[tensor] == layer) return;
        }
    }

    /// The one LUT that does what `entries` and then a lookup do.
    constexpr pool_range followed_by(list<int> entries, const node& lookup) {
        const u8* const after = g_.bytes(lookup.attributes.as<integer::lookup>().entries.as_blob()).data;
        const i64 lowest = range_of(g_.tensors[lookup.inputs[0]].type).low;
        for (int& x : entries) x = after[x - lowest];
        return g_.keep_table(entries, 1);
    }

    graph& g_;
    list<int> producers_, readers_;
    list<list<node>> copies_before_;  ///< for each node, the lookups that requantize its inputs
};

/// Moves each LUT that alone reads a CONCATENATION to the inputs of that, if it costs nothing there.
constexpr void hoist_luts(graph& g, const list<bool>& fuses_luts) {
    for (const node& n : g.nodes)
        if (n.is<op::concatenation>() && fuses_luts[n.backend]) return lut_hoister{g}.run(fuses_luts);
}

}  // namespace npuq::passes

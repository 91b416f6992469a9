#pragma once

#include <npuq/ops/all.hpp>

// Changes to a valid graph that leave every output as it is.
namespace npuq::compiler {

/// Drops the nodes on which no output and no state depends.
constexpr void drop_unused(graph& g) {
    list<bool> needed(g.tensors.size());
    for (const int t : g.outputs) needed[t] = true;
    int first_kept = g.nodes.size();
    for (int i = g.nodes.size() - 1; i >= 0; --i) {
        node& n = g.nodes[i];
        bool keep = n.is<op::precompiled>();
        for (const int t : n.outputs) keep = keep || needed[t];
        for (const int t : n.inputs)
            keep = keep || (t != node::absent && g.tensors[t].is_state && !n.is<op::read_variable>());
        if (!keep) continue;
        for (const int t : n.inputs)
            if (t != node::absent) needed[t] = true;
        if (--first_kept != i) g.nodes[first_kept] = std::move(n);
    }
    if (first_kept > 0) g.nodes.erase(0, first_kept);
}

/// A convolution pads with real zeros at no cost, so it can read the input of a PAD that does the same around an image.
/// The padding must be less than the window, so that no output reads only padding.
template <weighted_operator Convolution>
constexpr void fold_padding(graph& g, const node& pad, node& user) {
    const auto zeros = call{g, pad}.as<op::pad>();
    auto conv = call{g, user}.as<Convolution>();
    const tensor_info &inner = g.tensors[pad.inputs[0]], &padded = g.tensors[pad.outputs[0]];
    const window w = conv.as_sum({g, user}).geometry;
    const borders given{zeros.before[1], zeros.after[1], zeros.before[2], zeros.after[2]};
    if (given.around(inner.shape) != padded.shape || !scale_equally(inner, padded) || inner.planned_offset >= 0 ||
        w.padded() || w.rows.dilation * w.columns.dilation > 1 ||
        greatest(given.top, given.bottom) >= least(w.rows.taps, 64) ||
        greatest(given.left, given.right) >= least(w.columns.taps, 64))
        return;
    conv.zeros = {conv.zeros.top + given.top, conv.zeros.bottom + given.bottom, conv.zeros.left + given.left,
                  conv.zeros.right + given.right};
    user.attributes = user.attributes.from(conv);
    user.inputs[0] = pad.inputs[0];
}

constexpr void rewrite(graph& g) {
    const list<int> producers = g.producers();
    for (node& n : g.nodes) {
        const int before = n.inputs.empty() ? node::absent : producers[n.inputs[0]];
        if (before == node::absent || !g.nodes[before].is<op::pad>()) continue;
        if (n.is<op::conv_2d>()) fold_padding<op::conv_2d>(g, g.nodes[before], n);
        if (n.is<op::depthwise_conv_2d>()) fold_padding<op::depthwise_conv_2d>(g, g.nodes[before], n);
    }
    drop_unused(g);
}

}  // namespace npuq::compiler

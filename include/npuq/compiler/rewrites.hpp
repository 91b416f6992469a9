#pragma once

#include <npuq/backends/ethosu/common_rules.hpp>
#include <npuq/ops/all.hpp>
#include <npuq/plan/ordering.hpp>

#include <utility>

// Changes to a valid graph that leave every output as it is.
namespace npuq::compiler {

/// Drops the nodes on which no output and no state depends.
constexpr void drop_unused(graph& g) {
    list<bool> needed(g.tensors.size());
    for (const int t : g.outputs) needed[t] = true;
    int first_kept = g.nodes.size();
    for (int i = g.nodes.size() - 1; i >= 0; --i) {
        node& n = g.nodes[i];
        bool keep = n.is<op::precompiled>() || op::writes_state(g, n);
        for (const int t : n.outputs) keep = keep || needed[t];

        if (!keep) continue;
        for (const int t : n.inputs)
            if (t != node::absent) needed[t] = true;
        if (--first_kept != i) g.nodes[first_kept] = std::move(n);
    }
    if (first_kept > 0) g.nodes.erase(0, first_kept);
}

/// A convolution pads with real zeros at no cost, so it can read the input of a PAD that does the same around an image.
/// So can a maximum, if zero is the lowest value. The padding must be less than the window, so that no output reads
/// only padding.
template <an_operator Op>
constexpr void fold_padding(graph& g, const node& pad, node& user) {
    const auto zeros = call{g, pad}.as<op::pad>();
    auto conv = call{g, user}.as<Op>();
    const tensor_info &inner = g.tensors[pad.inputs[0]], &padded = g.tensors[pad.outputs[0]];
    const window w = ethosu::rules::window_of<Op>({g, user});
    const borders given{zeros.before[1], zeros.after[1], zeros.before[2], zeros.after[2]};
    if (given.around(inner.shape) != padded.shape || !scale_equally(inner, padded) || inner.planned_offset >= 0 ||
        w.padded() || w.rows.dilation * w.columns.dilation > 1 ||
        max(given.top, given.bottom) >= min(w.rows.kernel_size, 64) ||
        max(given.left, given.right) >= min(w.columns.kernel_size, 64))
        return;
    conv.zeros = {conv.zeros.top + given.top, conv.zeros.bottom + given.bottom, conv.zeros.left + given.left,
                  conv.zeros.right + given.right};
    user.attributes = user.attributes.from(conv);
    user.inputs[0] = pad.inputs[0];
}

/// Detection reads quantized inputs itself, which takes a quarter of the memory.
constexpr void fold_dequantizing(const graph& g, const list<int>& producers, node& detection) {
    for (int& t : detection.inputs) {
        if (producers[t] == node::absent || !g.nodes[producers[t]].is<op::dequantize>()) continue;
        const int stored = g.nodes[producers[t]].inputs[0];
        const tensor_info& source = g.tensors[stored];
        if (!source.quant.per_axis() && source.planned_offset < 0 &&
            (source.type != element_type::int16 || source.zero_point() == 0))
            t = stored;
    }
}

/// Converters read all state first and store it last. This moves each read down to what needs it, and each store, with
/// the slice that it stores, up to what computes it, so that their buffers live less long.
constexpr void shorten_state_traffic(graph& g) {
    const auto depends = [&](const node& later, const node& earlier) {
        for (const int t : later.inputs)
            if (t != node::absent &&
                (earlier.outputs.contains(t) || (g.tensors[t].is_state && earlier.inputs.contains(t))))
                return true;
        return false;
    };
    for (int i = g.nodes.size() - 1; i >= 0; --i)
        for (int at = i;
             g.nodes[at].is<op::read_variable>() && at + 1 < g.nodes.size() && !depends(g.nodes[at + 1], g.nodes[at]);
             ++at)
            std::swap(g.nodes[at], g.nodes[at + 1]);
    for (int i = 1; i < g.nodes.size(); ++i) {
        if (!g.nodes[i].is<op::assign_variable>() && !g.nodes[i].is<op::strided_slice>()) continue;
        for (int at = i; at > 0 && !depends(g.nodes[at], g.nodes[at - 1]); --at)
            std::swap(g.nodes[at], g.nodes[at - 1]);
    }
}

/// Whether a rewrite could change an operator that is left for an interpreter. None touches the conversions at the
/// edges.
constexpr bool alters_interpreted(const graph& g, const list<bool>& on_npu) {
    for (int i = 0; i < g.nodes.size(); ++i)
        if (const node& n = g.nodes[i]; !on_npu[i] && !n.is<op::quantize>() && !n.is<op::dequantize>()) return true;
    return false;
}

constexpr void rewrite(graph& g, bool save_memory, bool keep_operators) {
    const list<int> producers = g.producers();
    bool has_state = false;
    for (const tensor_info& t : g.tensors) has_state = has_state || t.is_state;
    for (node& n : g.nodes) {
        if (keep_operators) break;
        if (n.is<op::detection_postprocess>()) fold_dequantizing(g, producers, n);
        const int before = n.inputs.empty() ? node::absent : producers[n.inputs[0]];
        if (before == node::absent || !g.nodes[before].is<op::pad>()) continue;
        if (n.is<op::conv_2d>()) fold_padding<op::conv_2d>(g, g.nodes[before], n);
        if (n.is<op::depthwise_conv_2d>()) fold_padding<op::depthwise_conv_2d>(g, g.nodes[before], n);
        if (const tensor_info& t = g.tensors[n.inputs[0]];
            n.is<op::max_pool_2d>() && t.zero_point() == range_of(t.type).low)
            fold_padding<op::max_pool_2d>(g, g.nodes[before], n);
    }
    drop_unused(g);
    if (op::is_from_vela(g)) return;
    if (has_state) shorten_state_traffic(g);
    else if (save_memory) plan::order_for_memory(g);
}

}  // namespace npuq::compiler

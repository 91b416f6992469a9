#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/ops/tosa/fused.hpp>

#include <span>

namespace npuq::passes {

/// Gives the inputs or the outputs of a TOSA model the scalings that its user knows. Only TOSA_IDENTITY touches those
/// tensors, so no result changes. `side` is how a message calls one of `edges`.
constexpr void scale_edges(graph& g, const list<int>& edges, std::span<const scaling> given, std::string_view side,
                           violations& found) {
    if (given.empty()) return;
    const auto refuse = [&](const auto&... parts) {
        found.add({"edge_scales", format("the scales of the ", side, "s must fit the model"), format(parts...)});
    };
    if (std::ssize(given) != edges.size()) return refuse("there are ", given.size(), " for ", edges.size());
    list<bool> is_tosa_edge(g.tensors.size());
    for (const int t : g.inputs) is_tosa_edge[t] = true;
    for (const node& n : g.nodes) {
        for (const int t : n.outputs) is_tosa_edge[t] = n.is<op::tosa_identity>();
        for (const int t : n.inputs)
            if (t != node::absent && !n.is<op::tosa_identity>()) is_tosa_edge[t] = false;
    }
    for (int i = 0; const scaling own : given) {
        tensor_info& t = g.tensors[edges[i]];
        if (own.scale != 0 && (!is_quantized(t.type) || t.quant.known() || !is_tosa_edge[edges[i]]))
            return refuse(side, ' ', i, " is ", t, ", and only int8 and int16 in a TOSA model can take one");
        if (own.scale != 0) t.quant = quantization::per_tensor(own);
        ++i;
    }
}

}  // namespace npuq::passes

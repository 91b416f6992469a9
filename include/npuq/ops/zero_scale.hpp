#pragma once

#include <npuq/ir/graph.hpp>

// The converter gives the scale 0 to a tensor that held only zeros during calibration, such as the first state of a
// recurrent layer. Nothing can divide by that, so such a tensor gets a scale that is negligible beside any real one.

namespace npuq {

inline constexpr float scale_of_zeros = 0x1p-100F;

constexpr void replace_zero_scales(graph& g) {
    for (tensor_info& t : g.tensors)
        if (t.quant.count == 1 && t.scale() == 0) t.quant.first.scale = scale_of_zeros;
}

/// Whether a constant holds only real zeros: at one index of its quantized axis, or everywhere if it has one scale.
constexpr bool holds_zeros(const graph& g, const tensor_info& constant, int index = 0) {
    if (!constant.is_constant || constant.data.size() != constant.bytes()) return false;
    const quantization& q = constant.quant;
    const int run = q.per_axis() ? constant.shape.product(q.axis + 1, constant.shape.rank()) : constant.elements();
    for (int first = index * run; first < constant.elements(); first += q.count * run)
        for (int i = first; i < first + run; ++i)
            if (g.integer(constant, i) != q[index].zero_point) return false;
    return true;
}

/// Takes the replacement back from each tensor that may hold other values, so that it is refused. What is computed
/// from a tensor of zeros is believed.
constexpr void restore_unfounded_zero_scales(graph& g) {
    list<bool> from_zeros(g.tensors.size());
    for (int t = 0; t < g.tensors.size(); ++t)
        from_zeros[t] = g.tensors[t].scale() == scale_of_zeros && holds_zeros(g, g.tensors[t]);
    for (const node& n : g.nodes)
        for (const int in : n.inputs)
            for (const int out : n.outputs) from_zeros[out] = from_zeros[out] || (in != node::absent && from_zeros[in]);
    for (int t = 0; t < g.tensors.size(); ++t)
        if (g.tensors[t].scale() == scale_of_zeros && !from_zeros[t]) g.tensors[t].quant.first.scale = 0;
}

}  // namespace npuq

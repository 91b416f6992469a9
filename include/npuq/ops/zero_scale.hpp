#pragma once

#include <npuq/ir/graph.hpp>

// The converter gives the scale 0 to a tensor that held only zeros during calibration, such as the first state of a
// recurrent layer. Nothing can divide by that, so such a tensor gets a scale that is negligible beside any real one.
//
// This takes two steps. Every scale of 0 is replaced first. Later, the replacement is taken back wherever nothing shows
// that the tensor holds only zeros, so that a file that simply lacks a scale is still refused.
namespace npuq {

/// It is far below any real scale, and still well inside the range of normal floats, which ends at 2^-126.
inline constexpr float scale_of_zeros = 0x1p-100F;

/// Gives `scale_of_zeros` to each tensor whose one scale is 0.
constexpr void replace_zero_scales(graph& g) {
    for (tensor_info& t : g.tensors)
        if (t.quant.count == 1 && t.scale() == 0) t.quant.first.scale = scale_of_zeros;
}

/// Whether a constant holds only real zeros: at one index of its quantized axis, or everywhere if it has one scale.
constexpr bool holds_zeros(const graph& g, const tensor_info& constant, int index = 0) {
    if (!constant.is_constant || constant.data.size() != constant.stored_bytes()) return false;
    const quantization& q = constant.quant;
    // The elements at one index lie in runs of `run` elements, and the runs of the `q.count` indices take turns.
    const int run = q.per_axis() ? constant.shape.product(q.axis + 1, constant.shape.rank()) : constant.elements();
    for (int first = index * run; first < constant.elements(); first += q.count * run)
        for (int i = first; i < first + run; ++i)
            if (g.integer(constant, i) != q[index].zero_point) return false;
    return true;
}

/// Gives the scale 0 back to each tensor that may hold other values than zero, so that it is refused. The replacement
/// stays for a constant of zeros, and for any tensor that is computed from such a constant, directly or not.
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

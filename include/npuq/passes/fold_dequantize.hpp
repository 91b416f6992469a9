#pragma once

#include <npuq/ops/conversion.hpp>
#include <npuq/ops/detection.hpp>

namespace npuq::passes {

/// Lets Detection_PostProcess read the input of a DEQUANTIZE, which takes a quarter of the memory of its output.
constexpr void fold_dequantize(graph& g) {
    for (node& detection : g.nodes) {
        if (!detection.is<op::detection_postprocess>()) continue;
        const list<int> producers = g.producers();
        for (int& t : detection.inputs) {
            const bool converts = producers[t] != node::absent && g.nodes[producers[t]].is<op::dequantize>();
            const int stored = converts ? g.nodes[producers[t]].inputs[0] : g.tensors[t].dequantized_from;
            if (stored < 0 || !is_quantized(g.tensors[stored].type)) continue;
            const tensor_info& source = g.tensors[stored];
            if (!source.quant.per_axis() && (source.type != element_type::int16 || source.zero_point() == 0))
                t = stored;
        }
    }
}

}  // namespace npuq::passes

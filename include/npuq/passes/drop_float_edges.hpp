#pragma once

#include <npuq/ops/conversion.hpp>
#include <npuq/ops/integer/all.hpp>

namespace npuq::passes {

/// Gives each float input that only a QUANTIZE reads the type and scaling of that one's result, and each output of a
/// DEQUANTIZE that no node reads those of its input. They keep their names and places, and the conversion becomes a
/// copy, which mostly costs nothing. An edge with a scale for each channel stays as it is.
constexpr void drop_float_edges(graph& g) {
    const list<int> readers = g.readers();
    for (node& n : g.nodes) {
        const bool quantizes = n.is<op::quantize>();
        if (!quantizes && !n.is<op::dequantize>()) continue;
        const int edge = quantizes ? n.inputs[0] : n.outputs[0];
        const tensor_info& inner = g.tensors[quantizes ? n.outputs[0] : n.inputs[0]];
        tensor_info& outer = g.tensors[edge];
        const bool at_edge = quantizes ? g.inputs.contains(edge) : g.outputs.contains(edge);
        if (!at_edge || readers[edge] > 1 || outer.type != element_type::float32 || inner.quant.per_axis()) continue;
        outer.type = inner.type;
        outer.quant = inner.quant;
        n = node::of(integer::copy{}, n.inputs, n.outputs, n.index);
    }
}

}  // namespace npuq::passes

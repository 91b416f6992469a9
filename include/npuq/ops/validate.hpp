#pragma once

#include <npuq/ops/conversion.hpp>
#include <npuq/ops/convolution.hpp>
#include <npuq/ops/matmul.hpp>
#include <npuq/ops/signal/operator.hpp>
#include <npuq/ops/solve.hpp>
#include <npuq/ops/zero_scale.hpp>

namespace npuq {

/// Empty if the scales and zero points of a tensor make sense. With one scale, the axis means nothing.
constexpr text quantization_fault(const graph& g, tensor_info& t) {
    quantization& q = t.quant;
    if (q.per_axis()) {
        // Old converters give a depthwise bias the axis of its weights. With one axis, no other can be meant.
        if (t.shape.rank() == 1) q.axis = 0;
        if (!t.shape.has_axis(q.axis))
            return format("has scales along axis ", q.axis, ", which its shape ", t.shape, " lacks");
        q.axis = t.shape.axis(q.axis);
        if (t.shape[q.axis] != q.count) return format("has ", q.count, " scales along axis ", q.axis, " of ", t.shape);
    }
    if (!is_quantized(t.type)) return {};  // nothing reads the scales of a bias
    for (int i = 0; i < q.count; ++i) {
        // The top byte alone clears nearly every scale, and constant evaluation is slow.
        if (q.per_axis() && q.zero_points.size == 0 && i > 0 && q.scales.bytes.data[4 * i + 3] - 1U < 0x7e) continue;
        const scaling s = q[i];
        const bool stands_for_zeros = s.scale == 0 && holds_zeros(g, t, i);
        if (!is_valid_scale(s.scale) && !stands_for_zeros)
            return format("must have a finite and positive scale, but it has scale ", s.scale);
        if (!range_of(t.type).contains(s.zero_point))
            return format("must have a zero point in the range of ", name_of(t.type), ", but it has zero point ",
                          s.zero_point);
    }
    return {};
}

/// A fully connected layer whose weights are computed is a product of matrices, if it has no bias and no activation.
constexpr void use_matmul_for_computed_weights(graph& g, node& n) {
    const call c{g, n};
    if (!n.is<op::fully_connected>() || c.input(1).is_constant || c.has_input(2) ||
        c.as<op::fully_connected>().activation != activation::none)
        return;
    const shape &in = c.input().shape, &weights = c.input(1).shape;
    if (in.rank() >= 2 && in.back() == weights[1] && in.rank() == c.output().shape.rank() &&
        (c.input().type == element_type::int8 || c.input().type == element_type::float32))
        n = node::of(op::batch_matmul{.adj_y = true}, {n.inputs[0], n.inputs[1]}, n.outputs, n.index);
}

/// Makes the output of a valid DEQUANTIZE a constant if its input is one, and says whether it did. The values are
/// converted when they are encoded, which allows one zero point for all of them.
constexpr bool dequantize_constant(graph& g, const node& n) {
    const tensor_info& stored = g.tensors[n.inputs[0]];
    if (!stored.is_constant || stored.data.size() == 0 || stored.quant.zero_points.size > 0) return false;
    g.tensors[n.outputs[0]].is_constant = true;
    g.tensors[n.outputs[0]].dequantized_from = n.inputs[0];
    return true;
}

/// The rules that make one call of an operator valid. This must follow every overload of `validity_rules`, since a call
/// without arguments finds only those that are declared before it.
template <an_operator Op>
constexpr list<rule> validity_rules_of(const call& c) {
    if constexpr (has_float_rules<Op>)
        if (c.input().type == element_type::float32) return to_list(Op::float_rules());
    return to_list(validity_rules<Op>());
}

/// Completes the types of a graph, and returns everything that makes it invalid for every target.
template <class Operators>
constexpr violations validate(graph& g) {
    violations found;
    replace_zero_scales(g);
    solver<Operators>{g, found}.run();
    restore_unfounded_zero_scales(g);
    list<bool> checked(g.tensors.size()), faulty(g.tensors.size());
    const auto sound = [&](const list<int>& tensors) {
        bool all = true;
        for (const int t : tensors) {
            if (t == node::absent) continue;
            if (const text fault = checked[t] ? text{} : quantization_fault(g, g.tensors[t]); !fault.empty()) {
                found.add({"quantization", format(name_tensor(g, t), ' ', fault)});
                faulty[t] = true;
            }
            checked[t] = true;
            all = all && !faulty[t];
        }
        return all;
    };
    sound(g.inputs);
    for_each_graph(g, [&](graph& /*entered*/) {
        int kept = 0;
        for (node& n : g.nodes) {
            use_matmul_for_computed_weights(g, n);
            bool valid = false;
            if (const bool inputs = sound(n.inputs); sound(n.outputs) && inputs)
                visit(Operators{}, n,
                      [&]<class Op>(Op) { valid = check_rules(validity_rules_of<Op>({g, n}), {g, n}, found); });
            if (valid && n.is<op::dequantize>() && dequantize_constant(g, n)) continue;
            if (node& place = g.nodes[kept++]; &place != &n) place = std::move(n);
        }
        g.nodes.resize(kept);
    });
    return found;
}

}  // namespace npuq

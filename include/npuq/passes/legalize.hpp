#pragma once

#include <npuq/ops/legalizer.hpp>

#include <utility>

namespace npuq::passes {

/// The kernels of some operators pass stored numbers on. Where the output scales differently, one such input is
/// requantized after the operator, and several are requantized before it. A constant scalar is requantized here.
constexpr void requantize_around(graph& g, node n, int copied_inputs, legalizer& to) {
    const int output = n.outputs[0];
    to.begin(n);
    for (int i = 0; i < copied_inputs; ++i) {
        const int input = n.inputs[i];
        const std::optional<scaling_change> change = change_between(g.tensors[input], g.tensors[output]);
        if (!change) continue;
        if (copied_inputs == 1) {
            n.outputs[0] = to.temporary(output, change->from);
            to.keep();
            return to.requantize(*change, n.outputs[0], output);
        }
        n.inputs[i] = to.temporary(input, change->to);
        if (g.tensors[input].is_constant && g.tensors[input].elements() == 1) {
            const list<i64> value{(*change)(g.integer(g.tensors[input], 0))};
            g.tensors[n.inputs[i]].data = g.keep(value, bytes_of(change->type));
            g.tensors[n.inputs[i]].is_constant = true;
        } else {
            to.requantize(*change, input, n.inputs[i]);
        }
    }
    to.keep();
}

/// Replaces each source operator that has an integer form by that form.
template <class Operators>
constexpr void legalize(graph& g) {
    const list<node> sources = std::exchange(g.nodes, {});
    g.nodes.reserve(sources.size());
    legalizer to{g};
    for (const node& n : sources) {
        to.begin(n);
        const call c{g, n};
        const bool known = with_operator(Operators{}, n.id, n.attributes, [&]<class Op>(const Op& op) {
            if constexpr (requires { op.legalize(c, to); }) return op.legalize(c, to);
            else if constexpr (requires { Op::copied_inputs; })
                if (!only_moves(op, c)) return requantize_around(g, n, Op::copied_inputs, to);
            to.keep();
        });
        if (!known) to.keep();
    }
}

}  // namespace npuq::passes

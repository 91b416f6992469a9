#pragma once

#include <npuq/ops/padding.hpp>
#include <npuq/ops/traits.hpp>

namespace npuq::passes {

/// The borders that a window can supply in place of the PAD before it, if it can. They must be smaller than the kernel,
/// so that no output reads only padding.
constexpr std::optional<borders> borders_of(const call& pad, const window& w) {
    const auto zeros = pad.as<op::pad>();
    const borders given{
        .top = zeros.before[1], .bottom = zeros.after[1], .left = zeros.before[2], .right = zeros.after[2]};
    const bool around_image = given.around(pad.input().shape) == pad.output().shape &&
                              (pad.input().type == element_type::float32 || scale_equally(pad.input(), pad.output()));
    const bool plain_window = !w.padded() && w.rows.dilation == 1 && w.columns.dilation == 1;
    const bool small = max(given.top, given.bottom) <= min(w.rows.kernel_size - 1, borders::largest) &&
                       max(given.left, given.right) <= min(w.columns.kernel_size - 1, borders::largest);
    if (around_image && plain_window && small) return given;
    return {};
}

/// A window pads with real zeros at no cost, so this lets it read the input of a PAD that does the same.
template <class Operators>
constexpr void fold_padding(graph& g) {
    const list<int> producers = g.producers();
    for (node& n : g.nodes) {
        const int before = n.inputs.empty() ? node::absent : producers[n.inputs[0]];
        if (before == node::absent || !g.nodes[before].is<op::pad>()) continue;
        visit(Operators{}, n, [&]<class Op>(Op op) {
            if constexpr (pads_with_zeros<Op>) {
                const std::optional<borders> more = borders_of({g, g.nodes[before]}, op.geometry({g, n}));
                if (!more || !op.can_pad({g, n})) return;
                op.zeros = {op.zeros.top + more->top, op.zeros.bottom + more->bottom, op.zeros.left + more->left,
                            op.zeros.right + more->right};
                n.attributes = n.attributes.from(op);
                n.inputs[0] = g.nodes[before].inputs[0];
            }
        });
    }
}

}  // namespace npuq::passes

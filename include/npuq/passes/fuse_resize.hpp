#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/ops/resize.hpp>

namespace npuq::passes {

/// Whether a node finds, for each pixel of one 8-bit image, its largest or smallest channel.
constexpr bool picks_channel(const call& c) {
    if (!c.n.is<integer::reduce>()) return false;
    const auto op = c.as<integer::reduce>();
    const shape& image = c.input().shape;
    return (op.kind == reduction::arg_max || op.kind == reduction::arg_min) && bytes_of(c.input().type) == 1 &&
           image.rank() == 4 && image[0] == 1 && op.order == shape{0, 1, 2, 3} && op.inner == 1 && op.length > 1 &&
           op.length == image.back();
}

/// Joins RESIZE_BILINEAR with an ARG_MAX or ARG_MIN that alone reads it, so that the resized image, often the largest
/// tensor of its model, needs no buffer. `can_fuse` says for each back end whether it lowers the result.
constexpr void fuse_resize(graph& g, const list<bool>& can_fuse) {
    for (int i = 0; i < g.nodes.size(); ++i) {
        node& n = g.nodes[i];
        if (!can_fuse[n.backend] || !picks_channel({g, n})) continue;
        const int before = g.producers()[n.inputs[0]], backend = n.backend;
        if (before == node::absent || g.readers()[n.inputs[0]] > 1) continue;
        const call resizing{g, g.nodes[before]};
        if (!resizing.n.is<op::resize_bilinear>() || resizing.n.backend != backend) continue;
        const auto resize = resizing.as<op::resize_bilinear>();
        if (resize.only_moves(resizing)) continue;
        const integer::resized_arg_max both{.rows = resize.rows(resizing),
                                            .columns = resize.columns(resizing),
                                            .largest = n.attributes.as<integer::reduce>().kind == reduction::arg_max};
        n = node::of(both, {resizing.n.inputs[0]}, n.outputs, n.index);
        n.backend = backend;
        g.nodes.erase(before);
        --i;
    }
}

}  // namespace npuq::passes

#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/passes/drop_unused.hpp>

namespace npuq::passes {

/// Whether a node only goes between int8 and uint8, and keeps every real value.
constexpr bool only_changes_sign(const call& c) {
    if (!c.n.is<integer::rescale>() || bytes_of(c.input().type) > 1 || bytes_of(c.output().type) > 1) return false;
    const auto line = c.as<integer::rescale>();
    const interval from = range_of(c.input().type), to = range_of(c.output().type);
    return c.input().type != c.output().type && line.positive == multiplier{} && line.negative == multiplier{} &&
           c.input().zero_point() - from.low == c.output().zero_point() - to.low && line.range.low <= to.low &&
           line.range.high >= to.high;
}

/// A model that takes uint8 pixels starts by making them int8. This lets the convolutions after that read the pixels
/// themselves. `mixes_signs` says for each back end whether its convolutions can read one type and write the other.
constexpr void fold_sign_change(graph& g, const list<bool>& mixes_signs) {
    bool folded = false;
    for (const node& change : g.nodes) {
        if (!mixes_signs[change.backend] || !only_changes_sign({g, change})) continue;
        const int converted = change.outputs[0];
        const auto can_read_source = [&](const node& n) {
            return n.is<integer::convolution>() && n.inputs[0] == converted && n.backend == change.backend;
        };
        int others = g.readers()[converted];
        for (const node& n : g.nodes) others -= can_read_source(n) ? 1 : 0;
        if (others > 0) continue;  // both forms of the tensor would take memory
        for (node& n : g.nodes)
            if (can_read_source(n)) n.inputs[0] = change.inputs[0];
        folded = true;
    }
    if (folded) drop_unused(g);
}

}  // namespace npuq::passes

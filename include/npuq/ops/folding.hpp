#pragma once

#include <npuq/ops/joining.hpp>

namespace npuq {

/// Larger constants are moved when the model runs, since constant evaluation would take too long over them.
inline constexpr int largest_folded_bytes = 1 << 16;

/// Carries out moves whose operands are named by their tensors.
constexpr void fold_moves(const moves& m, const node& n, graph& g) {
    for (const int out : n.outputs) {
        const int size = bytes_of(g.tensors[out].type);
        list<u8> bytes(g.tensors[out].bytes());
        for (const transfer& t : m.all) {
            if (t.into.at.buffer != out) continue;
            const bool fills = !t.from.at.exists();
            const byte_view source = fills ? byte_view{} : g.bytes(g.tensors[t.from.at.buffer].data);
            const std::optional<scaling_change> change = t.change({g, n});
            broadcast_nest(t.into, fills ? t.into : t.from, t.into)
                .for_each_outer(t.into.shape.rank(), [&](nest::offsets at) {
                const int from = t.from.at.offset + at.first * size, into = t.into.at.offset + at.output * size;
                const u64 bits =
                    change ? static_cast<u64>((*change)(g.integer(g.tensors[t.from.at.buffer], from / size))) : t.bits;
                for (int i = 0; i < size; ++i)
                    bytes[into + i] = fills || change ? static_cast<u8>(bits >> 8 * i) : source.data[from + i];
            });
        }
        g.tensors[out].data = g.keep(bytes);
    }
}

/// Makes the outputs of a solved node constants, if its inputs allow. Then the node is no longer needed.
template <an_operator Op>
constexpr bool fold(const Op& op, const node& n, graph& g) {
    const call c{g, n};
    if (n.outputs.empty()) return false;
    if constexpr (requires { op.fold(c); }) {
        const list<i64> values = op.fold(c);
        if (values.empty() || (c.output().type != element_type::int32 && c.output().type != element_type::int64))
            return false;
        g.tensors[n.outputs[0]].data = g.keep(values, bytes_of(c.output().type));
    } else if constexpr (moving_operator<Op>) {
        for (int i = 0; i < c.input_count(); ++i) {
            if (!c.has_input(i) || !c.input(i).is_constant || c.input(i).data.size() == 0) return false;
            // Outputs without a scaling get that of the first input.
            const bool joined = Op::takes.inputs.high == many;
            if (joined && (c.input(i).type != c.output().type || c.input(i).quant.per_axis() ||
                           (!c.output().quant.known() && c.input(i).quant.first != c.input().quant.first)))
                return false;
        }
        for (const int out : n.outputs)
            if (g.tensors[out].type != c.input().type || c.input().quant.per_axis()) return false;
        if (!only_moves(op, c)) return false;
        const moves m = moves::symbolic(op, c);
        const transfer& first = m.all[0];
        if (m.all.size() == 1 && first.from.dense() && first.into.dense() && !first.change(c))
            g.tensors[n.outputs[0]].data = c.input().data.slice(first.from.at.offset, c.output().bytes());
        else if (max(c.input().bytes(), c.output().bytes()) <= largest_folded_bytes) fold_moves(m, n, g);
        else return false;
        for (const int out : n.outputs)
            if (!g.tensors[out].quant.known()) g.tensors[out].quant = c.input().quant;
    } else {
        return false;
    }
    for (const int out : n.outputs) g.tensors[out].is_constant = true;
    return true;
}

}  // namespace npuq

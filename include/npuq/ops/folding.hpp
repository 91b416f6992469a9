#pragma once

#include <npuq/ops/joining.hpp>

// Constant folding: an operator whose outputs can be known when the model is compiled is run then, and its outputs
// become constants.
//
// There are two ways. An operator with a `fold` function computes integers itself, as for arithmetic on shapes. An
// operator that only moves data describes itself as a list of copies and fills (moves.hpp), which are carried out here
// on the bytes of its constant inputs.
namespace npuq {

/// Larger constants are moved when the model runs, since constant evaluation would take too long over them.
inline constexpr int largest_folded_bytes = 1 << 16;

/// Carries out the moves of a node, and keeps the results as the data of its outputs. `m` must come from
/// `moves::symbolic`, so that the buffer of each operand is the index of its tensor.
constexpr void fold_moves(const moves& m, const node& n, graph& g) {
    for (const int out : n.outputs) {
        const int element_bytes = bytes_of(g.tensors[out].type);
        list<u8> bytes(g.tensors[out].bytes());
        for (const transfer& t : m.all) {
            if (t.into.at.buffer != out) continue;
            const bool fills = !t.from.at.exists();
            const byte_view source = fills ? byte_view{} : g.bytes(g.tensors[t.from.at.buffer].data);
            const std::optional<scaling_change> requantize = t.change({g, n});
            const auto move_element = [&](nest::offsets at) {
                const int from = t.from.at.offset + at.first * element_bytes,
                          into = t.into.at.offset + at.output * element_bytes;
                // A fill and a requantized copy write these bits. A plain copy takes the source's bytes instead.
                const u64 bits =
                    requantize
                        ? static_cast<u64>((*requantize)(g.integer(g.tensors[t.from.at.buffer], from / element_bytes)))
                        : t.bits;
                for (int i = 0; i < element_bytes; ++i)
                    bytes[into + i] = fills || requantize ? static_cast<u8>(bits >> 8 * i) : source.data[from + i];
            };
            broadcast_nest(t.into, fills ? t.into : t.from, t.into).for_each_outer(t.into.shape.rank(), move_element);
        }
        g.tensors[out].data = g.keep(bytes);
    }
}

/// Whether the operands of an operator that moves data let it be folded: every input is a constant with data, and the
/// types and the scalings agree. `joins` says that all of its inputs are data, as for CONCATENATION.
constexpr bool has_foldable_operands(const call& c, bool joins) {
    for (int i = 0; i < c.input_count(); ++i) {
        if (!c.has_input(i) || !c.input(i).is_constant || c.input(i).data.size() == 0) return false;
        if (!joins) continue;
        if (c.input(i).type != c.output().type || c.input(i).quant.per_axis()) return false;
        // An output without a scaling gets that of the first input, so the other inputs must have the same.
        if (!c.output().quant.known() && c.input(i).quant.first != c.input().quant.first) return false;
    }
    for (const int out : c.n.outputs)
        if (c.g.tensors[out].type != c.input().type || c.input().quant.per_axis()) return false;
    return true;
}

/// Makes the outputs of a node constants, if its inputs allow, and returns whether it did. Then the node is no longer
/// needed. The shapes and the types of the outputs must be known.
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
        if (!has_foldable_operands(c, /*joins=*/Op::takes.inputs.high == many) || !only_moves(op, c)) return false;
        const moves m = moves::symbolic(op, c);
        const transfer& first = m.all[0];
        // An output that is one unchanged stretch of the input shares its bytes, however large it is.
        if (m.all.size() == 1 && first.input == 0 && first.from.dense() && first.into.dense() && !first.change(c))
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

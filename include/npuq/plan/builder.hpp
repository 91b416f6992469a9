#pragma once

#include <npuq/plan/operand.hpp>

namespace npuq::plan {

/// Builds a draft: gives tensors their buffers, and collects constants and steps.
class builder {
  public:
    constexpr explicit builder(graph& source) : g(source), layouts_(source.tensors.size()) {}

    /// A tensor gets a dense buffer of its own on first use, unless it has been made a view.
    constexpr operand operand_of(int tensor) {
        const tensor_info& t = g.tensors[tensor];
        layout& known = layouts_[tensor];
        if (!known.at.exists())
            known = {t.is_constant           ? constant(t.data)
                     : t.planned_offset >= 0 ? within_vela_arena(t)
                                             : scratch(t.bytes(), t.name),
                     t.shape.strides()};
        return {known.at, t.type, t.shape, known.strides, t.zero_point()};
    }

    /// Puts a tensor inside another's buffer, unless it has its place already.
    constexpr bool make_view(int tensor, const operand& inside) {
        if (layouts_[tensor].at.exists() || g.tensors[tensor].planned_offset >= 0) return false;
        layouts_[tensor] = {inside.at, inside.strides};
        return true;
    }

    constexpr place scratch(int bytes, byte_view name = {}) {
        return {result.buffers.add({region::arena, bytes, name})};
    }

    /// Starts a constant buffer, which `add_piece` then fills.
    constexpr place begin_constant() { return {result.buffers.add({region::constants})}; }

    template <recipe Recipe>
    constexpr void add_piece(const Recipe& r, blob first = {}, blob second = {}, blob third = {}) {
        result.pieces.add(piece::of(result.buffers.size() - 1, r, first, second, third));
    }

    /// Small constants, such as tables, are stored once however many operators use them.
    constexpr place constant(blob data) {
        constexpr int small = 2048, chunk = 4 * piece_weights;
        for (const auto& [known, where] : small_constants_)
            if (known.size() == data.size() && g.bytes(known) == g.bytes(data)) return where;
        const place where = begin_constant();
        for (int at = 0; at < data.size(); at += chunk)
            add_piece(verbatim{}, data.slice(at, least(chunk, data.size() - at)));
        if (data.size() <= small && small_constants_.size() < 256) small_constants_.add({data, where});
        return where;
    }

    template <class Kernel>
        requires named<Kernel> && word_struct<Kernel>
    constexpr void add_step(const Kernel& kernel, const small_list<place, step::most_operands>& operands,
                            int variant = 0) {
        result.steps.add({node_index, id_of<Kernel>, variant, erased<64>::from(kernel), operands});
    }

    graph& g;
    draft result;
    int node_index = 0;  ///< of the operator being lowered

  private:
    struct layout {
        place at;
        shape strides;
    };

    struct stored_constant {
        blob data;
        place where;
    };

    constexpr place within_vela_arena(const tensor_info& t) {
        if (!vela_arena_.exists()) vela_arena_ = scratch(0);
        buffer& whole = result.buffers[vela_arena_.buffer];
        whole.permanent = true;
        whole.bytes = greatest(whole.bytes, t.planned_offset + t.bytes());
        return vela_arena_ + t.planned_offset;
    }

    list<layout> layouts_;
    list<stored_constant> small_constants_;
    place vela_arena_;
};

}  // namespace npuq::plan

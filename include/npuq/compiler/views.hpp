#pragma once

#include <npuq/ops/moves.hpp>
#include <npuq/plan/builder.hpp>

// Moves that cost nothing, because one tensor can be a view: a part of another, with that one's strides.
namespace npuq::compiler {

/// Makes the outputs of a move views of its input, if each is one strided part of it. `m` has the real inputs, and
/// outputs named by their tensors.
constexpr bool view_inputs(const call& c, const moves& m, plan::builder& plan) {
    if (c.output_count() == 0 || m.all.size() != c.output_count()) return false;
    list<operand> views;
    for (const transfer& t : m.all) {
        const int tensor = c.n.outputs[views.size()];
        const bool fills_output = t.from.at.exists() && t.into.at == address{tensor} && t.into.dense();
        if (!fills_output || plan.is_placed(tensor) || t.change(c)) return false;
        if (!views[views.add(t.from.reshaped(c.g.tensors[tensor].shape))].at.exists()) return false;
    }
    for (int i = 0; i < views.size(); ++i) plan.make_view(c.n.outputs[i], views[i]);
    return true;
}

/// Has each input that a move takes whole computed where the output needs it. `m` names all operands by their tensors.
/// `can_write(tensor, layout)` says whether the tensor's producer can do that.
constexpr void embed_inputs(const call& c, const moves& m, plan::builder& plan, auto can_write) {
    for (const transfer& t : m.all) {
        const int tensor = t.from.at.buffer;
        if (tensor < 0 || plan.is_placed(tensor) || t.change(c)) continue;
        const tensor_info& input = c.g.tensors[tensor];
        if (t.from.shape != input.shape || !t.from.dense() || !can_write(tensor, t.into)) continue;
        operand inside = t.into;
        inside.at = plan.operand_of(c.n.outputs[0]).at + t.into.at.offset;
        plan.make_view(tensor, inside);
    }
}

}  // namespace npuq::compiler

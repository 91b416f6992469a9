#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/plan/builder.hpp>

// Moves that cost nothing, because one tensor can be a part of another.
namespace npuq::compiler {

/// Makes the outputs of a move views of its input, if each is one strided part of it. `m` has the real inputs, and
/// outputs named by their tensors.
constexpr bool view_inputs(const call& c, const moves& m, plan::builder& plan) {
    if (c.output_count() == 0 || m.all.size() != c.output_count()) return false;
    list<operand> views;
    for (const transfer& t : m.all) {
        const int tensor = c.n.outputs[views.size()];
        if (!t.from.at.exists() || t.into.at != address{tensor} || !t.into.dense() || plan.is_placed(tensor) ||
            c.g.tensors[tensor].planned_offset >= 0 || c.input().planned_offset >= 0)
            return false;
        if (t.change(c)) return false;
        if (!views[views.add(t.from.reshaped(c.g.tensors[tensor].shape))].at.exists()) return false;
    }
    for (int i = 0; i < views.size(); ++i) plan.make_view(c.n.outputs[i], views[i]);
    return true;
}

template <class Op>
concept embeds_inputs = std::same_as<Op, op::concatenation> || std::same_as<Op, op::pack> ||
                        std::same_as<Op, op::pad> || std::same_as<Op, op::padv2>;

/// Has the inputs of a join or a pad computed where its output needs them. `can_write(tensor, layout)` says whether
/// the tensor's producer can do that.
template <embeds_inputs Op>
constexpr void embed_inputs(const Op& op, const call& c, plan::builder& plan, auto can_write) {
    const moves m = moves::symbolic(op, c);
    if (m.all.size() == 1) return;
    for (const transfer& t : m.all) {
        const int tensor = t.from.at.buffer;
        if (tensor < 0 || plan.is_placed(tensor) || c.g.tensors[tensor].planned_offset >= 0 ||
            c.output().planned_offset >= 0 || t.into.shape != c.g.tensors[tensor].shape)
            continue;
        if (t.change(c) || !can_write(tensor, t.into)) continue;
        operand inside = t.into;
        inside.at = plan.operand_of(c.n.outputs[0]).at + t.into.at.offset;
        plan.make_view(tensor, inside);
    }
}

}  // namespace npuq::compiler

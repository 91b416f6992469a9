#pragma once

#include <npuq/compiler/lower.hpp>
#include <npuq/plan/arena.hpp>

namespace npuq::compiler {

/// One CPU step, or one operation of the NPU, in the order of the model.
struct slot {
    int step = 0;
    int operation = -1;
};

/// A lowered model in time. Inputs live from before the first slot, and outputs until after the last, so slots count
/// from 1 and the list has an empty one at each end.
struct sequence {
    plan::draft draft;
    list<ethosu::operation> operations;
    list<slot> slots{};
    list<plan::lifetime> live{};  ///< of each buffer
    list<bool> shared{};          ///< whether something else than the NPU's kernels touches it

    /// Finds all but the first two from them.
    constexpr void survey(bool keep_inputs) {
        slots = {{}};
        live = list<plan::lifetime>(draft.buffers.size());
        shared = list<bool>(draft.buffers.size());
        const auto touch = [&](place at, bool outside) {
            if (!at.exists()) return;
            live[at.buffer].touch(slots.size() - 1);
            if (outside) shared[at.buffer] = true;
        };
        for (const plan::port& p : draft.inputs) touch(p.at, true);
        for (int step = 0; step < draft.steps.size(); ++step) {
            const plan::step& s = draft.steps[step];
            if (!s.is_own_stream()) {
                slots.add({step});
                for (const place at : s.operands) touch(at, true);
                continue;
            }
            const auto call = s.parameters.as<plan::npu_call>();
            for (int i = call.first_operation; i < call.first_operation + call.operations; ++i) {
                const ethosu::operation& op = operations[i];
                if (!op.output.exists()) continue;
                slots.add({step, i});
                touch(op.input.at, false), touch(op.second.at, false), touch(op.output.at, false);
            }
        }
        slots.add({draft.steps.size()});
        for (const plan::port& p : draft.outputs) touch(p.at, true);
        for (int i = 0; keep_inputs && i < draft.inputs.size(); ++i) touch(draft.inputs[i].at, true);
    }

    constexpr bool on_npu(int time) const { return slots[time].operation >= 0; }
    constexpr ethosu::operation& at(int time) { return operations[slots[time].operation]; }
    constexpr const ethosu::operation& at(int time) const { return operations[slots[time].operation]; }
    constexpr const plan::step& step_at(int time) const { return draft.steps[slots[time].step]; }
    constexpr int output_at(int time) const { return step_at(time).operands[step_at(time).overwrites.output].buffer; }
    constexpr int bytes_in(int buffer) const { return draft.buffers[buffer].bytes; }
    constexpr bool in_arena(int buffer) const { return draft.buffers[buffer].where == plan::region::arena; }

    /// The buffer of an input that the output of a CPU step may overlap, because the one dies and the other is born
    /// there. -1 if there is none.
    constexpr int overwritten_at(int time) const {
        if (time == 0 || time + 1 == slots.size() || on_npu(time)) return -1;
        const plan::step& s = step_at(time);
        for (const int position : s.overwrites.inputs) {
            const place out = s.operands[s.overwrites.output], in = s.operands[position];
            int uses = 0;
            for (const place at : s.operands) uses += at.buffer == in.buffer ? 1 : 0;
            if (uses == 1 && out.offset == 0 && in.offset == 0 && in_arena(in.buffer) && in_arena(out.buffer) &&
                live[out.buffer].first == time && live[in.buffer].last == time)
                return in.buffer;
        }
        return -1;
    }

    /// The operator of the user's model that runs at a time, or near it.
    constexpr int node_at(int time) const {
        if (draft.steps.empty()) return 0;
        time = clamp(time, 1, slots.size() - 2);
        return on_npu(time) ? at(time).node : step_at(time).node;
    }
};

}  // namespace npuq::compiler

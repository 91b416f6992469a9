#pragma once

#include <npuq/compiler/lower.hpp>
#include <npuq/schedule/allocation.hpp>

namespace npuq::compiler {

/// One CPU step, or one operation of the NPU, in the order of the model.
struct slot {
    int step = 0;
    int operation = -1;
    int stand_in = -1;
};

/// An operation that reads and writes the same rows as a CPU step that takes stripes, so that cascades plan both alike.
constexpr ethosu::operation stand_in_for(const plan::step& s) {
    const plan::row_access& access = s.striping;
    ethosu::operation op{.rows = access.rows};
    for (int i = 0; i < access.row_bytes.size(); ++i)
        (i == access.output  ? op.output
         : op.input.exists() ? op.second
                             : op.input) =
            ethosu::feature_map::dense(
                s.operands[i], element_type::int8,
                {i == access.output ? access.rows.output : access.rows.input, 1, access.row_bytes[i]});
    return op;
}

/// A lowered model in time. Inputs live from before the first slot, and outputs until after the last, so slots count
/// from 1 and the list has an empty one at each end.
struct sequence {
    plan::draft draft;
    list<ethosu::operation> operations;
    list<slot> slots{};
    list<ethosu::operation> stand_ins{};
    list<plan::lifetime> live{};  ///< of each buffer
    list<bool> shared{};          ///< whether something else than the NPU's kernels touches it

    /// Finds all but the first two from them.
    constexpr void survey(bool keep_inputs) {
        slots = {{}}, stand_ins.clear();
        live = list<plan::lifetime>(draft.buffers.size());
        shared = list<bool>(draft.buffers.size());
        const auto touch = [&](address at, bool outside) {
            if (!at.exists()) return;
            live[at.buffer].touch(slots.size() - 1);
            if (outside) shared[at.buffer] = true;
        };
        for (const plan::io_tensor& p : draft.inputs) touch(p.at, true);
        for (int step = 0; step < draft.steps.size(); ++step) {
            const plan::step& s = draft.steps[step];
            if (!s.is_own_stream()) {
                slots.add({step, -1, s.takes_stripes() ? stand_ins.add(stand_in_for(s)) : -1});
                for (const address at : s.operands) touch(at, true);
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
        for (const plan::io_tensor& p : draft.outputs) touch(p.at, true);
        for (int i = 0; keep_inputs && i < draft.inputs.size(); ++i) touch(draft.inputs[i].at, true);
    }

    constexpr bool on_npu(int time) const { return slots[time].operation >= 0; }
    constexpr ethosu::operation& at(int time) {
        return on_npu(time) ? operations[slots[time].operation] : stand_ins[slots[time].stand_in];
    }
    constexpr const ethosu::operation& at(int time) const {
        return on_npu(time) ? operations[slots[time].operation] : stand_ins[slots[time].stand_in];
    }
    constexpr bool can_cascade(int time) const { return on_npu(time) || slots[time].stand_in >= 0; }
    constexpr const plan::step& step_at(int time) const { return draft.steps[slots[time].step]; }
    constexpr int output_at(int time) const { return step_at(time).operands[step_at(time).overwrites.output].buffer; }
    constexpr int bytes_in(int buffer) const { return draft.buffers[buffer].bytes; }
    constexpr bool in_arena(int buffer) const { return draft.buffers[buffer].where == plan::region::arena; }

    /// The buffer of an input that the output of a CPU step may overlap, because the one dies and the other is born
    /// there. The newest if several will do, and -1 if none will.
    constexpr int overwritten_at(int time) const {
        if (time == 0 || time + 1 == slots.size() || on_npu(time)) return -1;
        const plan::step& s = step_at(time);
        int newest = -1;
        for (const int position : s.overwrites.inputs) {
            const address out = s.operands[s.overwrites.output], in = s.operands[position];
            int uses = 0;
            for (const address at : s.operands) uses += at.buffer == in.buffer ? 1 : 0;
            if (uses == 1 && out.offset == 0 && in.offset == 0 && in_arena(in.buffer) && in_arena(out.buffer) &&
                live[out.buffer].first == time && live[in.buffer].last == time &&
                (newest < 0 || live[in.buffer].first > live[newest].first))
                newest = in.buffer;
        }
        return newest;
    }

    /// How the output of a whole CPU step may overlap that input. Its `buffer` is -1 if it may not.
    constexpr plan::overlap overlap_at(int time, int alignment) const {
        const int in = overwritten_at(time);
        if (in < 0) return {};
        const plan::overwriting& allowed = step_at(time).overwrites;
        return {in, round_up(allowed.only_exactly ? bytes_in(output_at(time)) : allowed.lead, alignment),
                round_up(bytes_in(in), alignment), allowed.only_exactly};
    }

    /// The operator of the user's model that runs at a time, or near it.
    constexpr int node_at(int time) const {
        if (draft.steps.empty()) return 0;
        time = clamp(time, 1, slots.size() - 2);
        return on_npu(time) ? at(time).node : step_at(time).node;
    }
};

}  // namespace npuq::compiler

#pragma once

#include <npuq/compiler/slots.hpp>

// Lets results take the place of their inputs.
namespace npuq::compiler {

/// Whether the operations from `first` to the last use of buffer `in` are elementwise parts of one, each of which reads
/// that buffer just where it writes its own.
constexpr bool can_overwrite(const sequence& s, int first, int in, const list<int>& merged_into) {
    const int out = s.at(first).output.at.buffer;
    i64 written = -1;
    for (int time = first; time <= s.live[in].last; ++time) {
        if (!s.on_npu(time)) return false;
        const ethosu::operation& op = s.at(time);
        if (op.what != ethosu::code::elementwise || op.output.at.buffer != out || op.output.bytes().low <= written)
            return false;
        for (ethosu::feature_map map : {op.input, op.second}) {
            const int read = map.exists() ? merged_into[map.at.buffer] : -1;
            map.at.buffer = out;
            if (read == out || (read == in && !map.coincides(op.output))) return false;
        }
        written = op.output.bytes().high;
    }
    return true;
}

/// Lets each elementwise operation, and each CPU step that can, overwrite an input that nothing needs afterwards, the
/// newest if both will do.
constexpr void work_in_place(sequence& s) {
    list<int> merged_into(s.draft.buffers.size());
    for (int i = 0; i < merged_into.size(); ++i) merged_into[i] = i;
    const auto rename = [&](address& at) {
        if (at.exists()) at.buffer = merged_into[at.buffer];
    };
    const auto merge = [&](int out, int in) {
        merged_into[out] = in, s.live[in].last = max(s.live[in].last, s.live[out].last);
    };
    for (int time = 1; time + 1 < s.slots.size(); ++time) {
        if (!s.on_npu(time)) {
            for (address& at : s.draft.steps[s.slots[time].step].operands) rename(at);
            const int in = s.overwritten_at(time);
            // The stripes of a window would read rows that earlier stripes have overwritten.
            if (in < 0 || s.step_at(time).overwrites.lead > 0 || s.step_at(time).striping.rows.span(2) > 2 ||
                s.bytes_in(in) != s.bytes_in(s.output_at(time)))
                continue;
            merge(s.output_at(time), in);
            for (address& at : s.draft.steps[s.slots[time].step].operands) rename(at);
            continue;
        }
        ethosu::operation& op = s.at(time);
        rename(op.input.at), rename(op.second.at), rename(op.output.at);
        const int out = op.output.at.buffer;
        if (s.live[out].first != time || !s.in_arena(out)) continue;
        const auto serves = [&](const ethosu::feature_map& map) {
            const int in = map.at.buffer;
            return map.exists() && in != out && s.in_arena(in) && s.bytes_in(in) == s.bytes_in(out) &&
                   can_overwrite(s, time, in, merged_into);
        };
        int in = serves(op.input) ? op.input.at.buffer : -1;
        if (serves(op.second) && (in < 0 || s.live[op.second.at.buffer].first > s.live[in].first))
            in = op.second.at.buffer;
        if (in >= 0) merge(out, in), rename(op.output.at);
    }
    for (plan::io_tensor& p : s.draft.outputs) rename(p.at);
}

}  // namespace npuq::compiler

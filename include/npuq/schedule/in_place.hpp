#pragma once

#include <npuq/schedule/liveness.hpp>

// A task works in place if its output takes the buffer of an input that nothing needs afterwards.
namespace npuq::schedule {

/// Whether the tasks from `first` to the last use of buffer `in` write separate parts of one buffer, and each reads
/// `in` only where it writes.
constexpr bool can_overwrite(const sequence& s, int first, int in, const list<int>& merged_into) {
    const int out = s.at(first).output.buffer;
    i64 last_written = -1;
    for (int time = first; time <= s.live[in].last; ++time) {
        const footprint& task = s.at(time);
        if (task.output.buffer != out || task.written.low <= last_written) return false;
        for (const plan::access& input : task.inputs) {
            const int read = input.exists() ? merged_into[input.buffer] : -1;
            if (read == out || (read == in && !input.in_place)) return false;
        }
        for (const int other : task.others)
            if (merged_into[other] == in) return false;
        last_written = task.written.high;
    }
    return true;
}

/// For each buffer, the one that it becomes, which is mostly itself. An output takes the newest input that will do.
constexpr list<int> work_in_place(sequence& s) {
    list<int> merged_into(s.live.size());
    for (int i = 0; i < merged_into.size(); ++i) merged_into[i] = i;
    for (int time = 1; time < s.times(); ++time) {
        const footprint& task = s.at(time);
        const int out = task.output.buffer;
        if (out < 0 || s.live[out].first != time || !s.in_arena(out)) continue;
        int best = -1;
        for (const plan::access& input : task.inputs) {
            if (!input.in_place) continue;
            const int in = merged_into[input.buffer];
            if (s.in_arena(in) && s.spilled[in] == s.spilled[out] && s.bytes_in(in) == s.bytes_in(out) &&
                (best < 0 || s.live[in].first > s.live[best].first) && can_overwrite(s, time, in, merged_into))
                best = in;
        }
        if (best < 0) continue;
        merged_into[out] = best;
        s.live[best].touch(s.live[out].last);
    }
    return merged_into;
}

}  // namespace npuq::schedule

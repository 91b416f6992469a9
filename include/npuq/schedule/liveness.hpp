#pragma once

#include <npuq/plan/program.hpp>

// The scheduler takes the footprints of a lowered program's tasks, in their order, and a function that gives their
// costs. It decides which tasks work in place, which run in stripes as cascades, and where each buffer lies in the
// arena. Later, when the constants are encoded, it decides which of those are staged in SRAM. It knows no back end.
namespace npuq::schedule {

using plan::footprint;

/// Calls `visit(buffer)` for each buffer that a task touches.
constexpr void for_each_buffer(const footprint& task, auto visit) {
    if (task.output.buffer >= 0) visit(task.output.buffer);
    if (task.inputs[0].buffer >= 0) visit(task.inputs[0].buffer);
    if (task.inputs[1].buffer >= 0) visit(task.inputs[1].buffer);
    for (const int buffer : task.others) visit(buffer);
}

/// The tasks in time. Inputs are live before the first task and outputs after the last, so the times of tasks count
/// from 1, and there is an empty task at each end.
class sequence {
  public:
    /// `footprint_of(task)` asks a task's back end.
    constexpr sequence(const plan::lowered_program& program, bool keep_inputs, auto footprint_of)
        : live(program.buffers.size()), spilled(program.buffers.size()), buffers_(&program.buffers) {
        tasks_.reserve(program.tasks.size() + 2);
        tasks_.add({});
        for (const plan::task& task : program.tasks) {
            const int time = tasks_.add(footprint_of(task));
            tasks_[time].backend = task.backend;
            for_each_buffer(tasks_[time], [&](int buffer) { live[buffer].touch(time); });
        }
        const int end = tasks_.add({});
        for (const plan::io_tensor& input : program.inputs) {
            live[input.at.buffer].touch(0);
            if (keep_inputs) live[input.at.buffer].touch(end);
        }
        for (const plan::io_tensor& output : program.outputs) live[output.at.buffer].touch(end);
    }

    constexpr int times() const { return tasks_.size(); }
    constexpr const footprint& at(int time) const { return tasks_[time]; }
    constexpr int bytes_in(int buffer) const { return (*buffers_)[buffer].bytes; }
    constexpr bool in_arena(int buffer) const { return (*buffers_)[buffer].where == plan::region::arena; }

    constexpr bool takes_sram(int buffer) const { return in_arena(buffer) && !spilled[buffer]; }

    /// How the output of a whole task may overlap an input that dies there. It takes the newest if both will do.
    constexpr plan::overlap overlap_at(int time, int alignment) const {
        const footprint& task = at(time);
        const int out = task.output.buffer;
        int in = -1;
        for (const plan::access& input : task.inputs)
            if (input.may_overlap && input.buffer != out && in_arena(input.buffer) && live[input.buffer].last == time &&
                (in < 0 || live[input.buffer].first > live[in].first))
                in = input.buffer;
        if (in < 0 || !in_arena(out) || live[out].first != time || spilled[in] != spilled[out]) return {};
        return {.buffer = in,
                .below = round_up(task.overlaps_only_exactly ? bytes_in(out) : task.lead, alignment),
                .above = round_up(bytes_in(in), alignment),
                .or_exactly = task.overlaps_only_exactly};
    }

    list<plan::lifetime> live;  ///< of each buffer

    /// With dedicated SRAM, that SRAM is a cache. A buffer is in it unless it is spilled to the external memory, and a
    /// rolling buffer is in it even so.
    bool has_cache = false;
    list<bool> spilled;

  private:
    const list<plan::buffer>* buffers_;
    list<footprint> tasks_;
};

}  // namespace npuq::schedule

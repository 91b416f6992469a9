#pragma once

#include <npuq/base/list.hpp>
#include <npuq/ir/window_axis.hpp>

// A task is a piece of work that one back end does in one go, such as a kernel of the CPU or an operation of an NPU.
// Only that back end knows what the task computes. The scheduler sees its footprint: what it reads and writes, by rows.
// A stripe is the part of a task that computes some rows of its output.
namespace npuq::plan {

struct task {
    int backend = 0;
    int work = 0;  ///< its position among the `works` of that back end
    int node = 0;  ///< the operator's index in the user's model
    bool writes_state = false;
};

/// How a task reads or writes one image.
struct access {
    int buffer = -1;
    int row_bytes = 0;  ///< from each row of the buffer to the next
    int rows = 0;       ///< of the buffer; 0 unless each row of the image lies in the buffer's row of that number

    /// Of an input: each element is read only for the output element that has the same offset in its own buffer.
    bool in_place = false;
    /// Of an input: the output may overlap it as the footprint says.
    bool may_overlap = false;

    constexpr bool exists() const { return buffer >= 0; }
};

struct footprint {
    int backend = -1;
    access output{};
    access inputs[2]{};
    list<int> others{};  ///< the buffers that it touches in any other way

    window_axis rows{};  ///< which rows of the inputs each row of the output needs
    bool takes_stripes = false;
    interval written{};  ///< the first and the last byte of the output's buffer that it may write

    /// An output that overlaps an input must start so many bytes before it, or else just where it starts.
    int lead = 0;
    bool overlaps_only_exactly = false;
};

/// What a task takes in stripes of some height, in the best configuration that its back end finds for those.
struct task_cost {
    i64 cycles = 0;         ///< with its constants where they are
    i64 staged_cycles = 0;  ///< with its constants staged in SRAM, which takes `staged_bytes` there
    i64 staged_bytes = 0;
};

/// One stripe of a task, or all of it, at its place in the schedule.
struct scheduled_stripe {
    int task = 0;
    int first_row = 0, rows = 0;  ///< no rows stand for the whole task
    int time = 0;                 ///< among the lifetimes of the allocations
};

}  // namespace npuq::plan

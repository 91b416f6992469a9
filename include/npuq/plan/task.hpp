#pragma once

#include <npuq/base/list.hpp>
#include <npuq/ir/window_axis.hpp>
#include <npuq/plan/memory_system.hpp>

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

/// The circumstances for which the scheduler asks a back end how it could run a task.
struct situation {
    int rows = 0;          ///< of each stripe; 0 for the whole task
    bool crowded = false;  ///< there may be little room to stage constants

    /// With dedicated SRAM: whether each image is in the fast memory, and not in the region that its buffer has so far.
    bool fast_output = false, fast_inputs[2]{};

    friend constexpr bool operator==(const situation&, const situation&) = default;
};

/// One way to run a task. Each stripe takes one kernel for each depth slice, and each slice has a constant of its own.
struct configuration {
    int parameters[4]{};  ///< only its back end reads these

    int slices = 1;
    kernel_cost direct{};  ///< of one kernel, with its constant where it is
    kernel_cost staged{};  ///< and with its constant in SRAM

    int slice_bytes = 0;  ///< an estimate of what can be staged for one kernel; 0 if nothing can
    int constant = -1;    ///< tasks that read the same constant have the same number here
    int readers = 1;      ///< how many tasks those are
    int lut_bytes = 0;
};

/// What the schedule has planned for the constants of a task.
enum class staging_plan : int {
    if_it_gains,  ///< the staging decides, and keeps a copy for all stripes
    never,        ///< their room is meant for others
    each_stripe,  ///< each stripe copies them again, so that several tasks can share one small buffer
};

/// One stripe of a task, or all of it, at its place in the schedule.
struct scheduled_stripe {
    int task = 0;
    int first_row = 0, rows = 0;  ///< no rows stand for the whole task
    int time = 0;                 ///< among the lifetimes of the allocations
    staging_plan staging = staging_plan::if_it_gains;
};

}  // namespace npuq::plan

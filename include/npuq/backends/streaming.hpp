#pragma once

#include <npuq/ops/circular_buffer.hpp>
#include <npuq/plan/backend.hpp>

namespace npuq {

/// The copies of a CIRCULAR_BUFFER, on any back end. A copy may not overlap itself, so the frames move up by way of the
/// output.
constexpr void push_frame(const plan::backend_context auto& to) {
    constexpr int time = op::circular_buffer::time_axis;
    const operand &history = to.input(op::circular_buffer::history_input), &out = to.output();
    const int kept = out.shape[time] - 1;
    if (kept > 0) copy(to, history.slice(time, 1, kept), out.slice(time, 0, kept));
    copy(to, to.input(), out.slice(time, kept, 1));
    copy(to, out, history);
}

}  // namespace npuq

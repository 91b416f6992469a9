#pragma once

#include <npuq/base/device.hpp>
#include <npuq/base/erased.hpp>
#include <npuq/plan/buffer.hpp>

// A running model is a list of steps. Each calls one kernel of the CPU, or hands one command stream to the NPU.
namespace npuq::plan {

/// The parameters of a step that calls the NPU. Its operands are the payload, and then each region.
struct npu_call {
    static constexpr std::string_view name = "npu";

    int bytes[1 + job::most_regions]{};  ///< of each operand
    flag from_vela{};
};

/// The output rows that one call of a kernel computes. Each of its images holds its rows at their numbers modulo a
/// count.
struct stripe {
    int first, end;
    int rings[3];

    NPUQ_PER_ISA constexpr int in_rolling_buffer(int image, int row) const { return row % rings[image]; }
};

struct step {
    static constexpr int most_operands = 16;

    int node = 0;  ///< the operator's index in the user's model
    u32 kernel = 0;
    int variant = 0;
    erased<64> parameters{};
    small_list<address, most_operands> operands{};
    stripe rows{0, 0, {1, 1, 1}};
    bool follows_state_write = false;  ///< an earlier step of the run may have changed the model's state

    constexpr bool calls_npu() const { return kernel == id_of<npu_call>; }
};

}  // namespace npuq::plan

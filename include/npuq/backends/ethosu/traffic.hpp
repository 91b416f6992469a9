#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/plan/memory_system.hpp>

namespace npuq::ethosu {

using plan::external_port, plan::kernel_cost, plan::port_index, plan::sram_port;

/// The ports through which a kernel reaches its operands.
struct traffic {
    port_index ifm = sram_port, ifm2 = sram_port, ofm = sram_port, weights = sram_port;
    int weight_bytes = 0;  ///< with the biases and multipliers
};

/// Where a kernel finds its operands, and where it would if its constant were staged in SRAM. That is its weights, or
/// else an IFM2.
struct operand_placement {
    traffic direct, staged;
    int constant_bytes = 0;  ///< 0 if there is nothing to stage

    constexpr operand_placement(const operation& op, int weight_bytes, const list<plan::buffer>& buffers,
                                const plan::memory_system& memory) {
        const plan::region of_ifm2 = op.ifm2.exists() ? buffers[op.ifm2.at.buffer].where : plan::region::fast;
        direct = staged = {.ifm = memory.port_of(buffers[op.ifm.at.buffer].where),
                           .ifm2 = memory.port_of(of_ifm2),
                           .ofm = memory.port_of(buffers[op.ofm.at.buffer].where),
                           .weights = external_port,
                           .weight_bytes = weight_bytes};
        if (memory.mode == memory_mode::sram_only) return;
        if (op.weights.exists()) {
            constant_bytes = weight_bytes;
            staged.weights = sram_port;
        } else if (of_ifm2 == plan::region::constants) {
            constant_bytes = buffers[op.ifm2.at.buffer].bytes;
            staged.ifm2 = sram_port;
        }
    }
};

/// The smallest multiple of `unit` that cuts `extent` into as few parts as `most` does.
constexpr int even_part(int extent, int most, int unit) {
    return round_up(divide_up(extent, divide_up(extent, most)), unit);
}

}  // namespace npuq::ethosu

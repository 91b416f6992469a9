#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>
#include <npuq/backends/ethosu/u55/cycles.hpp>
#include <npuq/plan/options.hpp>

namespace npuq::compiler {

/// A target and the user's options, as values.
struct settings {
    static constexpr int no_npu = -1;

    int npu = no_npu;  ///< in ethosu::configurations
    simd::unit cpu{};
    npuq::options options{};
    bool caller_buffers = false;  ///< each input, and then each output, is a region of its own after the usual ones

    bool interpreted = false;  ///< an interpreter runs the CPU's operators, as they are in the file

    constexpr bool has_npu() const { return npu != no_npu; }
    constexpr const ethosu::hardware& hardware() const { return ethosu::configurations[npu]; }

    constexpr bool has_fast_memory() const { return has_npu() && options.memory == memory_mode::dedicated_sram; }
    constexpr int regions_of_caller(int inputs, int outputs) const {
        return caller_buffers ? inputs + outputs : options.caller_inputs ? inputs : 0;
    }
    constexpr bool saves_memory() const {
        return options.optimise == goal::size || options.sram_limit < limits::arena_bytes;
    }
    constexpr ethosu::system system() const {
        return {ethosu::configurations[max(npu, 0)], options.memory, options.timings};
    }

    /// Of every buffer: the NPU's 16 bytes, or on the CPU alone one vector.
    constexpr int alignment() const { return has_npu() ? 16 : max(16, cpu.bytes()); }
};

}  // namespace npuq::compiler

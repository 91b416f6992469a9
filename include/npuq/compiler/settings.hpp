#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>
#include <npuq/backends/ethosu/npus.hpp>
#include <npuq/plan/options.hpp>

namespace npuq::compiler {

/// One of npuq's own targets and the user's options, as values.
struct settings {
    static constexpr int no_npu = -1;

    int npu = no_npu;  ///< an NPU index, as backends/ethosu/npus.hpp explains
    simd::unit cpu{};
    npuq::options options{};
    bool caller_buffers = false;  ///< each input, and then each output, is a region of its own after the usual ones

    constexpr bool has_npu() const { return npu != no_npu; }
    constexpr std::string_view name() const { return has_npu() ? ethosu::npu_name(npu) : "cpu"; }

    /// Only for an Ethos-U55 or U65.
    constexpr const ethosu::hardware& hardware() const { return ethosu::configurations[npu]; }

    /// Of every buffer: the NPU's 16 bytes, or on the CPU alone one vector.
    constexpr int alignment() const { return has_npu() ? 16 : max(16, cpu.bytes()); }
};

}  // namespace npuq::compiler

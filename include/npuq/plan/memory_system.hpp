#pragma once

#include <npuq/plan/buffer.hpp>
#include <npuq/plan/options.hpp>

namespace npuq::plan {

/// An accelerator has one port to SRAM, and one to the external memory that holds the constants.
enum port_index : int { sram_port, external_port };

/// The memories of a board as an accelerator sees them.
struct memory_system {
    memory_mode mode = memory_mode::shared_sram;
    memory_timings timings{};
    int bus_bytes = 8;  ///< the most that a port moves in a cycle
    int dmas_in_flight = 1;

    /// With the defaults filled in. `usual` is the accelerator's own mode.
    constexpr memory_system resolved(memory_mode usual) const {
        memory_system all = *this;
        if (mode == memory_mode::of_target) all.mode = usual;
        if (all.mode == memory_mode::dedicated_sram && timings.external.is_default)
            all.timings.external = {.bytes_per_cycle = 3.75F, .burst_bytes = 128, .latency = 500};
        return all;
    }

    constexpr port_index port_of(region where) const {
        const bool external = mode == memory_mode::dedicated_sram ? where != region::fast : where == region::constants;
        return external ? external_port : sram_port;
    }

    constexpr const memory_timing& timing(port_index port) const {
        return port == sram_port || mode == memory_mode::sram_only ? timings.sram : timings.external;
    }

    /// For bytes that come in bursts of `burst`. A burst takes as long as the longest, however short it is.
    constexpr i64 cycles_for(i64 bytes, port_index port, int burst = 1 << 30) const {
        const memory_timing& memory = timing(port);
        const i64 padded = burst < memory.burst_bytes ? bytes * memory.burst_bytes / burst : bytes;
        const double rate =
            memory.bytes_per_cycle < static_cast<float>(bus_bytes) ? double{memory.bytes_per_cycle} : bus_bytes;
        return static_cast<i64>(static_cast<double>(padded) / rate);
    }
};

/// What one kernel of an accelerator asks of it, in cycles. A back end's cost function gives this, and the search, the
/// staging and the report all add it up as schedule/timeline.hpp does.
struct kernel_cost {
    i64 compute = 0;
    i64 bus[2]{};             ///< for each port
    i64 fill = 0, drain = 0;  ///< before the first block and after the last, unless kernels overlap

    /// Computing and moving data go on side by side.
    constexpr i64 cycles() const { return max(compute, max(bus[sram_port], bus[external_port])); }
};

}  // namespace npuq::plan

#pragma once

#include <npuq/base/integer.hpp>
#include <npuq/base/per_isa.hpp>

#include <type_traits>

// Arm's driver only logs why a job failed, so the reason comes from the NPU's registers.
namespace npuq::ethosu {

/// The start of the NPU's register block.
struct control_registers {
    u32 id, status, command, reset, stream_base[2];
    u32 stream_bytes_read;  ///< QREAD
};

/// Until May 2024, `ethosu_driver::dev` points to a type that the driver's header leaves incomplete. In every version,
/// that type begins with the address of the registers.
template <class Device>
NPUQ_PER_ISA const volatile control_registers& registers_of(const Device& dev) {
    const volatile control_registers* found = nullptr;
    if constexpr (std::is_pointer_v<Device>) __builtin_memcpy(static_cast<void*>(&found), dev, sizeof(void*));
    else found = reinterpret_cast<const volatile control_registers*>(dev.reg);
    return *found;
}

/// Why the NPU stopped, given its register STATUS after a job that failed.
NPUQ_PER_ISA constexpr const char* cause_of_fault(u32 status) {
    constexpr u32 bus_fault = 1U << 2, parse_fault = 1U << 4, weight_fault = 1U << 7, ecc_fault = 1U << 8;
    if ((status & bus_fault) != 0) return "the NPU had a bus fault: every buffer must be in its reach";
    if ((status & parse_fault) != 0) return "the NPU could not parse a command";
    if ((status & weight_fault) != 0) return "the NPU could not decode the weights";
    if ((status & ecc_fault) != 0) return "the NPU had an ECC fault";
    return "the NPU stopped early";
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/base/integer.hpp>

// What npuq hands to Arm's driver.
namespace npuq::ethosu {

inline constexpr int constant_region = 0, arena_region = 1, fast_region = 2, state_region = 3, shram_region = 0x103;

/// The driver's payload: a magic word, then actions chosen by their low byte.
namespace payload {
inline constexpr u32 magic = 0x31504f43;  // "COP1"
inline constexpr u32 configuration = 1, stream = 2, nothing = 5;
inline constexpr u32 architecture = 1U << 28 | 6U << 16;  // version 1.0.6
inline constexpr int header_bytes = 32;                   ///< before the commands, in the payloads of npuq and of Vela
}  // namespace payload

}  // namespace npuq::ethosu

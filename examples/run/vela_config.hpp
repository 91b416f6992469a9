#pragma once

#include "arguments.hpp"

#include <npuq/backends/ethosu/hardware.hpp>

namespace run {

/// Sets the memory mode, the timings and the limit on SRAM in `args.options`, from the sections of Vela's configuration
/// that `args` names.
void apply_vela_config(arguments& args, int npu);

}  // namespace run

#pragma once

#include <npuq/host/dispatcher.hpp>

namespace run {

/// Every CPU kernel, for the instruction set that this program is built for.
const npuq::host::kernel_set& cpu_kernels();

}  // namespace run

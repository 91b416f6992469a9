// Built once for each instruction set, under the name KERNEL_SET.
#include <npuq/host/dispatcher.hpp>

#ifndef KERNEL_SET
#define KERNEL_SET portable
#endif

namespace test {
extern const npuq::host::kernel_set KERNEL_SET = npuq::host::kernels_of<npuq::cpu>;
}

// The only source file that instantiates the CPU's kernels.
#include "kernels.hpp"

namespace run {

const npuq::host::kernel_set& cpu_kernels() { return npuq::host::kernels_of<npuq::cpu>; }

}  // namespace run

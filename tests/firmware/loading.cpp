// All that firmware needs of npuq to load and run files. LOADED is the type of its model.
#include <npuq/blocking_driver.hpp>
#include <npuq/loaded_model.hpp>

using namespace npuq;
using Npu = ethos_u55<128>;

#ifndef LOADED
#define LOADED loaded_model<Npu>
#endif

namespace {

[[gnu::section(".bss.arena")]] alignas(32) std::byte room[64 * 1024];
constinit blocking_driver npu;
constinit LOADED net;

}  // namespace

/// Returns the first output, or null after a failure.
extern "C" const void* infer(const std::byte* file, std::size_t file_bytes, const void* input) {
    if (!net.load({file, file_bytes}, room)) return nullptr;
    __builtin_memcpy(net.input(0).bytes.data(), input, net.input(0).bytes.size());
    return net.run(npu) ? net.output(0).bytes.data() : nullptr;
}

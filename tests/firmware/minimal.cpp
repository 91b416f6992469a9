// All that firmware needs of npuq for a model on the NPU. Its size is what npuq adds.
#include <npuq/blocking_driver.hpp>
#include <npuq/core_driver.hpp>
#include <npuq/npuq.hpp>

namespace {

constexpr unsigned char file[] =
#include MODEL
    ;
using Npu = npuq::ethos_u55<128>;
using Net = npuq::model<file, Npu>;

[[gnu::section(".weights")]] constexpr npuq::constants<Net> weights;
[[gnu::section(".bss.arena")]] npuq::arena<Net> arena;
#ifdef BLOCKING
constinit npuq::blocking_driver npu;
#else
constinit npuq::core_driver<Npu> npu;
#endif
constinit Net net{arena, npu, weights};

}  // namespace

extern "C" void* input() { return net.input<0>().data(); }
extern "C" const void* infer() { return net.run() ? net.output<0>().data() : nullptr; }

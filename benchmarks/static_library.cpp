// One static model for the CPU behind a C interface, so that cpu_speed.py can time it beside its peer.
#include <npuq/npuq.hpp>

namespace {

constexpr unsigned char bytes[] =
#include MODEL
    ;

using Net = npuq::model<bytes, npuq::cpu>;
npuq::arena<Net> arena;
Net net{arena};

}  // namespace

/// Runs the model `count` times. Its first input is filled anew each time, since a run may overwrite it.
extern "C" bool run_model(const std::byte* input, int count) {
    bool success = true;
    for (int i = 0; i < count; ++i) {
        std::copy_n(input, net.input<0>().bytes().size(), net.input<0>().bytes().data());
        success = net.run() && success;
    }
    return success;
}

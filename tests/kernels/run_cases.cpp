// Runs 0.tflite on 0.in, 1.tflite on 1.in and so on with one set of kernels. It writes N.out: the outputs when
// optimised for speed, and then for size. It also runs on the emulated Cortex-M55, with the host's files.
#include "backend.hpp"

#include <npuq/host/compilation.hpp>

#include <cstdio>

#ifndef KERNEL_SET
#define KERNEL_SET portable
#endif

#ifndef __linux__
extern "C" void initialise_monitor_handles();

#endif

namespace {

test::bytes contents_of(const std::string& name) {
    test::bytes all;
    if (std::FILE* file = std::fopen(name.c_str(), "rb")) {
        std::fseek(file, 0, SEEK_END);
        all.resize(static_cast<std::size_t>(std::ftell(file)));
        std::fseek(file, 0, SEEK_SET);
        all.resize(std::fread(all.data(), 1, all.size(), file));
        std::fclose(file);
    }
    return all;
}

}  // namespace

int main() {
#ifndef __linux__
    initialise_monitor_handles();
#endif
    for (int index = 0;; ++index) {
        const std::string name = std::to_string(index);
        const test::bytes model = contents_of(name + ".tflite"), inputs = contents_of(name + ".in");
        if (model.empty()) return 0;
        npuq::violations found;
        const npuq::graph g = npuq::host::read(model, found);
        std::FILE* const out = std::fopen((name + ".out").c_str(), "wb");
        for (const npuq::goal goal : {npuq::goal::speed, npuq::goal::size}) {
            const test::bytes outputs =
                test::run_with(test::KERNEL_SET, g, npuq::compiler::settings::no_npu, {.optimise = goal}, {}, inputs)
                    .outputs;
            std::fwrite(outputs.data(), 1, outputs.size(), out);
        }
        std::fclose(out);
    }
}

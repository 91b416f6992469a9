// Loads and runs a compiled file as firmware would:  load_file MODEL ARENA_BYTES u55|u65|u85 < inputs > outputs
#include <npuq/loaded_model.hpp>
#include <npuq/simulator.hpp>

#include <cstdio>
#include <cstdlib>

namespace {

alignas(32) std::byte file[1 << 23], arena[1 << 23];

int fail(npuq::status why) { return std::fputs(why.message(), stderr), 1; }

template <npuq::npu_target Npu>
int run(char** argv) {
    const std::size_t size = std::fread(file, 1, sizeof file, std::fopen(argv[1], "rb"));
    npuq::simulator<Npu> npu;
    npuq::loaded_model<Npu> net;
    if (const npuq::status loaded = net.load({file, size}, {arena, std::strtoul(argv[2], nullptr, 10)}); !loaded)
        return fail(loaded) + (net.run(npu) ? 1 : 0);
    for (;;) {
        for (int i = 0; i < net.input_count(); ++i)
            if (std::fread(net.input(i).bytes.data(), net.input(i).bytes.size(), 1, stdin) != 1) return 0;
        if (const npuq::status ran = net.run(npu); !ran) return fail(ran);
        for (int i = 0; i < net.output_count(); ++i)
            std::fwrite(net.output(i).bytes.data(), 1, net.output(i).bytes.size(), stdout);
    }
}

}  // namespace

int main(int /*argc*/, char** argv) {
    if (std::string_view{argv[3]} == "u85") return run<npuq::ethos_u85<256>>(argv);
    return std::string_view{argv[3]} == "u65" ? run<npuq::ethos_u65<256>>(argv) : run<npuq::ethos_u55<128>>(argv);
}

// Loads and runs a compiled file as firmware would:  load_file MODEL ARENA_BYTES TARGET [OPERATORS] < inputs > outputs
// With OPERATORS set to "conversions" or "none", the loader lacks the other operators. Each step is named on stderr.
#include <npuq/loaded_model.hpp>
#include <npuq/simulator/any_machine.hpp>

#include <cstdio>
#include <cstdlib>

using namespace npuq;

namespace {

alignas(32) std::byte file[1 << 23], arena[1 << 24];

int fail(status why) { return std::fputs(why.message(), stderr), 1; }

struct step_printer {
    static void before(const step_info& step) {
        std::fprintf(stderr, "%d %.*s on the %s", step.operator_index, static_cast<int>(step.name.size()),
                     step.name.data(), step.on_npu ? "NPU" : "CPU");
    }
    static void after(const step_info& /*step*/) { std::fputs("\n", stderr); }
};

template <class Net>
int run(char** argv, int npu_index) {
    const std::size_t size = std::fread(file, 1, sizeof file, std::fopen(argv[1], "rb"));
    simulation::any_machine npu{npu_index};
    Net net;
    if (const status loaded = net.load({file, size}, {arena, std::strtoul(argv[2], nullptr, 10)}); !loaded)
        return fail(loaded) + (net.run(npu) ? 1 : 0);
    for (;;) {
        for (int i = 0; i < net.input_count(); ++i)
            if (std::fread(net.input(i).bytes.data(), net.input(i).bytes.size(), 1, stdin) != 1) return 0;
        if (const status ran = net.run_with(step_printer{}, npu); !ran) return fail(ran);
        for (int i = 0; i < net.output_count(); ++i)
            std::fwrite(net.output(i).bytes.data(), 1, net.output(i).bytes.size(), stdout);
    }
}

template <int... Npu>
int run_on_named_target(char** argv, std::integer_sequence<int, Npu...> /*all*/) {
    int result = 2;
    ((ethosu::npu_name(Npu) == argv[3]
          ? void(result = run<loaded_model_with_all_operators<basic_target<Npu, simd::native>>>(argv, Npu))
          : void()),
     ...);
    return result;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception fails the test
    using Npu = ethos_u55<128>;
    if (argc < 5) return run_on_named_target(argv, std::make_integer_sequence<int, ethosu::npu_count>{});
    if (std::string_view{argv[4]} == "none") return run<loaded_model<Npu>>(argv, Npu::npu);
    return run<loaded_model<Npu, op::quantize, op::dequantize>>(argv, Npu::npu);
}

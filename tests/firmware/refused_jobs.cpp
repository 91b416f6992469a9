// Prints what a refused job and a failed one do to the state of models that are read at run time:  refused_jobs FILE
// FILE is in Vela's form, and its first input is marked as state.
#include <npuq/core_driver.hpp>
#include <npuq/loaded_model.hpp>
#include <npuq/npuq.hpp>
#include <npuq/runtime.hpp>

#include <cstdio>

using namespace npuq;

namespace {

using Npu = ethos_u55<128>;
using Row = tensor<qint8<1.0F>, 1, 16>;

constexpr auto total = layer<op::add{}, Row::element>(layer<op::read_variable{}>(state<Row>), input<Row>);
constexpr network accumulator{layer<op::relu{}, Row::element>(total), layer<op::assign_variable{}>(total, state<Row>)};

enum class mishap { none, refusal, fault };

status run_with(mishap what, auto& net) {
    constexpr u32 bus_fault = 1U << 2;
    volatile NPU_REG& registers = *registered_drivers->dev.reg;
    registers.has_no_power = what == mishap::refusal;
    registers.next_status = what == mishap::fault ? bus_fault : 0;
    core_driver<Npu> npu;
    return net.run(npu);
}

const char* word_for(const status& result) { return result ? "ran" : result.started() ? "failed" : "refused"; }

void try_runtime_model() {
    using enum mishap;
    violations found;
    runtime_model net{decltype(accumulator)::build(found), Npu::npu};
    std::printf("runtime_model:");
    for (const mishap what : {none, none, refusal, none, fault, none}) {
        std::ranges::fill(net.input(0), std::byte{3});
        if (const status result = run_with(what, net)) std::printf(" %d", std::to_integer<int>(net.output(0)[0]));
        else std::printf(" %s", word_for(result));
    }
    std::printf("\n");
}

void try_loaded_model(const char* path) {
    alignas(32) static std::byte file[1 << 16], room[1 << 16];
    std::FILE* const stream = std::fopen(path, "rb");
    const std::size_t size = std::fread(file, 1, sizeof file, stream);
    std::fclose(stream);
    loaded_model<Npu> net;
    if (const status result = net.load({file, size}, room); !result) {
        std::puts(result.message());
        return;
    }
    constexpr std::byte mark{42};
    std::byte& kept = net.input(0).bytes[0];
    kept = mark;
    const status refused = run_with(mishap::refusal, net);
    std::printf("loaded_model: %s %s, ", word_for(refused), kept == mark ? "kept" : "reset");
    const status failed = run_with(mishap::fault, net);
    std::printf("%s %s\n", word_for(failed), kept == mark ? "kept" : "reset");
}

}  // namespace

int main(int /*argc*/, char** argv) {
    try_runtime_model();
    try_loaded_model(argv[1]);
}

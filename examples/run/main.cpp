// npuq-run: compiles a .tflite file while it runs, and runs it on the CPU or on the simulator.
#include "arguments.hpp"
#include "files.hpp"

#include <npuq/estimate.hpp>
#include <npuq/runtime.hpp>
#include <npuq/simulator.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>

namespace run {
namespace {

using model = npuq::runtime_model<>;
constexpr int no_npu = npuq::compiler::settings::no_npu;

/// The NPU that Vela compiled the file for, if it did.
std::optional<int> npu_of(std::span<const std::byte> file) {
    npuq::violations ignored;
    const npuq::graph g =
        npuq::tflite::reader<npuq::builtin_operators>{
            {reinterpret_cast<const npuq::u8*>(file.data()), static_cast<int>(file.size())}, ignored}
            .read();
    if (!ignored.empty()) return {};
    for (const npuq::node& n : g.nodes) {
        if (!n.is<npuq::op::precompiled>() || !npuq::call{g, n}.has_input(0)) continue;
        const npuq::byte_view payload = g.bytes(g.tensors[n.inputs[0]].data);
        const auto configuration = npuq::simulation::parse_payload(
                                       std::as_bytes(std::span{payload.data, npuq::kernels::to_size(payload.size)}))
                                       .configuration;
        if (!configuration) return {};
        for (int npu = 0; npu < std::ssize(npuq::ethosu::configurations); ++npu)
            if (npuq::simulation::suits(*configuration, npuq::ethosu::configurations[npu])) return npu;
        throw refusal{"Vela compiled the file for an NPU that is neither an Ethos-U55 nor an Ethos-U65"};
    }
    return {};
}

std::vector<std::byte> run_all(model& net, int npu, std::span<const std::byte> inputs) {
    std::size_t each = 0;
    for (int i = 0; i < net.input_count(); ++i) each += net.input(i).size();
    if (each == 0 ? !inputs.empty() : inputs.empty() || inputs.size() % each != 0)
        throw refusal{"the input file has " + std::to_string(inputs.size()) + " bytes, and each run takes " +
                      std::to_string(each)};
    npuq::simulation::machine simulator{npuq::ethosu::configurations[std::max(npu, 0)]};
    std::vector<std::byte> outputs;
    do {
        for (int i = 0; i < net.input_count(); ++i) {
            std::ranges::copy(inputs.first(net.input(i).size()), net.input(i).begin());
            inputs = inputs.subspan(net.input(i).size());
        }
        if (const npuq::status result = net.run(simulator); !result)
            throw refusal{std::string{"the simulator stopped: "} + result.message()};
        for (int i = 0; i < net.output_count(); ++i) std::ranges::copy(net.output(i), std::back_inserter(outputs));
    } while (!inputs.empty());
    return outputs;
}

std::vector<std::span<const std::byte>> payloads_of(const model& net) {
    std::vector<std::span<const std::byte>> all;
    for (const npuq::plan::step& s : net.program().steps)
        if (s.calls_npu())
            all.push_back(
                net.image().subspan(npuq::kernels::to_size(s.operands[0].offset),
                                    npuq::kernels::to_size(s.parameters.as<npuq::plan::npu_call>().bytes[0])));
    return all;
}

void run(arguments args) {
    const std::vector<std::byte> file = read_file(args.model, npuq::limits::file_bytes);
    const std::optional<int> from_vela = npu_of(file);
    if (from_vela) args.options.allow_cpu = npuq::every_operator;
    const int npu = from_vela.value_or(args.npu.value_or(no_npu));
    model net{file, npu, args.options};
    if (!net.refusals().empty())
        throw refusal{npuq::describe(net.refusals(), "\n  ", [](std::string_view what, const auto&) {
            return npuq::say("pass --allow-", what);
        }).data()};

    const std::string target{npu == no_npu ? "cpu" : npuq::ethosu::configurations[npu].name};
    if (args.npu.value_or(npu) != npu)
        std::cerr << "npuq-run: Vela compiled this file for " << target << ", so that is the target\n";
    npuq::i64 cycles = 0;
    for (const auto payload : payloads_of(net)) {
        cycles += npuq::estimate_cycles(payload,
                                        {npuq::ethosu::configurations[npu], args.options.memory, args.options.timings});
        if (args.disassemble) std::cout << npuq::disassemble(payload);
    }
    const nlohmann::ordered_json figures{{"target", target},
                                         {"sram_bytes", net.size().sram_bytes},
                                         {"arena_bytes", net.size().arena_bytes},
                                         {"state_bytes", net.size().state_bytes},
                                         {"flash_bytes", net.size().flash_bytes},
                                         {"estimated_cycles", cycles},
                                         {"cpu_operators", net.size().cpu_operators}};

    if (!args.input.empty()) write_file(args.output, run_all(net, npu, read_file(args.input, std::size_t{1} << 32)));
    if (!args.image.empty()) write_file(args.image, net.image());
    const std::string report = figures.dump(2) + '\n';
    if (!args.json.empty()) write_file(args.json, std::as_bytes(std::span{report}));
    if (args.json.empty() && args.input.empty() && !args.disassemble) std::cout << report;
}

}  // namespace
}  // namespace run

int main(int argc, char** argv) try {
    CLI::App app{"Compiles a quantized TFLite model, and runs it on the CPU or on a simulated Ethos-U.", "npuq-run"};
    run::arguments args;
    declare(app, args);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& usage) {
        return app.exit(usage) == 0 ? 0 : 2;
    }
    run::run(args);
    return 0;
} catch (const npuq::simulation::fault& problem) {
    std::cerr << "npuq-run: " << problem.words.view() << '\n';
    return 1;
} catch (const std::exception& problem) {
    std::cerr << "npuq-run: " << problem.what() << '\n';
    return 1;
}

// npuq-run: compiles a .tflite file while it runs, and runs it on the CPU or on the simulator.
#include "running.hpp"
#include "vela_config.hpp"

#include <npuq/report.hpp>
#include <npuq/simulator.hpp>
#include <npuq/vela_file.hpp>

#include <iostream>

namespace run {

void expect_none(const npuq::violations& found) {
    const auto option = [](std::string_view what, const auto& /*operators*/) {
        return npuq::format("pass --allow-", what);
    };
    if (!found.empty()) throw refusal{npuq::describe(found, "\n  ", option).data()};
}

namespace {

constexpr int no_npu = npuq::compiler::settings::no_npu;

/// The NPU that Vela compiled the file for, if it did.
std::optional<int> npu_of(const npuq::graph& g) {
    for (const npuq::node& n : g.nodes) {
        if (!n.is<npuq::op::precompiled>() || !npuq::call{g, n}.has_input(0)) continue;
        const npuq::byte_view payload = g.bytes(g.tensors[n.inputs[0]].data);
        const auto configuration =
            npuq::simulation::parse_payload(std::as_bytes(std::span{payload.data, npuq::to_size(payload.size)}))
                .configuration;
        if (!configuration) return {};
        for (int npu = 0; npu < std::ssize(npuq::ethosu::configurations); ++npu)
            if (npuq::ethosu::configurations[npu].accepts(*configuration)) return npu;
        throw refusal{"Vela compiled the file for an NPU that is neither an Ethos-U55 nor an Ethos-U65"};
    }
    return {};
}

/// Completes the options from the file and from Vela's flags, and returns the target.
int settle(arguments& args, const npuq::graph& g) {
    const std::optional<int> from_vela = npu_of(g);
    const int npu = from_vela.value_or(args.npu.value_or(no_npu));
    if (from_vela) args.options.allow_cpu = npuq::every_operator;
    if (args.npu.value_or(npu) != npu)
        std::cerr << "npuq-run: Vela compiled this file for " << npuq::ethosu::configurations[npu].name
                  << ", so that is the target\n";
    if (!args.system_config.empty() || !args.memory_mode.empty()) {
        if (npu == no_npu) throw refusal{"Vela's configuration is for an NPU: pass --accelerator-config"};
        vela_config{args.configs}.apply(args.system_config, args.memory_mode, npuq::ethosu::configurations[npu],
                                        args.options);
    }
    args.options.sram_limit = args.sram_limit.value_or(args.options.sram_limit);
    return npu;
}

void check_paths(const arguments& args) {
    std::vector<named_path> inputs{{"the model", args.model}}, outputs;
    for (const fs::path& path : args.inputs) inputs.push_back({"--input", path});
    for (const fs::path& path : args.configs) inputs.push_back({"--config", path});
    for (const fs::path& path : args.outputs) outputs.push_back({"--output", path});
    for (const named_path& output :
         {named_path{"--emit", args.emit}, {"--image", args.image}, {"--json", args.json}, {"--html", args.html}})
        if (!output.path.empty()) outputs.push_back(output);
    expect_distinct(inputs, outputs);
}

void run(arguments args) {
    using operators = npuq::builtin_operators;
    check_paths(args);
    const bytes file = read_file(args.model, npuq::limits::file_bytes);
    npuq::violations found;
    const npuq::graph g = npuq::host::read(file, found);
    expect_none(found);
    const int npu = settle(args, g);
    const npuq::vela_file emitted = args.emit.empty() ? npuq::vela_file{} : npuq::to_vela_file(file, npu, args.options);
    expect_none(emitted.refusals);
    const npuq::compiler::settings target{
        .npu = npu, .cpu = npuq::cpu::isa::description, .options = args.options, .interpreted = !args.emit.empty()};
    const npuq::host::compilation compiled{npuq::compiler::check_and_lower<operators, npuq::cpu>(g, {}, target),
                                           target};
    expect_none(compiled.program.refusals);
    const npuq::summary summary = npuq::host::summarize<operators, npuq::cpu>(g, compiled);

    result_files results;
    if (!args.inputs.empty()) run_inputs(args, g, npu, results);
    if (!args.emit.empty()) results.add(args.emit, emitted.bytes);
    if (!args.image.empty()) results.add(args.image, compiled.image.bytes());
    if (!args.json.empty()) results.add(args.json, to_json(summary));
    if (!args.html.empty()) results.add(args.html, to_html(summary, args.model.filename().string()));
    results.write();
    if (args.report) std::cout << to_text(summary);
    for (const npuq::plan::step& s : compiled.program.steps)
        if (args.disassemble && s.calls_npu()) std::cout << npuq::disassemble(compiled.payload_of(s));
    if (args.json.empty() && args.html.empty() && args.inputs.empty() && !args.disassemble && !args.report)
        std::cout << npuq::host::figures_of(summary).dump(2) << '\n';
    else if (!args.report && (!args.system_config.empty() || !args.memory_mode.empty()))
        std::cerr << "npuq-run: in C++, that is npuq::model<file, " << summary.cpp << ">\n";
    if (!std::cout.flush()) throw refusal{"cannot write to standard output"};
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

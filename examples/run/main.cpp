// npuq-run: compiles a model while it runs, and runs it on the CPU or on the simulator.
//
// Each source file has one job, and keeps the templates that it needs out of its header, so that each costly part is
// built only once. examples/meson.build gives each file its level of optimisation.
#include "arguments.hpp"
#include "compile.hpp"
#include "report.hpp"
#include "running.hpp"
#include "scales.hpp"
#include "target.hpp"

#include <npuq/compiler/settings.hpp>
#include <npuq/host/figures.hpp>
#include <npuq/ops/precompiled.hpp>
#include <npuq/simulator/hazard.hpp>

#include <algorithm>
#include <iostream>

namespace run {
namespace {

/// Refuses a command that would write over one of its inputs, or write one file twice.
void check_paths(const arguments& args) {
    std::vector<named_path> inputs{{"the model", args.model}};
    for (const fs::path& path : args.inputs) inputs.push_back({"--input", path});
    if (!args.scales.empty()) inputs.push_back({"--scales", args.scales});
    for (const fs::path& path : args.configs) inputs.push_back({"--config", path});

    std::vector<named_path> outputs;
    outputs.reserve(args.outputs.size());
    for (const fs::path& path : args.outputs) outputs.push_back({"--output", path});
    for (const named_path& output :
         {named_path{"--emit", args.emit}, {"--image", args.image}, {"--json", args.json}, {"--html", args.html}})
        if (!output.path.empty()) outputs.push_back(output);
    expect_distinct(inputs, outputs);
}

/// The trade-off takes many compilations, so only the reports that show it pay for it. A file from Vela has no choices.
bool needs_tradeoff(const arguments& args, const npuq::graph& g, int npu) {
    const bool has_npu = npu != npuq::compiler::settings::no_npu;
    if (args.tradeoff && !has_npu)
        throw refusal{"--tradeoff needs an NPU, whose cycles can be estimated: pass --target"};
    const bool from_vela = std::ranges::any_of(g.nodes, &npuq::node::is<npuq::op::precompiled>);
    return args.tradeoff || (has_npu && !from_vela && (args.report || !args.html.empty()));
}

void carry_out(arguments& args) {
    check_paths(args);
    const bytes file = read_file(args.model, npuq::limits::file_bytes);
    const npuq::graph g = read_model(file);
    if (!args.scales.empty()) read_scales(args.scales, g, args.options);
    const int npu = choose_target(args, g);
    compiled_model compiled = args.emit.empty() ? compile(g, npu, args.options, args.print_after)
                                                : compile_to_vela_file(file, npu, args.options, args.print_after);
    if (args.clock_mhz) compiled.summary->clock_mhz = *args.clock_mhz;
    if (needs_tradeoff(args, g, npu)) add_tradeoff(g, compiled);

    result_files results;
    if (args.other_npu) compare_layers(args, g, npu, *args.other_npu);
    if (!args.outputs.empty()) run_inputs(args, compiled, results);
    add_compiler_files(args, compiled, results);
    results.write();
    print_reports(args, compiled);
}

}  // namespace
}  // namespace run

int main(int argc, char** argv) try {
    run::arguments args;
    if (const std::optional<run::exit_status> early = run::parse_arguments(argc, argv, args)) return *early;
    run::carry_out(args);
    return run::succeeded;
} catch (const npuq::simulation::fault& problem) {
    std::cerr << "npuq-run: " << problem.words.view() << '\n';
    return run::refused;
} catch (const std::exception& problem) {
    std::cerr << "npuq-run: " << problem.what() << '\n';
    return run::refused;
}

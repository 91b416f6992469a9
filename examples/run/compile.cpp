// The only source file that instantiates the compiler.
#include "compile.hpp"

#include "compile_comparison.hpp"
#include "kernels.hpp"

#include <npuq/host/summary.hpp>
#include <npuq/tradeoff.hpp>
#include <npuq/vela_file.hpp>

#include <iostream>

namespace run {
namespace {

using operators = npuq::cpu::operators;

/// Throws a refusal, in the words of the command line, unless there is no violation.
void expect_none(const npuq::violations& found) {
    const auto option = [](std::string_view what, const auto& /*operators*/) {
        return npuq::format("pass --allow-", what);
    };
    if (!found.empty()) throw refusal{npuq::describe(found, "\n  ", option).data()};
}

compiled_model with_summary(const npuq::graph& g, npuq::host::compilation compiled) {
    expect_none(compiled.program.refusals);
    const auto summary = std::make_shared<npuq::summary>(npuq::host::summarize(g, compiled));
    return {std::make_shared<npuq::host::compilation>(std::move(compiled)), summary};
}

npuq::host::stage_printer printer_for(const std::vector<std::string>& stages) {
    return {stages, [](const std::string& lines) { std::cout << lines; }};
}

}  // namespace

npuq::graph read_model(std::span<const std::byte> file) {
    npuq::violations found;
    npuq::graph g = npuq::host::read<operators>(file, found);
    expect_none(found);
    return g;
}

std::vector<std::string> stage_names() { return npuq::host::stage_names(); }

compiled_model compile(const npuq::graph& g, int npu, const npuq::options& chosen,
                       const std::vector<std::string>& printed) {
    return with_summary(g, npuq::host::compile(g, {.npu = npu, .cpu = cpu_kernels().unit, .options = chosen}, {},
                                               printer_for(printed)));
}

void add_tradeoff(const npuq::graph& g, compiled_model& model) {
    npuq::compiler::settings target = model.compilation->target;
    target.cpu = cpu_kernels().unit;
    model.summary->tradeoff = npuq::tradeoff(g, target);
}

compiled_model compile_to_vela_file(std::span<const std::byte> file, int npu, const npuq::options& chosen,
                                    const std::vector<std::string>& printed) {
    npuq::vela_file emitted = npuq::to_vela_file(file, npu, chosen, printer_for(printed));
    expect_none(emitted.refusals);
    compiled_model model = with_summary(read_model(file), std::move(emitted.compiled));
    model.vela_file = std::move(emitted.bytes);
    return model;
}

npuq::comparison<> compile_comparison(const npuq::graph& g, int first_npu, int second_npu,
                                      const npuq::options& chosen) {
    npuq::comparison<> both{g, first_npu, second_npu, chosen, cpu_kernels()};
    expect_none(both.first.refusals());
    expect_none(both.second.refusals());
    return both;
}

}  // namespace run

// The only source file that instantiates the compiler.
#include "compile.hpp"

#include "compile_comparison.hpp"
#include "kernels.hpp"

#include <npuq/host/summary.hpp>
#include <npuq/vela_file.hpp>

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

compiled_model compile_for(const npuq::graph& g, const npuq::compiler::settings& target) {
    const auto compiled = std::make_shared<npuq::host::compilation>(
        npuq::compiler::check_and_lower<operators, npuq::cpu>(g, {}, target), target);
    expect_none(compiled->program.refusals);
    return {compiled, std::make_shared<npuq::summary>(npuq::host::summarize<operators, npuq::cpu>(g, *compiled))};
}

}  // namespace

npuq::graph read_model(std::span<const std::byte> file) {
    npuq::violations found;
    npuq::graph g = npuq::host::read<operators>(file, found);
    expect_none(found);
    return g;
}

compiled_model compile(const npuq::graph& g, int npu, const npuq::options& chosen) {
    return compile_for(g, {.npu = npu, .cpu = cpu_kernels().unit, .options = chosen});
}

compiled_model compile_to_vela_file(std::span<const std::byte> file, int npu, const npuq::options& chosen) {
    npuq::vela_file emitted = npuq::to_vela_file(file, npu, chosen);
    expect_none(emitted.refusals);
    // The file does not come with its compilation, so the same one is made again for the figures.
    compiled_model model =
        compile_for(read_model(file), {.npu = npu, .cpu = cpu_kernels().unit, .options = chosen, .interpreted = true});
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

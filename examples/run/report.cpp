// What the program tells of a compiled model.
#include "report.hpp"

#include "simulator.hpp"

#include <npuq/report.hpp>

#include <unistd.h>

#include <iomanip>
#include <iostream>

namespace run {
namespace {

/// Its numbers are plain, so that a script can split its lines.
void print_tradeoff(const npuq::summary& s) {
    constexpr int width = 18;
    std::cout << std::setw(width) << "SRAM bytes" << std::setw(width) << "estimated cycles" << std::setw(width)
              << "flash bytes" << "  options\n";
    for (const npuq::tradeoff_point& point : s.tradeoff)
        std::cout << std::setw(width) << point.size.sram_bytes << std::setw(width) << point.estimated_cycles
                  << std::setw(width) << point.size.flash_bytes << "  " << npuq::host::option_of(point) << '\n';
}

/// A terminal has a person behind it, and anything else a program.
void print_figures(const npuq::summary& s) {
    constexpr int json_indent = 2;
    if (isatty(STDOUT_FILENO) == 0) std::cout << npuq::host::figures_of(s).dump(json_indent) << '\n';
    else std::cout << to_short_text(s) << "\nPass --report for each layer, or --html FILE for charts.\n";
}

}  // namespace

void add_compiler_files(const arguments& args, const compiled_model& model, result_files& results) {
    if (!args.emit.empty()) results.add(args.emit, model.vela_file);
    if (!args.image.empty()) results.add(args.image, model.compilation->image.bytes());
    if (!args.json.empty()) results.add(args.json, to_json(*model.summary));
    if (!args.html.empty()) results.add(args.html, to_html(*model.summary, args.model.filename().string()));
}

void print_reports(const arguments& args, const compiled_model& model) {
    if (args.report) std::cout << to_text(*model.summary);
    else if (args.tradeoff) print_tradeoff(*model.summary);
    for (const npuq::plan::step& s : model.compilation->program.steps)
        if (args.disassemble && s.calls_npu()) std::cout << disassemble(model.compilation->payload_of(s));

    const bool nothing_asked = args.json.empty() && args.html.empty() && args.inputs.empty() && !args.disassemble &&
                               !args.report && args.print_after.empty() && !args.tradeoff;
    if (nothing_asked) print_figures(*model.summary);
    else if (!args.report && args.uses_vela_config())
        std::cerr << "npuq-run: in C++, that is npuq::model<file, " << model.summary->cpp << ">\n";
    if (!std::cout.flush()) throw refusal{"cannot write to standard output"};
}

}  // namespace run

// What the program tells of a compiled model.
#include "report.hpp"

#include "simulator.hpp"

#include <npuq/report.hpp>

#include <iostream>

namespace run {

void add_compiler_files(const arguments& args, const compiled_model& model, result_files& results) {
    if (!args.emit.empty()) results.add(args.emit, model.vela_file);
    if (!args.image.empty()) results.add(args.image, model.compilation->image.bytes());
    if (!args.json.empty()) results.add(args.json, to_json(*model.summary));
    if (!args.html.empty()) results.add(args.html, to_html(*model.summary, args.model.filename().string()));
}

void print_reports(const arguments& args, const compiled_model& model) {
    if (args.report) std::cout << to_text(*model.summary);
    for (const npuq::plan::step& s : model.compilation->program.steps)
        if (args.disassemble && s.calls_npu()) std::cout << disassemble(model.compilation->payload_of(s));

    constexpr int json_indent = 2;
    const bool nothing_asked = args.json.empty() && args.html.empty() && args.inputs.empty() && !args.disassemble &&
                               !args.report && args.print_after.empty() && !args.tradeoff;
    if (nothing_asked) std::cout << npuq::host::figures_of(*model.summary).dump(json_indent) << '\n';
    else if (!args.report && args.uses_vela_config())
        std::cerr << "npuq-run: in C++, that is npuq::model<file, " << model.summary->cpp << ">\n";
    if (!std::cout.flush()) throw refusal{"cannot write to standard output"};
}

}  // namespace run

#pragma once

#include <npuq/compiler/settings.hpp>

#include <CLI/CLI.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace run {

struct arguments {
    std::filesystem::path model, input, output, json, image;
    std::optional<int> npu;  ///< as compiler::settings has it; none if the user names no target
    npuq::options options;
    bool disassemble = false;
};

/// An option whose value is one of some words.
template <class T, class Field>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Field& field, const std::map<std::string, T>& words,
                        const std::string& help) {
    return app
        .add_option_function<std::string>(name, [&field, words](const std::string& word) { field = words.at(word); },
                                          help)
        ->check(CLI::IsMember(words));
}

inline void declare(CLI::App& app, arguments& args) {
    using npuq::goal, npuq::memory_mode;
    std::map<std::string, int> targets{{"cpu", npuq::compiler::settings::no_npu}};
    for (int index = 0; const npuq::ethosu::hardware& npu : npuq::ethosu::configurations)
        targets.emplace(npu.name, index++);

    app.add_option("model", args.model, "A quantized .tflite file, or one that Vela has compiled")->required();
    add_choice(app, "--target", args.npu, targets,
               "What to compile for. Default: the NPU of a file from Vela, else cpu");
    add_choice<goal>(app, "--optimise", args.options.optimise, {{"speed", goal::speed}, {"size", goal::size}},
                     "Fewest cycles, or least SRAM. Default: speed");
    app.add_option("--sram-limit", args.options.sram_limit, "Take the fastest schedule within so many bytes of SRAM")
        ->check(CLI::Range(0, npuq::limits::arena_bytes));
    app.add_option("--flash-limit", args.options.flash_limit, "Refuse a model that needs more bytes of flash")
        ->check(CLI::Range(0, npuq::limits::file_bytes));
    app.add_option("--flash-rate", args.options.timings.external.bytes_per_cycle,
                   "Bytes that the external memory gives in a cycle of the NPU. Default: 1")
        ->check(CLI::Range(0.01, 16.0));
    app.add_option("--sram-rate", args.options.timings.sram.bytes_per_cycle,
                   "The same for SRAM. Default: the width of the NPU's bus")
        ->check(CLI::Range(0.01, 16.0));
    app.add_flag("--keep-inputs", args.options.keep_inputs, "Leave the inputs as they are during a run");
    add_choice<memory_mode>(app, "--memory", args.options.memory,
                            {{"shared-sram", memory_mode::shared_sram},
                             {"sram-only", memory_mode::sram_only},
                             {"dedicated-sram", memory_mode::dedicated_sram}},
                            "Where the NPU finds its memory. Default: shared-sram");
    app.add_flag_callback("--allow-cpu", [&args] { args.options.allow_cpu = npuq::every_operator; },
                          "Run on the CPU what the NPU cannot run");
    app.add_flag_callback("--allow-inexact", [&args] { args.options.allow_inexact = npuq::every_operator; },
                          "Use NPU forms that can be off by one");
    CLI::Option* input =
        app.add_option("--input", args.input, "The raw bytes of every input in order, for one run or several");
    CLI::Option* output = app.add_option("--output", args.output, "Where to write the outputs, likewise");
    input->needs(output);
    output->needs(input);
    app.add_option("--json", args.json, "Where to write the model's figures");
    app.add_option("--image", args.image,
                   "Where to write the constants and command streams, as they would be in flash");
    app.add_flag("--disassemble", args.disassemble, "Print the command streams");
}

}  // namespace run

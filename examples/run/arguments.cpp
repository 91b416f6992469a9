// The command line. This is the only source file that uses CLI11.
#include "arguments.hpp"

#include "compile.hpp"

#include <npuq/compiler/settings.hpp>

#include <CLI/CLI.hpp>

#include <map>

namespace run {
namespace {

// The limits on the bytes that a memory gives in one cycle. The upper one is the width of the Ethos-U65's bus.
constexpr double slowest_rate = 0.01;
constexpr double fastest_rate = 16;

// The limits on the clock, in MHz. The upper one catches a figure in hertz.
constexpr double slowest_clock = 0.001;
constexpr double fastest_clock = 10000;

/// An option whose value is one of some words.
template <class T, class Field>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Field& field, const std::map<std::string, T>& words,
                        const std::string& help) {
    return app
        .add_option_function<std::string>(name, [&field, words](const std::string& word) { field = words.at(word); },
                                          help)
        ->check(CLI::IsMember(words));
}

std::map<std::string, int> targets() {
    std::map<std::string, int> all{{"cpu", npuq::compiler::settings::no_npu}};
    for (int npu = 0; npu < npuq::ethosu::npu_count; ++npu) all.emplace(npuq::ethosu::npu_name(npu), npu);
    return all;
}

void declare_compiling(CLI::App& app, arguments& args) {
    using npuq::goal, npuq::memory_mode;
    npuq::options& chosen = args.options;
    app.option_defaults()->group("Compiling");
    add_choice(app, "--target,--accelerator-config", args.npu, targets(),
               "What to compile for. Default: the NPU of a file from Vela, else cpu");
    add_choice<goal>(app, "--optimise", chosen.optimise,
                     {{"speed", goal::speed}, {"size", goal::size}, {"Performance", goal::speed}, {"Size", goal::size}},
                     "Fewest cycles, or least SRAM. Default: speed");
    app.add_option("--sram-limit,--arena-cache-size", args.sram_limit,
                   "Take the fastest schedule within so many bytes of SRAM")
        ->check(CLI::Range(0, npuq::limits::arena_bytes));
    app.add_option("--flash-limit", chosen.flash_limit, "Refuse a model that needs more bytes of flash")
        ->check(CLI::Range(0, npuq::limits::file_bytes));
    app.add_flag("--keep-inputs", chosen.keep_inputs, "Leave the inputs as they are during a run");
    app.add_flag("--integer-edges", chosen.integer_edges, "Drop the float conversions at the inputs and outputs");
    app.add_option("--scales", args.scales,
                   "A JSON file with the scale and zero_point of the inputs and outputs of a TOSA model");
    app.add_flag("--caller-inputs", chosen.caller_inputs, "Leave the inputs out of the arena");
    app.add_flag_callback("--allow-cpu", [&chosen] { chosen.allow_cpu = npuq::every_operator; },
                          "Run on the CPU what the NPU cannot run");
    app.add_flag_callback("--allow-inexact", [&chosen] { chosen.allow_inexact = npuq::every_operator; },
                          "Use NPU forms that can be off by one");

    app.option_defaults()->group("The board's memory");
    CLI::Option* memory = add_choice<memory_mode>(
        app, "--memory", chosen.memory,
        {{"shared-sram", memory_mode::shared_sram},
         {"sram-only", memory_mode::sram_only},
         {"dedicated-sram", memory_mode::dedicated_sram}},
        "Where the NPU finds its memory. Default: dedicated-sram on Ethos-U65, else shared-sram");
    CLI::Option* flash =
        app.add_option(
               "--flash-rate", chosen.timings.external.bytes_per_cycle,
               "Bytes that the external memory gives in a cycle of the NPU. Default: 1, or 3.75 with dedicated SRAM")
            ->check(CLI::Range(slowest_rate, fastest_rate))
            ->each([&chosen](const std::string& /*rate*/) { chosen.timings.external.is_default = false; });
    CLI::Option* sram = app.add_option("--sram-rate", chosen.timings.sram.bytes_per_cycle,
                                       "The same for SRAM. Default: the width of the NPU's bus")
                            ->check(CLI::Range(slowest_rate, fastest_rate));
    CLI::Option* config = app.add_option("--config", args.configs,
                                         "The path of a vela.ini. Vela's own is in its package, under config_files")
                              ->allow_extra_args(false);
    app.add_option("--system-config", args.system_config, "Its section of timings")
        ->needs(config)
        ->excludes(flash, sram);
    app.add_option("--memory-mode", args.memory_mode, "Its memory mode, such as Shared_Sram")->excludes(memory);
}

void declare(CLI::App& app, arguments& args) {
    app.add_option("model", args.model, "A .tflite or .tosa file, or one that Vela has compiled")->required();
    declare_compiling(app, args);

    app.option_defaults()->group("Running");
    CLI::Option* input =
        app.add_option(
               "--input", args.inputs,
               "The raw bytes of every input in order, for one run or several. Or once for each input, raw or .npy")
            ->allow_extra_args(false);
    app.add_option("--output", args.outputs, "Where to write the outputs, likewise")
        ->allow_extra_args(false)
        ->needs(input);
    add_choice(app, "--compare", args.other_npu, targets(), "Name the first layer whose result differs on this target")
        ->needs(input);

    app.option_defaults()->group("Results");
    app.add_flag("--report", args.report,
                 "Print the figures, a table of the layers, and the trade-off between SRAM and cycles");
    app.add_option("--json", args.json, "Write the figures, the layers and the plan of the arena as JSON");
    app.add_option("--html", args.html,
                   "Write the report as a page, with charts of the arena, the cycles and the trade-off");
    app.add_option("--clock", args.clock_mhz,
                   "The NPU's clock in MHz, for the times. Default: core_clock of --system-config, else 500")
        ->check(CLI::Range(slowest_clock, fastest_clock));
    app.add_option("--emit", args.emit,
                   "Write the compiled model as Vela would, for TFLite Micro or npuq::loaded_model");
    app.add_option("--image", args.image, "Write the constants and command streams, as they would be in flash");
    app.add_flag("--disassemble", args.disassemble, "Print the command streams");
    app.add_flag("--tradeoff", args.tradeoff,
                 "Print the cycles that each amount of SRAM gives, from size mode to speed mode");
    app.add_option("--print-after", args.print_after, "Print the model after this stage of the compiler")
        ->allow_extra_args(false)
        ->check(CLI::IsMember(stage_names()));

    app.footer(R"(With nothing to run, print or write, it prints a summary in a terminal, and else the figures as JSON.
The exit status is 1 if the model or the data is refused, and 2 for wrong usage.

Examples:
  npuq-run kws.tflite --target ethos-u55-128 --report
  npuq-run kws.tflite --target ethos-u55-128 --input x.npy --output y.npy
  npuq-run kws.tflite --accelerator-config ethos-u55-256 --config vela.ini \
      --system-config My_Board --memory-mode Shared_Sram --emit kws_vela.tflite)");
    app.parse_complete_callback([&args] {
        if (!args.inputs.empty() && args.outputs.empty() && !args.other_npu)
            throw CLI::RequiresError{"--input", "--output or --compare"};
        if (!args.configs.empty() && args.system_config.empty() && args.memory_mode.empty())
            throw CLI::RequiresError{"--config", "--system-config or --memory-mode"};
    });
}

}  // namespace

std::optional<exit_status> parse_arguments(int argc, char** argv, arguments& args) {
    CLI::App app{"Compiles a TFLite or TOSA model, and runs it on the CPU or on a simulated Ethos-U.", "npuq-run"};
    declare(app, args);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& usage) {
        return app.exit(usage) == 0 ? succeeded : wrong_usage;
    }
    return std::nullopt;
}

}  // namespace run

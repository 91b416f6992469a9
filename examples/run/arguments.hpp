#pragma once

#include <npuq/plan/options.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace run {

enum exit_status : int { succeeded = 0, refused = 1, wrong_usage = 2 };

/// What the command line asks for. A path or a name is empty if its option is not given.
struct arguments {
    std::filesystem::path model, scales, json, html, image, emit;
    std::vector<std::filesystem::path> inputs, outputs, configs;
    std::optional<int> npu, other_npu;  ///< as compiler::settings has them; none if the user names no target
    npuq::options options;
    std::optional<int> sram_limit;
    std::optional<double> clock_mhz;  ///< of the NPU
    std::string system_config, memory_mode;
    std::vector<std::string> print_after;
    bool report = false, disassemble = false, tradeoff = false;

    /// Whether some options come from sections of Vela's configuration.
    bool uses_vela_config() const { return !system_config.empty() || !memory_mode.empty(); }
};

/// Fills `args` from the command line. If it prints the help or a complaint instead, it returns the status with which
/// the program must end.
std::optional<exit_status> parse_arguments(int argc, char** argv, arguments& args);

}  // namespace run

// The cycle estimate of streams that were timed on a board:  timed_streams ../shared/timed-streams
#include <npuq/estimate.hpp>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>

int main(int argc, char** argv) try {
    if (argc != 2) return 2;
    // Renesas RA8P1: an Ethos-U55-256 at 500 MHz, with both memories taken to give 8 bytes in every other cycle.
    const npuq::ethosu::system board{npuq::ethosu::configurations[3], {}, {{4, 32, 32}, {4, 128, 64}}};
    const std::filesystem::path folder = argv[1];
    std::ifstream table{folder / "latency.tsv"};
    std::string line, name;
    std::getline(table, line);
    std::puts("| stream | board, ms | estimate, ms | error |\n| --- | --: | --: | --: |");
    for (double measured = 0; std::getline(table, line) && std::istringstream{line} >> name >> measured;) {
        std::ifstream file{folder / name, std::ios::binary};
        const std::string payload{std::istreambuf_iterator<char>{file}, {}};
        const double estimate =
            static_cast<double>(npuq::estimate_cycles(std::as_bytes(std::span{payload}), board)) / 500e3;
        std::printf("| %s | %g | %.3f | %+.0f%% |\n", name.c_str(), measured, estimate,
                    100 * (estimate / measured - 1));
    }
} catch (const npuq::simulation::fault& problem) {
    return std::puts(problem.words.data()), 1;
} catch (const std::exception& problem) {
    return std::puts(problem.what()), 1;
}

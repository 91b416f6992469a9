#pragma once

#include <npuq/host/floor.hpp>
#include <npuq/plan/program.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

// The figures of a compiled model, as plain data. host/summary.hpp gathers them, and report.hpp prints them.
namespace npuq {

/// A schedule that is faster than every one with less SRAM.
struct tradeoff_point {
    options chosen;  ///< these give it
    plan::statistics size;
    i64 estimated_cycles = 0;
};

/// The estimated bytes that the NPU moves through its port to one memory.
struct memory_traffic {
    i64 read = 0, written = 0;  ///< feature maps
    i64 constants = 0;          ///< weights, LUTs and commands that are read, and staged copies that are written

    i64 total() const { return read + written + constants; }

    memory_traffic& operator+=(const memory_traffic& more) {
        read += more.read;
        written += more.written;
        constants += more.constants;
        return *this;
    }
};

/// What the NPU waits for during a cycle.
enum class bottleneck : int {
    compute,   ///< the multipliers or the output stage
    sram,      ///< a kernel's own traffic with the SRAM
    external,  ///< or with the external memory
    fetching,  ///< a DMA, or commands
    latency,   ///< the first block of a kernel to come in, or the last to go out
};
inline constexpr std::size_t bottleneck_count = 5;

/// What the compiler made of a model. docs/report.md explains each figure.
struct summary {
    struct tensor {
        std::string name, type;
        std::vector<int> shape;
        i64 bytes = 0;
        std::optional<npuq::scaling> scaling{};
    };

    struct layer {
        int index = 0;  ///< of its operator in the model
        std::string type, output;
        std::string place{}, reason{};  ///< "npu", "cpu", or "none" if nothing is left of it to run
        i64 estimated_cycles = 0;       ///< of the NPU
        i64 constant_bytes = 0;
        cycle_floor floor{};
        std::vector<int> shape{};     ///< of its first output
        std::optional<int> joined{};  ///< the layer that does its work, if it is fused
        i64 runs = 1;                 ///< in a loop whose count is known
        i64 macs = 0;
        i64 skipped_macs = 0;  ///< those of `macs` that belong to dead channels
        i64 sram_bytes = 0;    ///< of the arena, that hold data while it runs
        i64 cpu_instructions = 0;
        memory_traffic sram_traffic{}, external_traffic{};
        std::array<i64, bottleneck_count> cycles_by_bottleneck{};

        /// The one that takes most of its cycles, if it has any.
        std::optional<bottleneck> limit() const {
            if (estimated_cycles == 0) return {};
            return static_cast<bottleneck>(std::ranges::max_element(cycles_by_bottleneck) -
                                           cycles_by_bottleneck.begin());
        }
    };

    enum class contents : int { input, output, feature_map, rolling_buffer, staged_constants };

    /// A buffer of the arena, and the positions in `timeline` during which it holds data.
    struct block {
        std::string name;
        i64 offset = 0, bytes = 0;
        int first = 0, last = 0;
        contents kind = contents::feature_map;
    };

    std::string target, cpp;  ///< `cpp` is what follows the source in `npuq::model<...>`
    plan::statistics size;
    i64 estimated_cycles = 0;
    cycle_floor floor{};  ///< the sums over the layers
    /// Layers compute one after another, but their constants can be fetched ahead. So this is the larger of the floor
    /// of the flash, and the sum of whichever of the multipliers and the output stage is slower in each layer.
    i64 floor_cycles = 0;
    std::vector<layer> layers{};
    std::vector<block> arena{};
    std::vector<int> timeline{};  ///< the operator of each piece of work, in their order

    std::vector<tensor> inputs{}, outputs{};
    int multipliers = 0;  ///< of the NPU, or 0 without one
    memory_mode memory = memory_mode::shared_sram;
    i64 macs = 0, skipped_macs = 0;
    i64 npu_macs = 0;  ///< those that the NPU carries out
    i64 cpu_instructions = 0;
    memory_traffic sram_traffic{}, external_traffic{};
    i64 peak_bytes = 0;  ///< the most bytes of the arena's SRAM that hold data at once
    int peak_step = 0;   ///< the position in `timeline` where they first do

    // `summarize` leaves these two as they are, for the caller to set.
    double clock_mhz = 500;  ///< of the NPU
    std::vector<tradeoff_point> tradeoff{};

    bool has_npu() const { return multipliers > 0; }
    double milliseconds(i64 cycles) const { return static_cast<double>(cycles) / clock_mhz / 1000; }
    double share_of_cycles(const layer& l) const { return ratio(l.estimated_cycles, estimated_cycles); }

    /// The share of the multipliers that are busy, on average.
    double mac_use() const { return ratio(npu_macs, estimated_cycles * multipliers); }
    double mac_use(const layer& l) const { return ratio(l.macs - l.skipped_macs, l.estimated_cycles * multipliers); }

  private:
    static double ratio(i64 part, i64 whole) {
        return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
    }
};

namespace host {

/// The layers of a summary that is being gathered, by their index.
using layer_map = std::map<int, summary::layer>;

inline std::string string_of(byte_view name) { return {name.data, name.data + name.size}; }

}  // namespace host
}  // namespace npuq

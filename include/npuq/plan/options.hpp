#pragma once

#include <npuq/base/erased.hpp>
#include <npuq/base/small_list.hpp>
#include <npuq/ir/graph.hpp>

namespace npuq {

enum class goal : int { speed, size };

/// Where the NPU finds its memory, by Vela's names.
enum class memory_mode : int {
    shared_sram,     ///< constants in flash, the arena in SRAM
    sram_only,       ///< constants and arena in SRAM
    dedicated_sram,  ///< constants and arena in external memory, and SRAM of the NPU's own as fast memory
    of_target,       ///< the mode that the driver's default routing serves: dedicated on Ethos-U65, and else shared
};

/// One memory as the NPU sees it, in the NPU's cycles.
struct memory_timing {
    float bytes_per_cycle = 16;  ///< the NPU's bus caps it at 8 on Ethos-U55, and 16 on Ethos-U65
    int burst_bytes = 32;
    int latency = 32;
    bool is_default = false;  ///< the user has not given it, so it depends on the memory mode

    friend constexpr bool operator==(const memory_timing&, const memory_timing&) = default;
};

/// By default those of Vela's Ethos_U55_High_End_Embedded. With dedicated SRAM the external memory holds the arena, so
/// there it is by default the DRAM of Ethos_U65_High_End.
struct memory_timings {
    memory_timing sram{};
    memory_timing external{.bytes_per_cycle = 1, .burst_bytes = 128, .latency = 64, .is_default = true};

    friend constexpr bool operator==(const memory_timings&, const memory_timings&) = default;
};

/// Some types of operator: `{op::maximum{}, op::softmax{}}`, or `every_operator`.
struct operator_set {
    small_list<u32, 32> ids;
    bool everything = false;

    constexpr operator_set() = default;

    template <operator_attributes... Ops>
    constexpr operator_set(const Ops&... /*operators*/) : ids{id_of<Ops>...} {}

    constexpr bool contains(u32 id) const { return everything || ids.contains(id); }
};

inline constexpr operator_set every_operator = [] {
    operator_set all;
    all.everything = true;
    return all;
}();

/// The fast memory that a model may use if the user gives no limit. It is Vela's default too.
inline constexpr int default_fast_memory_bytes = 384 * 1024;

/// The scales and zero points of the inputs or of the outputs of a TOSA model, in their order. A scale of 0 leaves that
/// tensor plain.
using edge_scales = small_list<scaling, 16>;

struct options {
    goal optimise = goal::speed;
    int sram_limit = limits::arena_bytes;
    int flash_limit = limits::file_bytes;
    memory_mode memory = memory_mode::of_target;
    memory_timings timings{};
    bool keep_inputs = false;      ///< a run leaves its inputs as they are
    bool caller_inputs = false;    ///< the inputs are not in the arena: `run` takes them where they are
    bool integer_edges = false;    ///< inputs and outputs that the model only converts from and to float stay quantized
    operator_set allow_cpu{};      ///< may run on the CPU when the NPU cannot run them
    operator_set allow_inexact{};  ///< may take a faster NPU form that can be off by one
    edge_scales input_scales{};    ///< a TOSA file has none
    edge_scales output_scales{};

    constexpr bool has_sram_limit() const { return sram_limit < limits::arena_bytes; }
    constexpr bool saves_memory() const { return optimise == goal::size || has_sram_limit(); }
};

}  // namespace npuq

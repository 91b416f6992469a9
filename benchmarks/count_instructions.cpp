// Runs one static model on an emulated Cortex-M55, and prints the instructions of each run. See instructions.py.
#include <npuq/npuq.hpp>

#include <cstring>

#include "../examples/cortex_m55/board.h"
#include "instruction_counter.hpp"

namespace {

constexpr unsigned char bytes[] =
#include MODEL
    ;

#ifdef SMALL
using Net = npuq::model<bytes, npuq::cpu, {.optimise = npuq::goal::size}>;
#else
using Net = npuq::model<bytes, npuq::cpu>;
#endif

[[gnu::section(".bss.arena")]] npuq::arena<Net> arena;

/// What QEMU's loader puts in DDR. The inputs of all runs follow it, and then their expected outputs.
struct trial {
    npuq::u32 input_bytes;
    npuq::u32 enough_instructions;  ///< No further run starts after so many.
};

const auto* const given = reinterpret_cast<const trial*>(0x68000000);  // NOLINT(performance-no-int-to-ptr)

template <std::size_t... Index>
void fill_inputs(const Net& net, const std::byte*& next, std::index_sequence<Index...> /*all*/) {
    for (const std::span<std::byte> input : {std::span<std::byte>{net.input<Index>().bytes()}...})
        for (std::byte& value : input) value = *next++;
}

/// Whether the values are those at `next`, which moves past them. Floats may differ in their last bits.
template <class T>
bool matches(const T* values, std::size_t bytes, const std::byte*& next) {
    constexpr float tolerance = std::floating_point<T> ? 1e-4F : 0;
    for (std::size_t i = 0; i < bytes / sizeof(T); ++i, next += sizeof(T)) {
        T expected{};
        std::memcpy(&expected, next, sizeof expected);
        if (!(npuq::abs(static_cast<float>(values[i] - expected)) <= tolerance)) return false;
    }
    return true;
}

template <std::size_t... Index>
bool outputs_match(const Net& net, const std::byte*& next, std::index_sequence<Index...> /*all*/) {
    return (matches(net.output<Index>().data(), net.output<Index>().bytes().size(), next) && ...);
}

/// It is a function of its own so that a trace shows where a run begins and ends.
[[gnu::noinline]] bool run_model(Net& net) { return static_cast<bool>(net.run()); }

}  // namespace

int main() {
    const instruction_counter counter;
    Net net{arena};
    const auto* inputs = reinterpret_cast<const std::byte*>(given + 1);
    const std::byte* const inputs_end = inputs + given->input_bytes;
    const std::byte* expected = inputs_end;
    for (npuq::u32 total = 0; inputs < inputs_end && total <= given->enough_instructions;) {
        fill_inputs(net, inputs, std::make_index_sequence<Net::input_count>{});
        bool succeeded = false;
        const npuq::u32 instructions = counter.count([&] { succeeded = run_model(net); });
        if (!succeeded) return board_print("the run failed\n"), 1;
        if (!outputs_match(net, expected, std::make_index_sequence<Net::output_count>{}))
            return board_print("wrong output\n"), 1;
        board_print_number(instructions);
        board_print(" ");
        total += instructions;
    }
    board_print_number(Net::arena_bytes);
}

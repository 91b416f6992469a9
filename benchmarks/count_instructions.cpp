// Runs one static model on an emulated Cortex-M55, and prints the instructions of each run. See cortex_m55.py.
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

/// What QEMU's loader puts in DDR: the count of runs, and then the input and the expected output of each.
const auto* const runs = reinterpret_cast<const std::byte*>(0x68000000);  // NOLINT(performance-no-int-to-ptr)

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

}  // namespace

int main() {
    const instruction_counter counter;
    Net net{arena};
    const std::byte* next = runs + 1;
    for (int run = 0; run < static_cast<int>(*runs); ++run) {
        for (std::byte& value : net.input<0>().bytes()) value = *next++;
        npuq::status result;
        const npuq::u32 instructions = counter.count([&] { result = net.run(); });
        if (!result) return 1;
        const auto output = net.output<0>();
        if (!matches(output.data(), output.bytes().size(), next)) return board_print("wrong output\n"), 1;
        board_print_number(instructions);
        board_print(" ");
    }
    board_print_number(Net::arena_bytes);
}

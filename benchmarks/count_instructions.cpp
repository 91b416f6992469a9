// Runs one static model on an emulated Cortex-M55, and prints the instructions of each run. See cortex_m55.py.
#include <npuq/npuq.hpp>

#include "../examples/cortex_m55/board.h"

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

struct system_tick {
    npuq::u32 control, reload, current;
};

}  // namespace

int main() {
    auto& tick = *reinterpret_cast<volatile system_tick*>(0xe000e010);  // NOLINT(performance-no-int-to-ptr)
    tick.reload = 0xffffff;
    tick.current = 0;
    tick.control = 5;
    while (tick.current == 0) {
    }
    Net net{arena};
    const std::byte* next = runs + 1;
    for (int run = 0; run < static_cast<int>(*runs); ++run) {
        for (std::byte& value : net.input<0>().bytes()) value = *next++;
        const npuq::u32 before = tick.current;
        if (!net.run()) return 1;
        const npuq::u32 after = tick.current;
        for (const std::byte value : net.output<0>().bytes())
            if (value != *next++) return board_print("wrong output\n"), 1;
        board_print_number(((before - after) & 0xffffff) * 125 / 4);
        board_print(" ");
    }
    board_print_number(Net::arena_bytes);
}

// The keyword spotter on the Cortex-M55 of ../cortex_m55. A debugger, or QEMU's loader, puts the WAV file into the DDR.
#include "../cortex_m55/board.h"
#include "spotter.hpp"

int main() {
    constexpr int room = 1 << 20;
    const verdict found =
        spot_keyword({reinterpret_cast<const npuq::u8*>(0x68000000), room});  // NOLINT(performance-no-int-to-ptr)
    board_print(found.word != nullptr ? npuq::format(found.word, " (", found.percent, "%)\n").data()
                                      : npuq::format(found.problem, '\n').data());
    return found.word != nullptr ? 0 : 1;
}

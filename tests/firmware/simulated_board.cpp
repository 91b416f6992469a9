// Runs the board check on the double of Arm's driver: first on each NPU until it finds its own, and then with each
// fault planted in that NPU. test_board_check.py reads what this prints.
#include "../../examples/board_check/board_check.h"
#include "../../examples/cortex_m55/board.h"

#include <ethosu_driver.h>

#include <npuq/backends/ethosu/npus.hpp>
#include <npuq/backends/ethosu/u55/registers.hpp>

#include <cstring>
#include <utility>

namespace {

using namespace npuq;

enum class fault : int { none, minimum_is_maximum, does_nothing, hangs, bus_error };

fault planted = fault::none;
const void* last_payload = nullptr;
unsigned now = 0;

/// Both generations have the same numbers for this command and its modes.
constexpr u32 elementwise(ethosu::elementwise_mode mode) {
    return static_cast<u32>(mode) << 16 | static_cast<u32>(ethosu::code::elementwise);
}

/// Returns a copy of a payload in which each minimum is a maximum.
const u32* with_maximums(const u32* payload, int words) {
    constexpr u32 has_second_word = 0x4000;
    alignas(16) static u32 copy[8192];
    std::memcpy(copy, payload, sizeof(u32) * to_size(words));
    for (int i = ethosu::payload::header_bytes / 4; i < words; i += (copy[i] & has_second_word) != 0 ? 2 : 1)
        if (copy[i] == elementwise(ethosu::elementwise_mode::min)) copy[i] = elementwise(ethosu::elementwise_mode::max);
    return copy;
}

/// The NPU works, and raises its interrupt, while the check reads the clock.
unsigned milliseconds() {
    constexpr u32 bus_fault = 1U << 2, end_reached = 1U << 5;
    ethosu_driver& npu = *registered_drivers;
    if (npu.job.state != ETHOSU_JOB_RUNNING || planted == fault::hangs) return now += 100;
    const auto* const payload = static_cast<const u32*>(npu.job.custom_data_ptr);
    const int words = npu.job.custom_data_size / 4;
    if (planted == fault::none && std::exchange(last_payload, payload) != payload) {
        board_print("{");
        for (int i = 0; i < words; ++i) board_print_number(payload[i]), board_print(" ");
        board_print("}");
    }
    if (planted == fault::minimum_is_maximum) npu.job.custom_data_ptr = with_maximums(payload, words);
    if (planted == fault::does_nothing) npu.dev.reg->next_status = end_reached;
    if (planted == fault::bus_error) npu.dev.reg->next_status = bus_fault;
    ethosu_irq_handler(&npu);
    return now;
}

int run(const char* title, unsigned (*clock)()) {
    board_print(title);
    const int failures = board_check(board_print, clock);
    board_print_number(static_cast<unsigned>(failures));
    return failures;
}

}  // namespace

int main() {
    for (int npu = 0;; ++npu) {
        if (npu == ethosu::npu_count) return 1;
        registered_drivers->dev.reg->configuration = npu;
        if (run("# search\n", milliseconds) == 0) break;
    }
    for (const fault next : {fault::minimum_is_maximum, fault::does_nothing, fault::hangs, fault::bus_error}) {
        planted = next;
        run("# fault\n", milliseconds);
    }
    run("# no clock\n", nullptr);
}

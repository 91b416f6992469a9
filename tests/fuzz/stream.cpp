// Payloads and command streams, through the disassembler, the cycle estimate and the simulator. The first byte chooses
// the NPU, and the next two give the size of the payload. The constants follow it.
#include <npuq/estimate.hpp>
#include <npuq/simulator/any_machine.hpp>

#include <vector>

using namespace npuq;

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    if (size < 3) return 0;
    const std::span all = std::as_bytes(std::span{data + 3, size - 3});
    const auto split = all.begin() + min(std::ssize(all), data[1] | data[2] << 8);
    const std::vector<std::byte> payload(all.begin(), split), constants(split, all.end());
    std::vector<std::byte> arena(1 << 13, std::byte{7}), state(256);
    const int npu = data[0] % ethosu::npu_count;
    try {
        simulation::disassemble_any(payload);
        estimate_cycles(payload, compiler::settings{npu}, [](int, i64) {});
    } catch (const simulation::fault&) {  // NOLINT(bugprone-empty-catch): that is how they refuse
    }
    static_cast<void>(simulation::any_machine{npu}.invoke({payload, constants, arena, arena, state}));
    return 0;
}

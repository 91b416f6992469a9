// Payloads and command streams, through the disassembler, the cycle estimate, the loader's check and the simulator. The
// first byte chooses the NPU, and the next two give the size of the payload. The constants follow it.
#include <npuq/estimate.hpp>
#include <npuq/loader/stream_check.hpp>
#include <npuq/simulator/any_machine.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace npuq;

namespace {

template <int... Npu>
bool accepts(int npu, byte_view payload, const loader::region_sizes& sizes,
             std::integer_sequence<int, Npu...> /*all*/) {
    return ((npu == Npu && !loader::check_payload<Npu>(payload, sizes).fault) || ...);
}

/// Runs a stream in the smallest regions in which the loader accepts it. The simulator must find no access outside
/// them.
void run_within_checked_bounds(int npu, std::span<const std::byte> payload, std::vector<std::byte> constants) {
    constexpr int most_bytes = 1 << 16;
    const auto accepted = [&](const loader::region_sizes& sizes) {
        return accepts(npu, view_of(payload), sizes, std::make_integer_sequence<int, ethosu::npu_count>{});
    };
    loader::region_sizes sizes{{most_bytes, most_bytes, most_bytes}};
    if (!accepted(sizes)) return;
    for (int& bytes : sizes.bytes)
        for (int step = most_bytes; step > 0; step /= 2)
            if (bytes >= step && (bytes -= step, !accepted(sizes))) bytes += step;

    constants.resize(to_size(sizes.bytes[ethosu::constant_region]));
    std::vector<std::byte> arena(to_size(sizes.bytes[ethosu::arena_region])),
        fast(to_size(sizes.bytes[ethosu::fast_region]));
    simulation::any_machine machine{npu};
    const std::string_view outcome =
        machine
            .invoke(
                {.payload = payload, .constants = constants, .arena = arena, .fast_memory = fast, .from_vela = true})
            .message();
    for (const char* escape : {"lie outside region", "read-only", "has no region", "beyond the 2048", "its table area"})
        if (outcome.find(escape) != std::string_view::npos)
            std::fwrite(outcome.data(), 1, outcome.size(), stderr), std::abort();
}

}  // namespace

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
    run_within_checked_bounds(npu, payload, constants);
    return 0;
}

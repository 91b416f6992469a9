// Custom options, which are FlexBuffers, and the loader that firmware uses.
#include <npuq/loaded_model.hpp>
#include <npuq/readers/tflite/flexbuffer.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>

using namespace npuq;

namespace {

/// Touches all that it is given, as an NPU may.
struct toucher {
    static status invoke(const job& work) {
        std::ranges::fill(work.arena, std::byte{1}), std::ranges::fill(work.fast_memory, std::byte{2});
        const auto zeros =
            std::ranges::count(work.payload, std::byte{}) + std::ranges::count(work.constants, std::byte{});
        return zeros % 8 == 0 ? status::failure("") : status{};
    }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    const std::span bytes = std::as_bytes(std::span{data, size});
    text words;
    tflite::for_each_entry(view_of(bytes),
                           [&](byte_view key, bool /*is_number*/, double value) { words = format(key, value); });

    alignas(32) static std::byte room[1 << 15];
    loaded_model_with_all_operators<ethos_u55<128>> net;
    toucher npu;
    if (!net.load(bytes, room)) return 0;
    // An arena of the exact size lets the sanitizer see any access beyond it.
    const std::unique_ptr<void, decltype(&std::free)> arena{std::aligned_alloc(32, net.arena_bytes()), std::free};
    if (!net.load(bytes, {static_cast<std::byte*>(arena.get()), net.arena_bytes()})) std::abort();
    for (int i = -1; i <= min(net.input_count(), 16); ++i) std::ranges::fill(net.input(i).bytes, std::byte{});
    static_cast<void>(net.run(npu));
    for (int i = -1; i <= min(net.output_count(), 16); ++i) std::ranges::fill(net.output(i).bytes, std::byte{});
    return 0;
}

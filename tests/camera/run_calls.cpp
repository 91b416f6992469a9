// Makes the calls in the file "calls", and writes what they give to the file "results". test_camera.py has the same
// fields in the same order. Every buffer is a block of the heap of exactly its size, for AddressSanitizer.
#include <npuq/camera.hpp>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

using namespace npuq;

std::FILE *calls, *results;

template <class T = int>
T take() {
    T value{};
    if (std::fread(&value, sizeof value, 1, calls) != 1) std::abort();
    return value;
}

void give(const void* data, std::size_t bytes) {
    const auto count = static_cast<u32>(bytes);
    std::fwrite(&count, sizeof count, 1, results);
    if (bytes > 0) std::fwrite(data, 1, bytes, results);
}

void give(const status& result) { give(result.message(), std::strlen(result.message())); }

/// Bytes that start `offset` after an aligned address.
struct buffer {
    std::size_t offset = to_size(take());
    std::vector<std::byte> block = std::vector<std::byte>(offset + to_size(take()));
    std::span<std::byte> bytes = std::span{block}.subspan(offset);

    buffer() {
        if (!bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, calls) != 1) std::abort();
    }
};

camera::tensor_ref tensor_in(const buffer& memory) {
    return {memory.bytes, take<element_type>(), take<shape>(), take<scaling>()};
}

void call_fill() {
    const buffer input, pixels;
    const camera::tensor_ref tensor = tensor_in(input);
    const camera::frame from{pixels.bytes, take(), take(), take<camera::pixel_format>(), take(), take() != 0};
    const auto normalise = take<camera::normalisation>();
    const camera::fill_options options{take<camera::rectangle>(), take<camera::fit>(), take<camera::interpolation>(),
                                       take(), take() != 0};
    const camera::placement placed = camera::fill(tensor, from, normalise, options);
    const camera::rectangle rectangles[] = {placed.source, placed.picture};
    give(placed);
    give(input.bytes.data(), input.bytes.size());
    give(rectangles, sizeof rectangles);
}

enum class call : int { end, fill, yolov5, yolov8, split_yolov8, fomo };

void call_decoder(call decoder) {
    const buffer first, second;
    const camera::tensor_ref one = tensor_in(first), other = tensor_in(second);
    const camera::const_tensor_ref head{one}, scores{other};
    const auto crop = take<camera::rectangle>();
    const int width = take(), height = take();
    const camera::placement placed = camera::place(crop, width, height, take<camera::fit>());
    std::vector<detection> room(to_size(take()));
    const camera::yolo_options options{take(), take<float>(), take(), take() != 0};
    const camera::decoded found = decoder == call::yolov5   ? camera::decode_yolov5(head, placed, room, options)
                                  : decoder == call::yolov8 ? camera::decode_yolov8(head, placed, room, options)
                                  : decoder == call::split_yolov8
                                      ? camera::decode_yolov8(head, scores, placed, room, options)
                                      : camera::decode_fomo(head, placed, room, {.threshold = options.threshold});
    give(found);
    give(found.candidates.data(), found.candidates.size_bytes());
    give(&found.dropped, sizeof found.dropped);
}

}  // namespace

#ifdef __arm__
extern "C" void initialise_monitor_handles();
#endif

int main() {
#ifdef __arm__
    initialise_monitor_handles();
#endif
    calls = std::fopen("calls", "rb");
    results = std::fopen("results", "wb");
    if (calls == nullptr || results == nullptr) return 2;
    for (auto next = take<call>(); next != call::end; next = take<call>()) {
        if (next == call::fill) call_fill();
        else call_decoder(next);
    }
    return std::fclose(results);
}

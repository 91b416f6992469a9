// Prints the instructions of some calls of the camera's functions on an emulated Cortex-M55. camera.py runs it.
#include <npuq/camera.hpp>

#include "../examples/cortex_m55/board.h"
#include "instruction_counter.hpp"

namespace {

using namespace npuq;
using enum camera::pixel_format;

constexpr int frame_width = 320, frame_height = 240, side = 192, boxes = 756, classes = 80;
constexpr scaling probability{.scale = 1.0F / 255, .zero_point = -128};

[[gnu::section(".bss.arena")]] std::byte pixels[frame_width * frame_height * 3];
[[gnu::section(".bss.arena")]] alignas(float) std::byte tensor[side * side * 3 * sizeof(float)];

struct conversion {
    const char* name;
    camera::pixel_format format = rgb888;
    element_type type = element_type::int8;
    int channels = 3;
    camera::fill_options options{};
};

constexpr conversion conversions[] = {
    {.name = "RGB888"},
    {.name = "RGB888, nearest", .options = {.interpolation = camera::interpolation::nearest}},
    {.name = "RGB888, letterbox", .options = {.fit = camera::fit::letterbox}},
    {.name = "RGB888 to int16", .type = element_type::int16},
    {.name = "RGB888 to float", .type = element_type::float32},
    {.name = "RGB888 to grey", .channels = 1},
    {.name = "planar RGB", .format = planar_rgb},
    {.name = "RGB565", .format = rgb565},
    {.name = "YUYV", .format = yuyv},
    {.name = "YUYV to grey", .format = yuyv, .channels = 1},
    {.name = "grey to grey", .format = grey, .channels = 1},
};

/// Prints a line with the name, and the instructions or the failure.
void measure(const char* name, auto call) {
    status result;
    const u32 instructions = instruction_counter{}.count([&] { result = call(); });
    board_print(name);
    board_print(": ");
    if (result) board_print_number(instructions);
    else board_print(result.message());
    board_print("\n");
}

/// Fills a head with low scores, except that about one number in `rarity` is high.
void make_head(int rarity) {
    u32 state = 1;
    for (std::byte& number : tensor) {
        state = state * 1664525 + 1013904223;
        number = static_cast<std::byte>(
            (state >> 8) % static_cast<u32>(rarity) == 0 ? 100 : -127 + static_cast<int>(state >> 27));
    }
}

}  // namespace

int main() {
    for (u32 i = 0; std::byte & value : pixels) value = static_cast<std::byte>(i++ * 37);
    for (const conversion& c : conversions) {
        const camera::tensor_ref input{tensor, c.type, {1, side, side, c.channels}, probability};
        const camera::frame from{.pixels = pixels, .width = frame_width, .height = frame_height, .format = c.format};
        measure(c.name, [&] { return camera::fill(input, from, camera::zero_to_one, c.options); });
    }

    const camera::placement placed = camera::place({.width = frame_width, .height = frame_height}, side, side);
    const auto head = [](const shape& extents) {
        return camera::const_tensor_ref{tensor, element_type::int8, extents, probability};
    };
    detection room[64];
    make_head(100);
    measure("YOLOv5, 2268 boxes of 80 classes", [&] {
        return camera::decode_yolov5(head({1, 3 * boxes, 5 + classes}), placed, room, {.classes = classes});
    });
    measure("FOMO, 24x24 cells of 3 classes", [&] { return camera::decode_fomo(head({1, 24, 24, 4}), placed, room); });
    make_head(3000);
    measure("YOLOv8, 756 boxes of 80 classes",
            [&] { return camera::decode_yolov8(head({1, 4 + classes, boxes}), placed, room, {.classes = classes}); });
}

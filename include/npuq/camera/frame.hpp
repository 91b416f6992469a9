#pragma once

#include <npuq/base/device.hpp>

#include <cstddef>
#include <span>

// A camera's picture as it lies in memory. A component is one of the numbers that a pixel has there: red, green and
// blue; or Y, U and V; or grey.
namespace npuq::camera {

enum class pixel_format : int {
    rgb888,             ///< three bytes, red first
    bgr888,             ///< three bytes, blue first
    rgb565,             ///< 16 bits with red at the top, and the low byte first
    rgb565_big_endian,  ///< the same with the high byte first, as most sensors send it
    yuyv,               ///< YUV 4:2:2, in which two pixels share the bytes Y U Y V
    uyvy,               ///< the same in the order U Y V Y
    planar_rgb,         ///< all the rows of red, then those of green, then those of blue
    planar_bgr,         ///< the same with blue first
    grey,               ///< one byte
};

/// The most pixels along either side of a frame or an input. Offsets within a row then fit in 16-bit lanes.
inline constexpr int longest_side = 8192;

struct frame {
    std::span<const std::byte> pixels{};
    int width = 0, height = 0;
    pixel_format format = pixel_format::rgb888;
    int stride = 0;            ///< the bytes from one row to the next, or 0 if the rows have no gaps
    bool video_range = false;  ///< Y runs from 16 to 235, and U and V from 16 to 240. Only YUV formats have this
};

enum class colour_model : int { unknown, rgb, packed_rgb, yuv, grey };

/// Where a format keeps its components.
struct pixel_layout {
    colour_model colours = colour_model::unknown;
    int pixel_bytes = 1;  ///< from one pixel of a row to the next
    int planes = 1;
    /// The byte of each component within its pixel, or within its pair of pixels for U and V, or else its plane.
    /// Packed pixels have the places of their high and their low byte here.
    int places[3]{};
};

inline namespace NPUQ_ISA_NAME {

constexpr pixel_layout layout_of(pixel_format format) {
    using enum colour_model;
    switch (format) {
    case pixel_format::rgb888: return {.colours = rgb, .pixel_bytes = 3, .places = {0, 1, 2}};
    case pixel_format::bgr888: return {.colours = rgb, .pixel_bytes = 3, .places = {2, 1, 0}};
    case pixel_format::rgb565: return {.colours = packed_rgb, .pixel_bytes = 2, .places = {1, 0}};
    case pixel_format::rgb565_big_endian: return {.colours = packed_rgb, .pixel_bytes = 2, .places = {0, 1}};
    case pixel_format::yuyv: return {.colours = yuv, .pixel_bytes = 2, .places = {0, 1, 3}};
    case pixel_format::uyvy: return {.colours = yuv, .pixel_bytes = 2, .places = {1, 0, 2}};
    case pixel_format::planar_rgb: return {.colours = rgb, .planes = 3, .places = {0, 1, 2}};
    case pixel_format::planar_bgr: return {.colours = rgb, .planes = 3, .places = {2, 1, 0}};
    case pixel_format::grey: return {.colours = grey};
    }
    return {};
}

constexpr bool is_valid_side(int pixels) { return pixels >= 1 && pixels <= longest_side; }

constexpr int stride_of(const frame& from) {
    return from.stride != 0 ? from.stride : from.width * layout_of(from.format).pixel_bytes;
}

/// Says what is wrong with a frame, if anything is. Its last row need not reach to a whole stride.
constexpr status check(const frame& from) {
    const pixel_layout layout = layout_of(from.format);
    const bool is_yuv = layout.colours == colour_model::yuv;
    if (layout.colours == colour_model::unknown) return status::not_started("the frame's pixel format is unknown");
    if (!is_valid_side(from.width) || !is_valid_side(from.height))
        return status::not_started("the frame's width and height must be from 1 to 8192");
    if (is_yuv && from.width % 2 != 0) return status::not_started("a YUV 4:2:2 frame must have an even width");
    if (from.video_range && !is_yuv) return status::not_started("only a YUV frame can have the video range");
    const int row_bytes = from.width * layout.pixel_bytes;
    if (stride_of(from) < row_bytes) return status::not_started("the frame's stride is less than the bytes of a row");
    const i64 bytes = i64{stride_of(from)} * (from.height * layout.planes - 1) + row_bytes;
    if (from.pixels.data() == nullptr || from.pixels.size() < static_cast<u64>(bytes))
        return status::not_started("the frame has too few bytes for its size, stride and format");
    return {};
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera

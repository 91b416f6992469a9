#pragma once

#include <npuq/camera/frame.hpp>
#include <npuq/ir/box.hpp>

// Which part of a frame lies where in a model's input.
namespace npuq::camera {

struct rectangle {
    int left = 0, top = 0, width = 0, height = 0;
};

/// What happens if the crop has other proportions than the input.
enum class fit : int {
    stretch,    ///< each axis is scaled by itself
    letterbox,  ///< all of the crop keeps its proportions, in the middle of the input and between two borders
    cover,      ///< the middle of the crop keeps its proportions and fills the input
};

/// What `fill` did. As a status it says whether that succeeded, and the rest leads boxes back to the frame.
struct [[nodiscard]] placement : status {
    rectangle source{};         ///< the pixels of the frame that were used
    rectangle picture{};        ///< where they are in the input. All else is the letterbox's border
    int width = 0, height = 0;  ///< of the input

    /// Takes a box from pixels of the input to pixels of the frame, and clips it to `source`. Pixel 0 reaches from
    /// 0 to 1.
    NPUQ_PER_ISA constexpr box to_frame(const box& in_input) const {
        const auto along = [](float at, int start, int length, int source_start, int source_length) {
            const float inside = clamp(at - static_cast<float>(start), 0, static_cast<float>(length));
            return static_cast<float>(source_start) +
                   inside * static_cast<float>(source_length) / static_cast<float>(length);
        };
        const auto x = [&](float at) { return along(at, picture.left, picture.width, source.left, source.width); };
        const auto y = [&](float at) { return along(at, picture.top, picture.height, source.top, source.height); };
        return {
            .top = y(in_input.top), .left = x(in_input.left), .bottom = y(in_input.bottom), .right = x(in_input.right)};
    }
};

inline namespace NPUQ_ISA_NAME {

/// The largest rectangle in the middle of `outer` with the proportions of `like`, to the nearest pixel. An odd pixel of
/// the margins goes to the right or to the bottom.
constexpr rectangle inscribed(const rectangle& outer, const rectangle& like) {
    const auto scaled = [](int length, int times, int over) { return max((length * times + over / 2) / over, 1); };
    const int width = min(scaled(like.width, outer.height, like.height), outer.width);
    const int height = min(scaled(like.height, outer.width, like.width), outer.height);
    return {.left = outer.left + (outer.width - width) / 2,
            .top = outer.top + (outer.height - height) / 2,
            .width = width,
            .height = height};
}

/// Places a crop of a frame in an input of `width` by `height` pixels. `fill` calls this. Call it yourself for the
/// decoders if other hardware scales the picture.
constexpr placement place(const rectangle& crop, int width, int height, fit how = fit::stretch) {
    if (!is_valid_side(width) || !is_valid_side(height))
        return {status::not_started("the input's width and height must be from 1 to 8192")};
    if (!is_valid_side(crop.width) || !is_valid_side(crop.height))
        return {status::not_started("the crop's width and height must be from 1 to 8192")};
    if (crop.left < 0 || crop.top < 0 || crop.left > longest_side || crop.top > longest_side)
        return {status::not_started("the crop must lie inside the frame")};
    const rectangle whole{.width = width, .height = height};
    switch (how) {
    case fit::stretch: return {status{}, crop, whole, width, height};
    case fit::letterbox: return {status{}, crop, inscribed(whole, crop), width, height};
    case fit::cover: return {status{}, inscribed(crop, whole), whole, width, height};
    }
    return {status::not_started("the fit is unknown")};
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera

#pragma once

#include <npuq/camera/sampling.hpp>
#include <npuq/quant/scaling.hpp>

// Makes the channels of an input from the components of a frame. The coefficients are those of ITU-R BT.601.
namespace npuq::camera::inline NPUQ_ISA_NAME {

enum class channel : int { red, green, blue, grey };

/// The samples of each component, for one row of a strip.
using component_rows = strip_row[3];

/// A channel as a weighted sum of components, in levels.
struct colour_sum {
    float weights[3]{};
    float offset = 0;
};

/// The shares of red, green and blue in grey, which is also Y.
inline constexpr float red_share = 0.299F, green_share = 0.587F, blue_share = 0.114F;

/// U is blue less Y, and V is red less Y. Each is scaled to the range of levels, around the middle one.
constexpr colour_sum from_yuv(channel wanted, bool video_range) {
    constexpr float blue_per_u = 2 * (1 - blue_share), red_per_v = 2 * (1 - red_share), middle = 128;
    constexpr float per_u[] = {0, -blue_per_u * blue_share / green_share, blue_per_u, 0};
    constexpr float per_v[] = {red_per_v, -red_per_v * red_share / green_share, 0, 0};
    const float black = video_range ? 16 : 0;
    const float y = video_range ? white_level / 219.0F : 1, chroma = video_range ? white_level / 224.0F : 1;
    const float u = chroma * per_u[static_cast<int>(wanted)], v = chroma * per_v[static_cast<int>(wanted)];
    return {.weights = {y, u, v}, .offset = -black * y - middle * (u + v)};
}

/// Gives the samples of one channel.
class mixer {
  public:
    mixer(const frame& from, channel wanted) {
        const colour_model colours = layout_of(from.format).colours;
        const bool is_yuv = colours == colour_model::yuv;
        if (colours == colour_model::grey || (is_yuv && wanted == channel::grey && !from.video_range)) copied_ = 0;
        else if (!is_yuv && wanted != channel::grey) copied_ = static_cast<int>(wanted);
        const colour_sum sum =
            is_yuv ? from_yuv(wanted, from.video_range) : colour_sum{.weights = {red_share, green_share, blue_share}};
        for (int i = 0; i < 3; ++i) weights_[i] = round_half_away(sum.weights[i] * (1 << (15 - headroom_bits)));
        offset_ = round_half_away(sum.offset * (1 << sum_fraction_bits));
    }

    /// Returns one of `components`, or else `room` with their sum.
    const strip_row& mix(const component_rows& components, int width, strip_row& room) const {
        if (copied_ >= 0) return components[copied_];
        const lanes::numbers first = lanes::splat(weights_[0]), second = lanes::splat(weights_[1]),
                             third = lanes::splat(weights_[2]), offset = lanes::splat(offset_),
                             white = lanes::splat(white_level << sum_fraction_bits);
        for (int x = 0; x < width; x += lanes::count) {
            const lanes::numbers sum = offset + lanes::high_multiply(lanes::load(components[0] + x), first) +
                                       lanes::high_multiply(lanes::load(components[1] + x), second) +
                                       lanes::high_multiply(lanes::load(components[2] + x), third);
            lanes::store(room + x, lanes::clamped(sum, white) << headroom_bits);
        }
        return room;
    }

  private:
    /// A weight can exceed 2, and a sum twice white. So a sum has fewer bits of fraction than a sample.
    static constexpr int headroom_bits = 2, sum_fraction_bits = fraction_bits - headroom_bits;

    int copied_ = -1;  ///< the component that is the channel, if one is
    int weights_[3]{};
    int offset_ = 0;
};

}  // namespace npuq::camera::inline NPUQ_ISA_NAME

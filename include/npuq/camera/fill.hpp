#pragma once

#include <npuq/camera/colours.hpp>
#include <npuq/camera/placement.hpp>
#include <npuq/camera/tensor_ref.hpp>

// Fills a model's input from a frame.
//
// The work goes strip by strip (see sampling.hpp), and in each row by row. A row is sampled, mixed into channels and
// rounded to levels. A table then gives the stored number for each level, so normalising and quantizing are exact and
// cost one load.
namespace npuq::camera {

/// The real value that a model was trained to see for a level is `(level - mean) / deviation`. Each has an entry for
/// each channel of the input, in the input's order.
struct normalisation {
    float mean[3], deviation[3];
};

inline constexpr normalisation zero_to_one{.mean = {0, 0, 0}, .deviation = {255, 255, 255}};
inline constexpr normalisation minus_one_to_one{.mean = {127.5F, 127.5F, 127.5F},
                                                .deviation = {127.5F, 127.5F, 127.5F}};
inline constexpr normalisation zero_to_255{.mean = {0, 0, 0}, .deviation = {1, 1, 1}};
/// The means and deviations of ImageNet's red, green and blue, as torchvision's models take them.
inline constexpr normalisation imagenet{.mean = {123.675F, 116.28F, 103.53F}, .deviation = {58.395F, 57.12F, 57.375F}};

struct fill_options {
    rectangle crop{};  ///< the part of the frame to use. All zeros mean the whole frame
    camera::fit fit = fit::stretch;
    camera::interpolation interpolation = interpolation::bilinear;
    int border = 114;  ///< the level of a letterbox's borders. YOLO models are trained with this one
    bool bgr = false;  ///< the model takes blue first
};

inline namespace NPUQ_ISA_NAME {

/// An input as a picture. The steps are in elements.
struct input_layout {
    int channels = 0;  ///< 0 if the input is no picture
    int width = 0, height = 0;
    int channel_step = 0, column_step = 0;
};

/// Reads the last three axes as height, width and channels if they can be that, and else as channels, height and width.
constexpr input_layout layout_of(const shape& extents) {
    if (!has_last_axes(extents, 3)) return {};
    const int rank = extents.rank(), outer = extents[rank - 3], middle = extents[rank - 2], inner = extents[rank - 1];
    if (inner == 1 || inner == 3)
        return {.channels = inner, .width = middle, .height = outer, .channel_step = 1, .column_step = inner};
    if (outer == 1 || outer == 3)
        return {.channels = outer, .width = inner, .height = middle, .channel_step = middle * inner, .column_step = 1};
    return {};
}

/// Writes samples to an input whose elements are stored as `T`.
template <number T>
class input_writer {
  public:
    input_writer(const tensor_ref& input, const normalisation& normalise)
        : layout_(layout_of(input.shape)), elements_(reinterpret_cast<T*>(input.bytes.data())) {
        for (int c = 0; c < layout_.channels; ++c)
            for (int level = 0; level <= white_level; ++level) {
                const float real = quotient(static_cast<float>(level) - normalise.mean[c], normalise.deviation[c]);
                if constexpr (std::floating_point<T>) tables_[c][level] = real;
                else tables_[c][level] = static_cast<T>(input.scaling.quantize(real, type));
            }
    }

    /// Writes `width` samples to channel `c`, along a row from (x, y).
    void write(int x, int y, int c, const strip_row& samples, int width) const {
        const int step = layout_.column_step;
        T* const to = elements_ + (y * layout_.width + x) * step + c * layout_.channel_step;
        const typename unit::numbers offsets = unit::spaced(step), half = unit::splat(1 << (fraction_bits - 1));
        for (int i = 0; i < width; i += unit::count)
            unit::scatter(to + i * step, offsets, tables_[c], (unit::load(samples + i) + half) >> fraction_bits,
                          width - i);
    }

  private:
    /// A float does not fit in a lane.
    using unit = std::conditional_t<std::floating_point<T>, one_lane, lanes>;
    static constexpr element_type type = sizeof(T) == 2        ? element_type::int16
                                         : std::is_signed_v<T> ? element_type::int8
                                                               : element_type::uint8;

    input_layout layout_;
    T* elements_;
    T tables_[3][white_level + 1];
};

/// Any `input_writer`, so that the code around it exists once.
class any_writer {
  public:
    template <number T>
    explicit any_writer(const input_writer<T>& writer)
        : writer_(&writer), write_([](const void* self, int x, int y, int c, const strip_row& samples, int width) {
              static_cast<const input_writer<T>*>(self)->write(x, y, c, samples, width);
          }) {}

    void write(int x, int y, int c, const strip_row& samples, int width) const {
        write_(writer_, x, y, c, samples, width);
    }

  private:
    const void* writer_;
    void (*write_)(const void*, int, int, int, const strip_row&, int);
};

/// Gives one level to all that lies around the picture. That is above and below it, or to its left and right.
inline void write_borders(const any_writer& to, int channels, const placement& placed, int level) {
    strip_row samples;
    for (i16& sample : samples) sample = static_cast<i16>(level << fraction_bits);
    const auto write = [&](int left, int right, int y) {
        for (int x = left; x < right; x += strip_width)
            for (int c = 0; c < channels; ++c) to.write(x, y, c, samples, min(right - x, strip_width));
    };
    const rectangle& picture = placed.picture;
    for (int y = 0; y < placed.height; ++y) {
        const bool crosses_picture = y >= picture.top && y < picture.top + picture.height;
        write(0, crosses_picture ? picture.left : placed.width, y);
        if (crosses_picture) write(picture.left + picture.width, placed.width, y);
    }
}

/// The strip that starts at column `left` of the picture.
inline strip strip_at(int left, const placement& placed, int pixel_bytes, interpolation how) {
    strip columns{.width = min(placed.picture.width - left, strip_width), .first{}, .second{}, .weight{}};
    for (int x = 0; x < columns.width; ++x) {
        const taps at = taps_at(left + x, placed.picture.width, placed.source.left, placed.source.width, how);
        columns.first[x] = static_cast<i16>(at.first * pixel_bytes);
        columns.second[x] = static_cast<i16>(at.second * pixel_bytes);
        columns.weight[x] = static_cast<i16>(at.weight);
    }
    return columns;
}

inline void write_picture(const any_writer& to, int channels, const frame& from, const placement& placed,
                          const fill_options& options) {
    const pixel_layout layout = layout_of(from.format);
    const interpolation how = options.interpolation;
    const bool is_grey = channels == 1;
    const int components =
        layout.colours == colour_model::grey || (layout.colours == colour_model::yuv && is_grey) ? 1 : 3;
    const sampler samplers[] = {{from, 0, how}, {from, 1, how}, {from, 2, how}};
    const mixer mixers[] = {{from, is_grey       ? channel::grey
                                   : options.bgr ? channel::blue
                                                 : channel::red},
                            {from, channel::green},
                            {from, options.bgr ? channel::red : channel::blue}};
    const rectangle& picture = placed.picture;
    component_rows samples{};
    strip_row room;
    for (int left = 0; left < picture.width; left += strip_width) {
        const strip columns = strip_at(left, placed, layout.pixel_bytes, how);
        for (int y = 0; y < picture.height; ++y) {
            const taps rows = taps_at(y, picture.height, placed.source.top, placed.source.height, how);
            for (int i = 0; i < components; ++i) samplers[i].sample(samples[i], columns, rows);
            for (int c = 0; c < channels; ++c)
                to.write(picture.left + left, picture.top + y, c, mixers[c].mix(samples, columns.width, room),
                         columns.width);
        }
    }
}

/// It is not inlined, so that the stack holds only the tables of the type in use.
template <number T>
[[gnu::noinline]] void write_input(const tensor_ref& input, const frame& from, const normalisation& normalise,
                                   const placement& placed, const fill_options& options) {
    const input_writer<T> writer{input, normalise};
    const int channels = layout_of(input.shape).channels;
    write_borders(any_writer{writer}, channels, placed, options.border);
    write_picture(any_writer{writer}, channels, from, placed, options);
}

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
    const auto a_start = reinterpret_cast<std::uintptr_t>(a.data()),
               b_start = reinterpret_cast<std::uintptr_t>(b.data());
    return a_start < b_start ? b_start - a_start < a.size() : a_start - b_start < b.size();
}

/// Says what is wrong with the arguments of `fill`, apart from the crop and the fit.
inline status check(const tensor_ref& input, const frame& from, const normalisation& normalise,
                    const fill_options& options) {
    if (const status result = check(from); !result) return result;
    if (const status result = check(input); !result) return result;
    const int channels = layout_of(input.shape).channels;
    if (channels == 0)
        return status::not_started("the input must be one picture with 1 or 3 channels, as its last or its first axis");
    for (int c = 0; c < channels; ++c) {
        const float mean = normalise.mean[c];
        if (!is_valid_scale(normalise.deviation[c]) || !is_valid_scale(abs(mean) + 1))
            return status::not_started("each channel needs a finite mean, and a positive and finite deviation");
    }
    if (options.interpolation != interpolation::bilinear && options.interpolation != interpolation::nearest)
        return status::not_started("the interpolation is unknown");
    if (options.border < 0 || options.border > white_level)
        return status::not_started("the border must be from 0 to 255");
    if (overlap(input.bytes, from.pixels)) return status::not_started("the frame and the input must not share memory");
    return {};
}

/// Crops, scales, converts, normalises and quantizes a frame into a model's input. After a failure the input is as it
/// was.
inline placement fill(const tensor_ref& input, const frame& from, const normalisation& normalise,
                      const fill_options& options = {}) {
    if (const status result = check(input, from, normalise, options); !result) return {result};
    rectangle crop = options.crop;
    if ((crop.left | crop.top | crop.width | crop.height) == 0) crop = {.width = from.width, .height = from.height};
    const input_layout layout = layout_of(input.shape);
    const placement placed = place(crop, layout.width, layout.height, options.fit);
    if (!placed) return placed;
    if (crop.left + crop.width > from.width || crop.top + crop.height > from.height)
        return {status::not_started("the crop must lie inside the frame")};
    with_elements(input.type, [&]<class T>(T) { write_input<T>(input, from, normalise, placed, options); });
    return placed;
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera

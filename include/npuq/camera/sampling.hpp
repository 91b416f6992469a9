#pragma once

#include <npuq/camera/frame.hpp>
#include <npuq/camera/lanes.hpp>

// Reads one component of a frame at the positions of an input's pixels.
//
// A level is a component's value from 0 to 255, and a sample is a level with 7 bits of fraction. A strip is some
// adjacent columns of the input. Where its pixels lie within a row of the frame is computed once, for all rows.
namespace npuq::camera {

/// Both put the centres of pixels at halves, as OpenCV, PyTorch and TensorFlow 2 do. Neither averages over an area.
enum class interpolation : int { bilinear, nearest };

inline namespace NPUQ_ISA_NAME {

inline constexpr int fraction_bits = 7;
inline constexpr int white_level = 255;

/// A multiple of every count of lanes. A wider strip takes fewer instructions and more stack.
inline constexpr int strip_width = 64;

/// A number for each column of a strip.
using strip_row = i16[strip_width];

/// The two pixels of the frame, along one axis, between which a pixel of the input lies.
struct taps {
    int first, second;
    int weight;  ///< of the second, in units of 2^-15
};

/// The taps of pixel `index` of `count`, which cover `length` pixels of the frame from `start`.
constexpr taps taps_at(int index, int count, int start, int length, interpolation how) {
    // Positions are in units of 1 / (2 count) of a pixel of the frame, in which all centres are whole numbers.
    const int pixel = 2 * count, centre = (2 * index + 1) * length;
    if (how == interpolation::nearest) return {.first = start + centre / pixel, .second = start, .weight = 0};
    const int past_first_centre = max(centre - count, 0), first = past_first_centre / pixel;
    return {.first = start + first,
            .second = start + min(first + 1, length - 1),
            .weight = (past_first_centre % pixel << 15) / pixel};
}

/// The taps of a strip's columns, as offsets in bytes from the start of a row. Those after `width` are valid too, so
/// that whole vectors can be read.
struct strip {
    int width;
    strip_row first, second, weight;
};

/// Reads a component that has a byte of its own.
struct byte_reader {
    lanes::numbers offset_mask;  ///< leads from a pixel to its pair, if they share the component

    [[gnu::always_inline]] lanes::numbers operator()(const u8* row, lanes::numbers offsets) const {
        return lanes::gather(row, offsets & offset_mask) << fraction_bits;
    }

    [[gnu::always_inline]] static lanes::numbers finish(lanes::numbers value) { return value; }
};

/// Reads a bit field of RGB565 into the top bits of a sample. It loads single bytes, so that rows may start on odd
/// addresses.
struct field_reader {
    int high_byte, low_byte;
    int high_factor, low_factor;  ///< shift the two bytes
    lanes::numbers mask;
    int gain;  ///< what the field's greatest value lacks of white, in units of 2^-15 of itself

    static field_reader of(const pixel_layout& layout, int component) {
        constexpr struct {
            int lowest_bit, bits;
        } fields[] = {{11, 5}, {5, 6}, {0, 5}};
        constexpr int sample_bits = 8 + fraction_bits, white = white_level << fraction_bits;
        const auto [lowest_bit, bits] = fields[component];
        const int greatest = ((1 << bits) - 1) << (sample_bits - bits), shift = sample_bits - bits - lowest_bit;
        return {.high_byte = layout.places[0],
                .low_byte = layout.places[1],
                .high_factor = static_cast<i16>(1 << (shift + 8)),
                .low_factor = shift < 0 ? 0 : 1 << shift,
                .mask = lanes::splat(greatest),
                .gain = ((white - greatest) << 15) / greatest};
    }

    [[gnu::always_inline]] lanes::numbers operator()(const u8* row, lanes::numbers offsets) const {
        const lanes::numbers high = lanes::gather(row + high_byte, offsets),
                             low = lanes::gather(row + low_byte, offsets);
        return lanes::weighted_sum(high, high_factor, low, low_factor) & mask;
    }

    /// The gain is linear, so it is applied once, after the interpolation.
    [[gnu::always_inline]] lanes::numbers finish(lanes::numbers value) const {
        return value + lanes::high_multiply(value, lanes::splat(gain));
    }
};

/// Takes the samples of one component, from a frame that has passed `check`.
class sampler {
  public:
    sampler(const frame& from, int component, interpolation how)
        : layout_(layout_of(from.format)),
          start_(reinterpret_cast<const u8*>(from.pixels.data())),
          stride_(to_size(stride_of(from))),
          component_(component),
          how_(how) {
        const std::size_t place_bytes = layout_.planes > 1 ? stride_ * to_size(from.height) : 1;
        if (layout_.colours != colour_model::packed_rgb) start_ += place_bytes * to_size(layout_.places[component]);
    }

    /// Samples the columns of a strip between two rows of the frame.
    void sample(strip_row& to, const strip& columns, const taps& rows) const {
        if (layout_.colours == colour_model::packed_rgb)
            return sample(to, columns, rows, field_reader::of(layout_, component_));
        constexpr int pair_bytes = 4;
        const bool is_shared = layout_.colours == colour_model::yuv && component_ > 0;
        sample(to, columns, rows, byte_reader{lanes::splat(is_shared ? -pair_bytes : -1)});
    }

  private:
    [[gnu::always_inline]] static lanes::numbers between(lanes::numbers a, lanes::numbers b, lanes::numbers weight) {
        return a + lanes::high_multiply(b - a, weight);
    }

    [[gnu::always_inline]] void sample(strip_row& to, const strip& columns, const taps& rows, const auto read) const {
        const u8* const upper = start_ + stride_ * to_size(rows.first);
        const u8* const lower = start_ + stride_ * to_size(rows.second);
        const int width = columns.width;
        if (how_ == interpolation::nearest) {
            for (int x = 0; x < width; x += lanes::count)
                lanes::store(to + x, read.finish(read(upper, lanes::load(columns.first + x))));
            return;
        }
        const lanes::numbers down = lanes::splat(rows.weight);
        for (int x = 0; x < width; x += lanes::count) {
            const lanes::numbers left = lanes::load(columns.first + x), right = lanes::load(columns.second + x);
            const lanes::numbers at_left = between(read(upper, left), read(lower, left), down);
            const lanes::numbers at_right = between(read(upper, right), read(lower, right), down);
            lanes::store(to + x, read.finish(between(at_left, at_right, lanes::load(columns.weight + x))));
        }
    }

    pixel_layout layout_;
    const u8* start_;
    std::size_t stride_;
    int component_;
    interpolation how_;
};

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera

#pragma once

#include <npuq/backends/cpu/staging.hpp>

// Brings the input of a convolution to an instruction set that sums across a vector, which needs each window in one
// piece. convolution_form.hpp defines the terms.
//
// Rows are staged in a strip, which holds them column by column: the pixel in row y and column x is at place
// `x * height + y`, where the height is that of a window. So a window is contiguous, and the next starts a column
// later. The formula holds for every y. A new row thus takes the places of the oldest row, one column further on, and
// the whole strip slides by one place. When it has used up its spare places, it is moved back.
//
// A depthwise convolution has a strip for each channel of a pass, one after the other. A place then holds one value.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Where the windows of an output row are, in a strip or in an input row that is read in place.
struct strip_layout {
    /// The depthwise strips that are staged together, which is as many as a vector has halves.
    static constexpr int channels_together = 8;

    int height;        ///< The places in a column.
    int columns;       ///< With the padding.
    int place_bytes;   ///< The distance from one row to the next.
    int column_bytes;  ///< The distance from one column to the next.
    int pixel_bytes;   ///< The distance from one output pixel's window to the next.
    int strip_bytes;   ///< The distance from one channel's strip to the next.
    int all_bytes;     ///< Of all strips, without their spare places.
    int spare_places;

    /// A depthwise window must be in one piece, and 16-bit offsets must reach the strips that are staged together.
    static constexpr bool suits_depthwise(const window& w) {
        return w.rows.dilation == 1 && w.columns.dilation == 1 &&
               i64{w.columns.span(w.columns.output)} * w.rows.kernel_size * channels_together <= 0xffff;
    }

    static constexpr strip_layout of(const convolution_form& conv, dot_form form, bool depthwise) {
        // With these, moving the strips back takes less time than staging, and they are small beside the strips.
        constexpr int least_spare_places = 8, least_spare_bytes = 64;
        const window_axis &y = conv.geometry.rows, &x = conv.geometry.columns;
        const int height = y.dilated_size();
        const int columns = conv.staged ? x.span(x.output) : x.input;
        const int place_bytes = scratch_bytes(depthwise ? 1 : conv.depth, 4 / values_in_lane(form));
        const int column_bytes = scratch_bytes(height, place_bytes);
        const int strip_bytes = scratch_bytes(columns, column_bytes);
        const int useful_places = height == 1 ? 0 : (y.output - 1) * y.stride;
        return {.height = height,
                .columns = columns,
                .place_bytes = place_bytes,
                .column_bytes = column_bytes,
                .pixel_bytes = scratch_bytes(x.stride, column_bytes),
                .strip_bytes = strip_bytes,
                .all_bytes = scratch_bytes(depthwise ? conv.across.pass_channels : 1, strip_bytes),
                .spare_places = min(useful_places, max(least_spare_places, least_spare_bytes / place_bytes))};
    }
};

/// The base of `across_tiles`. It walks over the output rows, and stages their input on the way.
template <simd::instruction_set Isa, dot_form Form, bool Depthwise>
class strip_feeder {
    using vector = words<Isa>;
    using staged_value = std::conditional_t<Form == dot_form::bytes, u8, i16>;
    static constexpr int vector_bytes = Isa::description.bytes();
    static constexpr int halves_in_vector = vector_bytes / 2;

  public:
    strip_feeder(const convolution_form& form, const operands& given)
        : conv(form), layout(strip_layout::of(form, Form, Depthwise)), memory(given) {}

    /// Calls `compute(windows, first_pixel)` for each output row, with the address of its first window and the index of
    /// its first pixel. The windows hold `channels` input channels, from `channel` on.
    void for_each_row(int batch, int channel, int channels, auto compute) const {
        u8* const start = memory.template get<u8>(convolution_form::rolling_buffer_operand);
        u8* next = start;  // the place of the next row in the first column
        const auto pad_next = [this, start, &next, channels] { pad_row(channels, claim(start, next)); };
        const auto stage_next = [this, start, &next, channels](const u8* source) {
            stage_row(source, channels, claim(start, next));
        };
        walk_rows(conv, memory, batch, channel, pad_next, stage_next,
                  [this, start, &next, compute](const u8* image, int top_row, int first_pixel) {
            const u8* const staged = layout.height == 1 ? start : next - layout.column_bytes;
            compute(conv.staged ? staged : image + top_row * layout.strip_bytes, first_pixel);
        });
    }

    // These are copies, since the compiler must assume that a store through a byte pointer changes anything that is
    // only referred to.
    const convolution_form conv;
    const strip_layout layout;
    const operands memory;

  private:
    /// Returns the place for a new row and advances `next`, after moving the strips back if they have run out of room.
    u8* claim(u8* start, u8*& next) const {
        if (layout.height == 1) return start;
        const window_axis& y = conv.geometry.rows;
        const bool can_run_out = layout.spare_places < (y.output - 1) * y.stride;
        if (can_run_out && next == start + layout.spare_places * layout.place_bytes + layout.column_bytes) {
            const int distance = (layout.spare_places + 1) * layout.place_bytes;
            copy_elements<Isa>(start, start + distance, layout.all_bytes - layout.place_bytes);
            next -= distance;
        }
        next += layout.place_bytes;
        return next - layout.place_bytes;
    }

    /// How many of a pass's channels are staged at once.
    static int channels_at_once(int channels) { return Depthwise ? halves_in_vector : channels; }

    /// Stages a row that lies above or below the image.
    void pad_row(int channels, u8* target) const {
        for (int channel = 0; channel < channels; channel += channels_at_once(channels))
            pad(target + channel * layout.strip_bytes, layout.columns);
    }

    /// Stages the left padding of a row, the pixels that some window reads, and the right padding.
    void stage_row(const u8* source, int channels, u8* target) const {
        const window_axis& x = conv.geometry.columns;
        const int left = min(x.before, layout.columns);
        const int used = min(x.input, layout.columns - left);
        for (int channel = 0; channel < channels; channel += channels_at_once(channels)) {
            u8* const inside = target + channel * layout.strip_bytes + left * layout.column_bytes;
            pad(inside - left * layout.column_bytes, left);
            if constexpr (Depthwise) {
                const bool whole = conv.channels % halves_in_vector == 0 || channel + halves_in_vector <= channels;
                spread_pixels(source + channel * bytes_of(conv.input_type), used, whole, inside);
            } else {
                copy_pixels(source, used, inside);
            }
            pad(inside + used * layout.column_bytes, layout.columns - left - used);
        }
    }

    /// The distance between the pixels of the input.
    int input_pitch() const { return conv.depth * conv.groups * bytes_of(conv.input_type); }

    /// The distances of the depthwise strips that are staged together from the first, in places.
    vector strip_offsets() const { return Isa::multiples(layout.strip_bytes / int{sizeof(staged_value)}); }

    /// Loads `count` input values as halves, and advances `source`. Bytes keep their zero point, and the biases make up
    /// for that.
    vector take_values(const u8*& source, int count, int advance) const {
        if constexpr (Form == dot_form::bytes) {
            return Isa::template take_halves<i8>(source, count, advance);
        } else {
            const auto take = [&source, count, advance]<class T>(T /*type*/) {
                return Isa::template take_halves<T>(source, count, advance);
            };
            const vector values = conv.input_type == element_type::int16  ? take(i16{})
                                  : conv.input_type == element_type::int8 ? take(i8{})
                                                                          : take(u8{});
            return Isa::less_in_halves(values, conv.input_zero_point);
        }
    }

    /// Stages real zeros in one place of each of `columns` columns.
    void pad(u8* target, int columns) const {
        const u32 zero = Form == dot_form::bytes ? static_cast<u8>(conv.input_zero_point) : 0;
        const vector zeros = splat<Isa>(static_cast<i32>(zero * in_every_byte));
        for (; columns > 0; --columns) {
            if constexpr (Depthwise) {
                Isa::template scatter<staged_value>(target, strip_offsets(), zeros, layout.column_bytes);
            } else {
                for_each_vector<Isa, u8>(layout.place_bytes,
                                         [&](int i, int count) { Isa::store_raw(target + i, zeros, count); });
                target += layout.column_bytes;
            }
        }
    }

    /// Stages pixels of a depthwise convolution, in the strips of a `whole` vector of channels or of the last few.
    void spread_pixels(const u8* source, int pixels, bool whole, u8* target) const {
        const vector offsets = strip_offsets();
        const auto spread_one = [&](int count) {
            Isa::template scatter<staged_value>(target, offsets, take_values(source, count, input_pitch()),
                                                layout.column_bytes);
        };
        if (whole) {
#pragma GCC unroll 4
            for (; pixels > 0; --pixels) spread_one(halves_in_vector);
        } else {
            for (; pixels > 0; --pixels) spread_one(conv.channels % halves_in_vector);
        }
    }

    /// Stages pixels of an ordinary convolution.
    void copy_pixels(const u8* source, int pixels, u8* target) const {
        const bool adjacent = layout.height == 1 && conv.groups == 1;
        // Several shallow pixels fill a vector, and its bytes are scattered.
        const int together = min(min(vector_bytes / conv.depth, Isa::spacing::reach / layout.column_bytes), pixels);
        if (Form == dot_form::bytes && conv.groups == 1 && !adjacent && together > 2) {
            const typename Isa::spacing columns{together, conv.depth, layout.column_bytes};
            for_each_tile(pixels, together, [&](int x) {
                columns.store(target + x * layout.column_bytes,
                              Isa::load_raw(source + x * conv.depth, together * conv.depth));
            });
            return;
        }
        for (int x = 0; x < (adjacent ? 1 : pixels); ++x)
            copy_values(source + x * input_pitch(), (adjacent ? pixels : 1) * conv.depth,
                        target + x * layout.column_bytes);
    }

    void copy_values(const u8* source, int total, u8* target) const {
        if constexpr (Form == dot_form::bytes) {
            copy_elements<Isa>(target, source, total);
        } else {
            for_each_vector<Isa, i16>(total, [&](int i, int count) {
                const vector values = take_values(source, count, count * bytes_of(conv.input_type));
                Isa::store_raw(target + 2 * i, values, 2 * count);
            });
        }
    }
};

NPUQ_INLINE_END
}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/paired_steps.hpp>

// Brings the input of a convolution to its dot products. convolution_form.hpp defines the terms.
//
// Where it can, a kernel reads its input in place. Otherwise each row is staged once, in a rolling buffer with as many
// rows as the dilated kernel height. A staged row includes its padding, so the inner loops never test for an edge. It
// has one of two layouts:
//
// - For an ordinary convolution, it has the pixels of one group in NHWC order.
// - For a depthwise one, it has one vector of channels, a channel to a lane. A lane holds the values of as many
//   successive kernel columns as fit, so that the ordinary dot product serves. Each such vector is called a position.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Multiplying a byte by this repeats it in all four bytes of a lane.
inline constexpr u32 in_every_byte = 0x01010101;

/// Walks over the output rows of the image or the stripe, with the input channels from `channel` on. If the input is
/// staged, it calls `pad()` or `stage(source)` for each row that the next windows add. Then it calls
/// `compute(image, top_row, first_pixel)`, with the input row at which they start and the index of their first output.
void walk_rows(const convolution_form& conv, const operands& memory, int batch, int channel, auto pad, auto stage,
               auto compute) {
    constexpr int input_image = 0, output_image = 1;  // among the rolling buffers of a stripe
    const window_axis& y = conv.geometry.rows;
    const window_axis& x = conv.geometry.columns;
    const int row_elements = x.input * conv.depth * conv.groups;
    const int element_bytes = bytes_of(conv.input_type);
    const u8* image =
        memory.get<u8>(convolution_form::input_operand) + (batch * y.input * row_elements + channel) * element_bytes;
    const int end_row = conv.striped ? memory.rows.end : y.output;
    const int first_row = conv.striped ? memory.rows.first : 0;
    int unstaged = 0;  // the next row to stage, counted from the top of the padded input
    for (int row = first_row; row < end_row; ++row) {
        unstaged = max(unstaged, row * y.stride);
        for (; conv.staged && unstaged < row * y.stride + y.dilated_size(); ++unstaged) {
            const int input_row = unstaged - y.before;
            if (y.padded() && (input_row < 0 || input_row >= y.input)) {
                pad();
            } else {
                const int stored_row = conv.striped ? memory.rows.in_rolling_buffer(input_image, input_row) : input_row;
                stage(image + stored_row * row_elements * element_bytes);
            }
        }
        compute(image, row * y.stride,
                (conv.striped ? memory.rows.in_rolling_buffer(output_image, row) : batch * y.output + row) * x.output);
    }
}

/// Calls `visit(x)` with the first column of each tile of a row. A last tile that would pass the end moves back, and so
/// takes some pixels again.
void for_each_tile(int width, int pixels, auto visit) {
    for (int next = 0; next < width; next += pixels) visit(width % pixels == 0 ? next : min(next, width - pixels));
}

/// The base of `lane_tiles`. It walks over output rows, tiles and runs, and stages the input on the way.
template <simd::instruction_set Isa, dot_form Form, bool Depthwise>
class row_feeder {
    using vector = words<Isa>;
    static constexpr int lanes = Isa::description.lanes;
    static constexpr int per_lane = values_in_lane(Form);

  public:
    row_feeder(const convolution_form& form, const operands& given)
        : conv(form), layout(form.layout(Form, Depthwise, lanes)), memory(given) {}

    /// Where one output row finds its input, and where it goes.
    struct output_row {
        const u8* input;  ///< The rolling buffer, or the image if that is read in place.
        int top_row;      ///< The row of `input` at which the windows start.
        int input_rows;   ///< The number of rows in `input`, at which a rolling buffer wraps.
        int first_pixel;  ///< The index of the row's first pixel in the output.
    };

    /// Calls `compute(row)` for each output row of the image or the stripe, with the input channels from `channel` on.
    void for_each_row(int batch, int channel, auto compute) const {
        u8* rolling_buffer = memory.template get<u8>(convolution_form::rolling_buffer_operand);
        int oldest = 0;  // the row of the rolling buffer that the next one replaces
        // GCC loses sight of the constants if a closure refers to another closure, so these capture copies.
        const auto pad_next = [this, rolling_buffer, &oldest] { pad_row(claim(rolling_buffer, oldest)); };
        const auto stage_next = [this, rolling_buffer, &oldest, channel](const u8* source) {
            stage_row(source, channel, claim(rolling_buffer, oldest));
        };
        walk_rows(conv, memory, batch, channel, pad_next, stage_next,
                  [this, rolling_buffer, &oldest, compute](const u8* image, int top_row, int pixel) {
            const window_axis& y = conv.geometry.rows;
            compute(output_row{.input = conv.staged ? rolling_buffer : image,
                               .top_row = conv.staged ? oldest : top_row,
                               .input_rows = conv.staged ? y.dilated_size() : y.input,
                               .first_pixel = pixel});
        });
    }

    /// Calls `visit(address)` for each run of the window of the output pixel in column `x`.
    void for_each_run(const output_row& row, int x, auto visit) const {
        int input_row = row.top_row;
#pragma GCC unroll 3
        for (int kernel_row = 0; kernel_row < conv.geometry.rows.kernel_size; ++kernel_row) {
            if (conv.staged && kernel_row > 0 && input_row >= row.input_rows) input_row -= row.input_rows;
            for (int run = 0; run < layout.runs; ++run)
                visit(row.input + input_row * layout.row_bytes + x * layout.pixel_bytes + run * layout.run_bytes);
            input_row += conv.geometry.rows.dilation;
        }
    }

    // These are copies, since the compiler must assume that a store through a byte pointer changes anything that is
    // only referred to.
    const convolution_form conv;
    const row_layout layout;
    const operands memory;

  private:
    /// Returns the oldest row of the rolling buffer for a new one to replace, and advances `oldest`.
    u8* claim(u8* rolling_buffer, int& oldest) const {
        u8* const row = rolling_buffer + oldest * layout.row_bytes;
        if (++oldest == conv.geometry.rows.dilated_size()) oldest = 0;
        return row;
    }

    /// Stages one input row. `source` points at channel `channel` of its first pixel.
    void stage_row(const u8* source, int channel, u8* target) const {
        const auto stage_as = [&]<class T>(const T* typed) {
            if constexpr (!Depthwise) stage_pixels(typed, target);
            else if (conv.channels % lanes == 0 || channel + lanes <= conv.channels)
                stage_positions(typed, lanes, target);
            else stage_positions(typed, conv.channels % lanes, target);
        };
        if constexpr (Form == dot_form::bytes) stage_as(source);  // NOLINT(bugprone-branch-clone)
        else if constexpr (Form == dot_form::floats) stage_as(reinterpret_cast<const float*>(source));
        else if (conv.input_type == element_type::uint8) stage_as(source);
        else if (conv.input_type == element_type::int8) stage_as(reinterpret_cast<const i8*>(source));
        else stage_as(reinterpret_cast<const i16*>(source));
    }

    /// Converts an input value, or a vector of them, for the dot product. Bytes keep their zero point, and the biases
    /// make up for that.
    auto staged_value(auto value) const {
        if constexpr (Form == dot_form::bytes) return value ^ conv.sign_flip(Isa::description);
        else return value - conv.input_zero_point;
    }

    /// Loads `count` input values, one to a lane, and converts them.
    template <class T>
    vector load_staged(const T* source, int count) const {
        if constexpr (Form == dot_form::floats) return as<i32>(load_packed<Isa>(source, count));
        else return staged_value(Isa::load(source, count));
    }

    /// A vector of staged values that all stand for a real zero.
    vector padding() const {
        const auto value = static_cast<u32>(staged_value(conv.input_zero_point));
        return splat<Isa>(static_cast<i32>(Form == dot_form::bytes ? (value & 0xff) * in_every_byte : value));
    }

    void pad(u8* target, int bytes) const {
        for_each_vector<Isa, u8>(bytes, [&](int i, int count) { Isa::store_raw(target + i, padding(), count); });
    }

    /// The number of positions in a staged depthwise row.
    int positions() const { return layout.row_bytes / (4 * lanes); }

    void store_position(u8* target, int position, vector values) const {
        store_words<Isa>(target + position * 4 * lanes, values);
    }

    /// Stages a row that lies above or below the image.
    void pad_row(u8* target) const {
        if constexpr (Depthwise) {
            for (int position = 0; position < positions(); ++position) store_position(target, position, padding());
        } else {
            pad(target, layout.row_bytes);
        }
    }

    /// Stages a row of an ordinary convolution: the left padding, the pixels that some window reads, and the right
    /// padding.
    template <class T>
    void stage_pixels(const T* source, u8* target) const {
        const window_axis& x = conv.geometry.columns;
        constexpr int value_bytes = 4 / per_lane;
        const int left_padding = min(x.before, x.span(x.output));
        const int used_pixels = min(x.input, x.span(x.output) - left_padding);
        // With several groups, the channels of one are contiguous only within a pixel.
        const int contiguous = conv.groups == 1 ? used_pixels * conv.depth : conv.depth;
        const int end = (left_padding + used_pixels) * conv.depth;
        pad(target, left_padding * conv.depth * value_bytes);
        for (int start = left_padding * conv.depth; start < end; start += contiguous) {
            if constexpr (Form == dot_form::bytes) {
                for_each_vector<Isa, u8>(contiguous, [&](int i, int count) {
                    const auto flip = static_cast<u8>(conv.sign_flip(Isa::description));
                    store_packed<Isa>(target + start + i, load_packed<Isa>(source + i, count) ^ flip, count);
                });
            } else if constexpr (sizeof(T) == 1 && Isa::description.pairs_steps) {
                widen_bytes<Isa>(reinterpret_cast<i16*>(target) + start, source, contiguous, conv.input_zero_point);
            } else {
                for_each_vector<Isa>(contiguous, [&](int i, int count) {
                    u8* const place = target + (start + i) * value_bytes;
                    const vector values = load_staged(source + i, count);
                    if constexpr (Form == dot_form::floats) Isa::store_raw(place, values, count * value_bytes);
                    else Isa::store(reinterpret_cast<i16*>(place), values, count);
                });
            }
            source += conv.depth * conv.groups;
        }
        pad(target + end * value_bytes, layout.row_bytes - end * value_bytes);
    }

    /// Does what `stage_positions` does with four columns at a time, so that no position waits for the one before.
    void permute_positions(const u8* source, int channels, u8* target) const {
        const window_axis& x = conv.geometry.columns;
        const auto zero_points = packed<Isa, u8>{} + static_cast<u8>(conv.input_zero_point);
        const auto load_four = [&](int first) {
            const auto at = [&](int i) {
                const int column = first + i - x.before;
                return column >= 0 && column < x.input ? source + column * conv.depth
                                                       : reinterpret_cast<const u8*>(&zero_points);
            };
            const auto flip = static_cast<u8>(conv.sign_flip(Isa::description));
            return as<i32>(as<u8>(Isa::load_quarters(at(0), at(1), at(2), at(3), channels)) ^ flip);
        };
        const int end = positions() * layout.pitch;
        vector older = load_four(0);
#pragma GCC unroll 8
        for (int first = 0; first < end; first += per_lane) {
            const vector newer = load_four(first + per_lane);
            const auto store = [&](int column, vector values) {
                if (column % layout.pitch == 0 && first + column < end)
                    store_position(target, first / layout.pitch + column / layout.pitch, values);
            };
            store(0, Isa::template spread_quarters<0>(older, newer));
            store(1, Isa::template spread_quarters<1>(older, newer));
            store(2, Isa::template spread_quarters<2>(older, newer));
            store(3, Isa::template spread_quarters<3>(older, newer));
            older = newer;
        }
    }

    /// Stages a row of `channels` channels of a depthwise convolution.
    ///
    /// Each lane of position p holds `per_lane` columns of the padded input, a dilation apart, from `p * pitch` on. So
    /// a position is made from an earlier one by shifting new columns into its lanes. With dilation, the positions
    /// that are a dilation apart share columns, and each such series is made in a pass of its own.
    template <class T>
    void stage_positions(const T* source, int channels, u8* target) const {
        const window_axis& x = conv.geometry.columns;
        const int pitch = layout.pitch;
        if constexpr (Form == dot_form::bytes && simd::permutes_bytes<Isa>) {
            constexpr int short_row = 8;  // which gains nothing
            if (x.dilation == 1 && per_lane % pitch == 0 && x.input > short_row)
                return permute_positions(source, channels, target);
        }
        for (int pass = 0; pass < min(x.dilation, positions()); ++pass) {
            vector values = padding();
            // `all_inside` promises that none of the columns is padding, which saves the test.
            const auto shift_in_columns = [&](int first, int end, bool all_inside) {
#pragma GCC unroll 4
                for (int column = first; column < end; column += x.dilation) {
                    const vector newest = all_inside || (column >= 0 && column < x.input)
                                              ? load_staged(source + column * conv.depth, channels)
                                              : padding();
                    values = shift_in<Isa, 32 / per_lane>(values, newest);
                }
            };
            // Position p ends with the input column `p * pitch + last_column`, and has so many that are new.
            const int last_column = (per_lane - 1) * x.dilation - x.before;
            const int new_columns = min(pitch, per_lane);
            // The positions between these two take no new column from the padding.
            const int inside_begin = divide_up(max(new_columns - 1 - last_column, 0), pitch);
            const int inside_end = divide_up(max(x.input - last_column, 0), pitch);

            // The first position of the pass needs its older columns too.
            shift_in_columns(max(pass - x.before, x.dilation == 1 ? 0 : -x.before),
                             pass + last_column - new_columns + 1, false);
            int position = pass;
            const auto stage_until = [&](int end, bool all_inside) {
                end = min(end, positions());
#pragma GCC unroll 4
                for (; position < end; position += x.dilation) {
                    shift_in_columns(position * pitch + last_column - new_columns + 1,
                                     position * pitch + last_column + 1, all_inside);
                    store_position(target, position, values);
                }
            };
            stage_until(inside_begin, false);
            stage_until(inside_end, true);
            stage_until(positions(), false);
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

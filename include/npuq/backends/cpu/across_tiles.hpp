#pragma once

#include <npuq/backends/cpu/across_output.hpp>
#include <npuq/backends/cpu/across_staging.hpp>

// The convolution for an instruction set that sums across a vector, as Helium does. convolution_form.hpp defines the
// terms. A step multiplies a vector of one window by a vector of one output channel's weights, and adds all the
// products to a sum in a scalar register. Whatever follows a window in its last vector meets weights of zero.
//
// A window that is dilated, or whose last vector would pass the end of the input, is first gathered: its values are
// copied end to end into scratch memory, as im2col does.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The number of output channels in a tile of `pixels` pixels. Helium has seven registers for sums, and a 64-bit sum
/// needs a pair of registers.
constexpr int channels_across(int pixels, dot_form form) {
    return pixels == 1 && form != dot_form::long_halves ? 4 : 2;
}

/// The number of steps in a window.
constexpr int steps_across(const convolution_form& conv, dot_form form, bool depthwise, const simd::unit& unit) {
    return divide_up(depthwise ? conv.geometry.kernel_area() : conv.window_length(), unit.lanes * values_in_lane(form));
}

/// Whether some windows of an ordinary convolution must be gathered.
constexpr bool gathers_windows(const convolution_form& conv, dot_form form, const simd::unit& unit) {
    return conv.dilated() || (!conv.staged && conv.window_length() % (unit.lanes * values_in_lane(form)) != 0);
}

/// Runs a convolution in tiles of `Pixels` pixels.
template <simd::instruction_set Isa, dot_form Form, bool Depthwise, int Pixels>
class across_tiles : strip_feeder<Isa, Form, Depthwise> {
    using feeder = strip_feeder<Isa, Form, Depthwise>;
    using feeder::conv, feeder::layout, feeder::memory;
    using vector = words<Isa>;
    using vectors = vector[unsigned{Pixels}];
    static constexpr bool is_long = Form == dot_form::long_halves;
    static constexpr int lanes = Isa::description.lanes;
    static constexpr int vector_bytes = Isa::description.bytes();
    static constexpr int tile_channels = channels_across(Pixels, Form);
    static constexpr int weights_in_step = lanes * values_in_lane(Form);

    /// The sums that are in registers: those of the first pixel's channels, then the second's, and so on.
    using tile_sums = std::conditional_t<is_long, i64, i32>[unsigned{Pixels * tile_channels}];

    /// What the steps read next.
    struct cursor {
        const u8* weights;
        const u8* windows[unsigned{Pixels}];  ///< A depthwise tile uses only the first, for all its windows in turn.
        vectors held;                         ///< Windows of one step stay in registers for all output channels.
        vector first_weights;                 ///< Those of the next step's first channel, which are loaded early.
    };

  public:
    // Clang at -Oz would not inline an inherited constructor.
    across_tiles(const convolution_form& form, const operands& given) : feeder(form, given) {}

    void run() const {
        // A pass over the rows computes one group, or some channels of a depthwise convolution.
        const int pass_channels = Depthwise ? conv.across.pass_channels : conv.channels;
        const int passes = Depthwise ? divide_up(conv.channels, pass_channels) : conv.groups;
        for (int batch = 0; batch < conv.geometry.batches; ++batch)
            for (int pass = 0; pass < passes; ++pass) {
                const int first = pass * pass_channels;
                const int channels = Depthwise && conv.channels % pass_channels != 0
                                         ? min(pass_channels, conv.channels - first)
                                         : pass_channels;
                const int first_packed = pass * round_up(pass_channels, lanes);
                const u8* const weights = memory.template get<u8>(convolution_form::weights_operand) +
                                          first_packed * steps() * weights_in_step;
                const u8* const parameters = memory.template get<u8>(convolution_form::channel_parameters_operand) +
                                             first_packed * channel_bytes(Form);
                this->for_each_row(batch, Depthwise ? first : pass * conv.depth, channels,
                                   [&](const u8* windows, int first_pixel) {
                    for_each_tile(conv.geometry.columns.output, Pixels, [&](int x) {
                        cursor at;
                        at.weights = weights;
                        find_windows(at, windows, x);
                        across_output<Isa, Pixels> out{
                            conv, memory, (first_pixel + x) * conv.groups * conv.channels + first, parameters};
                        if (steps() == 1) compute_pixels<true>(at, out, channels);
                        else compute_pixels<false>(at, out, channels);
                    });
                });
            }
    }

  private:
    int steps() const { return steps_across(conv, Form, Depthwise, Isa::description); }

    /// Points the cursor at the windows of the pixels from column `x` on, each in one piece.
    void find_windows(cursor& at, const u8* row, int x) const {
        const int window_bytes = steps() * vector_bytes;
        const bool gathers =
            !Depthwise && gathers_windows(conv, Form, Isa::description) &&
            (conv.dilated() || (x + Pixels - 1) * layout.pixel_bytes + window_bytes > layout.strip_bytes);
        const u8* first = row + x * layout.pixel_bytes;
        if (gathers) {
            u8* const gathered = memory.template get<u8>(convolution_form::gathered_windows_operand);
            for (int p = 0; p < Pixels; ++p) gather(gathered + p * window_bytes, first + p * layout.pixel_bytes);
            first = gathered;
        }
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) at.windows[p] = first + p * (gathers ? window_bytes : layout.pixel_bytes);
    }

    void gather(u8* to, const u8* window) const {
        const window_axis &y = conv.geometry.rows, &x = conv.geometry.columns;
        if (!conv.dilated()) return copy_elements<Isa>(to, window, x.kernel_size * layout.column_bytes);
        for (int column = 0; column < x.dilated_size(); column += x.dilation)
            for (int row = 0; row < y.dilated_size(); row += y.dilation) {
                copy_elements<Isa>(to, window + column * layout.column_bytes + row * layout.place_bytes,
                                   layout.place_bytes);
                to += layout.place_bytes;
            }
    }

    /// Computes `channels` output channels of the pixels at the cursor.
    template <bool OneStep>
    void compute_pixels(cursor& at, across_output<Isa, Pixels>& out, int channels) const {
        if constexpr (OneStep && !Depthwise) {
#pragma GCC unroll 3
            for (int p = 0; p < Pixels; ++p) at.held[p] = Isa::take(at.windows[p]);
        }
        for (const u8* const end = out.parameters() + round_up(channels, lanes) * channel_bytes(Form);
             out.parameters() != end;) {
            const int count = conv.channels % lanes == 0 || end - out.parameters() > lanes * channel_bytes(Form)
                                  ? lanes
                                  : (channels - 1) % lanes + 1;
            vectors sums;
            if constexpr (!Depthwise) at.first_weights = take_weights(at);
            compute_tile<OneStep, 0>(sums, at, out, count);
            if constexpr (tile_channels < lanes) compute_tile<OneStep, tile_channels>(sums, at, out, count);
            if constexpr (is_long) out.finish_long(conv, sums, count);
            else out.finish(conv, sums, count);
        }
    }

    /// Puts the sums of one tile in the lanes of `sums` from `FirstLane` on.
    template <bool OneStep, int FirstLane>
    void compute_tile(vectors& sums, cursor& at, const across_output<Isa, Pixels>& out, int count) const {
        constexpr bool ends_vector = FirstLane + tile_channels == lanes;
        tile_sums tile;
        Isa::template make_room_for_sums<Pixels * tile_channels*(is_long ? 2 : 1)>();
        step<true, OneStep, OneStep && ends_vector>(tile, at);
        if constexpr (!OneStep) {
            constexpr int unrolled_steps = 8;  // the pragmas below must agree
            const int middle_steps = steps() - 2;
            for (int left = middle_steps / unrolled_steps; left > 0; --left) {
#pragma GCC unroll 8
                for (int i = 0; i < unrolled_steps; ++i) step<false, false, false>(tile, at);
            }
#pragma GCC unroll 7
            for (int i = 0; i < middle_steps % unrolled_steps; ++i) step<false, false, false>(tile, at);
            step<false, true, ends_vector>(tile, at);
        }
        const auto lane_of = [&](int p, int c) {
            if constexpr (is_long) return out.scale_long(conv, tile[p * tile_channels + c], p, FirstLane + c, count);
            else return tile[p * tile_channels + c];
        };
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) {
            if constexpr (FirstLane == 0) sums[p] = Isa::lower_pair(lane_of(p, 0), lane_of(p, 1));
            if constexpr (ends_vector)
                sums[p] = Isa::with_upper_pair(sums[p], lane_of(p, tile_channels - 2), lane_of(p, tile_channels - 1));
        }
    }

    /// Loads one channel's weights for a step.
    vector take_weights(cursor& at) const {
        if constexpr (Form == dot_form::bytes) return Isa::take(at.weights);
        const vector halves = Isa::template take_halves<i8>(at.weights, weights_in_step, weights_in_step);
        return conv.offset_weights ? Isa::less_in_halves(halves, conv.weight_zero_point) : halves;
    }

    /// Does one step for every sum of the tile. The `First` step sets the sums, and the others add to them. The `Last`
    /// leaves the cursor at the windows of the next tile. No weights follow the step that `EndsVector`, for all that it
    /// knows.
    template <bool First, bool Last, bool EndsVector>
    void step(tile_sums& tile, cursor& at) const {
        const int to_next_step = Last ? (1 - steps()) * vector_bytes : vector_bytes;
        const auto add_products = [&](int p, int c, vector activations, vector weights) {
            Isa::template sum_across<Form == dot_form::bytes, First>(tile[p * tile_channels + c], activations, weights);
        };
        if constexpr (Depthwise) {
            const int to_next_channel = layout.strip_bytes - (Pixels - 1) * layout.pixel_bytes;
            const int after_step = to_next_channel + to_next_step - (Last ? 0 : tile_channels * layout.strip_bytes);
#pragma GCC unroll 4
            for (int c = 0; c < tile_channels; ++c) {
                const vector weights = take_weights(at);
#pragma GCC unroll 3
                for (int p = 0; p < Pixels; ++p) {
                    const int advance = p < Pixels - 1          ? layout.pixel_bytes
                                        : c < tile_channels - 1 ? to_next_channel
                                                                : after_step;
                    add_products(p, c, Isa::take(at.windows[0], advance), weights);
                }
            }
        } else {
            // The core overlaps a load with a product only where they alternate. So the next step's first weights are
            // loaded as soon as those of this step have had their last use.
            constexpr int early_load_after = Pixels == 1 ? tile_channels - 1 : 0;
            vector weights[unsigned{tile_channels}];
            weights[0] = at.first_weights;
#pragma GCC unroll 3
            for (int p = 0; p < Pixels; ++p) {
                const vector activations = First && Last ? at.held[p] : Isa::take(at.windows[p], to_next_step);
#pragma GCC unroll 4
                for (int c = 0; c < tile_channels; ++c) {
                    if (p == 0 && c > 0) weights[c] = take_weights(at);
                    add_products(p, c, activations, weights[c]);
                    if (!EndsVector && p == Pixels - 1 && c == early_load_after) at.first_weights = take_weights(at);
                }
            }
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/staging.hpp>

// The convolution for an instruction set that sums across a vector, as Helium does. convolution_form.hpp defines the
// terms. A step multiplies a vector of one window by a vector of one output channel's weights, and adds all the
// products to a sum in a scalar register.
//
// A window must therefore be a whole number of vectors, in one piece. One that is not is first gathered: its runs are
// copied end to end into scratch memory, as im2col does.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The number of output channels in a tile of `pixels` pixels. Helium has seven registers for sums, and a 64-bit sum
/// needs a pair of registers.
constexpr int channels_across(int pixels, dot_form form) {
    return pixels == 1 && form != dot_form::long_halves ? 4 : 2;
}

/// The number of steps in a window.
constexpr int steps_across(const convolution_form& conv, dot_form form, const simd::unit& unit) {
    return divide_up(conv.window_length(), unit.lanes * values_in_lane(form));
}

/// Whether windows must be gathered.
constexpr bool gathers_windows(const convolution_form& conv, dot_form form, const simd::unit& unit) {
    return conv.run_length() != conv.window_length() || conv.window_length() % (unit.lanes * values_in_lane(form)) != 0;
}

/// Runs a convolution in tiles of `Pixels` pixels.
template <simd::instruction_set Isa, dot_form Form, int Pixels>
class across_tiles : row_feeder<Isa, Form, false> {
    using feeder = row_feeder<Isa, Form, false>;
    using feeder::conv, feeder::layout, feeder::memory;
    using typename feeder::output_row;
    using vector = words<Isa>;
    using sum = std::conditional_t<Form == dot_form::long_halves, i64, i32>;
    static constexpr int lanes = Isa::description.lanes;
    static constexpr int vector_bytes = Isa::description.bytes();
    static constexpr int tile_channels = channels_across(Pixels, Form);
    static constexpr int weights_in_step = lanes * values_in_lane(Form);

    /// The sums that are in registers: those of the first pixel's channels, then the second's, and so on.
    using tile_sums = sum[unsigned{Pixels * tile_channels}];
    /// The finished sums of a whole vector of channels for each pixel, which are rescaled together.
    using vector_sums = sum[unsigned{Pixels}][unsigned{lanes}];

  public:
    using feeder::feeder;

    void run() const {
        for (int batch = 0; batch < conv.geometry.batches; ++batch)
            for (int group = 0; group < conv.groups; ++group)
                this->for_each_row(batch, group * conv.depth, [&](const output_row& row) {
                    this->for_each_tile(Pixels, [&](int x) { compute_pixels(row, x, group); });
                });
    }

  private:
    int steps() const { return steps_across(conv, Form, Isa::description); }
    bool gathers() const { return gathers_windows(conv, Form, Isa::description); }

    /// The distance from one pixel's window to the next, in what `windows_of` returns.
    int window_bytes() const { return gathers() ? steps() * vector_bytes : layout.pixel_bytes; }

    /// The address of the windows of the pixels from column `x` on, each in one piece. Whatever follows a window in its
    /// last vector meets weights of zero.
    const u8* windows_of(const output_row& row, int x) const {
        if (!gathers()) return row.input + row.top_row * layout.row_bytes + x * layout.pixel_bytes;
        u8* const windows = memory.template get<u8>(convolution_form::gathered_windows_operand);
        const int run_bytes = conv.run_length() * 4 / values_in_lane(Form);
        for (int p = 0; p < Pixels; ++p) {
            u8* next = windows + p * window_bytes();
            this->for_each_run(row, x + p, [&](const u8* run) {
                // The rolling buffer and the windows have a vector to spare, so only an input that is read in place
                // needs a partial load.
                for_each_vector<Isa, u8, /*Unrolled=*/4>(run_bytes, [&](int i, int count) {
                    Isa::store_raw(next + i, Isa::load_raw(run + i, conv.staged ? vector_bytes : count), vector_bytes);
                });
                next += run_bytes;
            });
        }
        return windows;
    }

    /// Computes all the output channels of one group, for the pixels from column `x` on.
    void compute_pixels(const output_row& row, int x, int group) const {
        const u8* const windows = windows_of(row, x);
        const int first_packed_channel = group * round_up(conv.channels, lanes);
        const int output_index = ((row.first_pixel + x) * conv.groups + group) * conv.channels;
        const u8* weights = memory.template get<u8>(convolution_form::weights_operand) +
                            first_packed_channel * steps() * weights_in_step;
        const u8* parameters = memory.template get<u8>(convolution_form::channel_parameters_operand) +
                               first_packed_channel * channel_bytes(Form);
        for_each_vector<Isa>(conv.channels, [&](int channel, int count) {
            vector_sums sums;
#pragma GCC unroll 2
            for (int lane = 0; lane < lanes; lane += tile_channels) compute_tile(sums, lane, windows, weights);
            finish(sums, parameters, output_index + channel, count);
            parameters += lanes * channel_bytes(Form);
        });
    }

    /// Puts the sums of one tile in `sums`, from `first_lane` on, and moves `weights` past those of its channels.
    void compute_tile(vector_sums& sums, int first_lane, const u8* windows, const u8*& weights) const {
        constexpr int unrolled_steps = 8;  // the pragmas below must agree
        tile_sums tile;
        const u8* inputs[unsigned{Pixels}];
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) inputs[p] = windows + p * window_bytes();
        step<true>(tile, inputs, weights);
        const int later_steps = steps() - 1;
        for (int left = later_steps / unrolled_steps; left > 0; --left) {
#pragma GCC unroll 8
            for (int i = 0; i < unrolled_steps; ++i) step<false>(tile, inputs, weights);
        }
#pragma GCC unroll 7
        for (int i = 0; i < later_steps % unrolled_steps; ++i) step<false>(tile, inputs, weights);
#pragma GCC unroll 6
        for (int i = 0; i < Pixels * tile_channels; ++i)
            sums[i / tile_channels][first_lane + i % tile_channels] = tile[i];
    }

    /// Loads one channel's weights for a step, and moves `weights` past them.
    vector take_weights(const u8*& weights) const {
        if constexpr (Form == dot_form::bytes) {
            return Isa::take(weights);
        } else {
            const auto* first = reinterpret_cast<const i8*>(weights);
            weights += weights_in_step;
            return Isa::load_halves(first, conv.weight_zero_point);
        }
    }

    /// Does one step for every sum of the tile, and advances the pointers. The step that `Starts` sets the sums, and
    /// the others add to them. Loads alternate with products, since the core overlaps the two.
    template <bool Starts>
    void step(tile_sums& tile, const u8** inputs, const u8*& weights) const {
        vector loaded_weights[unsigned{tile_channels}];
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) {
            const vector activations = Isa::take(inputs[p]);
#pragma GCC unroll 4
            for (int c = 0; c < tile_channels; ++c) {
                if (p == 0) loaded_weights[c] = take_weights(weights);
                Isa::template sum_across<Form == dot_form::bytes, Starts>(tile[p * tile_channels + c], activations,
                                                                          loaded_weights[c]);
            }
        }
        if constexpr (requires { Isa::hold(tile); }) Isa::hold(tile);
    }

    /// Adds the biases, rescales, and stores `count` channels of each pixel.
    void finish(const vector_sums& sums, const u8* parameters, int output_index, int count) const {
        if constexpr (Form == dot_form::long_halves) {
            conv.template store_long<Isa>(memory, output_index, sums[0], parameters, count);
        } else {
            const vector biases = load_words<Isa>(parameters);
            rescaler<Isa> scale = conv.template rescaler_at<Isa>(parameters);
#pragma GCC unroll 3
            for (int p = 0; p < Pixels; ++p)
                conv.template store<Isa>(memory, output_index + p * conv.channels * conv.groups,
                                         conv.output.finish(load_words<Isa>(sums[p]) + biases, scale), count);
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

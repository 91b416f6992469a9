#pragma once

#include <npuq/backends/cpu/staging.hpp>

#include <utility>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The output channels whose sums are in registers together, for so many pixels. Helium has seven registers for sums.
constexpr int channels_across(int pixels, dot_form form) {
    return pixels == 1 && form != dot_form::long_halves ? 4 : 2;
}

/// The dot products in a window, for an instruction set that sums across its vectors.
constexpr int steps_across(const convolution_form& k, dot_form form, const simd::unit& unit) {
    return divide_up(k.window_length(), unit.lanes * values_in_lane(form));
}

/// Whether windows are copied, since they are not whole vectors in one piece.
constexpr bool gathers_windows(const convolution_form& k, dot_form form, const simd::unit& unit) {
    return k.run_length() != k.window_length() || k.window_length() % (unit.lanes * values_in_lane(form)) != 0;
}

/// A convolution whose dot product sums a whole vector of one window into a number, for one output channel.
template <simd::instruction_set Isa, dot_form Form, int Pixels>
class across_tiles : row_feeder<Isa, Form, false> {
    using feeder = row_feeder<Isa, Form, false>;
    using feeder::k, feeder::layout, feeder::memory;
    using typename feeder::output_row;
    using vector = words<Isa>;
    using sum = std::conditional_t<Form == dot_form::long_halves, i64, i32>;
    static constexpr int lanes = Isa::description.lanes, bytes = Isa::description.bytes();
    static constexpr int together = channels_across(Pixels, Form), step_weights = lanes * values_in_lane(Form);

  public:
    using feeder::feeder;

    void run() const {
        for (int batch = 0; batch < k.geometry.batches; ++batch)
            for (int group = 0; group < k.groups; ++group)
                this->for_each_row(batch, group * k.depth, [&](const output_row& row) {
                    this->for_each_tile(Pixels, [&](int x) { compute_tile(row, x, group); });
                });
    }

  private:
    int steps() const { return steps_across(k, Form, Isa::description); }
    bool gathers() const { return gathers_windows(k, Form, Isa::description); }
    int window_bytes() const { return gathers() ? steps() * bytes : layout.pixel_bytes; }

    /// The windows of a tile, each in one piece. What follows a window in its last vector meets zero weights.
    const u8* windows_of(const output_row& row, int x) const {
        if (!gathers()) return row.rows + row.first * layout.row_bytes + x * layout.pixel_bytes;
        u8* const windows = memory.template get<u8>(5);
        const int run_bytes = k.run_length() * 4 / values_in_lane(Form);
        for (int p = 0; p < Pixels; ++p) {
            u8* next = windows + p * window_bytes();
            this->for_each_run(row, x + p, [&](const u8* run) {
                // The ring and the windows have a vector to spare, so only the input itself needs a short load.
                for_each_vector<Isa, u8, 4>(run_bytes, [&](int i, int count) {
                    Isa::store_raw(next + i, Isa::load_raw(run + i, k.staged ? bytes : count), bytes);
                });
                next += run_bytes;
            });
        }
        return windows;
    }

    void compute_tile(const output_row& row, int x, int group) const {
        const u8* const windows = windows_of(row, x);
        const int first = group * round_up(k.channels, lanes), at = ((row.pixel + x) * k.groups + group) * k.channels;
        const u8* weights = memory.template get<u8>(2) + first * steps() * step_weights;
        const u8* channels = memory.template get<u8>(3) + first * channel_bytes(Form);
        for_each_vector<Isa>(k.channels, [&](int channel, int count) {
            sum sums[unsigned{Pixels}][unsigned{lanes}];
#pragma GCC unroll 2
            for (int lane = 0; lane < lanes; lane += together) accumulate(sums, lane, windows, weights);
            finish(sums, channels, at + channel, count);
            channels += lanes * channel_bytes(Form);
        });
    }

    void accumulate(sum (&sums)[unsigned{Pixels}][unsigned{lanes}], int lane, const u8* windows,
                    const u8*& weights) const {
        sum total[unsigned{Pixels * together}];
        const u8* inputs[unsigned{Pixels}];
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) inputs[p] = windows + p * window_bytes();
        step<true>(total, inputs, weights);
        const int rest = steps() - 1;
        for (int left = rest / 8; left > 0; --left) {
#pragma GCC unroll 8
            for (int i = 0; i < 8; ++i) step<false>(total, inputs, weights);
        }
#pragma GCC unroll 7
        for (int i = 0; i < rest % 8; ++i) step<false>(total, inputs, weights);
#pragma GCC unroll 6
        for (int i = 0; i < Pixels * together; ++i) sums[i / together][lane + i % together] = total[i];
    }

    /// Loads alternate with products, since the core overlaps the two.
    template <bool Starts>
    void step(sum (&total)[unsigned{Pixels * together}], const u8** inputs, const u8*& weights) const {
        vector w[unsigned{together}];
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) {
            const vector a = Isa::take(inputs[p]);
#pragma GCC unroll 4
            for (int c = 0; c < together; ++c) {
                if (p == 0 && Form == dot_form::bytes) w[c] = Isa::take(weights);
                else if (p == 0)
                    w[c] = Isa::load_halves(reinterpret_cast<const i8*>(std::exchange(weights, weights + step_weights)),
                                            k.weight_zero_point);
                Isa::template sum_across<Form == dot_form::bytes, Starts>(total[p * together + c], a, w[c]);
            }
        }
        if constexpr (requires { Isa::hold(total); }) Isa::hold(total);
    }

    void finish(const sum (&sums)[unsigned{Pixels}][unsigned{lanes}], const u8* channels, int at, int count) const {
        if constexpr (Form == dot_form::long_halves) {
            k.template store<Isa>(memory, at, k.template finish_long<Isa>(sums[0], channels, count), count);
        } else {
            const vector biases = load_words<Isa>(channels);
            rescaler<Isa> scale = k.template rescaler_at<Isa>(channels);
#pragma GCC unroll 3
            for (int p = 0; p < Pixels; ++p)
                k.template store<Isa>(memory, at + p * k.channels * k.groups,
                                      k.output.finish(load_words<Isa>(sums[p]) + biases, scale), count);
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

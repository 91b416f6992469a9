#pragma once

#include <npuq/backends/cpu/staging.hpp>

#include <utility>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// A convolution in which each lane of a sum is one output channel. The sums of `Pixels` pixels, for `Vectors` vectors
/// of channels, are held in registers together.
template <simd::instruction_set Isa, dot_form Form, bool Depthwise, int Pixels, int Vectors>
class lane_tiles : row_feeder<Isa, Form, Depthwise> {
    using feeder = row_feeder<Isa, Form, Depthwise>;
    using feeder::k, feeder::layout, feeder::memory;
    using typename feeder::output_row;
    using vector = words<Isa>;
    using sums = vector[unsigned{Pixels}][unsigned{Vectors}];
    static constexpr int lanes = Isa::description.lanes, block = lanes * Vectors, per_lane = values_in_lane(Form);

  public:
    using feeder::feeder;

    void run() const {
        const int blocks = divide_up(k.channels, block);
        for (int batch = 0; batch < k.geometry.batches; ++batch)
            for (int outer = 0; outer < (Depthwise ? blocks : k.groups); ++outer)
                this->for_each_row(batch, outer * (Depthwise ? block : k.depth), [&](const output_row& row) {
                    if constexpr (Depthwise) compute_row(row, 0, outer, blocks);
                    else
                        for (int b = 0; b < blocks; ++b) compute_row(row, outer, b, blocks);
                });
    }

  private:
    void compute_row(const output_row& row, int group, int index, int blocks) const {
        const int block_index = group * blocks + index,
                  valid = k.channels % block == 0 ? block : min(block, k.channels - index * block);
        const i8* weights = memory.template get<i8>(2) +
                            block_index * k.geometry.rows.kernel_size * layout.runs * layout.steps * block * per_lane;
        const u8* channels = memory.template get<u8>(3) + block_index * block * channel_bytes(Form);
        this->for_each_tile(Pixels, [&](int x) {
            const int at = ((row.pixel + x) * k.groups + group) * k.channels + index * block;
            if constexpr (Form == dot_form::long_halves) compute_long(row, x, weights, channels, at, valid);
            else compute_tile(row, x, weights, channels, at, valid);
        });
    }

    vector input_at(const u8* at) const {
        if constexpr (Depthwise) return load_words<Isa>(at);
        i32 word = 0;
        __builtin_memcpy(&word, at, 4);
        const vector repeated = in_register<Isa>(splat<Isa>(word));
        return Form == dot_form::bytes && !k.staged
                   ? repeated ^ static_cast<i32>(static_cast<u32>(k.sign_flip(Isa::description)) * 0x01010101)
                   : repeated;
    }

    vector weights_at(const i8* at) const {
        if constexpr (Form == dot_form::bytes) return load_words<Isa>(at);
        else if constexpr (Form == dot_form::whole_words) return Isa::load(at, lanes);
        else return Isa::load_halves(at, k.weight_zero_point);
    }

    void step(sums& total, const u8* input, const i8* weights) const {
        vector w[unsigned{Vectors}];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
            w[v] = Pixels == 1 ? weights_at(weights + v * lanes * per_lane)
                               : in_register<Isa>(weights_at(weights + v * lanes * per_lane));
#pragma GCC unroll 8
        for (int p = 0; p < Pixels; ++p) {
            const vector a = input_at(input + p * layout.pixel_bytes);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) {
                if constexpr (Form == dot_form::bytes) total[p][v] = Isa::dot_bytes(total[p][v], a, w[v]);
                else if constexpr (Form == dot_form::whole_words)
                    total[p][v] = in_register<Isa>(total[p][v] + a * w[v]);
                else total[p][v] = Isa::dot_halves(total[p][v], a, w[v]);
            }
        }
    }

    void accumulate(sums& total, const u8* input, const i8*& weights, int steps) const {
        if (Depthwise && steps <= 5) {
#pragma GCC unroll 5
            for (int i = 0; i < 5; ++i)
                if (i < steps)
                    step(total, input + i * layout.step_bytes, std::exchange(weights, weights + block * per_lane));
            return;
        }
        for (int i = 0; i < steps; ++i, input += layout.step_bytes, weights += block * per_lane)
            step(total, input, weights);
    }

    /// With one vector of channels, loading the inputs is the limit. Neighbouring pixels need the same ones, if the
    /// three taps of a row are taken together.
    bool shares_inputs() const {
        const window_axis& x = k.geometry.columns;
        return !Depthwise && Vectors == 1 && Pixels > 4 && x.kernel_size == 3 && x.stride * x.dilation == 1 &&
               k.depth % per_lane == 0;
    }

    void compute_tile(const output_row& row, int x, const i8* weights, const u8* channels, int at, int valid) const {
        constexpr int vector_bytes = lanes * channel_bytes(Form);
        sums total;
#pragma GCC unroll 32
        for (int i = 0; i < Pixels * Vectors; ++i)
            total[i / Vectors][i % Vectors] = load_words<Isa>(channels + i % Vectors * vector_bytes);
        this->for_each_run(row, x, [&](const u8* input) {
            if (!shares_inputs()) return accumulate(total, input, weights, layout.steps);
            for (int i = 0, quads = layout.steps / 3; i < quads; ++i)
#pragma GCC unroll 3
                for (int tap = 0; tap < 3; ++tap)
                    step(total, input + 4 * (tap * quads + i), weights + (tap * quads + i) * block * per_lane);
            weights += layout.steps * block * per_lane;
        });
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
            if (v * lanes >= valid) break;
            rescaler<Isa> scale = k.template rescaler_at<Isa>(channels + v * vector_bytes);
#pragma GCC unroll 8
            for (int p = 0; p < Pixels; ++p)
                k.template store<Isa>(memory, at + p * k.channels * k.groups + v * lanes,
                                      k.output.finish(total[p][v], scale), min(lanes, valid - v * lanes));
        }
    }

    void compute_long(const output_row& row, int x, const i8* weights, const u8* channels, int at, int valid) const {
        constexpr int safe_steps = 128;  // each adds at most 2^23
        i64 total[unsigned{lanes}]{};
        this->for_each_run(row, x, [&](const u8* input) {
            for (int first = 0; first < layout.steps; first += safe_steps) {
                sums part{};
                accumulate(part, input + first * layout.step_bytes, weights, min(safe_steps, layout.steps - first));
                for (int lane = 0; lane < lanes; ++lane) total[lane] += part[0][0][lane];
            }
        });
        k.template store<Isa>(memory, at, k.template finish_long<Isa>(total, channels, valid), valid);
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

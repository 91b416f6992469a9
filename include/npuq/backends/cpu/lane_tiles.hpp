#pragma once

#include <npuq/backends/cpu/staging.hpp>

// The convolution in which each lane of a vector of sums is one output channel. convolution_form.hpp defines the terms.
//
// A step of an ordinary convolution repeats one lane of input in all the lanes, and multiplies it by each channel's own
// weights. In a depthwise one, each lane has its own input as well. A block is the output channels of one tile; the
// weights and the channel parameters are packed block by block, and the last block is filled up with unused channels.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Whether a tile of one pixel deals its steps out among several sets of sums, so that none waits for the one before.
constexpr bool splits_sums(dot_form form, const simd::unit& unit) { return unit.is_wide() && form <= dot_form::halves; }

/// Runs a convolution in tiles of `Pixels` pixels by `Vectors` vectors of output channels.
template <simd::instruction_set Isa, dot_form Form, bool Depthwise, int Pixels, int Vectors>
class lane_tiles : row_feeder<Isa, Form, Depthwise> {
    using feeder = row_feeder<Isa, Form, Depthwise>;
    using feeder::conv, feeder::layout, feeder::memory;
    using typename feeder::output_row;
    using vector = words<Isa>;
    static constexpr bool on_floats = Form == dot_form::floats;
    static constexpr int lanes = Isa::description.lanes;
    /// GCC keeps a vector of one float in memory, and a plain float in a register.
    using sum = std::conditional_t<on_floats, std::conditional_t<lanes == 1, float, floats<Isa>>, vector>;
    using tile_sums = sum[unsigned{Pixels}][unsigned{Vectors}];
    static constexpr int per_lane = values_in_lane(Form);
    static constexpr int block_channels = lanes * Vectors;
    /// These count the bytes of weights, for one vector of channels and for all of a step.
    static constexpr int weights_in_vector = lanes * (on_floats ? int{sizeof(float)} : per_lane);
    static constexpr int weights_in_step = Vectors * weights_in_vector;
    static constexpr bool in_pairs = Isa::description.pairs_steps && !on_floats;
    static constexpr bool on_unsigned_bytes = Form == dot_form::bytes && !Depthwise && Isa::description.unsigned_inputs;

  public:
    using feeder::feeder;

    void run() const {
        const int blocks = divide_up(conv.channels, block_channels);
        // A pass over the rows stages the input of one block if the convolution is depthwise, and else of one group.
        for (int batch = 0; batch < conv.geometry.batches; ++batch)
            for (int pass = 0; pass < (Depthwise ? blocks : conv.groups); ++pass)
                this->for_each_row(batch, pass * (Depthwise ? block_channels : conv.depth), [&](const output_row& row) {
                    if constexpr (Depthwise) {
                        compute_row(row, /*group=*/0, /*block=*/pass, blocks);
                    } else {
                        if constexpr (on_unsigned_bytes)
                            if (conv.offset_weights) sum_windows(row);
                        for (int block = 0; block < blocks; ++block) compute_row(row, /*group=*/pass, block, blocks);
                    }
                });
    }

  private:
    static vector in_all_bytes(int value) { return as<i32>(packed<Isa, i8>{} + static_cast<i8>(value)); }

    i32* corrections() const { return memory.template get<i32>(convolution_form::corrections_operand); }

    /// Finds what the zero point of the weights adds to the sums of each pixel of a row: that times the sum of its
    /// window. This includes the inputs that fill the last step of a run, since their weights equal the zero point.
    void sum_windows(const output_row& row) const {
        const vector zero_points = in_all_bytes(conv.weight_zero_point);
        for (int x = 0; x < conv.geometry.columns.output; ++x) {
            vector sums{};
            this->for_each_run(row, x, [&](const u8* input) {
                for_each_vector<Isa, u8>(layout.steps * per_lane, [&](int i, int count) {
                    sums = Isa::dot_bytes(sums, Isa::load_raw(input + i, count), zero_points);
                });
            });
            corrections()[x] = fold(sums, [](auto a, auto b) { return a + b; });
        }
    }

    /// Computes one output row for one of the `blocks` blocks of a group.
    void compute_row(const output_row& row, int group, int block, int blocks) const {
        const int packed_block = group * blocks + block;
        const int real_channels = conv.channels % block_channels == 0
                                      ? block_channels
                                      : min(block_channels, conv.channels - block * block_channels);
        const int packed_steps = in_pairs ? round_up(layout.steps, 2) : layout.steps;
        const i8* weights =
            memory.template get<i8>(convolution_form::weights_operand) +
            packed_block * conv.geometry.rows.kernel_size * layout.runs * packed_steps * weights_in_step;
        const u8* parameters = memory.template get<u8>(convolution_form::channel_parameters_operand) +
                               packed_block * block_channels * channel_bytes(Form);
        // No store can change a copy, so the compiler prepares the rescalers once for the row.
        constexpr bool copies = Isa::description.is_wide() && Pixels > 1 && !on_floats;
        constexpr unsigned copied = Vectors * channel_bytes(Form) / 4;
        [[maybe_unused]] vector copy[copied];
        if constexpr (copies) {
#pragma GCC unroll 12
            for (unsigned i = 0; i < copied; ++i) copy[i] = load_words<Isa>(parameters + i * sizeof(vector));
            parameters = reinterpret_cast<const u8*>(copy);
        }
        for_each_tile(conv.geometry.columns.output, Pixels, [&](int x) {
            const int output_index =
                (row.first_pixel + x) * conv.output_pitch() + group * conv.channels + block * block_channels;
            if constexpr (Form == dot_form::long_halves)
                compute_long_tile(row, x, weights, parameters, output_index, real_channels);
            else compute_tile(row, x, weights, parameters, output_index, real_channels);
        });
    }

    /// Loads one pixel's input for a step. Bytes that were not staged get their signedness here.
    vector load_input(const u8* address) const
        requires(!on_floats)
    {
        if constexpr (Depthwise) return load_words<Isa>(address);
        i32 lane = 0;
        __builtin_memcpy(&lane, address, sizeof lane);
        const vector repeated = in_register<Isa>(splat<Isa>(lane));
        return Form == dot_form::bytes && !conv.staged
                   ? repeated ^ static_cast<i32>(static_cast<u32>(conv.sign_flip(Isa::description)) * in_every_byte)
                   : repeated;
    }

    auto load_input(const u8* address) const
        requires on_floats
    {
        if constexpr (Depthwise && lanes > 1) return as<float>(load_words<Isa>(address));
        else return *reinterpret_cast<const float*>(address);
    }

    /// Loads the weights of one vector of channels for a step. Integers are packed as bytes, and widened here.
    vector load_weights(const i8* address) const {
        if constexpr (Form == dot_form::bytes || on_floats) return load_words<Isa>(address);
        else if constexpr (Form == dot_form::whole_words) return Isa::load(address, lanes) - conv.weight_zero_point;
        else return Isa::load_halves(address, conv.weight_zero_point);
    }

    /// Does one step for every sum of the tile. `input` is that of the first pixel.
    void step(tile_sums& sums, const u8* input, const i8* weights) const {
        vector loaded[unsigned{Vectors}];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
            loaded[v] = Pixels == 1 ? load_weights(weights + v * weights_in_vector)
                                    : in_register<Isa>(load_weights(weights + v * weights_in_vector));
#pragma GCC unroll 16
        for (int p = 0; p < Pixels; ++p) {
            const auto activations = load_input(input + p * layout.pixel_bytes);
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v) {
                if constexpr (std::same_as<sum, float>) sums[p][v] += bits_as<float>(loaded[v][0]) * activations;
                else if constexpr (on_floats)
                    sums[p][v] = multiply_add<Isa>(sums[p][v], as<float>(loaded[v]), activations);
                else if constexpr (Form == dot_form::bytes)
                    sums[p][v] = Isa::dot_bytes(sums[p][v], activations, loaded[v]);
                else if constexpr (Form == dot_form::whole_words)
                    sums[p][v] = in_register<Isa>(sums[p][v] + activations * loaded[v]);
                else sums[p][v] = Isa::dot_halves(sums[p][v], activations, loaded[v]);
            }
            // Each channel of a depthwise convolution has a window of its own, so the correction is a second product.
            if constexpr (Depthwise && Form == dot_form::bytes && Isa::description.unsigned_inputs)
                if (conv.offset_weights)
                    sums[p][0] = Isa::dot_bytes(sums[p][0], activations, in_all_bytes(-conv.weight_zero_point));
        }
    }

    /// Parts of a sum may overflow, as they do in the dot products, although the whole does not.
    static vector wrapping_sum(vector a, vector b) { return as<i32>(as<u32>(a) + as<u32>(b)); }

    /// Does `steps` successive steps of one run, and moves `weights` past them.
    void accumulate(tile_sums& sums, const u8* input, const i8*& weights, int steps) const
        requires in_pairs
    {
        paired_steps<Isa, Depthwise, Pixels, Vectors>{layout, conv.offset_weights, conv.weight_zero_point}.accumulate(
            sums, input, weights, steps);
    }

    void accumulate(tile_sums& sums, const u8* input, const i8*& weights, int steps) const
        requires(!in_pairs)
    {
        // This unrolls a row of a depthwise kernel that is up to five wide, even with one value in a lane.
        constexpr int unrolled_steps = 5;
        if (Depthwise && steps <= unrolled_steps) {
#pragma GCC unroll 5
            for (int i = 0; i < unrolled_steps; ++i) {
                if (i < steps) {
                    step(sums, input + i * layout.step_bytes, weights);
                    weights += weights_in_step;
                }
            }
            return;
        }
        if constexpr (!Depthwise && Pixels == 1 && splits_sums(Form, Isa::description)) {
            constexpr int sets = Vectors == 1 ? 4 : 2;
            tile_sums parts[unsigned{sets}]{};
            for (; steps >= sets; steps -= sets) {
#pragma GCC unroll 4
                for (tile_sums& part : parts) {
                    step(part, input, weights);
                    input += layout.step_bytes;
                    weights += weights_in_step;
                }
            }
#pragma GCC unroll 8
            for (int i = 0; i < sets * Vectors; ++i)
                sums[0][i % Vectors] = wrapping_sum(sums[0][i % Vectors], parts[i / Vectors][0][i % Vectors]);
        }
        for (int i = 0; i < steps; ++i) {
            step(sums, input, weights);
            input += layout.step_bytes;
            weights += weights_in_step;
        }
    }

    /// The kernel width for which `accumulate_sharing_inputs` is written.
    static constexpr int shared_columns = 3;

    /// Whether to use `accumulate_sharing_inputs`. With one vector of channels and many pixels, loading the inputs is
    /// what limits the speed.
    bool shares_inputs() const {
        const window_axis& x = conv.geometry.columns;
        return !Depthwise && !in_pairs && Vectors == 1 && Pixels > 4 && x.kernel_size == shared_columns &&
               x.stride * x.dilation == 1 && conv.depth % per_lane == 0;
    }

    /// Does all the steps of one run, taking the kernel's columns together for each lane of input channels.
    /// Neighbouring pixels then need the same inputs, and the compiler loads each once.
    void accumulate_sharing_inputs(tile_sums& sums, const u8* input, const i8*& weights) const {
        const int steps_in_column = layout.steps / shared_columns;
        for (int i = 0; i < steps_in_column; ++i) {
#pragma GCC unroll 3
            for (int column = 0; column < shared_columns; ++column) {
                const int index = column * steps_in_column + i;
                step(sums, input + 4 * index, weights + index * weights_in_step);
            }
        }
        weights += layout.steps * weights_in_step;
    }

    /// Whether a row of the kernel meets only padding that is staged as zeros. That is so after a ReLU, and worth a
    /// test in a small image.
    bool meets_only_zeros(const output_row& row, int kernel_row) const {
        constexpr int small_height = 48;
        const window_axis& y = conv.geometry.rows;
        if (!on_unsigned_bytes || !y.padded() || y.output > small_height || conv.striped) return false;
        const int output_row = row.first_pixel / conv.geometry.columns.output % y.output;
        const int input_row = output_row * y.stride + kernel_row * y.dilation - y.before;
        return conv.input_zero_point + conv.sign_flip(Isa::description) == 0 && (input_row < 0 || input_row >= y.input);
    }

    /// Computes and stores the tile that starts at column `x`. Its sums start from the biases.
    void compute_tile(const output_row& row, int x, const i8* weights, const u8* parameters, int output_index,
                      int real_channels) const {
        constexpr int parameter_bytes = lanes * channel_bytes(Form);  // of one vector of channels
        tile_sums sums;
#pragma GCC unroll 32
        for (int i = 0; i < Pixels * Vectors; ++i)
            sums[i / Vectors][i % Vectors] =
                __builtin_bit_cast(sum, load_words<Isa>(parameters + i % Vectors * parameter_bytes));
        if constexpr (on_unsigned_bytes) {
#pragma GCC unroll 32
            for (int i = 0; i < Pixels * Vectors; ++i) {
                vector& one = sums[i / Vectors][i % Vectors];
                if (conv.offset_weights) one = as<i32>(as<u32>(one) - static_cast<u32>(corrections()[x + i / Vectors]));
            }
        }
        int run = 0;
        this->for_each_run(row, x, [&](const u8* input) {
            if (meets_only_zeros(row, run++ / layout.runs)) weights += layout.steps * weights_in_step;
            else if (shares_inputs()) accumulate_sharing_inputs(sums, input, weights);
            else accumulate(sums, input, weights, layout.steps);
        });
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
            if (v * lanes >= real_channels) break;
            const int first = output_index + v * lanes, pitch = conv.output_pitch();
            const int count = min(lanes, real_channels - v * lanes);
            if constexpr (on_floats) {
                const float_clamp<Isa> bound{conv.output.range};
                auto* const out = memory.template get<float>(convolution_form::output_operand);
#pragma GCC unroll 8
                for (int p = 0; p < Pixels; ++p)
                    store_packed<Isa>(out + first + p * pitch, bound(floats<Isa>{sums[p][v]}), count);
            } else {
                rescaler<Isa> scale = conv.template rescaler_at<Isa>(parameters + v * parameter_bytes);
#pragma GCC unroll 16
                for (int p = 0; p < Pixels; ++p)
                    conv.template store<Isa>(memory, first + p * pitch, conv.output.finish(sums[p][v], scale), count);
            }
        }
    }

    /// Computes and stores a tile with 64-bit sums, which always has one pixel and one vector.
    void compute_long_tile(const output_row& row, int x, const i8* weights, const u8* parameters, int output_index,
                           int real_channels) const {
        constexpr int safe_steps = 128;  // each adds less than 2^24, so 32 bits hold their sum
        i64 totals[unsigned{lanes}]{};
        this->for_each_run(row, x, [&](const u8* input) {
            for (int first = 0; first < layout.steps; first += safe_steps) {
                tile_sums part{};
                accumulate(part, input + first * layout.step_bytes, weights, min(safe_steps, layout.steps - first));
                for (int lane = 0; lane < lanes; ++lane) totals[lane] += part[0][0][lane];
            }
        });
        conv.template store_long<Isa>(memory, output_index, totals, parameters, real_channels);
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

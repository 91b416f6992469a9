#pragma once

#include <npuq/backends/cpu/staging.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The depthwise convolution of bytes for an instruction set that sums across a vector, with kernels of up to 4x4.
/// convolution_form.hpp defines the terms.
///
/// The rows of the rolling buffer are interleaved, so that one vector holds a channel's whole window, with a row in
/// each lane. One dot product then gives one output value.
template <simd::instruction_set Isa>
class across_depthwise : row_feeder<Isa, dot_form::bytes, true> {
    using feeder = row_feeder<Isa, dot_form::bytes, true>;
    using feeder::conv, feeder::layout, feeder::memory;
    using typename feeder::output_row;
    using vector = words<Isa>;
    static constexpr int lanes = Isa::description.lanes;

  public:
    using feeder::feeder;

    void run() const {
        for (int batch = 0; batch < conv.geometry.batches; ++batch)
            for (int channel = 0; channel < conv.channels; channel += lanes)
                this->for_each_row(batch, channel, [&](const output_row& row) { compute_row(row, channel); });
    }

  private:
    /// Computes one output row for the vector of channels that starts at `channel`.
    void compute_row(const output_row& row, int channel) const {
        const int kernel_height = conv.geometry.rows.kernel_size;
        const int real_channels = conv.channels % lanes == 0 ? lanes : min(lanes, conv.channels - channel);

        // The window's top row is in lane `top_row`, and the others follow and wrap. The weights are rotated to match.
        const vector below_top = plus<Isa>(ramp<Isa>(), -row.top_row);
        const vector kernel_rows = below_top < 0 ? plus<Isa>(below_top, kernel_height) : below_top;
        vector weights[unsigned{lanes}];
#pragma GCC unroll 4
        for (int c = 0; c < lanes; ++c) {
            const i32* kernel =
                memory.template get<i32>(convolution_form::weights_operand) + (channel + c) * kernel_height;
            weights[c] = Isa::gather(kernel, kernel_rows, kernel_height);
        }

        const u8* const parameters = memory.template get<u8>(convolution_form::channel_parameters_operand) +
                                     channel * channel_bytes(dot_form::bytes);
        const vector biases = load_words<Isa>(parameters);
        rescaler<Isa> scale = conv.template rescaler_at<Isa>(parameters);
        const u8* windows = row.input;
        int output_index = row.first_pixel * conv.channels + channel;
        for (int x = 0; x < conv.geometry.columns.output; ++x) {
            i32 sums[unsigned{lanes}];
#pragma GCC unroll 4
            for (int c = 0; c < lanes; ++c)
                Isa::template sum_across</*Bytes=*/true, /*Starts=*/true>(sums[c], Isa::take(windows), weights[c]);
            // The loads have passed one position. This skips the rest of the stride.
            windows += (layout.pixel_bytes - Isa::description.bytes()) * lanes;
            conv.template store<Isa>(memory, output_index, conv.output.finish(Isa::join(sums) + biases, scale),
                                     real_channels);
            output_index += conv.channels;
        }
    }
};

NPUQ_INLINE_END
}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/staging.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// A depthwise convolution of bytes whose dot product sums across a vector. The ring interleaves its rows, so that one
/// vector holds a channel's whole window: a row in each lane, in the order of the ring.
template <simd::instruction_set Isa>
class across_depthwise : row_feeder<Isa, dot_form::bytes, true> {
    using feeder = row_feeder<Isa, dot_form::bytes, true>;
    using feeder::k, feeder::memory;
    using typename feeder::output_row;
    using vector = words<Isa>;
    static constexpr int lanes = Isa::description.lanes;

  public:
    using feeder::feeder;

    void run() const {
        for (int batch = 0; batch < k.geometry.batches; ++batch)
            for (int channel = 0; channel < k.channels; channel += lanes)
                this->for_each_row(batch, channel, [&](const output_row& row) { compute_row(row, channel); });
    }

  private:
    void compute_row(const output_row& row, int channel) const {
        const int rows = k.geometry.rows.kernel_size,
                  count = k.channels % lanes == 0 ? lanes : min(lanes, k.channels - channel);
        // The weights turn with the ring.
        const vector turned = plus<Isa>(ramp<Isa>(), -row.first), order = turned < 0 ? plus<Isa>(turned, rows) : turned;
        vector weights[unsigned{lanes}];
#pragma GCC unroll 4
        for (int c = 0; c < lanes; ++c)
            weights[c] = Isa::gather(memory.template get<i32>(2) + (channel + c) * rows, order, rows);

        const u8* const channels = memory.template get<u8>(3) + channel * channel_bytes(dot_form::bytes);
        const vector biases = load_words<Isa>(channels);
        rescaler<Isa> scale = k.template rescaler_at<Isa>(channels);
        const u8* windows = row.rows;
        for (int x = 0, at = row.pixel * k.channels + channel; x < k.geometry.columns.output; ++x, at += k.channels) {
            i32 sums[unsigned{lanes}];
#pragma GCC unroll 4
            for (int c = 0; c < lanes; ++c)
                Isa::template sum_across<true, true>(sums[c], Isa::take(windows), weights[c]);
            windows += (this->layout.pixel_bytes - Isa::description.bytes()) * lanes;
            k.template store<Isa>(memory, at, k.output.finish(Isa::join(sums) + biases, scale), count);
        }
    }
};

NPUQ_INLINE_END
}  // namespace npuq::kernels

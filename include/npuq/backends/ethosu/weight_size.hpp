#pragma once

#include <npuq/backends/ethosu/weight_compressor.hpp>
#include <npuq/ops/integer/convolution.hpp>

// The schedule is chosen before the weights are encoded, so it works with sizes that are estimated from a sample.
namespace npuq::ethosu {

/// The window of the compressor for a stream of so many weights. Small layers vary most from channel to channel, and
/// cost little time to look at closely.
constexpr int compression_window(i64 weights) {
    constexpr int small_layer = 4 * plan::chunk_weights, fine_window = 64, coarse_window = 256;
    return weights > small_layer ? coarse_window : fine_window;
}

/// The bytes that a stream of these weights will take, once zeros have filled it up to `padded_count` weights.
constexpr i64 estimate_weight_bytes(const filter& f, const indexed_weights auto values, i64 padded_count) {
    // The error of the mean of so many is about 0.1 bit in a weight. Two primes step through channels and positions.
    constexpr int samples = 96, channel_step = 7919, position_step = 104729;
    const int positions = f.kernel_area() * f.depth, table = f.is_unsigned ? 512 - f.zero_point : 0;
    const i64 count = i64{f.channels} * positions;
    index_summary sample{.count = static_cast<int>(min(count, samples))};
    for (int i = 0; i < sample.count; ++i) {
        const int at = (i + i / f.channels) * position_step % positions, pixel = at / f.depth;
        const int index =
            folded_weights.of[table + values[f.offset + i * channel_step % f.channels * f.channel_step +
                                             pixel / f.width * f.row_step + pixel % f.width * f.column_step +
                                             at % f.depth * f.depth_step]];
        sample.sum += index;
        if (index == 0) ++sample.zeros;
        sample.top = max(sample.top, index);
    }
    const auto padding = static_cast<int>((padded_count - count) * sample.count / count);
    sample.count += padding;
    sample.zeros += padding;
    return divide_up(price_slice(sample, 0).bits * padded_count / sample.count, 8);
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/cpu/convolution.hpp>
#include <npuq/ops/weighted_sum.hpp>
#include <npuq/plan/piece.hpp>

// The loops over weights use raw pointers and no calls: constant evaluation is about thirty times faster so.
namespace npuq::kernels {

/// The weights of one block of output channels for some of its dot products, as signed bytes. For each dot product
/// they are: for each channel, the `per_lane` weights of its lane.
struct packed_weights {
    filter weights;  ///< of the block's real channels
    int block = 0, per_lane = 0;
    int runs = 0, steps = 0;  ///< of a window row
    int first = 0, end = 0;   ///< dot products

    constexpr void render(const plan::sources& from, plan::bit_string& out) const {
        const u64 lane_ones = per_lane == 4 ? 0x01010101 : 0x0101, flip = weights.is_unsigned ? 0x80 * lane_ones : 0;
        const u64 neutral = static_cast<u8>(weights.zero_point) * lane_ones;
        const int lane_bits = 8 * per_lane, channels = weights.channels, channel_step = weights.channel_step;
        const int run_length = weights.width / runs * weights.depth;
        for (int product = first; product < end; ++product) {
            const int run = product / steps, start = product % steps * per_lane;
            int offsets[4]{};
            u64 real = 0;
            for (int i = 0; i < least(per_lane, run_length - start); ++i, real = real << 8 | 0xff)
                offsets[i] = run / runs * weights.row_step +
                             (run % runs + (start + i) / weights.depth) * weights.column_step +
                             (start + i) % weights.depth * weights.depth_step;
            const int a = offsets[0], b = offsets[1], c = offsets[2], d = offsets[3];
            const u8* p = from.first.data + weights.offset;
            const u64 rest = (neutral & ~real) ^ flip;
            for (int channel = 0, at = 0; channel < block;) {
                u64 word = 0;
                for (int shift = 0; shift < 64; shift += lane_bits, ++channel, at += channel_step)
                    word |= (channel < channels
                                 ? (static_cast<u32>(p[at + a] | p[at + b] << 8 | p[at + c] << 16 | p[at + d] << 24) &
                                    real) ^
                                       rest
                                 : neutral ^ flip)
                            << shift;
                out.words[out.count++] = word;
            }
        }
    }
};

/// The biases and multipliers of one vector of output channels. Sources: weights, biases, scales.
struct packed_channels {
    filter weights;  ///< of the vector's real channels
    channel_scaling scaling;
    int first = 0, lanes = 0;
    int input_offset = 0;  ///< what the dot products see for a real zero; the bias takes it out again
    flag is_long{};

    constexpr void render(const plan::sources& from, plan::bit_string& out) const {
        i64 biases[16]{};
        multiplier scales[16]{};
        for (int lane = 0; lane < weights.channels; ++lane) {
            biases[lane] = scaling.bias_of(first + lane, from.second) -
                           (input_offset == 0 ? 0 : input_offset * sum_of(from.first, lane));
            scales[lane] = scaling.multiplier_of(first + lane, from.third);
        }
        for (int lane = 0; is_long && lane < lanes; ++lane) {
            out.put(static_cast<u64>(biases[lane]), 64);
            out.put(static_cast<u32>(scales[lane].value) | static_cast<u64>(scales[lane].shift) << 32, 64);
        }
        for (int i = 0; !is_long && i < 3 * lanes; ++i) {
            const int lane = i % lanes;
            out.put(static_cast<u32>(i < lanes       ? biases[lane]
                                     : i < 2 * lanes ? scales[lane].value
                                                     : scales[lane].shift - 31),
                    32);
        }
    }

  private:
    /// Only signed weights meet inputs with an offset.
    constexpr i64 sum_of(byte_view bytes, int channel) const {
        const int step = weights.depth_step, span = weights.depth * step;
        int sum = 0;
        for (int tap = 0; tap < weights.taps(); ++tap) {
            const u8* p =
                bytes.data + (weights.offset + channel * weights.channel_step + tap / weights.width * weights.row_step +
                              tap % weights.width * weights.column_step);
            for (int at = 0; at != span; at += step) sum += static_cast<i8>(p[at]);
        }
        return sum;
    }
};

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/convolution.hpp>
#include <npuq/ops/integer/convolution.hpp>
#include <npuq/plan/chunk.hpp>

// The loops over weights use raw pointers and no calls: constant evaluation is about thirty times faster so.
namespace npuq::kernels {

/// Weights as signed bytes: for each block of output channels, for each dot product, for each channel of the block,
/// those that it takes. A window is cut into runs, and the last dot product of a run is filled with zeros.
struct packed_weights {
    static constexpr std::string_view name = "packed_weights";

    filter weights;  ///< of the real channels
    int block = 0, per_product = 0, run_length = 0;
    int channels = 0;        ///< with those that fill the last block
    int first = 0, end = 0;  ///< dot products
    flag in_pairs{};         ///< Each product is a pair of steps, whose weights alternate.

    constexpr void pack(const indexed_weights auto p, plan::bit_string& out) const {
        const int steps = divide_up(run_length, per_product), quads = divide_up(per_product, 4),
                  bits = 8 * min(per_product, 4);
        list<quad> all;
        for (int product = first; product < end; ++product)
            for (int i = 0; i < quads; ++i)
                all.add(quad_at(product / steps * run_length, product % steps * per_product + 4 * i));
        const u64 flip = weights.is_unsigned ? 0x80808080 >> (32 - bits) : 0;
        const u64 neutral = (static_cast<u8>(weights.zero_point) * u64{0x01010101} >> (32 - bits)) ^ flip;
        const int real = weights.channels, channel_step = weights.channel_step;
        u64 word = 0;
        int filled = 0;
        for (int start = 0; start < channels; start += block)
            for (const quad* product = all.begin(); product != all.end(); product += quads)
                for (int channel = start, stop = start + block; channel < stop; channel += quads == 1 ? block : 1)
                    for (const quad* q = product; q != product + quads; ++q) {
                        const int a = q->at[0], b = q->at[1], c = q->at[2], d = q->at[3];
                        const u64 mask = q->mask, rest = (neutral & ~mask) | (flip & mask);
                        // With one quad to a product, this loop takes the whole block.
                        for (int own = channel, last = quads == 1 ? stop : own + 1, at = own * channel_step; own < last;
                             ++own, at += channel_step) {
                            word |= (own < real ? (static_cast<u32>(p[at + a] | p[at + b] << 8 | p[at + c] << 16 |
                                                                    p[at + d] << 24) &
                                                   mask) ^
                                                      rest
                                                : neutral)
                                    << filled;
                            if ((filled += bits) == 64) out.words[out.count++] = word, word = 0, filled = 0;
                        }
                    }
        out.put(word, filled);
    }

    // Clang must have seen the definition of `pack` by now, or it cannot evaluate it in a constant expression.
    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        weights.with_values(from.data, [&](auto values) { pack(values, out); });
    }

  private:
    /// Where up to four weights of a channel lie, and which of them exist.
    struct quad {
        int at[4]{};
        u64 mask = 0;
    };

    constexpr quad quad_at(int run, int start) const {
        quad q;
        for (int i = 0; i < min(min(per_product, 4), run_length - start); ++i) {
            const int index = run + start + i, tap = index / weights.depth, place = in_pairs ? i % 2 * 2 + i / 2 : i;
            q.mask |= u64{0xff} << 8 * place;
            q.at[place] = weights.offset + tap / weights.width * weights.row_step +
                          tap % weights.width * weights.column_step + index % weights.depth * weights.depth_step;
        }
        return q;
    }
};

/// The same factor with 31 significant bits, as vectors need it. Those of 16-bit layers have only 15.
constexpr multiplier lengthened(multiplier m) {
    const int bits = min(31 - bits_in(static_cast<u64>(abs(i64{m.value}))), 62 - m.shift);
    return bits <= 0 ? m : multiplier{.value = m.value << bits, .shift = m.shift + bits};
}

/// The biases and multipliers of some vectors of output channels. Sources: weights, biases, scales.
struct packed_channels {
    static constexpr std::string_view name = "packed_channels";

    filter weights;  ///< of the real channels
    channel_scaling scaling;
    int first = 0, channels = 0, lanes = 0;
    int input_offset = 0;  ///< what the dot products see for a real zero; the bias takes it out again
    flag is_long{};
    flag shifts_by_multiplying{}, nudged{};  ///< as across_output.hpp explains

    /// The sum of one channel's weights, each less its zero point.
    constexpr i64 sum_of(const indexed_weights auto values, int channel) const {
        const int step = weights.depth_step, span = weights.depth * step, flip = weights.is_unsigned ? 0 : 0x80;
        int sum = 0;
        for (int tap = 0; tap < weights.kernel_area(); ++tap) {
            const int start = weights.offset + channel * weights.channel_step + tap / weights.width * weights.row_step +
                              tap % weights.width * weights.column_step;
            for (int at = start, end = start + span; at != end; at += step) sum += values[at] ^ flip;
        }
        return sum - (weights.is_unsigned ? weights.zero_point : flip) * weights.kernel_area() * weights.depth;
    }

    constexpr void pack(const indexed_weights auto values, const plan::sources& from, plan::bit_string& out) const {
        constexpr multiplier zero{0, 40};  // with a shift that suits every form of rescaling
        for (int start = 0; start < channels; start += lanes) {
            i64 biases[16]{};
            multiplier scales[16]{};
            for (int lane = 0, channel = start; lane < lanes; ++lane, ++channel) {
                if (channel < weights.channels) {
                    biases[lane] = scaling.bias_of(first + channel, from.biases) -
                                   (input_offset == 0 ? 0 : input_offset * sum_of(values, channel));
                    scales[lane] = scaling.multiplier_of(first + channel, from.scales);
                    if (scaling.rounds_once && !is_long) scales[lane] = lengthened(scales[lane]);
                }
                if (channel >= weights.channels || scales[lane].value == 0) scales[lane] = zero;
            }
            for (int lane = 0; is_long && lane < lanes; ++lane) {
                out.put(static_cast<u64>(biases[lane]), 64);
                out.put(static_cast<u32>(scales[lane].value) | static_cast<u64>(scales[lane].shift) << 32, 64);
            }
            for (int i = 0; !is_long && i < 3 * lanes; ++i) {
                const int lane = i % lanes;
                out.put(static_cast<u32>(i < lanes               ? biases[lane]
                                         : i < 2 * lanes         ? scales[lane].value
                                         : shifts_by_multiplying ? (1 << (62 - scales[lane].shift)) + nudged.value
                                                                 : scales[lane].shift - 31),
                        32);
            }
        }
    }

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        weights.with_values(from.data, [&](auto values) { pack(values, from, out); });
    }
};

}  // namespace npuq::kernels

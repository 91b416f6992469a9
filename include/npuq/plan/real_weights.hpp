#pragma once

#include <npuq/ops/integer/convolution.hpp>
#include <npuq/plan/chunk.hpp>

namespace npuq::plan {

/// Encodes a constant as float32. A file may store it so, or as float16 or quantized integers behind a DEQUANTIZE.
///
/// The output channels of each group are cut into blocks, and the last block is filled up with zeros. A step is the
/// weights that the channels of one block have at one place of the window. The steps follow each other by group, block
/// and place. Sources: the stored numbers, and their scales if there are several.
struct real_weights {
    static constexpr std::string_view name = "real_weights";
    static constexpr int chunk_values = chunk_weights / 2;
    static constexpr int least_block = 4;

    filter weights{};  ///< Its steps count elements, and its channels are those of one group.
    int block = least_block;
    int groups = 1;
    element_type stored = element_type::unknown;  ///< Without a type, every weight is zero.
    scaling only{};                               ///< Of integers.
    int scale_run = 1;                            ///< So many adjacent integers share one of several scales.
    int first = 0, end = 0;                       ///< The steps of this chunk.

    /// The layout in which `count` values keep their order.
    static constexpr real_weights in_order(int count) { return {.weights = {.channels = count, .channel_step = 1}}; }

    /// Calls `use(encoder)` for each chunk of this layout, for the numbers that `source` stores.
    constexpr void for_each_chunk(const tensor_info& source, auto use) const {
        real_weights part = *this;
        part.stored = source.type;
        part.only = source.quant.first;
        if (source.quant.per_axis()) part.scale_run = source.shape.product(source.quant.axis + 1, source.shape.rank());
        const int steps = groups * divide_up(weights.channels, block) * weights.kernel_area() * weights.depth;
        for (part.first = 0; part.first < steps; part.first = part.end) {
            part.end = min(part.first + chunk_values / block, steps);
            use(part);
        }
    }

    static constexpr basic_sources<blob> sources_of(const tensor_info& source) {
        return {.data = source.data, .scales = source.quant.per_axis() ? source.quant.scales : blob{}};
    }

    /// The loop over channels makes no call for floats, since constant evaluation is far faster so.
    constexpr void encode(const sources& from, bit_string& out) const {
        const int length = weights.kernel_area() * weights.depth, blocks = divide_up(weights.channels, block);
        const int depth = weights.depth, width = weights.width, channel_step = weights.channel_step;
        const int size = bytes_of(stored);
        const bool is_float = stored == element_type::float32, is_half = stored == element_type::float16;
        u64 lower = 0;
        bool half_full = false;
        for (int step = first; step < end; ++step) {
            const int group = step / length / blocks, channel = step / length % blocks * block;
            const int tap = step % length / depth;
            const int real_channels = stored == element_type::unknown ? 0 : weights.channels - channel;
            int index = weights.offset + (group * weights.channels + channel) * channel_step +
                        tap / width * weights.row_step + tap % width * weights.column_step +
                        step % depth * weights.depth_step;
            for (int i = 0; i < block; ++i) {
                u64 bits = 0;
                if (i < real_channels) {
                    const u8* p = from.data.data + index * size;
                    bits = is_float  ? static_cast<u32>(p[0] | p[1] << 8 | p[2] << 16 | p[3] << 24)
                           : is_half ? widened(static_cast<u32>(p[0] | p[1] << 8))
                                     : dequantized(from, index);
                    index += channel_step;
                }
                if (half_full) out.words[out.count++] = lower | bits << 32;
                else lower = bits;
                half_full = !half_full;
            }
        }
        if (half_full) out.put(lower, 32);
    }

  private:
    /// The bits of the float32 that equals a float16, which has a sign, 5 bits of exponent and 10 of fraction.
    static constexpr u32 widened(u32 half) {
        constexpr u32 least_normal = 0x0400, infinite = 0x7c00, float_infinite = 0x7f800000;
        constexpr u32 exponent_difference = (127 - 15) << 23;
        const u32 sign = half >> 15 << 31, size = half & 0x7fff;
        if (size < least_normal) return sign | bits_as<u32>(static_cast<float>(size) * 0x1p-24F);
        return sign | (size >= infinite ? size << 13 | float_infinite : (size << 13) + exponent_difference);
    }

    constexpr u32 dequantized(const sources& from, int index) const {
        const int scales = from.scales.size / int{sizeof(float)};
        const double scale = scales == 0 ? only.scale : from.scales.element<float>(index / scale_run % scales);
        const int value = stored == element_type::int16  ? from.data.element<i16>(index)
                          : stored == element_type::int8 ? from.data.element<i8>(index)
                                                         : from.data.element<u8>(index);
        return bits_as<u32>(real::to_float(scale * (value - only.zero_point)));
    }
};

}  // namespace npuq::plan

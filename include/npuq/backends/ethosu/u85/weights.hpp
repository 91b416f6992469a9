#pragma once

#include <npuq/backends/ethosu/u85/geometry.hpp>
#include <npuq/backends/ethosu/weight_size.hpp>
#include <npuq/plan/builder.hpp>

// A depth slice is one stream with the bias and multiplier of each channel, and then a stream of compressed weights for
// each decoder. The decoders take the output channels of a micro-block four at a time.
namespace npuq::ethosu::u85 {

/// The order in which one decoder consumes its weights. A run has those for one micro-block of output channels, one
/// part of a slice of input channels, and one sub-kernel. It consists of slots, each of which is a tap or only zeros.
/// Runs and slots are numbered as if every block, slice and sub-kernel were full, so that any can be found directly.
struct weight_order {
    filter weights;
    int block_depth = 0, micro_depth = 0;
    int slice_depth = 1, part_depth = 1;
    int group_depth = 1;   ///< the input channels of one output channel that are adjacent
    int tap_multiple = 1;  ///< the taps that are multiplied at once
    int gap = 0;           ///< the empty slots after so many taps
    pair_2d sub_kernel{};
    pair_2d phases{1, 1};  ///< taps that are this far apart come together
    int decoder = 0, decoders = 1;

    static constexpr weight_order of(const operation& op, const filter& weights, const hardware& npu) {
        const int micro_depth = micro_block_of(op, op.block, npu).shape.depth;
        const bool is_8_bit = bytes_of(op.ifm.type) == 1, sparse = op.weights.sparse;
        weight_order order{.weights = weights,
                           .block_depth = min(op.block.depth, round_up(weights.channels, micro_depth)),
                           .micro_depth = micro_depth,
                           .sub_kernel = {sub_kernel_size / op.rows.dilation, sub_kernel_size / op.columns.dilation},
                           .decoders = npu.decoders};
        if (op.kind == operation_kind::depthwise) {
            order.gap = npu.macs <= 256 && is_8_bit ? 0 : npu.macs <= 512 ? 2 : 6;
        } else {
            order.slice_depth = ifm_slice_depth(op);
            order.part_depth = op.part_kernel && !is_8_bit && !sparse ? order.slice_depth / 2 : order.slice_depth;
            order.group_depth = sparse ? 16 : 8;
            if (!op.part_kernel) return order;
        }
        order.tap_multiple = op.part_kernel && is_8_bit && !sparse ? 5 : 10;
        order.phases = {op.rows.stride, op.columns.stride};
        return order;
    }

    constexpr int slots_for(int taps) const { return divide_up(taps, tap_multiple) * (tap_multiple + gap); }
    constexpr int slots_in_run() const {
        return slots_for(min(weights.height, sub_kernel.height) * min(weights.width, sub_kernel.width));
    }
    constexpr int weights_in_slot() const { return part_depth * micro_depth / decoders; }

    /// How many weights of one output channel the streams hold, with their zeros, if the kernel is one sub-kernel.
    constexpr i64 padded_channel() const {
        return i64{slots_for(weights.kernel_area())} * round_up(weights.depth, part_depth);
    }

    /// How many there are of each thing that runs are numbered by, the fastest first.
    constexpr shape counts() const {
        return {block_depth / micro_depth,
                divide_up(min(slice_depth, weights.depth), part_depth),
                divide_up(weights.height, sub_kernel.height),
                divide_up(weights.width, sub_kernel.width),
                divide_up(weights.depth, slice_depth),
                divide_up(weights.channels, block_depth)};
    }

    constexpr void gather(const indexed_weights auto bytes, int first_slot, int end_slot, weight_sequence& out) const {
        enum : u8 { micro, part, row, column, slice, block, digits };
        const shape radices = counts();
        const int in_run = slots_in_run();
        list<int> taps;
        pair_2d corner{-1, -1};  // of the sub-kernel that `taps` is for
        for (int run = first_slot / in_run; run * in_run < end_slot; ++run) {
            int digit[digits]{};
            for (int i = 0, rest = run; i < digits; rest /= radices.items[i++]) digit[i] = rest % radices.items[i];
            // Each block starts with the slice that the one before has left in the IFM buffer.
            if (digit[block] % 2 != 0) digit[slice] = radices.items[slice] - 1 - digit[slice];
            const int channel = digit[block] * block_depth + digit[micro] * micro_depth,
                      input = digit[slice] * slice_depth + digit[part] * part_depth;
            if (channel >= weights.channels || input >= weights.depth) continue;
            const int top = digit[row] * sub_kernel.height, left = digit[column] * sub_kernel.width;
            if (top != corner.height || left != corner.width) {
                corner = {top, left};
                taps = tap_offsets(corner);
            }
            const int start = weights.offset + channel * weights.channel_step + input * weights.depth_step;
            const int count = taps.size(), end = min(end_slot - run * in_run, slots_for(count));
            for (int slot = max(first_slot - run * in_run, 0); slot < end; ++slot) {
                const int place = slot % (tap_multiple + gap), tap = slot / (tap_multiple + gap) * tap_multiple + place;
                if (place < tap_multiple && tap < count)
                    gather_tap(bytes, start + taps[tap], weights.channels - channel, weights.depth - input, out);
                else out.append(bytes, 0, 0, 0, /*real=*/0, weights_in_slot());
            }
        }
    }

  private:
    static constexpr int channels_dealt = 4;

    /// Where the taps of a sub-kernel lie among the weights. Within a phase, every second row runs right to left.
    constexpr list<int> tap_offsets(pair_2d corner) const {
        const int bottom = min(corner.height + sub_kernel.height, weights.height),
                  right = min(corner.width + sub_kernel.width, weights.width);
        list<int> offsets;
        for (int top = corner.height; top < corner.height + phases.height; ++top)
            for (int left = corner.width; left < corner.width + phases.width; ++left)
                for (int y = top; y < bottom; y += phases.height) {
                    const int taps = divide_up(right - left, phases.width);
                    const bool backwards = (y - top) / phases.height % 2 != 0;
                    for (int i = 0; i < taps; ++i) {
                        const int x = left + (backwards ? taps - 1 - i : i) * phases.width;
                        offsets.add(y * weights.row_step + x * weights.column_step);
                    }
                }
        return offsets;
    }

    /// For each group of input channels, for each of this decoder's output channels, the weights of that group. Only
    /// `channels` and `inputs` are real.
    constexpr void gather_tap(const indexed_weights auto bytes, int start, int channels, int inputs,
                              weight_sequence& out) const {
        const int group = group_depth, step = weights.depth_step, channel_step = weights.channel_step,
                  table = weights.is_unsigned ? 512 - weights.zero_point : 0;
        for (int input = 0; input < part_depth; input += group, start += group * step, inputs -= group)
            for (int own = decoder * channels_dealt; own < micro_depth; own += decoders * channels_dealt) {
                if (group == 1) {
                    out.append(bytes, table, start + own * channel_step, channel_step, channels - own, channels_dealt);
                    continue;
                }
                for (int channel = own; channel < own + channels_dealt; channel += 1)
                    out.append(bytes, table, start + channel * channel_step, step, channel < channels ? inputs : 0,
                               group);
            }
    }
};

/// Some slots of a weight stream, compressed. Source: the weights.
struct encoded_weights {
    static constexpr std::string_view name = "encoded_u85_weights";

    weight_order order;
    int first_slot = 0, end_slot = 0;
    int window = 0;
    flag ends_stream{};

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        weight_sequence sequence;
        order.weights.with_values(from.data,
                                  [&](auto values) { order.gather(values, first_slot, end_slot, sequence); });
        weight_compressor{sequence, window, out}.run();
        if (ends_stream) out.put(7, 3);
    }
};

/// Some slots of a stream in the fast format, which is a header and then a byte for each weight. Source: the weights.
struct raw_weights {
    static constexpr std::string_view name = "raw_u85_weights";

    weight_order order;
    int first_slot = 0, end_slot = 0;

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        for (int word = 0; first_slot == 0 && word < fast_header::bytes / 8; ++word)
            out.put(word == 0 ? 1 << fast_header::raw : 0, 64);
        weight_sequence sequence;
        order.weights.with_values(from.data,
                                  [&](auto values) { order.gather(values, first_slot, end_slot, sequence); });
        // A slot is a multiple of 64 weights, so they fill whole words, and the stream needs no padding.
        for (int first = 0; first < sequence.count; first += 8) {
            u64 word = 0;
            for (int i = 0; i < 8; ++i) {
                const int folded = sequence.values[first + i];
                word |= u64{static_cast<u8>(folded % 2 == 0 ? folded / 2 : -(folded / 2))} << 8 * i;
            }
            out.words[out.count++] = word;
        }
    }
};

/// The most that the multiplier beside a 48-bit bias can be.
inline constexpr int largest_short_multiplier = 0x7fff;

/// The bias, multiplier and shift of some channels, and then empty records. Sources: biases, scales.
struct scale_records {
    static constexpr std::string_view name = "u85_scale_records";

    channel_scaling scaling;
    int first = 0, count = 0, empty = 0;
    int bias_bits = 32;  ///< the multiplier has the rest of 64

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        const u64 bias_mask = (u64{1} << bias_bits) - 1;
        for (int i = 0; i < count; ++i) {
            multiplier m = scaling.multiplier_of(first + i, from.scales);
            // The rules allow a longer one only where every sum is zero.
            if (bias_bits > 32) m.value = min(m.value, largest_short_multiplier);
            out.put((static_cast<u64>(scaling.bias_of(first + i, from.biases)) & bias_mask) | static_cast<u64>(m.value)
                                                                                                  << bias_bits,
                    64);
            out.put(static_cast<u64>(m.shift), 16);
        }
        for (int i = 0; i < empty * scale_record_bytes; i += 2) out.put(0, 16);
    }
};

/// Adds the encoders for `count` channels of a set from `first` on, to the constant buffer that is open and to further
/// ones.
constexpr void add_weights(const operation& op, const weight_set& set, int first, int count, const hardware& npu,
                           plan::builder& to) {
    constexpr int records_in_chunk = 1024;
    weight_order order = weight_order::of(op, set.weights.select(first, count), npu);
    const int empty = round_up(count, max(order.micro_depth, accumulator_depth_granule)) - count;
    for (int i = 0; i < count; i += records_in_chunk)
        to.add_chunk(scale_records{.scaling = set.scaling,
                                   .first = set.first_channel + first + i,
                                   .count = min(records_in_chunk, count - i),
                                   .empty = i + records_in_chunk >= count ? empty : 0,
                                   .bias_bits = op.has_48_bit_sums ? 48 : 32});
    const int slots = order.counts().elements() * order.slots_in_run();
    const int in_chunk = plan::chunk_weights / order.weights_in_slot();
    for (; order.decoder < npu.decoders; ++order.decoder) {
        to.next_buffer();
        for (int slot = 0; slot < slots; slot += in_chunk) {
            const int end = min(slot + in_chunk, slots);
            if (op.weights.fast) to.add_chunk(raw_weights{order, slot, end});
            else
                to.add_chunk(encoded_weights{.order = order,
                                             .first_slot = slot,
                                             .end_slot = end,
                                             .window = compression_window(i64{slots} * order.weights_in_slot()),
                                             .ends_stream = end == slots});
        }
    }
}

/// Whether a convolution's weights have 2:4 sparsity: at most two of each aligned four input channels are not zero, and
/// those lie within -127 to 127. Dense weights fail within the first few.
constexpr bool is_sparse(const filter& f, const indexed_weights auto values) {
    constexpr int group = 4, most_nonzero = 2, largest_folded = 2 * 127 + 1;
    const int table = f.is_unsigned ? 512 - f.zero_point : 0;
    for (int channel = 0; channel < f.channels; ++channel)
        for (int tap = 0; tap < f.height * f.width; ++tap) {
            int at = f.offset + channel * f.channel_step + tap / f.width * f.row_step + tap % f.width * f.column_step;
            for (int input = 0, nonzero = 0; input < f.depth; ++input, at += f.depth_step) {
                const int weight = folded_weights.of[table + values[at]];
                if (input % group == 0) nonzero = 0;
                if (weight != 0 && (++nonzero > most_nonzero || weight > largest_folded)) return false;
            }
        }
    return true;
}

}  // namespace npuq::ethosu::u85

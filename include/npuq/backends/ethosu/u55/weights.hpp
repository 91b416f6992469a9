#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/backends/ethosu/weight_size.hpp>
#include <npuq/plan/builder.hpp>

// Each core of the NPU reads two streams for a depth slice: the bias and multiplier of each of its channels, and then
// their compressed weights. The cores take the output channels in turn.
//
// A block is the part of the OFM that the NPU accumulates at once, and a micro-block is the part of that which its
// multipliers work on together. A large kernel runs in sub-kernels that span at most 8 x 8 input pixels. The input
// channels are read in slices, which are not the depth slices of the output channels above.
namespace npuq::ethosu::u55 {

/// The order in which one core consumes its weights. They come in batches, each for one micro-block of output channels
/// and one sub-kernel. Batches are numbered as if every block and slice were full, so that any can be found directly.
struct weight_order {
    filter weights;
    int block_depth = 0, micro_depth = 0;  ///< this core's output channels in a block, and in a micro-block
    int slice_depth = 1;                   ///< input channels in a slice
    int batch_depth = 1;                   ///< and in a batch
    int position_multiple = 1;             ///< zeros pad the positions of a sub-kernel to a multiple of this
    pair_2d sub_kernel;                    ///< its largest height and width, in weights

    static constexpr weight_order of(const operation& op, const filter& all, const hardware& npu, int core) {
        const bool depthwise = op.kind == operation_kind::depthwise;
        const int element = bytes_of(op.ifm.type), slice = depthwise ? 1 : op.part_kernel ? 16 : 32 / element;
        return {.weights = all.select(core, divide_up(all.channels - core, npu.cores), npu.cores),
                .block_depth =
                    divide_up(min(op.block.depth, round_up(all.channels, npu.micro_block.depth)) - core, npu.cores),
                .micro_depth = npu.micro_block.depth,
                .slice_depth = slice,
                .batch_depth = op.part_kernel ? 8 : slice,
                .position_multiple = depthwise        ? 4
                                     : op.part_kernel ? 4 / element
                                                      : 1,
                .sub_kernel = {sub_kernel_size / op.rows.dilation, sub_kernel_size / op.columns.dilation}};
    }

    /// How many weights a kernel that is one sub-kernel takes, with the zeros that fill its batches.
    constexpr i64 padded_count() const {
        return i64{round_up(weights.channels, micro_depth)} * round_up(weights.kernel_area(), position_multiple) *
               round_up(weights.depth, batch_depth);
    }

    /// A batch's number has six digits, and these are their radices, the fastest first: micro-blocks in a block,
    /// batches in an input slice, columns of sub-kernels, rows of sub-kernels, input slices, and blocks.
    constexpr shape counts() const {
        return {divide_up(block_depth, micro_depth),        slice_depth / batch_depth,
                divide_up(weights.width, sub_kernel.width), divide_up(weights.height, sub_kernel.height),
                divide_up(weights.depth, slice_depth),      divide_up(weights.channels, block_depth)};
    }

    /// The most weights that a batch holds, with its padding.
    constexpr int largest_batch() const {
        return round_up(min(weights.height, sub_kernel.height) * min(weights.width, sub_kernel.width),
                        position_multiple) *
               batch_depth * micro_depth;
    }

    /// Appends the weights of the batches from `first_batch` up to `end_batch`, as magnitude and sign.
    constexpr void gather(const indexed_weights auto bytes, int first_batch, int end_batch,
                          weight_sequence& out) const {
        const shape radices = counts();
        for (int batch = first_batch; batch < end_batch; ++batch) {
            enum : u8 { micro_block, input_batch, column, row, input_slice, block, digits };
            int digit[digits]{};
            for (int i = 0, rest = batch; i < digits; rest /= radices.items[i++]) digit[i] = rest % radices.items[i];
            const int channel = digit[block] * block_depth + digit[micro_block] * micro_depth,
                      input = digit[input_slice] * slice_depth + digit[input_batch] * batch_depth;
            if (channel >= weights.channels || input >= weights.depth) continue;
            const int top = digit[row] * sub_kernel.height, left = digit[column] * sub_kernel.width;
            const int height = min(sub_kernel.height, weights.height - top),
                      width = min(sub_kernel.width, weights.width - left);
            const int corner = weights.offset + channel * weights.channel_step + input * weights.depth_step;
            for (int position = 0; position < round_up(height * width, position_multiple); ++position)
                gather_position(bytes,
                                corner + (top + position / width) * weights.row_step +
                                    (left + position % width) * weights.column_step,
                                position < height * width ? weights.channels - channel : 0, weights.depth - input, out);
        }
    }

  private:
    /// Appends the weights of one kernel position: for each 8 input channels, for each output channel, those 8 weights.
    /// A depthwise layer has one in place of 8. Past `channels` output channels and `inputs` input channels, the
    /// weights are zeros that pad.
    constexpr void gather_position(const indexed_weights auto bytes, int start, int channels, int inputs,
                                   weight_sequence& out) const {
        const int step = weights.depth_step, channel_step = weights.channel_step, depth = micro_depth,
                  table = weights.is_unsigned ? 512 - weights.zero_point : 0;
        if (batch_depth < 8) return out.append(bytes, table, start, channel_step, channels, depth);
        for (int input = 0; input < batch_depth; input += 8, start += 8 * step, inputs -= 8)
            for (int channel = 0; channel < depth; channel += 1)
                out.append(bytes, table, start + channel * channel_step, step, channel < channels ? inputs : 0, 8);
    }
};

/// Some batches of a weight stream, compressed. Source: the weights.
struct encoded_weights {
    static constexpr std::string_view name = "encoded_weights";

    weight_order order;
    int first_batch = 0, end_batch = 0;
    int window = 0;  ///< the compressor may change its format once in so many weights
    flag ends_stream{};

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        weight_sequence sequence;
        order.weights.with_values(from.data,
                                  [&](auto values) { order.gather(values, first_batch, end_batch, sequence); });
        weight_compressor{sequence, window, out}.run();
        if (ends_stream) out.put(7, 3);  // the 3-bit code for the end of a stream
    }
};

/// The bias, multiplier and shift of some channels, in 40, 32 and 8 bits, padded to 16 bytes at the end. They are
/// `count` channels from `first` on, `step` apart. Sources: biases, scales.
struct scale_records {
    static constexpr std::string_view name = "scale_records";

    channel_scaling scaling;
    int first = 0, count = 0, step = 1;

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        for (int i = 0; i < count; ++i) {
            const multiplier m = scaling.multiplier_of(first + i * step, from.scales);
            out.put(static_cast<u64>(scaling.bias_of(first + i * step, from.biases)) & 0xff'ffff'ffff, 40);
            out.put(static_cast<u32>(m.value) | static_cast<u64>(m.shift) << 32, 40);
        }
        for (int bytes = count * scale_record_bytes; bytes % 16 != 0; bytes += 2) out.put(0, 16);
    }
};

/// Adds the encoders for `count` channels of a set from `first` on, to the constant buffer that is open and to further
/// ones. A core that has no channel gets empty buffers.
constexpr void add_weights(const operation& op, const weight_set& set, int first, int count, const hardware& npu,
                           plan::builder& to) {
    constexpr int records_in_chunk = 1024;
    for (int core = 0; core < npu.cores; ++core) {
        const weight_order order = weight_order::of(op, set.weights.select(first, count), npu, core);
        const int channels = order.weights.channels;
        if (core > 0) to.next_buffer();
        for (int i = 0; i < channels; i += records_in_chunk)
            to.add_chunk(scale_records{.scaling = set.scaling,
                                       .first = set.first_channel + first + core + i * npu.cores,
                                       .count = min(records_in_chunk, channels - i),
                                       .step = npu.cores});
        to.next_buffer();
        const int batches = order.counts().elements(), in_chunk = plan::chunk_weights / order.largest_batch();
        for (int batch = 0; batch < batches; batch += in_chunk)
            to.add_chunk(encoded_weights{.order = order,
                                         .first_batch = batch,
                                         .end_batch = min(batch + in_chunk, batches),
                                         .window = compression_window(i64{batches} * order.largest_batch()),
                                         .ends_stream = batch + in_chunk >= batches});
    }
}

}  // namespace npuq::ethosu::u55

#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/backends/ethosu/weight_compressor.hpp>
#include <npuq/ops/weighted_sum.hpp>
#include <npuq/plan/builder.hpp>

namespace npuq::ethosu {

/// Magnitude and sign of each int8 byte, and then of each difference from -256 to 255.
inline constexpr auto folded_weights = [] {
    struct {
        u16 of[768];
    } table{};
    for (int i = 0; i < 768; ++i) {
        const int weight = i < 256 ? static_cast<i8>(i) : i - 512;
        table.of[i] = static_cast<u16>(weight < 0 ? 1 - 2 * weight : 2 * weight);
    }
    return table;
}();

/// The order in which one core consumes its weights. They come in batches, each for one micro-block of output channels
/// and one sub-kernel. Batches are numbered as if every block and slice were full, so that any can be found directly.
struct weight_order {
    filter weights;
    int block_depth = 0, micro_depth = 0;
    int slice_depth = 1;  ///< input channels in a job
    int batch_depth = 1;  ///< and in a batch
    int tap_multiple = 1;
    pair_2d sub_kernel;

    static constexpr weight_order of(const operation& op, const filter& all, const hardware& npu, int core) {
        const bool depthwise = op.what == code::depthwise;
        const int element = bytes_of(op.input.type), slice = depthwise ? 1 : op.part_kernel ? 16 : 32 / element;
        return {all.select(core, divide_up(all.channels - core, npu.cores), npu.cores),
                divide_up(op.block.depth - core, npu.cores),
                npu.micro_block.depth,
                slice,
                op.part_kernel ? 8 : slice,
                depthwise        ? 4
                : op.part_kernel ? 4 / element
                                 : 1,
                {sub_kernel_size / op.rows.dilation, sub_kernel_size / op.columns.dilation}};
    }

    /// How many there are of each thing that batches are numbered by, the fastest first.
    constexpr shape counts() const {
        return {divide_up(block_depth, micro_depth),        slice_depth / batch_depth,
                divide_up(weights.width, sub_kernel.width), divide_up(weights.height, sub_kernel.height),
                divide_up(weights.depth, slice_depth),      divide_up(weights.channels, block_depth)};
    }

    constexpr int largest_batch() const {
        return round_up(min(weights.height, sub_kernel.height) * min(weights.width, sub_kernel.width), tap_multiple) *
               batch_depth * micro_depth;
    }

    constexpr void gather(byte_view bytes, int first_batch, int end_batch, weight_sequence& out) const {
        const shape radices = counts();
        for (int batch = first_batch; batch < end_batch; ++batch) {
            int digit[6]{};
            for (int i = 0, rest = batch; i < 6; rest /= radices.items[i++]) digit[i] = rest % radices.items[i];
            const int channel = digit[5] * block_depth + digit[0] * micro_depth,
                      input = digit[4] * slice_depth + digit[1] * batch_depth;
            if (channel >= weights.channels || input >= weights.depth) continue;
            const int top = digit[3] * sub_kernel.height, left = digit[2] * sub_kernel.width;
            const int height = min(sub_kernel.height, weights.height - top),
                      width = min(sub_kernel.width, weights.width - left);
            const int corner = weights.offset + channel * weights.channel_step + input * weights.depth_step;
            for (int tap = 0; tap < round_up(height * width, tap_multiple); ++tap)
                gather_tap(bytes.data,
                           corner + (top + tap / width) * weights.row_step + (left + tap % width) * weights.column_step,
                           tap < height * width ? weights.channels - channel : 0, weights.depth - input, out);
        }
    }

  private:
    /// For each 8 input channels, for each output channel, those 8 weights. Only `channels` and `inputs` are real.
    constexpr void gather_tap(const u8* bytes, int start, int channels, int inputs, weight_sequence& out) const {
        const int run = batch_depth < 8 ? 1 : 8, step = weights.depth_step,
                  table = weights.is_unsigned ? 512 - weights.zero_point : 0;
        int count = out.count;
        for (int input = 0; input < batch_depth; input += 8)
            for (int channel = 0; channel < micro_depth; ++channel) {
                const int end = count + run, real_end = channel >= channels    ? count
                                                        : inputs - input < run ? count + inputs - input
                                                                               : end;
                for (int at = start + channel * weights.channel_step + input * step; count < real_end; at += step)
                    out.values[count++] = folded_weights.of[table + bytes[at]];
                while (count < end) out.values[count++] = 0;
            }
        out.count = count;
    }
};

/// Some batches of a weight stream, compressed. Source: the weights.
struct encoded_weights {
    static constexpr std::string_view name = "encoded_weights";

    weight_order order;
    int first_batch = 0, end_batch = 0;
    int window = 0;
    flag ends_stream{};

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        weight_sequence sequence;
        order.gather(from.first, first_batch, end_batch, sequence);
        weight_compressor{sequence, window, out}.run();
        if (ends_stream) out.put(7, 3);
    }
};

/// The bias, multiplier and shift of some channels. Sources: biases, scales.
struct scale_records {
    static constexpr std::string_view name = "scale_records";

    channel_scaling scaling;
    int first = 0, count = 0, step = 1;

    constexpr void encode(const plan::sources& from, plan::bit_string& out) const {
        for (int i = 0; i < count; ++i) {
            const multiplier m = scaling.multiplier_of(first + i * step, from.second);
            out.put(static_cast<u64>(scaling.bias_of(first + i * step, from.first)) & 0xff'ffff'ffff, 40);
            out.put(static_cast<u32>(m.value) | static_cast<u64>(m.shift) << 32, 40);
        }
        for (int bytes = count * scale_record_bytes; bytes % 16 != 0; bytes += 2) out.put(0, 16);
    }
};

/// Adds the constants of an operation whose block is chosen, and whose output channels start at `first` of the sum's.
constexpr weight_streams add_weights(const operation& op, const weighted_sum& sum, int first, const hardware& npu,
                                     plan::builder& to) {
    constexpr int records_in_piece = 1024;
    const weight_streams streams{to.result.buffers.size(), min(npu.cores, op.output.shape.depth)};
    for (int core = 0; core < streams.cores; ++core) {
        const weight_order order = weight_order::of(op, sum.weights.select(first, op.output.shape.depth), npu, core);
        to.begin_constant();
        for (int i = 0; i < order.weights.channels; i += records_in_piece)
            to.add_chunk(scale_records{sum.scaling, first + core + i * npu.cores,
                                       min(records_in_piece, order.weights.channels - i), npu.cores},
                         sum.biases, sum.scales);
        to.begin_constant();
        const int batches = order.counts().elements(), in_piece = plan::chunk_weights / order.largest_batch();
        // Small layers vary most from channel to channel, and cost little time to look at closely.
        const int window = i64{batches} * order.largest_batch() > 4 * plan::chunk_weights ? 256 : 64;
        for (int batch = 0; batch < batches; batch += in_piece)
            to.add_chunk(
                encoded_weights{order, batch, min(batch + in_piece, batches), window, batch + in_piece >= batches},
                sum.weight_bytes);
    }
    return {to.end_constant({streams.first}).buffer, streams.cores};
}

}  // namespace npuq::ethosu

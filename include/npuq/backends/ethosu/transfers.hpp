#pragma once

#include <npuq/backends/ethosu/traffic.hpp>

// The part of a kernel's cost that all generations share: what it moves through the ports, in the bursts that Vela
// assumes.
namespace npuq::ethosu {

/// The output stage waits for the bias and multiplier of each channel of each block.
constexpr i64 scale_record_cycles(i64 records, const traffic& from, const plan::memory_system& memory) {
    constexpr int bytes_on_order = 256;
    if (from.weight_bytes == 0) return 0;
    return records * scale_record_bytes * memory.timing(from.weights).latency / bytes_on_order;
}

/// What the choice of a block minimizes. Half of the filling and draining is taken to overlap other kernels. Traffic
/// that the multipliers hide still slows DMAs down, so a small share of it breaks ties.
constexpr i64 block_objective(const kernel_cost& c, i64 blocks_in_plane, int weight_bytes) {
    constexpr int tie_share = 128, bytes_for_each_block = 256;
    const i64 traffic =
        c.bus[sram_port] + c.bus[external_port] + blocks_in_plane * (weight_bytes + bytes_for_each_block);
    return c.cycles() + (c.fill + c.drain) / 2 + traffic / tie_share;
}

/// How a kernel walks through its feature maps.
struct block_walk {
    volume ifm{};
    volume ofm{};  ///< no larger than the OFM
    int sub_kernels = 1;
    int write_depth = brick_depth;  ///< the channels of a pixel that are written at once
};

/// A feature map that does not exist costs nothing.
struct transfer_model {
    const operation& op;
    const traffic& from;
    const plan::memory_system& memory;
    block_walk walk;

    /// Adds the cycles of the ports, and sets those of filling and draining. `late_output` is the time of the output
    /// stage if that follows the multipliers, and else 0.
    constexpr void add_to(kernel_cost& c, i64 late_output) const {
        const volume &out = op.ofm.shape, &in = op.ifm.shape;
        const i64 in_plane = i64{divide_up(out.height, walk.ofm.height)} * divide_up(out.width, walk.ofm.width);
        const int in_depth = divide_up(out.depth, walk.ofm.depth);
        const i64 blocks = in_plane * in_depth;
        const int block_pixels = min(walk.ifm.height, in.height) * min(walk.ifm.width, in.width);
        const i64 pixels_read = op.kind == operation_kind::elementwise
                                    ? i64{out.height} * out.width
                                    : in_plane * block_pixels * walk.sub_kernels * (op.sums_depth() ? in_depth : 1);
        const i64 reading = op.ifm.exists() ? read_cycles(op.ifm, from.ifm, pixels_read) : 0;
        const i64 writing =
            op.ofm.exists() ? memory.cycles_for(out.elements() * bytes_of(op.ofm.type), from.ofm, write_burst()) : 0;
        c.bus[from.ifm] += reading;
        c.bus[from.ofm] += writing;
        // Each block of the plane reads all the weights again, and so an IFM2 that stands in for them.
        if (op.ifm2.exists()) {
            const i64 pixels = op.sums_depth() ? in_plane * out.depth : op.ifm2.shape.elements() == 1 ? 1 : pixels_read;
            c.bus[from.ifm2] += read_cycles(op.ifm2, from.ifm2, pixels);
        }
        if (from.weight_bytes > 0) c.bus[from.weights] += memory.cycles_for(in_plane * from.weight_bytes, from.weights);

        c.fill = memory.timing(from.ifm).latency +
                 reading / blocks / (op.sums_depth() ? divide_up(in.depth, walk.ifm.depth) : 1);
        c.drain = memory.timing(from.ofm).latency + max(late_output, writing) / blocks;
    }

    constexpr i64 read_cycles(const feature_map& map, port_index port, i64 pixels) const {
        const int element = bytes_of(op.ifm.type), pixel = walk.ifm.depth * element;
        const int depth = map.is_nhcwb16() ? round_up(map.shape.depth, brick_depth) : map.shape.depth;
        return memory.cycles_for(pixels * depth * element, port,
                                 map.is_nhcwb16()        ? brick_depth * element * walk.ifm.width
                                 : map.stride_x == pixel ? pixel * walk.ifm.width
                                                         : pixel);
    }

    constexpr int write_burst() const {
        constexpr int longest_in_nhwc = 64;
        const int element = bytes_of(op.ofm.type), brick = walk.write_depth * element, pixel = walk.ofm.depth * element;
        if (op.ofm.is_nhcwb16()) return brick * walk.ofm.width;
        return walk.ofm.depth <= brick_depth && op.ofm.stride_x == pixel ? pixel * walk.ofm.width
                                                                         : min(min(brick, longest_in_nhwc), pixel);
    }
};

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/backends/ethosu/u85/hardware.hpp>

// How an operation of the Ethos-U85 divides its work, and what a block of it needs of the NPU's buffers. An operation
// that sums over the IFM's depth reads that in slices. A tap is one position of a kernel.
//
// The modes of the Ethos-U55 keep their numbers here, so `operation::mode` holds those of either.
namespace npuq::ethosu::u85 {

constexpr bool has_mode(const operation& op, pooling_mode mode) {
    return op.kind == operation_kind::pool && op.mode == static_cast<int>(mode);
}
constexpr bool has_mode(const operation& op, elementwise_mode mode) {
    return op.kind == operation_kind::elementwise && op.mode == static_cast<int>(mode);
}

constexpr bool uses_accumulators(const operation& op) { return op.kind <= operation_kind::pool; }
constexpr bool has_weights_in_ifm2(const operation& op) {
    return op.kind == operation_kind::convolution && op.ifm2.exists();
}

/// The OFM before any transposition. Blocks divide this.
constexpr volume computed_shape(const operation& op) {
    const volume& stored = op.ofm.shape;
    return op.transposes ? volume{stored.height, stored.depth, stored.width} : stored;
}

/// An axis along which a feature map runs backwards through memory.
constexpr reversal reversal_of(const feature_map& map) {
    if (map.stride_y < 0 && map.shape.height > 1) return reversal::height;
    return map.stride_x < 0 && map.shape.width > 1 ? reversal::width : reversal::none;
}

/// For an operation that sums over the IFM's depth, with a micro-block that is not the one for pools.
constexpr int ifm_slice_depth(const operation& op) {
    if (op.part_kernel) return 16;
    const int element = bytes_of(op.ifm.type);
    if (op.weights.sparse) return 128 / element;
    return element == 4 ? 32 : 64;
}

/// Whether the hardware leaves an operation no other micro-block than the one for pools.
constexpr bool needs_pool_micro_block(const operation& op, const hardware& npu) {
    if (!npu.micro_blocks.back().for_pools) return false;
    if (op.kind != operation_kind::depthwise && op.kind != operation_kind::pool) return false;
    return npu.macs >= 1024 || (bytes_of(op.ifm.type) == 1 && !op.sums_depth());
}

/// The block decides among the micro-blocks that an operation may use: it gets the first that divides the block. All
/// those of a convolution that divide one block depth are equally deep, so the order of its weights is settled by that.
constexpr const micro_block& micro_block_of(const operation& op, volume block, const hardware& npu) {
    if (needs_pool_micro_block(op, npu)) return npu.micro_blocks.back();
    for (const micro_block& micro : npu.micro_blocks)
        if (block.height % micro.shape.height == 0 && (!uses_accumulators(op) || block.depth % micro.shape.depth == 0))
            return micro;
    return npu.micro_blocks.back();
}

/// The IFM pixels along one axis that the NPU holds for some outputs. Large kernels run in sub-kernels.
constexpr int ifm_side(const window_axis& axis, int outputs) {
    return (outputs - 1) * axis.stride + min(axis.dilated_size(), sub_kernel_size);
}

/// The widest block of this height and depth whose accumulators fit, and whose IFM block fits `ifm_copies` times. It is
/// a multiple of the micro-block's width, and may be 0.
constexpr int widest_block(const operation& op, const micro_block& micro, int height, int depth, int ifm_copies,
                           const hardware& npu) {
    const int accumulator = op.has_48_bit_sums ? 8 : 4, element = bytes_of(op.ifm.type);
    const int by_accumulators =
        npu.accumulator_bytes / (height * round_up(depth, accumulator_depth_granule) * accumulator);

    const int slice = op.sums_depth() ? ifm_slice_depth(op) : depth;
    const volume unit = micro.ifm_unit(slice * element);
    const int pixel_bytes = round_up((op.sums_depth() ? min(slice, op.ifm.shape.depth) : slice) * element, unit.depth);
    const int column_bytes = round_up(ifm_side(op.rows, height), unit.height) * pixel_bytes;
    const int columns = npu.ifm_buffer_bytes / ifm_copies / column_bytes / unit.width * unit.width;
    const int spare = columns - ifm_side(op.columns, 1);
    const int by_ifm = spare < 0 ? 0 : spare / op.columns.stride + 1;
    return min(min(by_accumulators, by_ifm), largest_block.width) / micro.shape.width * micro.shape.width;
}

/// The pixels of one brick's depth that a slot of the chain buffer holds.
constexpr int bricks_in_slot(const operation& op, const hardware& npu) {
    return npu.chain_buffer_bytes / chain_buffer_slots / (brick_depth * bytes_of(op.ifm.type));
}

/// Along one axis, RESIZE takes output i from the position (i d + offset) / n of the IFM. Here n is a power of two.
struct resize_steps {
    int d = 1;
    int log2_n = 0;
    int offset = 0;

    constexpr int n() const { return 1 << log2_n; }

    /// An operation holds d / n as an operand's scale, and the offset as negative padding.
    static constexpr resize_steps of(scale_register step, const window_axis& axis) {
        return {.d = static_cast<int>(step.value), .log2_n = step.shift, .offset = -axis.before};
    }
    static constexpr resize_steps down(const operation& op) { return of(op.first_scale, op.rows); }
    static constexpr resize_steps across(const operation& op) { return of(op.second_scale, op.columns); }
};

}  // namespace npuq::ethosu::u85

#pragma once

#include <npuq/simulator/u85/kernel.hpp>

#include <algorithm>

namespace npuq::simulation::u85 {

inline text in_words(volume v) { return format(v.height, 'x', v.width, 'x', v.depth); }

/// Whether the operation can use its micro-block.
inline bool suits_micro_block(const kernel& k, const isa::hardware& npu) {
    const auto for_pools = [](const isa::micro_block& m) { return m.for_pools; };
    if (!k.uses_accumulators() || std::none_of(npu.micro_blocks.begin(), npu.micro_blocks.end(), for_pools))
        return true;
    if (k.is(pooling_mode::none) && !k.has_output()) return true;  // It only loads the accumulators for the next one.
    const bool chosen = k.micro_block.for_pools;
    if (k.weights_from_ifm2()) return !chosen;
    if (npu.macs >= 1024) return chosen || k.what == code::conv;
    if (k.what == code::conv) return !chosen || (k.ifm.element_bytes == 2 && k.taps() == 1 && !k.part_kernel);
    return chosen == (k.ifm.element_bytes == 1 && !k.is(pooling_mode::reduce_sum));
}

/// The pixels of 16 channels that one slot of the chain buffer holds.
inline int bricks_in_slot(const kernel& k, const isa::hardware& npu) {
    return npu.chain_buffer_bytes / isa::chain_buffer_slots / (brick_depth * k.ifm.element_bytes);
}

/// A row of an elementwise block fits in the OFM buffer, or, where an operand is broadcast along the depth or the
/// height, in a slot of the chain buffer.
inline void check_elementwise_row(const kernel& k, const isa::hardware& npu) {
    const auto repeats = [&](int volume::* axis) {
        const auto is_repeated = [&](const feature_map& operand) { return operand.shape.*axis < k.ofm.shape.*axis; };
        return !k.is_unary() && k.ifm.shape.elements() > 1 && k.ifm2.shape.elements() > 1 &&
               (is_repeated(k.ifm) || is_repeated(k.ifm2));
    };
    const volume& unit = k.micro_block.shape;
    const int bricks = divide_up(k.block.depth, brick_depth);
    const int in_slot = bricks_in_slot(k, npu) / unit.height;
    const int widest = repeats(&volume::depth)    ? in_slot
                       : repeats(&volume::height) ? in_slot / bricks
                                                  : npu.ofm_buffer_bytes / (k.block.depth * k.ifm.element_bytes);
    // Transposition into NHCWB16 needs a width of 16, which then goes before this limit.
    const int granule = k.ofm.nhcwb16 && !k.layout.is_plain() ? brick_depth : unit.width;
    const int limit = round_up(max(widest, 1), granule);
    expect(k.block.width <= limit, hazard::block_shape, "the block is ", in_words(k.block),
           ", and an elementwise one of that depth is at most ", limit, " wide");
}

/// H2. The later operations of a chain have the block of the first, which is not checked again.
inline void check_block_shape(const kernel& k, const isa::hardware& npu) {
    const volume& block = k.block;
    const volume stored = k.layout.transposed(block);
    const volume& limit = isa::largest_block;
    expect(stored.height <= limit.height && stored.width <= limit.width && stored.depth <= limit.depth,
           hazard::block_shape, "the block is ", in_words(stored), " after transposition, above ", in_words(limit));
    expect(suits_micro_block(k, npu), hazard::block_shape, "it cannot use the micro-block ",
           in_words(k.micro_block.shape));
    volume unit = k.micro_block.shape;
    if (!k.uses_accumulators()) unit.depth = min(unit.depth, brick_depth);
    expect(k.what == code::resize ||
               (block.height % unit.height == 0 && block.width % unit.width == 0 && block.depth % unit.depth == 0),
           hazard::block_shape, "the block is ", in_words(block), ", not a multiple of ", in_words(unit));
    expect(block.depth >= k.ofm.shape.depth || block.depth % brick_depth == 0, hazard::block_shape, "the block is ",
           in_words(block), ": a depth below the OFM's must be a multiple of 16");
    if (k.what == code::elementwise) check_elementwise_row(k, npu);
}

/// H1.
inline void check_buffers(const kernel& k, const isa::hardware& npu) {
    if (!k.uses_accumulators()) return;
    const int accumulator_bytes = k.block.height * k.block.width *
                                  round_up(k.block.depth, isa::accumulator_depth_granule) *
                                  (k.accumulator_bits == 32 ? 4 : 8);
    expect(accumulator_bytes <= npu.accumulator_bytes, hazard::buffers, "the accumulators need ", accumulator_bytes,
           " bytes and have ", npu.accumulator_bytes);
    if (k.is(pooling_mode::none)) return;
    const int depth = k.sums_depth() ? k.slice_depth() : k.block.depth;
    const volume unit = k.micro_block.ifm_unit(depth * k.ifm.element_bytes);
    const auto bytes_of = [&](volume v) {
        return i64{round_up(v.height, unit.height)} * round_up(v.width, unit.width) *
               round_up(v.depth * k.ifm.element_bytes, unit.depth);
    };
    i64 ifm_bytes = bytes_of({k.ifm_block_side(k.rows, k.block.height), k.ifm_block_side(k.columns, k.block.width),
                              k.sums_depth() ? min(depth, k.ifm.shape.depth) : depth});
    if (k.what != code::conv) ifm_bytes = min(ifm_bytes, bytes_of(k.ifm.shape));
    expect(ifm_bytes <= npu.ifm_buffer_bytes, hazard::buffers, "the IFM block needs ", ifm_bytes, " bytes and has ",
           npu.ifm_buffer_bytes);
}

/// H13.
inline void check_layout(const kernel& k) {
    using enum isa::transposition;
    const isa::transposition order = k.layout.transpose;
    const bool reverses = k.layout.reverse != isa::reversal::none;
    expect(order == hwc || !reverses, hazard::transposition, "an OFM cannot be both transposed and reversed");
    expect(k.what != code::elementwise || (!reverses && (order == hwc || order == hcw || order == chw)),
           hazard::transposition, "an elementwise operation has only the orders HCW and CHW, and no reversal");
    expect(k.what != code::resize || order == hwc, hazard::transposition, "RESIZE cannot transpose");
    const bool keeps_depth = order == hwc || order == whc;
    expect(!k.ofm.nhcwb16 || keeps_depth || k.layout.transposed(k.block).depth % brick_depth == 0,
           hazard::transposition, "in NHCWB16 the side of the block that becomes its depth must be a multiple of 16");
    expect(k.layout.reverse != isa::reversal::depth || (!k.ofm.nhcwb16 && k.block.depth <= brick_depth),
           hazard::transposition, "reversed channels need NHWC and a block at most 16 deep");
}

/// H14.
inline void check_resize(const kernel& k, const isa::hardware& npu) {
    expect(k.block.height == 1 && k.block.depth <= brick_depth, hazard::resize, "the block is ", in_words(k.block),
           ", and must be 1 high and at most 16 deep");
    expect(k.upscale == upscaling::none, hazard::resize, "RESIZE cannot upscale as well");
    expect(k.ofm_scale.factor.scale == 1, hazard::resize, "only a shift can follow RESIZE");
    const auto check_axis = [](const resize_axis& axis, int block) {
        expect(axis.d > 0, hazard::resize, "the step is 0");
        expect(-axis.n <= axis.offset && axis.offset < axis.n, hazard::resize, "the offset is ", axis.offset,
               ", outside ", -axis.n, " to ", axis.n - 1);
        expect(axis.block_step == (block - 1) * axis.d, hazard::resize, "the block step is ", axis.block_step,
               ", and the block calls for ", (block - 1) * axis.d);
    };
    check_axis(k.resize_rows, k.block.height);
    check_axis(k.resize_columns, k.block.width);
    const int widest = max(divide_up((bricks_in_slot(k, npu) - 2) * k.resize_columns.n + 1, k.resize_columns.d), 1);
    expect(k.block.width <= widest, hazard::resize, "the block is ", k.block.width, " wide, and the pixels for only ",
           widest, " outputs fit in the chain buffer");
}

}  // namespace npuq::simulation::u85

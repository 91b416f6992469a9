#pragma once

#include <npuq/backends/ethosu/transfers.hpp>
#include <npuq/backends/ethosu/u55/shram.hpp>

// An estimate of one kernel's cycles. The rates of the multipliers, the output stage and the bursts are those that Vela
// assumes. docs/performance.md compares the estimate with Vela's and with a board.
namespace npuq::ethosu::u55 {

/// The cost of an operation, for any block. The NPU computes a block in micro-blocks. One step feeds the multipliers
/// with some input channels and kernel positions, for every micro-block of the block's plane.
class kernel_model {
  public:
    constexpr kernel_model(const operation& op, const traffic& from, const hardware& npu,
                           const plan::memory_system& memory)
        : op_(op),
          from_(from),
          npu_(npu),
          memory_(memory),
          budget_(op, npu),
          element_(bytes_of(op.ifm.type)),
          micro_(npu.micro_block) {
        const volume& out = op.ofm.shape;
        if (micro_.height == 2 && op.kind == operation_kind::convolution && out.height == 1 && out.width % 2 == 0 &&
            op.rows.kernel_size == 1)
            micro_ = {1, 4, micro_.depth};
        output_rate_ = output_rate();
        if (op.kind == operation_kind::elementwise) return;
        for (int top = 0; top < op.rows.kernel_size; top += sub_kernel_size)
            for (int left = 0; left < op.columns.kernel_size; left += sub_kernel_size, ++sub_kernels_) {
                const int positions = min(op.rows.kernel_size - top, sub_kernel_size) *
                                      min(op.columns.kernel_size - left, sub_kernel_size);
                steps_ += op.kind == operation_kind::depthwise ? divide_up(positions, 4)
                          : op.part_kernel                     ? divide_up(positions, 4 / element_)
                          : op.sums_depth()                    ? positions
                                                               : max(positions, 4);
            }
        if (op.sums_depth()) steps_ *= divide_up(op.ifm.shape.depth, op.part_kernel ? 8 : element_ == 2 ? 16 : 32);
    }

    constexpr kernel_cost cost(volume block) const {
        const bool elementwise = op_.kind == operation_kind::elementwise;
        const volume &out = op_.ofm.shape, ifm_block = budget_.input_block(block);
        const volume ofm_block{min(block.height, out.height), min(block.width, out.width), min(block.depth, out.depth)};
        const i64 in_plane = i64{divide_up(out.height, ofm_block.height)} * divide_up(out.width, ofm_block.width);
        const int in_depth = divide_up(out.depth, ofm_block.depth);
        const i64 blocks = in_plane * in_depth;

        const i64 output_stage = output_stage_cycles(in_plane),
                  multipliers = elementwise ? 0 : multiplier_cycles(ofm_block);
        kernel_cost c{.compute = multipliers > output_stage ? multipliers : output_stage + multipliers / blocks};

        const transfer_model transfers{
            op_,
            from_,
            memory_,
            {.ifm = ifm_block, .ofm = ofm_block, .sub_kernels = sub_kernels_, .write_depth = brick_depth * npu_.cores}};
        transfers.add_to(c, multipliers > output_stage ? output_stage : 0);
        return c;
    }

  private:
    constexpr i64 output_stage_cycles(i64 blocks_in_plane) const {
        const volume& out = op_.ofm.shape;
        const bool whole_bricks = op_.ofm.is_nhcwb16() && op_.kind == operation_kind::elementwise;
        const i64 cycles = i64{out.height} * out.width * (whole_bricks ? round_up(out.depth, brick_depth) : out.depth) *
                           output_rate_ / 16;
        return max(cycles, scale_record_cycles(blocks_in_plane * out.depth, from_, memory_));
    }

    /// In sixteenths of a cycle for each result.
    constexpr int output_rate() const {
        // For 32, 64, 128, 256 and 512 multipliers.
        constexpr int rates[][5] = {{32, 16, 12, 10, 5}, {48, 24, 20, 18, 9}, {48, 24, 12, 8, 4}, {48, 24, 12, 6, 3},
                                    {96, 48, 24, 12, 6}, {16, 8, 4, 2, 1},    {32, 16, 8, 4, 2}};
        enum : u8 { unary_int32, binary_int32, wide_product, product, sum, maximum, other } kind = other;
        if (op_.kind == operation_kind::elementwise && element_ == 4)
            kind = op_.ifm2.exists() || op_.has_scalar ? binary_int32 : unary_int32;
        else if (op_.is(elementwise_mode::mul)) kind = op_.ofm.type == element_type::int32 ? wide_product : product;
        else if (op_.is(elementwise_mode::add) || op_.is(elementwise_mode::sub)) kind = sum;
        else if (op_.is(pooling_mode::max)) kind = maximum;
        else if (op_.kind != operation_kind::elementwise && op_.wide_accumulators()) kind = product;
        const int rate = rates[kind][bits_in(static_cast<u64>(npu_.macs) * static_cast<u64>(npu_.cores)) - 6];
        return op_.lut.exists() || op_.function != built_in_function::none ? max(rate, 16 / npu_.cores) : rate;
    }

    /// Each step takes some cycles for every micro-block of the block's plane, but no fewer than its weights take to
    /// arrive. The blocks at the edges are smaller.
    constexpr i64 multiplier_cycles(volume block) const {
        const volume& out = op_.ofm.shape;
        const bool pools = op_.kind == operation_kind::pool && !op_.sums_depth();
        const int each = op_.kind == operation_kind::depthwise || (pools && npu_.macs > 32) ? 4 * element_
                         : pools                                                            ? 1
                                                                                            : 4,
                  fewest = pools ? 0 : 4 * micro_.depth;
        const auto row_of_blocks = [&](int height) {
            const auto step = [&](int width) {
                return max(each * divide_up(height, micro_.height) * divide_up(width, micro_.width), fewest);
            };
            return i64{out.width / block.width} * step(block.width) +
                   (out.width % block.width == 0 ? 0 : step(out.width % block.width));
        };
        const i64 plane = out.height / block.height * row_of_blocks(block.height) +
                          (out.height % block.height == 0 ? 0 : row_of_blocks(out.height % block.height));
        return plane * steps_ * divide_up(out.depth, micro_.depth) / npu_.cores;
    }

    const operation& op_;
    traffic from_;
    const hardware& npu_;
    const plan::memory_system& memory_;
    shram_budget budget_;
    int element_;
    volume micro_;
    int output_rate_ = 0, sub_kernels_ = 0;
    i64 steps_ = 0;  ///< for one micro-block of results
};

}  // namespace npuq::ethosu::u55

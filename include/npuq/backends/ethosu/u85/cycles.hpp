#pragma once

#include <npuq/backends/ethosu/transfers.hpp>
#include <npuq/backends/ethosu/u85/geometry.hpp>

// An estimate of one kernel's cycles. The rates of the multipliers and of the output stage are those behind the figures
// that Vela reports. No timing from an Ethos-U85 has been seen.
namespace npuq::ethosu::u85 {

/// What one operation, or a chain of them, asks of each unit of the NPU, in cycles.
struct kernel_load {
    i64 multipliers = 0;
    i64 output_stage = 0;
    i64 blocks = 1;
    kernel_cost transfers{};

    /// The operations of a chain take turns in the output stage.
    constexpr void chain_with(const kernel_load& next) {
        output_stage += next.output_stage;
        for (const int port : {sram_port, external_port}) transfers.bus[port] += next.transfers.bus[port];
        transfers.drain = max(transfers.drain, next.transfers.drain);
    }

    constexpr kernel_cost cost() const {
        kernel_cost all = transfers;
        all.compute = multipliers > output_stage ? multipliers : output_stage + multipliers / blocks;
        return all;
    }
};

/// The load of an operation, for any block. One step feeds the multipliers with some input channels and taps, for every
/// micro-block of the block's plane. A feature map that does not exist is a scalar, or is passed on in a chain.
class kernel_model {
  public:
    /// The operation's OFM has the shape that is computed.
    constexpr kernel_model(const operation& op, const traffic& from, const hardware& npu,
                           const plan::memory_system& memory)
        : op_(op),
          from_(from),
          npu_(npu),
          memory_(memory),
          element_(bytes_of(op.ifm.type)),
          output_rate_(output_rate()) {
        if (!uses_accumulators(op)) return;
        sub_kernels_ = 0;
        for (int top = 0; top < op.rows.kernel_size; top += sub_kernel_size)
            for (int left = 0; left < op.columns.kernel_size; left += sub_kernel_size, ++sub_kernels_) {
                const int taps = min(op.rows.kernel_size - top, sub_kernel_size) *
                                 min(op.columns.kernel_size - left, sub_kernel_size);
                steps_ += op.kind == operation_kind::depthwise ? divide_up(taps, 4)
                          : op.part_kernel                     ? divide_up(taps, 4 / element_)
                          : op.sums_depth()                    ? taps * element_
                                                               : max(taps, 4);
            }
        if (!op.sums_depth()) return;
        slice_ = min(ifm_slice_depth(op), op.ifm.shape.depth);
        steps_ *= divide_up(op.ifm.shape.depth, slice_) * (op.part_kernel ? divide_up(slice_, channels_at_once) : 1);
    }

    constexpr kernel_load load(volume block, volume micro) const {
        const volume& out = op_.ofm.shape;
        const volume ofm_block{min(block.height, out.height), min(block.width, out.width), min(block.depth, out.depth)};
        const i64 in_plane = i64{divide_up(out.height, ofm_block.height)} * divide_up(out.width, ofm_block.width);
        const bool whole_bricks = op_.ofm.is_nhcwb16() && !uses_accumulators(op_);
        const i64 results = i64{out.height} * out.width * (whole_bricks ? round_up(out.depth, brick_depth) : out.depth);
        kernel_load all{.multipliers = uses_accumulators(op_) ? multiplier_cycles(ofm_block, micro) : 0,
                        .output_stage = max(results * output_rate_ / rate_unit,
                                            scale_record_cycles(in_plane * out.depth, from_, memory_)),
                        .blocks = in_plane * divide_up(out.depth, ofm_block.depth)};
        const transfer_model transfers{
            op_, from_, memory_, {.ifm = ifm_block(ofm_block), .ofm = ofm_block, .sub_kernels = sub_kernels_}};
        transfers.add_to(all.transfers, all.multipliers > all.output_stage ? all.output_stage : 0);
        return all;
    }

  private:
    static constexpr int channels_at_once = 8;  ///< of the IFM, for each result of a micro-block
    static constexpr int rate_unit = 32;        ///< rates count in these parts of a cycle for each result

    constexpr volume ifm_block(volume block) const {
        if (op_.kind == operation_kind::elementwise) return block;
        if (op_.kind == operation_kind::resize)
            return {2, divide_up(block.width * op_.ifm.shape.width, op_.ofm.shape.width) + 1, block.depth};
        return {ifm_side(op_.rows, block.height), ifm_side(op_.columns, block.width),
                op_.sums_depth() ? slice_ : block.depth};
    }

    constexpr int output_rate() const {
        constexpr int cycles_to_divide = 33;
        if (has_mode(op_, elementwise_mode::div)) return cycles_to_divide * rate_unit;
        // For 128, 256, 512, 1024 and 2048 multipliers.
        constexpr int rates[][5] = {{16, 8, 4, 2, 1},    {16, 8, 4, 4, 2},  {16, 8, 8, 8, 4},
                                    {32, 16, 16, 16, 8}, {32, 16, 8, 4, 2}, {32, 16, 8, 8, 4}};
        enum : u8 { to_int8, to_int16, to_int32, to_int64, from_int32, within_int32 };
        const int result = bytes_of(op_.ofm.type), size = bits_in(static_cast<u64>(npu_.macs / 256));
        if (op_.kind == operation_kind::resize) return rates[element_ == 1 ? to_int16 : within_int32][size];
        if (!op_.ofm.exists() && max(element_, result) == 4) return rates[from_int32][size];
        if (op_.kind == operation_kind::elementwise && element_ == 4 && !has_mode(op_, elementwise_mode::clz))
            return rates[result == 4 ? within_int32 : from_int32][size];
        return rates[result == 1 ? to_int8 : result == 2 ? to_int16 : result == 4 ? to_int32 : to_int64][size];
    }

    /// A step takes some cycles for each micro-block of the block's plane, but no fewer than its weights take to
    /// arrive. With one micro-block it also waits for the step before.
    constexpr i64 multiplier_cycles(volume block, volume micro) const {
        constexpr int accumulator_delay = 2;
        const volume& out = op_.ofm.shape;
        const int in_block = divide_up(block.height, micro.height) * divide_up(block.width, micro.width);
        // A step has 64 weights for each channel of the micro-block.
        constexpr int weights_per_channel = 64, fast_rate = 32, decoder_rate = 16;
        const int weight_cycles =
            weights_per_channel * micro.depth / max(decoder_rate * npu_.decoders, op_.weights.fast ? fast_rate : 0);
        const bool pools = op_.kind == operation_kind::pool && !op_.sums_depth();
        const int each = !op_.sums_depth() ? 4 * element_ : op_.part_kernel ? 4 : divide_up(slice_, channels_at_once);
        const int step = max(each * in_block, pools ? 0 : weight_cycles) / (op_.weights.sparse ? 2 : 1) +
                         (in_block == 1 && !pools ? accumulator_delay : 0);
        const i64 in_plane = i64{divide_up(out.height, micro.height)} * divide_up(out.width, micro.width);
        return in_plane * divide_up(out.depth, micro.depth) * steps_ * step / in_block;
    }

    const operation& op_;
    traffic from_;
    const hardware& npu_;
    const plan::memory_system& memory_;
    int element_, output_rate_;
    int sub_kernels_ = 1;
    int slice_ = 0;  ///< the input channels that are read at once
    i64 steps_ = 0;  ///< for one micro-block of results
};

}  // namespace npuq::ethosu::u85

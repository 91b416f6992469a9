#pragma once

#include <npuq/backends/ethosu/operation.hpp>

namespace npuq::ethosu::u55 {

/// SHRAM is the NPU's own memory, in banks. It holds blocks of the IFM, then accumulators, then perhaps LUTs. This is
/// how an operation divides it for a given block. Every area holds two blocks, and is a whole number of granules.
class shram_budget {
  public:
    constexpr shram_budget(const operation& op, const hardware& npu)
        : op_(op),
          micro_(npu.micro_block),
          element_(bytes_of(op.ifm.type)),
          input_granule_(element_ == 4 ? npu.wide_input_granule : npu.input_granule),
          accumulator_granule_(op.wide_accumulators() ? npu.wide_accumulator_granule : npu.accumulator_granule),
          accumulator_bytes_(op.kind == operation_kind::elementwise ? 0
                             : op.wide_accumulators()               ? 5
                                                                    : 4),
          inputs_(op.kind == operation_kind::elementwise && !op.has_scalar ? 2 : 1),
          end_(npu.banks - (op.lut.exists() || !npu.tables_share_banks() ? table_banks : 0)) {}

    /// The input that one job holds.
    constexpr volume input_block(volume block) const {
        const int slice = element_ == 2 ? round_up(min(op_.ifm.shape.depth, 16), 4)
                                        : round_up(min(op_.ifm.shape.depth, op_.part_kernel ? 16 : 32), 8);
        return {input_extent(op_.rows, block.height, micro_.height),
                input_extent(op_.columns, block.width, micro_.width), op_.sums_depth() ? slice : block.depth};
    }

    constexpr int input_banks(volume block) const {
        const volume in = input_block(block);
        return banks(in.height * in.width * round_up(in.depth * element_, 8), input_granule_);
    }

    constexpr int accumulator_banks(volume block) const {
        return banks(accumulator_rows(block) * block.width * round_up(block.depth, 8) * accumulator_bytes_,
                     accumulator_granule_);
    }

    constexpr int accumulator_start(volume block) const { return end_ - accumulator_banks(block); }
    constexpr bool fits(volume block) const {
        return output_banks + inputs_ * input_banks(block) <= accumulator_start(block);
    }

    /// The widest block of this height and depth that fits; 0 if none does. Each split of the banks is solved for.
    constexpr int widest(int height, int depth) const {
        const volume in = input_block({height, 1, depth});
        const int input_column = in.height * round_up(in.depth * element_, 8), free = end_ - output_banks;
        const int sum_column = accumulator_rows({height, 1, depth}) * round_up(depth, 8) * accumulator_bytes_;
        const int kernel_columns =
            min(op_.columns.dilated_size(), sub_kernel_size) + (op_.upscale == upscale_mode::nearest ? 1 : 0);
        int best = 0;
        for (int sums = sum_column == 0 ? 0 : accumulator_granule_; sums < free; sums += accumulator_granule_) {
            const int columns = (free - sums) / inputs_ / input_granule_ * input_granule_ / 2 * bank_bytes /
                                input_column / micro_.width * micro_.width;
            const int upscaled = op_.upscale == upscale_mode::none ? columns : 2 * columns;
            const int by_input = upscaled < kernel_columns ? 0 : (upscaled - kernel_columns) / op_.columns.stride + 1;
            const int by_sums = sum_column == 0 ? by_input : sums / 2 * bank_bytes / sum_column;
            best = max(best, min(by_input, by_sums));
            if (by_input <= by_sums) break;
        }
        return min(best, largest_block.width) / micro_.width * micro_.width;
    }

  private:
    static constexpr int banks(int bytes, int granule) { return round_up(2 * divide_up(bytes, bank_bytes), granule); }

    constexpr int input_extent(const window_axis& axis, int outputs, int micro) const {
        const int size = (outputs - 1) * axis.stride + min(axis.dilated_size(), sub_kernel_size);
        return round_up(op_.upscale == upscale_mode::none      ? size
                        : op_.upscale == upscale_mode::nearest ? size / 2 + 1
                                                               : (size + 1) / 2,
                        micro);
    }

    /// A micro-block two rows high works on one row of twice the width, if that is all there is.
    constexpr int accumulator_rows(volume block) const {
        return micro_.height == 2 && op_.ofm.shape.height == 1 && op_.rows.kernel_size == 1 ? 1 : block.height;
    }

    const operation& op_;
    volume micro_;
    int element_, input_granule_, accumulator_granule_, accumulator_bytes_, inputs_, end_;
};

}  // namespace npuq::ethosu::u55

#pragma once

#include <npuq/backends/ethosu/u55/cycles.hpp>

#include <utility>

namespace npuq::ethosu::u55 {

/// Vela's interface vouches only for blocks of even height and width.
inline constexpr int block_unit = 2;

/// A convolution feeds its multipliers either 32 input channels of one kernel position, or, in part-kernel order, 8
/// channels of four positions. With 16-bit input it is half of each. This says whether part-kernel order pads less.
constexpr bool prefers_part_kernel(const operation& op) {
    const int element = bytes_of(op.ifm.type), depth = op.ifm.shape.depth,
              area = op.rows.kernel_size * op.columns.kernel_size;
    return op.kind == operation_kind::convolution &&
           i64{round_up(depth, 8)} * round_up(area, 4 / element) <= i64{round_up(depth, 32 / element)} * area;
}

/// The block that holds all of an output.
constexpr volume whole_block(volume output, const hardware& npu) {
    return {round_up(output.height, block_unit), round_up(output.width, block_unit),
            round_up(output.depth, npu.micro_block.depth)};
}

/// The fastest block that fits SHRAM, of those that cut the output evenly. A micro-block always fits. The order of
/// weights depends on the block's depth, so that can be fixed; 0 leaves it free.
constexpr volume choose_block(const operation& op, const traffic& from, const hardware& npu,
                              const plan::memory_system& memory, int fixed_depth) {
    const volume& out = op.ofm.shape;
    const shram_budget budget{op, npu};
    volume whole = whole_block(out, npu);
    if (fixed_depth > 0) whole.depth = fixed_depth;
    // Even an output that fits one block runs sooner as several, which overlap each other's filling and draining.
    if (out.elements() <= brick_depth && budget.fits(whole)) return whole;

    const kernel_model model{op, from, npu, memory};
    volume best{npu.micro_block.height, npu.micro_block.width,
                fixed_depth > 0 ? fixed_depth : min(whole.depth, brick_depth)};
    i64 best_objective = -1;
    for (int most_depth = largest_block.depth; most_depth >= brick_depth;) {
        const int depth =
            fixed_depth > 0 || most_depth >= out.depth ? whole.depth : even_part(out.depth, most_depth, brick_depth);
        most_depth = fixed_depth > 0 ? 0 : (depth - 1) / brick_depth * brick_depth;
        // Above 8 rows, each height that is tried is about half as large again as the last.
        for (int height = 0, next = block_unit; next <= min(whole.height, largest_block.height);
             next += height < 8 ? block_unit : height / 4 * block_unit) {
            const int even = even_part(out.height, next, block_unit);
            if (std::exchange(height, even) == even) continue;
            const int widest = budget.widest(height, depth) / block_unit * block_unit;
            if (widest == 0) break;
            const volume block{height, even_part(out.width, widest, block_unit), depth};
            const i64 in_plane = i64{divide_up(out.height, height)} * divide_up(out.width, block.width);
            const i64 objective = block_objective(model.cost(block), in_plane, from.weight_bytes);
            if (best_objective >= 0 && objective >= best_objective) continue;
            best = block;
            best_objective = objective;
        }
    }
    return best;
}

}  // namespace npuq::ethosu::u55

#pragma once

#include <npuq/backends/ethosu/u55/cycles.hpp>

#include <utility>

namespace npuq::ethosu {

/// A convolution feeds its multipliers either 32 input channels of one tap, or 8 channels of four taps (half of each
/// for 16-bit input). This says whether the second pads less.
constexpr bool prefers_part_kernel(const operation& op) {
    const int element = bytes_of(op.input.type), depth = op.input.shape.depth,
              taps = op.rows.kernel_size * op.columns.kernel_size;
    return op.what == code::conv &&
           i64{round_up(depth, 8)} * round_up(taps, 4 / element) <= i64{round_up(depth, 32 / element)} * taps;
}

/// The smallest multiple of `unit` that cuts `extent` into as few parts as `most` does.
constexpr int even_part(int extent, int most, int unit) {
    return round_up(divide_up(extent, divide_up(extent, most)), unit);
}

/// For a smaller part of the operation that a block was chosen for.
constexpr volume clipped(volume block, volume output) {
    return {min(block.height, round_up(output.height, 2)), min(block.width, round_up(output.width, 2)), block.depth};
}

/// The fastest block that fits SHRAM. Only sizes that cut the output evenly are tried, and of those only even heights
/// and widths, which is all that Vela's interface vouches for. A micro-block always fits.
/// An operation whose weights are encoded keeps its block's depth, which their order depends on.
constexpr volume choose_block(const operation& op, const traffic& from, const system& in) {
    const bool fixed_depth = op.weights.exists();
    constexpr int unit = 2;
    const volume &out = op.output.shape, &micro = in.npu.micro_block;
    const shram_budget budget{op, in.npu};
    const volume whole{round_up(out.height, unit), round_up(out.width, unit),
                       fixed_depth ? op.block.depth : round_up(out.depth, micro.depth)};
    if (whole.height <= largest_block.height && whole.width <= largest_block.width &&
        whole.depth <= largest_block.depth && budget.fits(whole))
        return whole;

    const kernel_model model{op, from, in};
    volume best{micro.height, micro.width, fixed_depth ? whole.depth : min(whole.depth, 16)};
    i64 best_cost = -1;
    for (int most_depth = largest_block.depth, depth = 0; most_depth >= 16;
         most_depth = fixed_depth ? 0 : (depth - 1) / 16 * 16) {
        depth = fixed_depth || most_depth >= out.depth ? whole.depth : even_part(out.depth, most_depth, 16);
        for (int height = 0, next = unit; next <= min(whole.height, largest_block.height);
             next += height < 8 ? unit : height / 4 * unit) {
            const int even = even_part(out.height, next, unit);
            if (std::exchange(height, even) == even) continue;
            const int widest = budget.widest(height, depth) / unit * unit;
            if (widest == 0) break;
            const volume block{height, even_part(out.width, widest, unit), depth};
            // Traffic that the multipliers hide still slows transfers down, and counts more if weights stay in flash.
            const kernel_cost c = model.cost(block);
            const i64 places = i64{divide_up(out.height, height)} * divide_up(out.width, block.width);
            const i64 cost =
                c.cycles() + (c.fill + c.drain) / 2 + (c.bus[0] + c.bus[1] + places * (from.weight_bytes + 256)) / 16;
            if (best_cost < 0 || cost < best_cost) best = block, best_cost = cost;
        }
    }
    return best;
}

}  // namespace npuq::ethosu

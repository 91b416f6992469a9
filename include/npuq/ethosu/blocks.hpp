#pragma once

#include <npuq/ethosu/shram.hpp>

namespace npuq::ethosu {

/// A convolution feeds its multipliers either 32 input channels of one tap, or 8 channels of four taps (half of each
/// for 16-bit input). This says whether the second pads less.
constexpr bool prefers_part_kernel(const operation& op) {
    const int element = bytes_of(op.input.type), depth = op.input.shape.depth, taps = op.rows.taps * op.columns.taps;
    return op.what == code::conv &&
           i64{round_up(depth, 8)} * round_up(taps, 4 / element) <= i64{round_up(depth, 32 / element)} * taps;
}

/// The bytes that an operation fetches with this block: each block reads its input, and its share of the weights.
constexpr i64 fetched_bytes(const operation& op, const shram_budget& budget, volume block) {
    const volume &out = op.output.shape, in = budget.input_block(block);
    const i64 places = i64{divide_up(out.height, block.height)} * divide_up(out.width, block.width);
    const i64 slices = divide_up(out.depth, block.depth), depth = op.sums_depth() ? op.input.shape.depth : 1;
    const i64 input =
        i64{in.height} * in.width * (op.sums_depth() ? depth : block.depth) * slices * bytes_of(op.input.type);
    const i64 weights =
        op.what == code::conv || op.what == code::depthwise ? depth * op.rows.taps * op.columns.taps * out.depth : 0;
    constexpr int block_overhead = 64;
    return places * (input + weights + block_overhead * slices);
}

/// The smallest multiple of `unit` that cuts `extent` into as few parts as `most` does.
constexpr int even_part(int extent, int most, int unit) {
    return round_up(divide_up(extent, divide_up(extent, most)), unit);
}

/// The block that fits SHRAM and fetches least. Only sizes that cut the output evenly are tried, and of those only
/// even heights and widths, which is all that Vela's interface vouches for. A micro-block always fits.
/// An operation whose weights are encoded keeps its block's depth, which their order depends on.
constexpr volume choose_block(const operation& op, const hardware& npu) {
    const bool fixed_depth = op.weights.exists();
    constexpr int unit = 2;
    const volume &out = op.output.shape, &micro = npu.micro_block;
    const shram_budget budget{op, npu};
    const volume whole{round_up(out.height, unit), round_up(out.width, unit),
                       fixed_depth ? op.block.depth : round_up(out.depth, micro.depth)};
    if (whole.height <= largest_block.height && whole.width <= largest_block.width &&
        whole.depth <= largest_block.depth && budget.fits(whole))
        return whole;

    volume best{micro.height, micro.width, fixed_depth ? whole.depth : least(whole.depth, 16)};
    i64 best_cost = -1;
    for (int most_depth = largest_block.depth, depth = 0; most_depth >= 16;
         most_depth = fixed_depth ? 0 : (depth - 1) / 16 * 16) {
        depth = fixed_depth || most_depth >= out.depth ? whole.depth : even_part(out.depth, most_depth, 16);
        for (int most_height = largest_block.height, height = 0; most_height >= unit; most_height = height - unit) {
            height = even_part(out.height, most_height, unit);
            const int widest = budget.widest(height, depth) / unit * unit;
            if (widest == 0) continue;
            const volume block{height, even_part(out.width, widest, unit), depth};
            if (const i64 cost = fetched_bytes(op, budget, block); best_cost < 0 || cost < best_cost)
                best = block, best_cost = cost;
            if (widest >= out.width) break;
        }
    }
    return best;
}

}  // namespace npuq::ethosu

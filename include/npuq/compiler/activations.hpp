#pragma once

#include <npuq/compiler/slots.hpp>

namespace npuq::compiler {

/// Whether an operation only clamps a whole buffer in place, or looks it up in a table.
constexpr bool is_activation(const ethosu::operation& op, const list<plan::buffer>& buffers) {
    return op.is(ethosu::elementwise_mode::max) && op.has_scalar && op.scalar == range_of(op.input.type).low &&
           op.input.coincides(op.output) && op.input.type == op.output.type && op.input.zero_point == 0 &&
           op.second.zero_point == 0 && op.output.zero_point == 0 && op.function == ethosu::activation_word::none &&
           op.output.shape.elements() * bytes_of(op.output.type) == buffers[op.output.at.buffer].bytes;
}

/// The depth of the dense image of which `slice` has some channels, if that is all of `whole`. Otherwise 0.
constexpr int channels_under(const ethosu::feature_map& slice, const ethosu::feature_map& whole) {
    const ethosu::volume& own = slice.shape;
    const int depth = static_cast<int>(whole.shape.elements() / own.height / own.width),
              pixel = depth * bytes_of(whole.type);
    const bool dense =
        (own.width == 1 || slice.stride_x == pixel) && (own.height == 1 || slice.stride_y == own.width * pixel);
    return dense && i64{depth} * own.height * own.width == whole.shape.elements() ? depth : 0;
}

/// Moves each such activation into the operation just before it, or into its slices, and leaves it without an
/// output.
constexpr void fuse_activations(sequence& s, const ethosu::hardware& npu) {
    for (int time = 2; time + 1 < s.slots.size(); ++time) {
        if (!s.on_npu(time) || !is_activation(s.at(time), s.draft.buffers)) continue;
        const ethosu::operation after = s.at(time);
        const auto fused = [&](ethosu::operation op) {
            op.table = after.table;
            op.range = {clamp(op.range.low, after.range.low, after.range.high),
                        clamp(op.range.high, after.range.low, after.range.high)};
            return op;
        };
        const auto can_take = [&](const ethosu::operation& op) {
            const auto stays_apart = [&](const ethosu::feature_map& map) {
                return map.at.buffer != op.output.at.buffer || map.coincides(op.output);
            };
            return op.output.at.buffer == after.output.at.buffer && op.output.type == after.output.type &&
                   !op.table.exists() && op.function == ethosu::activation_word::none && stays_apart(op.input) &&
                   stays_apart(op.second) &&
                   (!op.weights.exists() || ethosu::shram_budget{fused(op), npu}.fits(op.block));
        };
        int first = time, channels = s.on_npu(time - 1) ? channels_under(s.at(time - 1).output, after.output) : 0;
        const int all = channels, element = bytes_of(after.output.type);
        for (; channels > 0 && s.on_npu(first - 1) && can_take(s.at(first - 1)); --first) {
            const ethosu::feature_map& slice = s.at(first - 1).output;
            if (channels_under(slice, after.output) != all ||
                slice.at.offset != (channels - slice.shape.depth) * element)
                break;
            channels -= slice.shape.depth;
        }
        if (all == 0 || channels != 0) continue;
        for (; first < time; ++first) s.at(first) = fused(s.at(first));
        s.at(time).output = {};
    }
}

}  // namespace npuq::compiler

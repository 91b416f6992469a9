#pragma once

#include <npuq/cpu/copy.hpp>
#include <npuq/cpu/packing.hpp>

namespace npuq::kernels {

constexpr dot_form choose_form(const weighted_sum& sum, element_type input, const simd::unit& unit, byte_view biases) {
    const i64 largest_product = input == element_type::int16 ? 32768 * 128 : 255 * 255;
    const i64 largest_sum =
        largest_product * sum.weights.taps() * sum.weights.depth + bias_bound(biases, sum.scaling.bias_bytes);
    if (sum.scaling.rounds_once || largest_sum > 0x7fffffff) return dot_form::long_halves;
    return input == element_type::int8 && unit.byte_dots ? dot_form::bytes : dot_form::halves;
}

/// The tile that needs the fewest cycles for a row, on a core that starts two loads and two dot products in each.
constexpr int choose_tile(int width, int channels, bool depthwise, const simd::unit& unit) {
    constexpr int latency = 8;
    int best = 0;
    i64 best_cost = -1;
    for (int i = 0; i < std::ssize(tiles); ++i) {
        const auto [pixels, vectors] = tiles[i];
        if (!tiles[i].fits(unit) || pixels > width || (depthwise && vectors > 1)) continue;
        const int cycles = greatest(pixels * vectors, depthwise ? 0 : latency);
        const i64 cost = i64{divide_up(width, pixels)} * divide_up(channels, vectors * unit.lanes) *
                         (4 * cycles + pixels + 2 * vectors);
        if (best_cost < 0 || cost < best_cost) best = i, best_cost = cost;
    }
    return best;
}

/// Whether any channel has a factor of 1 or more.
constexpr bool any_grows(const weighted_sum& sum) {
    const byte_view scales = sum.scales.bytes;
    int top = 0;
    for (int at = 0; at < scales.size; at += 4) top = greatest(top, scales.data[at + 3] << 8 | scales.data[at + 2]);
    channel_scaling largest = sum.scaling;
    if (scales.size > 0) largest.weight = std::bit_cast<float>(static_cast<u32>(top) << 16 | 0xffff);
    return largest.multiplier_of(0, {}).shift < 31;
}

/// Calls `pack(weights, first)` for each `size` channels of each group, with those of them that exist.
constexpr void for_each_channel_block(const convolution& k, const filter& weights, int size, int padded_to, auto pack) {
    for (int group = 0; group < k.groups; ++group)
        for (int channel = 0; channel < round_up(k.channels, padded_to); channel += size) {
            const int first = group * k.channels + least(channel, k.channels - 1);
            pack(weights.select(first, clamp(k.channels - channel, 0, size)), first);
        }
}

/// An input row that is staged is no longer needed. A depthwise layer stages some channels at a time, so it can only
/// put each result where its input was.
constexpr plan::overwriting overwriting_of(const convolution& k, bool depthwise) {
    const window_axis &y = k.geometry.rows, &x = k.geometry.columns;
    const int in_row = x.input * k.depth * bytes_of(k.input_type),
              out_row = x.output * k.channels * bytes_of(k.output_type);
    const auto lead_at = [&](int rows) { return rows * out_row - clamp(y.span(rows) - y.before, 0, y.input) * in_row; };
    const int lead = greatest(greatest(lead_at(1), lead_at(y.output)), 0);
    if (!k.staged || k.groups > 1 || k.geometry.batches > 1 || (depthwise && lead > 0)) return {};
    return {1, {0}, lead, depthwise};
}

constexpr void convolve_dense(const lowering& to, const weighted_sum& sum, const operand& in, const operand& out) {
    const bool depthwise = sum.depthwise();
    const int groups = depthwise ? 1 : sum.groups, lanes = to.unit.lanes;
    const dot_form form = choose_form(sum, in.type, to.unit, to.plan.g.bytes(sum.biases));
    convolution k{sum.geometry,
                  groups,
                  sum.input_depth / groups,
                  sum.weights.channels / groups,
                  in.type,
                  out.type,
                  in.zero_point,
                  sum.weights.is_unsigned ? sum.weights.zero_point - 128 : 0};
    window& w = k.geometry;
    k.staged = (to.saves_memory && w.rows.output > 1) || depthwise || groups > 1 || w.padded() ||
               form != dot_form::bytes || k.depth * (w.columns.dilation == 1 ? w.columns.taps : 1) % 4 != 0;
    k.grows = any_grows(sum);
    k.rounds_once = sum.scaling.rounds_once;
    k.output = {out.zero_point, sum.range};
    if (w.taps() == 1 && !w.padded() && w.rows.input == w.rows.output && w.columns.input == w.columns.output) {
        // Without a window, the pixels can form any rows: one if they are read in place, else some that fill tiles.
        const int pixels = w.batches * w.rows.output * w.columns.output;
        int width = k.staged ? least(pixels, 48) : pixels;
        while (pixels % width != 0) --width;
        w = {1, {pixels / width, pixels / width}, {width, width}};
    }

    const int tile_index =
        form == dot_form::long_halves ? 0 : choose_tile(w.columns.output, k.channels, depthwise, to.unit);
    const int block = tiles[tile_index].vectors * lanes, per_lane = form == dot_form::bytes ? 4 : 2;
    const convolution::row_layout row = k.layout(form, depthwise, lanes);
    const int products = w.rows.taps * row.runs * row.steps, in_piece = plan::piece_weights * 2 / (block * per_lane);

    const place weights = to.plan.begin_constant();
    for_each_channel_block(k, sum.weights, block, block, [&](const filter& part, int) {
        for (int first = 0; first < products; first += in_piece)
            to.plan.add_piece(
                packed_weights{part, block, per_lane, row.runs, row.steps, first, least(first + in_piece, products)},
                sum.weight_bytes);
    });
    const place channels = to.plan.begin_constant();
    const int input_offset = form == dot_form::bytes ? in.zero_point + k.sign_flip(to.unit) : 0;
    for_each_channel_block(k, sum.weights, lanes, block, [&](const filter& part, int first) {
        to.plan.add_piece(packed_channels{part, sum.scaling, first, lanes, input_offset, form == dot_form::long_halves},
                          sum.weight_bytes, sum.biases, sum.scales);
    });
    const place ring = k.staged ? to.plan.scratch(i64{w.rows.reach()} * row.row_bytes) : in.at;
    to.plan.add_step(k, {in.at, out.at, weights, channels, ring}, convolution::variant(form, depthwise, tile_index),
                     overwriting_of(k, depthwise));
}

/// The operands are images: batch, height, width, depth.
constexpr void convolve(const lowering& to, const weighted_sum& sum, const operand& in, const operand& out) {
    const operand image = made_dense(to, in),
                  result = out.dense() ? out : to.plan.temporary(out.type, out.shape, out.zero_point);
    convolve_dense(to, sum, image, result);
    if (!out.dense()) copy(to, result, out);
}

}  // namespace npuq::kernels

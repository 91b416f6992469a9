#pragma once

#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/packing.hpp>
#include <npuq/backends/cpu/side_by_side.hpp>

namespace npuq::kernels {

constexpr bool has_lowest_weight(byte_view weights) {
    for (int start = 0; start < weights.size; start += 1 << 16)  // GCC limits the length of each loop
        for (const u8 *p = weights.data + start, *end = p + min(weights.size - start, 1 << 16); p != end; ++p)
            if (*p == 0x80) return true;
    return false;
}

constexpr dot_form choose_form(const integer::bound_convolution& layer, element_type input, const simd::unit& unit,
                               const graph& g) {
    if (input == element_type::float32) return dot_form::floats;
    const bool packed = layer.weights.storage == weight_storage::packed;
    const i64 largest_product =
        input == element_type::int16 ? 32768 * (layer.weights.is_unsigned ? 255 : 128) : 255 * 255;
    const i64 largest_sum = largest_product * layer.weights.kernel_area() * layer.weights.depth +
                            bias_bound(g.bytes(layer.biases), layer.scaling.bias_bytes);
    if (largest_sum > largest_rescaled) return dot_form::long_halves;
    if (unit.sums_across && layer.depthwise() && !strip_layout::suits_depthwise(layer.geometry))
        return dot_form::whole_words;
    // A depthwise convolution corrects for unsigned weights with 128 less their zero point, which must be a signed
    // byte.
    const bool correctable = !layer.depthwise() || !layer.weights.is_unsigned || layer.weights.zero_point > 0;
    if (input == element_type::uint8 && unit.unsigned_inputs && correctable) return dot_form::bytes;
    if (input != element_type::int8 || layer.weights.is_unsigned || !unit.byte_dots ||
        (unit.symmetric_weights && !packed && has_lowest_weight(g.bytes(layer.weight_bytes))))
        return dot_form::halves;
    return dot_form::bytes;
}

/// The tile that needs the fewest cycles for a row, on a core that starts two loads and two dot products in each.
constexpr convolution_variant choose_tile(int width, int channels, convolution_variant v, const simd::unit& unit) {
    const int latency = v.depthwise || unit.sums_across || (width == 1 && splits_sums(v.form, unit)) ? 0
                        : unit.is_wide() && v.form == dot_form::bytes                                ? 10
                                                                                                     : 8;
    convolution_variant best = v;
    for (i64 best_cost = -1; v.tile_index < std::ssize(tiles); ++v.tile_index) {
        const auto [pixels, vectors] = tiles[v.tile_index];
        if (!v.exists_for(unit) || pixels > width) continue;
        // A tile that sums across takes a step for each pixel, and shares its loads of weights among them.
        const int tile_cost = unit.pairs_steps ? cost_of_pair(pixels, vectors)
                              : v.goes_across(unit)
                                  ? 6 * pixels + (pixels == 1 ? 3 : 2)
                                  : 4 * max(pixels * vectors, latency) + pixels +
                                        (unit.sums_across && v.form != dot_form::floats ? 4 : 2) * vectors;
        const i64 cost = i64{divide_up(width, pixels)} * divide_up(channels, vectors * unit.lanes) * tile_cost;
        if (best_cost < 0 || cost < best_cost) best = v, best_cost = cost;
    }
    return best;
}

/// A multiplier of zero is packed with a shift that suits every form.
constexpr factors listed_factors(const channel_scaling& scaling, byte_view pairs) {
    factors known = factors::moderate;
    for (int channel = 0; channel < pairs.size / int{sizeof(multiplier)}; ++channel) {
        const multiplier given = scaling.multiplier_of(channel, pairs),
                         m = scaling.rounds_once ? lengthened(given) : given;
        known = in_common(known, m.value == 0 ? factors::small : factors_between(m, m));
    }
    return known;
}

/// Bounds on the multipliers of a layer that does not list them, from the top two bytes of its scales.
struct multiplier_bounds {
    multiplier lowest, highest;

    static constexpr multiplier_bounds of(channel_scaling scaling, byte_view scales) {
        int bottom = 0xffff, top = 0;
        for (int at = 0; at < scales.size; at += 4) {
            const int high = scales.data[at + 3] << 8 | scales.data[at + 2];
            bottom = high < bottom ? high : bottom, top = high > top ? high : top;
        }
        const auto factor = [&](int high, u32 low) {
            if (scales.size > 0) scaling.weight = std::bit_cast<float>(static_cast<u32>(high) << 16 | low);
            const multiplier m = scaling.multiplier_of(0, {});
            return scaling.rounds_once ? lengthened(m) : m;
        };
        return {.lowest = factor(bottom, 0), .highest = factor(top, 0xffff)};
    }
};

constexpr factors factors_of(const channel_scaling& scaling, byte_view scales) {
    if (scaling.precision == channel_scaling::product::listed) return listed_factors(scaling, scales);
    const auto [lowest, highest] = multiplier_bounds::of(scaling, scales);
    return factors_between(lowest, highest);
}

/// An input row that is staged is no longer needed. A depthwise layer stages some channels at a time, so it can only
/// put each result where its input was.
constexpr overwriting overwriting_of(const convolution& k, bool depthwise) {
    const window_axis &y = k.geometry.rows, &x = k.geometry.columns;
    const int in_row = x.input * k.depth * bytes_of(k.input_type),
              out_row = x.output * k.channels * bytes_of(k.output_type);
    const auto lead_at = [&](int rows) { return rows * out_row - clamp(y.span(rows) - y.before, 0, y.input) * in_row; };
    const int lead = max(max(lead_at(1), lead_at(y.output)), 0);
    if (k.output_gap > 0 || (depthwise && bytes_of(k.input_type) != bytes_of(k.output_type))) return {};
    if (!k.staged || k.groups > 1 || k.geometry.batches > 1 || (depthwise && lead > 0)) return {};
    return {1, {0}, lead, depthwise};
}

/// Appends the weights to the constant that is open.
constexpr void add_weight_chunks(const lowering& to, const integer::bound_convolution& layer, const convolution& k,
                                 convolution_variant v) {
    const int lanes = to.unit.lanes, per_lane = values_in_lane(v.form), block = tiles[v.tile_index].vectors * lanes;
    const int length = layer.weights.kernel_area() * layer.weights.depth,
              run = k.geometry.rows.kernel_size * k.layout(v.form, v.depthwise, lanes).runs;
    packed_weights form{{}, block, to.unit.pairs_steps ? 2 * per_lane : per_lane, length / run};
    form.in_pairs = to.unit.pairs_steps;
    filter weights = layer.weights;
    if (v.goes_across(to.unit)) {
        form = {{}, channels_across(tiles[v.tile_index].pixels, v.form), lanes * per_lane, length};
        // A window in a strip goes column by column.
        std::swap(weights.height, weights.width);
        std::swap(weights.row_step, weights.column_step);
    }
    // A piece has some of the dot products of one block, or all those of several.
    const int products = length / form.run_length * divide_up(form.run_length, form.per_product),
              each = form.block * form.per_product;
    const int in_piece = plan::chunk_weights * 2 / each,
              blocks = clamp(in_piece / products / (block / form.block), 1, divide_up(k.channels, block));
    for (int group = 0; group < k.groups; ++group)
        for (int channel = 0, size = products * block / form.block > in_piece ? form.block : blocks * block;
             channel < round_up(k.channels, block); channel += size) {
            form.weights =
                weights.select(group * k.channels + min(channel, k.channels - 1), clamp(k.channels - channel, 0, size));
            form.channels = min(size, round_up(k.channels, block) - channel);
            for (form.first = 0; form.first < products; form.first = form.end) {
                form.end = min(form.first + in_piece, products);
                to.plan.add_chunk(form);
            }
        }
}

/// Appends the channel parameters to the constant that is open.
constexpr void add_channel_chunks(const lowering& to, const integer::bound_convolution& layer, const convolution& k,
                                  convolution_variant v) {
    const int lanes = to.unit.lanes, padded = round_up(k.channels, tiles[v.tile_index].vectors * lanes);
    const int offset = v.form == dot_form::bytes ? k.input_zero_point + k.sign_flip(to.unit) : 0;
    const int size = clamp(plan::chunk_weights * 4 / (layer.weights.kernel_area() * layer.weights.depth), lanes, 1024) /
                     lanes * lanes;
    for (int group = 0; group < k.groups; ++group)
        for (int channel = 0; channel < padded; channel += size) {
            const int first = group * k.channels + min(channel, k.channels - 1);
            to.plan.add_chunk(packed_channels{layer.weights.select(first, clamp(k.channels - channel, 0, size)),
                                              layer.scaling, first, min(size, padded - channel), lanes, offset,
                                              v.form == dot_form::long_halves,
                                              v.goes_across(to.unit) && k.known != factors::any, k.across.nudged});
        }
}

constexpr address pack_weights(const lowering& to, const integer::bound_convolution& layer, const convolution& k,
                               convolution_variant v) {
    const int block = tiles[v.tile_index].vectors * to.unit.lanes;
    if (v.form == dot_form::floats)
        return to.plan.reals(layer.weight_tensor, {layer.weights.select(0, k.channels), block, k.groups});
    to.plan.begin_constant({layer.weight_bytes});
    add_weight_chunks(to, layer, k, v);
    return to.plan.end_constant();
}

constexpr address pack_channels(const lowering& to, const integer::bound_convolution& layer, const convolution& k,
                                convolution_variant v) {
    const int block = tiles[v.tile_index].vectors * to.unit.lanes;
    if (v.form == dot_form::floats)
        return to.plan.reals(layer.bias_tensor, {filter::matrix(k.channels, 1), block, k.groups});
    to.plan.begin_constant({layer.weight_bytes, layer.biases, layer.scales});
    add_channel_chunks(to, layer, k, v);
    return to.plan.end_constant();
}

/// The bytes of scratch memory that a convolution needs for each purpose.
struct convolution_scratch {
    i64 rolling_buffer = 0, gathered_windows = 0;

    static constexpr convolution_scratch of(const convolution& k, convolution_variant v, const simd::unit& unit) {
        if (!v.goes_across(unit))
            return {k.staged ? i64{k.geometry.rows.dilated_size()} * k.layout(v.form, v.depthwise, unit.lanes).row_bytes
                             : 0,
                    k.offset_weights && v.form == dot_form::bytes && !v.depthwise
                        ? i64{k.geometry.columns.output} * int{sizeof(i32)}
                        : 0};
        // The last step of the last window may read a vector past the strips.
        const strip_layout strips = strip_layout::of(k, v.form, v.depthwise);
        const i64 window_bytes = i64{steps_across(k, v.form, v.depthwise, unit)} * unit.bytes();
        return {k.staged ? strips.all_bytes + i64{strips.spare_places} * strips.place_bytes + unit.bytes() : 0,
                !v.depthwise && gathers_windows(k, v.form, unit) ? tiles[v.tile_index].pixels * window_bytes : 0};
    }
};

/// Whether every output of a layer with 8-bit data fits in 16 bits before it saturates.
constexpr bool fits_halves(const integer::bound_convolution& layer, const graph& g) {
    constexpr double room = 32000;  // the rest is for the zero point and for rounding
    const channel_scaling& scaling = layer.scaling;
    const byte_view biases = g.bytes(layer.biases), scales = g.bytes(layer.scales);
    const double products =
        255.0 * (layer.weights.is_unsigned ? 255 : 128) * layer.weights.kernel_area() * layer.weights.depth;
    const double limit = room * scaling.output / scaling.input;
    for (int channel = 0; channel < layer.weights.channels; ++channel) {
        const double largest_sum = products + static_cast<double>(abs(scaling.bias_of(channel, biases)));
        if (largest_sum * (scales.size == 0 ? scaling.weight : scales.element<float>(channel)) > limit) return false;
    }
    return true;
}

constexpr across_form across_form_of(const lowering& to, const integer::bound_convolution& layer, const convolution& k,
                                     convolution_variant v) {
    across_form form;
    if (v.depthwise) {
        // More channels in a pass share the work of finding each tile, and beyond this size they gain little.
        constexpr int bytes_for_strips = 2048, together = strip_layout::channels_together;
        const int fitting = to.saves_memory ? 0 : bytes_for_strips / strip_layout::of(k, v.form, true).strip_bytes;
        const int passes = divide_up(k.channels, max(fitting / together, 1) * together);
        form.pass_channels = round_up(divide_up(k.channels, passes), together);
    }
    const bool has_scales = layer.scaling.precision <= channel_scaling::product::in_float;
    if (bytes_of(k.input_type) > 1 || bytes_of(k.output_type) > 1 || !has_scales) return form;
    form.fits_halves = fits_halves(layer, to.plan.g);
    if (k.output.rectifies || k.output.rounds_once) return form;
    const multiplier lowest = multiplier_bounds::of(layer.scaling, to.plan.g.bytes(layer.scales)).lowest;
    form.nudged = lowest.value > 0 && lowest.shift - 31 <= largest_nudged_shift;
    return form;
}

/// A window as wide as the image covers whole rows, so each row can be taken as one pixel.
constexpr integer::bound_convolution with_rows_as_pixels(integer::bound_convolution layer) {
    const window_axis x = layer.geometry.columns;
    filter& weights = layer.weights;
    if (layer.groups > 1 || x.kernel_size != x.input || x.output > 1 || x.padded()) return layer;
    if (weights.column_step != weights.depth * weights.depth_step) return layer;
    layer.geometry.columns = {};
    layer.input_depth *= x.input;
    weights.depth *= x.input;
    weights.width = 1;
    return layer;
}

/// Tiles lie along rows, so an image of one column is taken as one row.
constexpr integer::bound_convolution lying_down(integer::bound_convolution layer) {
    const window_axis x = layer.geometry.columns;
    if (x.input > 1 || x.output > 1 || x.kernel_size > 1 || x.padded()) return layer;
    std::swap(layer.geometry.rows, layer.geometry.columns);
    std::swap(layer.weights.height, layer.weights.width);
    std::swap(layer.weights.row_step, layer.weights.column_step);
    return layer;
}

/// The distance between the pixels of an image, or zero if it is not the same for all.
constexpr int pixel_pitch(const operand& image) {
    const int pixels = image.shape.product(0, image.shape.rank() - 1);
    const operand flat = image.reshaped({pixels, image.shape.back()});
    return flat.at.exists() && flat.has_dense_pixels() && pixels > 1 ? flat.strides[0] : 0;
}

/// The input is dense, and the output has `output_gap` elements between its pixels.
constexpr void convolve_dense(const lowering& to, const integer::bound_convolution& layer, const operand& in,
                              const operand& out, int output_gap = 0) {
    convolution_variant v{choose_form(layer, in.type, to.unit, to.plan.g), layer.depthwise()};
    // Vectors are rescaled exactly only as far as 16 bits reach.
    const bool wide = v.form != dot_form::floats && !is_quantized(out.type);
    if (wide) v.form = dot_form::long_halves;
    const int groups = v.depthwise ? 1 : layer.groups;
    convolution k{{layer.geometry, groups, layer.input_depth / groups, layer.weights.channels / groups, in.type,
                   out.type, in.zero_point, layer.weights.is_unsigned ? layer.weights.zero_point - 128 : 0}};
    k.offset_weights = k.weight_zero_point != 0;
    window& w = k.geometry;
    k.striped = to.stripes && w.batches == 1 && w.rows.output > 1;
    const bool real = v.form == dot_form::floats;
    k.staged = (to.saves_memory && w.rows.output > 1) || v.depthwise || groups > 1 || w.padded() ||
               !k.can_read_in_place(v.form, to.unit);

    k.output_gap = output_gap;

    if (!real) k.known = factors_of(layer.scaling, to.plan.g.bytes(layer.scales));
    k.output = real   ? output_range{.range = layer.range}
               : wide ? output_range::of(element_type::int32, 0)
                      : output_range::of(out.type, out.zero_point, layer.range);
    k.output.rounds_once = layer.scaling.rounds_once;
    if (!k.striped && w.kernel_area() == 1 && !w.padded() && w.rows.input == w.rows.output &&
        w.columns.input == w.columns.output) {
        // Without a window, the pixels can form any rows: one if they are read in place, else some that fill tiles.
        const int pixels = w.batches * w.rows.output * w.columns.output;
        int width = k.staged ? min(pixels, 48) : pixels;
        while (pixels % width != 0) --width;
        constexpr int short_row = 16;
        if (to.unit.is_wide() && !to.saves_memory && width < short_row) width = max(width, w.columns.output);
        w = {1, {pixels / width, pixels / width}, {width, width}};
    }
    v = choose_tile(w.columns.output, k.channels, v, to.unit);
    if (v.goes_across(to.unit)) k.across = across_form_of(to, layer, k, v);

    const address weights = pack_weights(to, layer, k, v), channels = pack_channels(to, layer, k, v);
    const convolution_scratch scratch = convolution_scratch::of(k, v, to.unit);
    const address ring = k.staged ? to.plan.scratch(scratch.rolling_buffer) : weights;
    small_list<address, plan::step::most_operands> places{in.at, out.at, weights, channels, ring};
    if (scratch.gathered_windows > 0) places.add(to.plan.scratch(scratch.gathered_windows));
    to.add_step(k, places, v.number(), overwriting_of(k, v.depthwise));
    if (k.striped)
        to.allow_stripes(w.rows, 1, {in, out},
                         i64{layer.weights.kernel_area()} * layer.weights.depth / (v.depthwise ? 1 : 8));
}

/// The operands are images: batch, height, width, depth.
constexpr void convolve(const lowering& to, const integer::bound_convolution& layer, const operand& in,
                        const operand& out) {
    const operand image = made_dense(to, in);
    if (!out.dense() && convolves_into_views(to.unit, to.saves_memory))
        if (const int gap = pixel_pitch(out) - out.shape.back(); gap > 0)
            return convolve_dense(to, lying_down(layer), image, out, gap);
    const operand result = out.dense() ? out : to.plan.temporary(out.type, out.shape, out.zero_point);
    const integer::bound_convolution merged = to.unit.sums_across ? with_rows_as_pixels(layer) : layer;
    const integer::bound_convolution flat = to.saves_memory ? merged : lying_down(merged);
    const int pixels = to.saves_memory || bytes_of(in.type) > 1 ? 1 : pixels_side_by_side(flat, to.unit);
    convolve_dense(to, side_by_side(flat, pixels, to.plan.g), image, result);
    if (!out.dense()) copy(to, result, out);
}

}  // namespace npuq::kernels

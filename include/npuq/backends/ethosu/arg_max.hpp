#pragma once

#include <npuq/backends/ethosu/pooling.hpp>

// ARG_MAX and ARG_MIN of 8-bit values. Each value becomes a 16-bit key. Its high bits are the value, negated for
// ARG_MIN, and its low 7 bits are a rank: 127 less the index. So the largest key is that of the first of the best
// values, and a LUT turns it back into the index. The keys are made in parts, which keeps them small.
namespace npuq::ethosu {

inline constexpr int rank_count = 128;

/// The usual number of keys in a part, and the number of parts beyond which they grow instead, to spare commands.
inline constexpr int usual_keys = 32 * 1024, most_key_parts = 32;

constexpr list<int> ranks_of(int length) {
    list<int> ranks(length);
    for (int i = 0; i < length; ++i) ranks[i] = rank_count - 1 - i;
    return ranks;
}

/// A 16-bit LUT interpolates over the low 7 bits, and each segment of this one falls from 127 to 0.
constexpr address index_lut(const lowering& to) {
    constexpr int segments = 512;
    list<int> bases_and_slopes(2 * segments);
    for (int i = 0; i < 2 * segments; ++i) bases_and_slopes[i] = i % 2 == 0 ? rank_count - 1 : -rank_count;
    return to.plan.constant(bases_and_slopes, 2);
}

/// Copies indices into another integer type.
constexpr void convert_indices(const lowering& to, const operand& indices, const operand& out) {
    if (bytes_of(out.type) == 1) return amplify(to, amplifier({}, no_clamp), indices, out);
    // Vela widens 8 bits to 32 in a product, and 16 bits in a sum.
    const bool from_bytes = bytes_of(indices.type) == 1;
    const operation widen = elementwise(from_bytes ? elementwise_mode::mul : elementwise_mode::add);
    const int neutral = from_bytes ? 1 : 0;
    if (out.type != element_type::int64) return to.map(widen, indices, neutral, out);
    const operand words = out.in_parts(element_type::int32);
    to.map(widen, indices, neutral, words.pick(out.shape.rank(), 0));
    to.map(elementwise(elementwise_mode::mul), indices, 0, words.pick(out.shape.rank(), 1));
}

/// Along the middle axis of [outer, length, inner], into [outer, inner]. A pool finds the largest keys.
constexpr void index_in_middle(const lowering& to, bool largest, const operand& in, const operand& out) {
    const int outer = in.shape[0], length = in.shape[1];
    const int part = clamp(max(usual_keys / (length * in.shape[2]), outer / most_key_parts), 1, outer);
    const operand keys = to.plan.temporary(element_type::int16, in.shape.with(0, part)),
                  indices = to.plan.temporary(element_type::int16, out.shape.with(0, part));
    const address ranks = to.plan.constant(ranks_of(length), 1);
    operation make_keys = elementwise(largest ? elementwise_mode::add : elementwise_mode::sub),
              choose = pooling(pooling_mode::max);
    make_keys.second_scale = {rank_count};
    choose.lut = index_lut(to);
    for (int first = 0; first < outer; first += part) {
        const int count = min(part, outer - first);
        to.combine(make_keys, {ranks, in.type, {length, 1}, {1, 1}}, in.slice(0, first, count),
                   keys.slice(0, 0, count));
        pool_middle(to, choose, keys.slice(0, 0, count), indices.slice(0, 0, count));
        convert_indices(to, indices.slice(0, 0, count), out.slice(0, first, count));
    }
}

/// Finds indices along the depth of images. A pool would work on one channel of the eight that it has room for. So
/// this holds a tournament: each round keeps the larger keys of the lower and the upper half of the channels.
class depth_tournament {
  public:
    /// For images of at least two channels and at most the shape `image`, each in at most `most_parts` parts.
    constexpr depth_tournament(const lowering& to, bool largest, const shape& image, int most_parts)
        : to_(to),
          axis_(image[height_axis] >= min(image[width_axis], most_parts) ? height_axis : width_axis),
          weight_(to.plan.g.keep(list<int>{largest ? rank_count : 0}, 1)),
          weight_zero_point_(largest ? 0 : rank_count),
          ranks_(to.plan.g.keep(ranks_of(image[depth_axis]))),
          lut_(index_lut(to)) {
        const int lines = image[axis_];
        part_ = clamp(max(usual_keys / (image.elements() / lines), divide_up(lines, most_parts)), 1, lines);
        shape extents = image.with(axis_, part_);
        rounds_.add(to.plan.temporary(element_type::int16, extents));
        while (extents[depth_axis] > 1) {
            extents[depth_axis] = divide_up(extents[depth_axis], 2);
            rounds_.add(to.plan.temporary(element_type::int16, extents));
        }
    }

    /// From [1, height, width, depth] into [1, height, width].
    constexpr void run(const operand& in, const operand& out) const {
        for (int first = 0; first < in.shape[axis_]; first += part_) {
            const int count = min(part_, in.shape[axis_] - first);
            run_part(in.slice(axis_, first, count), out.slice(axis_, first, count));
        }
    }

  private:
    constexpr void run_part(const operand& in, const operand& out) const {
        integer::bound_convolution make_keys = channel_products(in.shape);
        make_keys.weights.is_unsigned = true;
        make_keys.weights.zero_point = weight_zero_point_;
        make_keys.weight_bytes = weight_;
        make_keys.biases = ranks_;
        make_keys.scaling = channel_scaling::by({});
        operand keys = rounds_[0].corner(in.shape);
        convolve(to_, make_keys, in, keys);
        for (int round = 1; round < rounds_.size(); ++round) {
            // The halves of an odd depth share its middle channel.
            const int depth = keys.shape[depth_axis], half = rounds_[round].shape[depth_axis];
            const operand winners = rounds_[round].corner(in.shape.with(depth_axis, half));
            operation choose = elementwise(elementwise_mode::max);
            if (half == 1) choose.lut = lut_;
            to_.combine(choose, keys.slice(depth_axis, 0, half), keys.slice(depth_axis, depth - half, half), winners);
            keys = winners;
        }
        convert_indices(to_, keys.pick(depth_axis, 0), out);
    }

    const lowering& to_;
    int axis_;      ///< along which an image is cut into parts
    int part_ = 1;  ///< the extent of one there
    blob weight_;
    int weight_zero_point_;
    blob ranks_;
    address lut_;
    list<operand> rounds_;  ///< the keys that remain before each round, and then the indices
};

/// Along the middle axis of [outer, length, inner], into [outer, inner]. If `inner` is 1, the outer axis is best taken
/// as rows of `width` pixels.
constexpr void find_indices(const lowering& to, bool largest, const operand& in, const operand& out, int width) {
    constexpr int fewest_pixels = 32;  // for fewer, starting the kernels of a tournament takes longer than a pool
    const int pixels = in.shape[0], length = in.shape[1];
    if (in.shape[2] > 1 || length == 1 || pixels < fewest_pixels) return index_in_middle(to, largest, in, out);
    if (pixels % width != 0) width = pixels;
    const shape image{1, pixels / width, width, length};
    depth_tournament{to, largest, image, most_key_parts}.run(in.reshaped(image),
                                                             out.reshaped(image.without(depth_axis)));
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/ops/padding.hpp>

// The operators that put the elements of a tensor in another order, or repeat them.
//
// They only move data, in the terms of moves.hpp: each `move` finds views of the input and of the output, that is, the
// same memory with another start, shape and strides, between which a plain copy does the work. A constant named
// `..._input` is the index of the input in which a file gives a parameter, as parameters.hpp explains.
namespace npuq::op {

struct transpose {
    static constexpr std::string_view name = "TRANSPOSE";
    static constexpr signature takes = moves_one_input;
    static constexpr int permutation_input = 1;

    shape order{};  ///< for each axis of the output, that of the input

    constexpr void bind(parameter_reader& read) {
        order = read.extents(permutation_input, "permutation");
        for (int& axis : order) axis = order.axis(axis);  // a negative one counts from the end
    }

    constexpr inferred_shape infer(const call& c) const {
        const shape& in = c.input().shape;
        bool fits = order.rank() == in.rank();
        for (int axis = 0; axis < in.rank(); ++axis) fits = fits && order.contains(axis);
        if (!fits) return format(order, " is no order of the axes of ", in);
        return operand{.at = {}, .shape = in, .strides = in}.permuted(order).shape;  // any strides will do
    }

    constexpr void move(const call& /*c*/, moves& m) const { m.gather(m.in[0].permuted(order)); }
};

/// Reverses the order of the elements along each of `axes`.
struct reverse_v2 {
    static constexpr std::string_view name = "REVERSE_V2";
    static constexpr signature takes = moves_one_input;
    static constexpr int axes_input = 1;

    shape axes{};

    constexpr void bind(parameter_reader& read) { axes = read.extents(axes_input, "axes"); }

    constexpr inferred_shape infer(const call& c) const {
        for (const int axis : axes)
            if (!c.input().shape.has_axis(axis)) return axis_fault(c.input().shape, axis);
        return c.input().shape;
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        operand from = m.in[0];
        for (int i = 0; i < from.shape.rank(); ++i)
            if (axes.contains(i) || axes.contains(i - from.shape.rank()))
                from = from.slice(i, from.shape[i] - 1, from.shape[i], /*step=*/-1);
        m.gather(from);
    }
};

/// Repeats the whole input `multiples[i]` times along each axis i.
struct tile {
    static constexpr std::string_view name = "TILE";
    static constexpr signature takes = moves_one_input;
    static constexpr int multiples_input = 1;

    shape multiples{};

    constexpr void bind(parameter_reader& read) { multiples = read.extents(multiples_input, "multiples"); }

    constexpr inferred_shape infer(const call& c) const {
        shape result = c.input().shape;
        if (multiples.rank() != result.rank()) return format("the multiples ", multiples, " do not fit ", result);
        // `elements` is a product that saturates.
        for (int i = 0; i < result.rank(); ++i) result[i] = shape{result[i], max(multiples[i], 0)}.elements();
        return result;
    }

    constexpr void move(const call& /*c*/, moves& m) const { repeat(m.in[0], m.out[0], multiples.rank() - 1, m); }

  private:
    /// Tiles along `axis` and every earlier one. A repeated axis is split into [repeats, extent], along the first of
    /// which `copy` broadcasts the input. Once the rank is at its limit, each repeat is a copy of its own instead.
    constexpr void repeat(const operand& from, const operand& into, int axis, moves& m) const {
        if (axis < 0) return m.copy(from, into);
        const int extent = from.shape[axis];
        if (extent == 1 || multiples[axis] == 1) return repeat(from, into, axis - 1, m);
        if (from.shape.rank() < limits::rank)
            return repeat(from.split(axis, extent), into.split(axis, extent), axis - 1, m);
        for (int i = 0; i < multiples[axis]; ++i) repeat(from, into.slice(axis, i * extent, extent), axis - 1, m);
    }
};

/// SPACE_TO_DEPTH turns each square block of an NHWC image into one pixel of a smaller, deeper image. DEPTH_TO_SPACE is
/// its inverse.
template <bool ToDepth>
struct depth_blocks {
    static constexpr std::string_view name = ToDepth ? "SPACE_TO_DEPTH" : "DEPTH_TO_SPACE";
    static constexpr signature takes = moves_one_input;

    /// The bound keeps the square of a block within an int.
    static constexpr int largest_block = 1 << 14;

    int block = 2;  ///< the height and the width of a block

    constexpr inferred_shape infer(const call& c) const {
        const shape& in = c.input().shape;
        if (in.rank() != 4 || block < 1 || block > largest_block ||
            (ToDepth ? in[height] % block != 0 || in[width] % block != 0 : in[depth] % (block * block) != 0))
            return format("the input ", in, " does not consist of blocks of ", block);
        return ToDepth ? shape{in[batch], in[height] / block, in[width] / block, in[depth] * block * block}
                       : shape{in[batch], in[height] * block, in[width] * block, in[depth] / block / block};
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        const operand& wide = ToDepth ? m.in[0] : m.out[0];
        const operand& deep = ToDepth ? m.out[0] : m.in[0];
        // Both views are [batch, block row, row in the block, block column, column in the block, depth]. Splitting the
        // deep image gives the same axes, but with the block column before the row in the block.
        const operand by_space = wide.split(width, block).split(height, block);
        const operand by_depth = deep.split(depth, wide.shape[depth]).split(depth, block).permuted({0, 1, 3, 2, 4, 5});
        m.copy(ToDepth ? by_space : by_depth, ToDepth ? by_depth : by_space);
    }

  private:
    enum : int { batch, height, width, depth };  ///< the axes of an image
};

using space_to_depth = depth_blocks<true>;
using depth_to_space = depth_blocks<false>;

/// SPACE_TO_BATCH_ND pads an image, cuts it into blocks, and makes a smaller image for each place in a block, from the
/// pixel at that place of every block. The smaller images follow each other along the batch axis. BATCH_TO_SPACE_ND is
/// its inverse, and crops where the other pads. Converters write a dilated convolution as a plain one between the two.
///
/// The spatial axes are those between the batch and the depth, so entry i of each attribute is about axis i + 1.
template <bool ToBatch>
struct batch_blocks {
    static constexpr std::string_view name = ToBatch ? "SPACE_TO_BATCH_ND" : "BATCH_TO_SPACE_ND";
    static constexpr signature takes = moves_one_input;
    static constexpr int block_input = 1, borders_input = 2;

    shape block{};
    shape before{}, after{};  ///< how much is padded, or cropped

    constexpr void bind(parameter_reader& read) {
        block = read.extents(block_input, "block shape");
        read.pairs(borders_input, ToBatch ? "padding" : "crops", block.rank(), before, after);
    }

    constexpr inferred_shape infer(const call& c) const {
        shape result = c.input().shape;
        bool fits = result.rank() == block.rank() + 2 && before.rank() == block.rank() && after.rank() == block.rank();
        for (int i = 0; fits && i < block.rank(); ++i) {
            const int axis = i + 1;
            const i64 borders = i64{before[i]} + after[i];
            // This is the extent of the large image: after it is padded, or after it is cropped.
            const i64 extent = ToBatch ? result[axis] + borders : i64{result[axis]} * block[i] - borders;
            fits = block[i] > 0 && min(before[i], after[i]) >= 0 && npuq::abs(extent) < limits::file_bytes &&
                   (ToBatch ? extent : result[batch_axis]) % block[i] == 0;
            if (!fits) break;
            result[axis] = static_cast<int>(ToBatch ? extent / block[i] : extent);
            result[batch_axis] =
                ToBatch ? shape{result[batch_axis], block[i]}.elements() : result[batch_axis] / block[i];
        }
        if (!fits) return format("the input ", c.input().shape, " does not consist of blocks of ", block);
        return result;
    }

    /// Makes one copy for each place in a block, between every pixel at that place and the middle of a small image.
    constexpr void move(const call& c, moves& m) const {
        const operand& large = ToBatch ? m.in[0] : m.out[0];
        const operand& small = ToBatch ? m.out[0] : m.in[0];
        const int batches = large.shape[batch_axis];
        for (int place = 0; place < block.elements(); ++place) {
            operand pixels = large;
            // These count the pixels of the small image that fall into the padding. The batch axis has none.
            shape padding_before{0}, padding_after{0};
            for (int i = 0; i < block.rank(); ++i) {
                const int axis = i + 1, extent = small.shape[axis];
                // The small image has the indices start, start + block[i], ... of the large one.
                const int start = place / block.product(i + 1, block.rank()) % block[i] - before[i];
                const int skipped = min(start < 0 ? divide_up(-start, block[i]) : 0, extent);
                const int first = start + skipped * block[i];
                const int count = clamp(divide_up(large.shape[axis] - first, block[i]), 0, extent - skipped);
                pixels = pixels.slice(axis, first, count, block[i]);
                padding_before.add(skipped);
                padding_after.add(extent - skipped - count);
            }
            const auto pad_border = [&](const operand& border) {
                if (ToBatch) m.fill(border, static_cast<u64>(c.output().zero_point()));
            };
            const operand middle = for_each_border(small.slice(batch_axis, place * batches, batches), padding_before,
                                                   padding_after, pad_border);
            m.copy(ToBatch ? pixels : middle, ToBatch ? middle : pixels);
        }
    }

  private:
    static constexpr int batch_axis = 0;
};

using space_to_batch_nd = batch_blocks<true>;
using batch_to_space_nd = batch_blocks<false>;

}  // namespace npuq::op

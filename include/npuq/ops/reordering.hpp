#pragma once

#include <npuq/ops/padding.hpp>

namespace npuq::op {

struct transpose {
    static constexpr std::string_view name = "TRANSPOSE";
    static constexpr signature takes = moves_one_input;

    shape order{};  ///< for each axis of the output, that of the input

    constexpr void bind(parameter_reader& read) {
        order = read.extents(1, "permutation");
        for (int& axis : order) axis = order.axis(axis);
    }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        bool fits = order.rank() == in.rank();
        for (int axis = 0; axis < in.rank(); ++axis) fits = fits && order.contains(axis);
        if (!fits) return format(order, " is no order of the axes of ", in);
        return operand{{}, {}, in, in}.permuted(order).shape;
    }

    constexpr void move(const call& /*c*/, moves& m) const { m.gather(m.in[0].permuted(order)); }
};

struct reverse_v2 {
    static constexpr std::string_view name = "REVERSE_V2";
    static constexpr signature takes = moves_one_input;

    shape axes{};

    constexpr void bind(parameter_reader& read) { axes = read.extents(1, "axes"); }

    constexpr inferred infer(const call& c) const {
        for (const int axis : axes)
            if (!c.input().shape.has_axis(axis)) return axis_fault(c.input().shape, axis);
        return c.input().shape;
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        operand from = m.in[0];
        for (int i = 0; i < from.shape.rank(); ++i)
            if (axes.contains(i) || axes.contains(i - from.shape.rank()))
                from = from.slice(i, from.shape[i] - 1, from.shape[i], -1);
        m.gather(from);
    }
};

struct tile {
    static constexpr std::string_view name = "TILE";
    static constexpr signature takes = moves_one_input;

    shape multiples{};

    constexpr void bind(parameter_reader& read) { multiples = read.extents(1, "multiples"); }

    constexpr inferred infer(const call& c) const {
        shape result = c.input().shape;
        if (multiples.rank() != result.rank()) return format("the multiples ", multiples, " do not fit ", result);
        for (int i = 0; i < result.rank(); ++i) result[i] = shape{result[i], max(multiples[i], 0)}.elements();
        return result;
    }

    constexpr void move(const call& /*c*/, moves& m) const { repeat(m.in[0], m.out[0], multiples.rank() - 1, m); }

  private:
    /// Each repeated axis becomes two, as far as there is room; beyond that, its repeats are moved one by one.
    constexpr void repeat(const operand& from, const operand& into, int axis, moves& m) const {
        if (axis < 0) return m.copy(from, into);
        const int extent = from.shape[axis];
        if (extent == 1 || multiples[axis] == 1) return repeat(from, into, axis - 1, m);
        if (from.shape.rank() < limits::rank)
            return repeat(from.split(axis, extent), into.split(axis, extent), axis - 1, m);
        for (int i = 0; i < multiples[axis]; ++i) repeat(from, into.slice(axis, i * extent, extent), axis - 1, m);
    }
};

/// Between an image and a smaller, deeper one whose pixels each hold a square block of it.
template <bool ToDepth>
struct depth_blocks {
    static constexpr std::string_view name = ToDepth ? "SPACE_TO_DEPTH" : "DEPTH_TO_SPACE";
    static constexpr signature takes = moves_one_input;

    int block = 2;

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (in.rank() != 4 || block < 1 || block > 1 << 14 ||
            (ToDepth ? in[1] % block + in[2] % block : in[3] % (block * block)) != 0)
            return format("the input ", in, " does not consist of blocks of ", block);
        return ToDepth ? shape{in[0], in[1] / block, in[2] / block, in[3] * block * block}
                       : shape{in[0], in[1] * block, in[2] * block, in[3] / block / block};
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        const operand &wide = ToDepth ? m.in[0] : m.out[0], &deep = ToDepth ? m.out[0] : m.in[0];
        const operand by_space = wide.split(2, block).split(1, block);
        const operand by_depth = deep.split(3, wide.shape[3]).split(3, block).permuted({0, 1, 3, 2, 4, 5});
        m.copy(ToDepth ? by_space : by_depth, ToDepth ? by_depth : by_space);
    }
};

using space_to_depth = depth_blocks<true>;
using depth_to_space = depth_blocks<false>;

/// Between a padded image and a batch of smaller ones, each with the pixels at one place of every block. Converters
/// write dilated convolutions so.
template <bool ToBatch>
struct batch_blocks {
    static constexpr std::string_view name = ToBatch ? "SPACE_TO_BATCH_ND" : "BATCH_TO_SPACE_ND";
    static constexpr signature takes = moves_one_input;

    shape block{};
    shape before{}, after{};  ///< padded, or cropped

    constexpr void bind(parameter_reader& read) {
        block = read.extents(1, "block shape");
        read.pairs(2, ToBatch ? "padding" : "crops", block.rank(), before, after);
    }

    constexpr inferred infer(const call& c) const {
        shape result = c.input().shape;
        bool fits = result.rank() == block.rank() + 2 && before.rank() == block.rank() && after.rank() == block.rank();
        for (int i = 0; fits && i < block.rank(); ++i) {
            const i64 border = i64{before[i]} + after[i],
                      extent = ToBatch ? result[i + 1] + border : i64{result[i + 1]} * block[i] - border;
            fits = block[i] > 0 && min(before[i], after[i]) >= 0 && npuq::abs(extent) < limits::file_bytes &&
                   (ToBatch ? extent : result[0]) % block[i] == 0;
            if (!fits) break;
            result[i + 1] = static_cast<int>(ToBatch ? extent / block[i] : extent);
            result[0] = ToBatch ? shape{result[0], block[i]}.elements() : result[0] / block[i];
        }
        if (!fits) return format("the input ", c.input().shape, " does not consist of blocks of ", block);
        return result;
    }

    constexpr void move(const call& c, moves& m) const {
        const operand &whole = ToBatch ? m.in[0] : m.out[0], &batched = ToBatch ? m.out[0] : m.in[0];
        for (int index = 0; index < block.elements(); ++index) {
            operand pixels = whole;
            shape skipped{0}, left{0};
            for (int i = 0; i < block.rank(); ++i) {
                const int start = index / block.product(i + 1, block.rank()) % block[i] - before[i];
                const int skip = min(start < 0 ? divide_up(-start, block[i]) : 0, batched.shape[i + 1]),
                          first = start + skip * block[i];
                pixels = pixels.slice(
                    i + 1, first,
                    clamp(divide_up(whole.shape[i + 1] - first, block[i]), 0, batched.shape[i + 1] - skip), block[i]);
                skipped.add(skip), left.add(batched.shape[i + 1] - skip - pixels.shape[i + 1]);
            }
            const operand image = for_each_border(batched.slice(0, index * whole.shape[0], whole.shape[0]), skipped,
                                                  left, [&](const operand& border) {
                if (ToBatch) m.fill(border, static_cast<u64>(c.output().zero_point()));
            });
            m.copy(ToBatch ? pixels : image, ToBatch ? image : pixels);
        }
    }
};

using space_to_batch_nd = batch_blocks<true>;
using batch_to_space_nd = batch_blocks<false>;

}  // namespace npuq::op

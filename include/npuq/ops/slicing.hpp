#pragma once

#include <npuq/ops/moves.hpp>

namespace npuq::op {

struct slice {
    static constexpr std::string_view name = "SLICE";
    static constexpr signature takes = moves_one_input;

    shape begin{};
    shape size{};  ///< -1 takes the rest of an axis

    constexpr void bind(parameter_reader& read) { begin = read.extents(1, "begin"), size = read.extents(2, "size"); }

    constexpr inferred infer(const call& c) const {
        shape result = c.input().shape;
        bool fits = begin.rank() == result.rank() && size.rank() == result.rank();
        for (int i = 0; fits && i < result.rank(); ++i) {
            fits = begin[i] >= 0 && size[i] <= result[i] - begin[i];
            result[i] = size[i] == -1 ? result[i] - begin[i] : size[i];
        }
        if (!fits) return format(size, " elements from ", begin, " do not lie in ", c.input().shape);
        return result;
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        operand part = m.in[0];
        for (int axis = 0; axis < begin.rank(); ++axis) part = part.slice(axis, begin[axis], m.out[0].shape[axis]);
        m.gather(part);
    }
};

/// As NumPy's `x[begin:end:stride, ...]`. Bit i of each mask applies to entry i of the three lists.
struct strided_slice {
    static constexpr std::string_view name = "STRIDED_SLICE";
    static constexpr signature takes = moves_one_input;

    shape begin{}, end{}, strides{};
    int begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0;
    flag end_is_offset{};

    constexpr void bind(parameter_reader& read) {
        begin = read.extents(1, "begin");
        end = read.extents(2, "end", begin.rank());
        strides = read.extents(3, "strides", begin.rank());
    }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (end.rank() != begin.rank() || strides.rank() != begin.rank() || strides.contains(0))
            return format("begin, end and strides need one length, and no stride of 0");
        if (indexed_axes() > in.rank() || in.rank() + bits_set(new_axis_mask) > shape::capacity())
            return format("it indexes more axes than ", in, " has");
        return select({{0}, c.input().type, in, in.strides()}).shape;
    }

    constexpr void move(const call& /*c*/, moves& m) const { m.gather(select(m.in[0])); }

  private:
    constexpr int bits_set(int mask) const {
        return std::popcount(static_cast<unsigned>(mask & ((1 << begin.rank()) - 1)));
    }
    constexpr int indexed_axes() const { return begin.rank() - bits_set(new_axis_mask | ellipsis_mask); }

    constexpr operand select(operand part) const {
        int axis = 0, unnamed = part.shape.rank() - indexed_axes();
        for (int i = 0; i < begin.rank(); ++i) {
            const auto has = [i](int mask) { return (mask >> i & 1) != 0; };
            if (has(ellipsis_mask)) {
                axis += std::exchange(unnamed, 0);
            } else if (has(new_axis_mask)) {
                part.shape = part.shape.inserted(axis, 1), part.strides = part.strides.inserted(axis, 1);
                ++axis;
            } else {
                const int extent = part.shape[axis], step = strides[i], low = step > 0 ? 0 : -1, high = low + extent;
                const auto within = [&](i64 index) {
                    return static_cast<int>(clamp(index < 0 ? index + extent : index, low, high));
                };
                const int first = has(begin_mask) ? (step > 0 ? low : high) : within(begin[i]);
                const int last =
                    has(end_mask) ? (step > 0 ? high : low) : within(i64{end[i]} + (end_is_offset ? first : 0));
                if (has(shrink_axis_mask) && first >= 0 && first < extent) part = part.pick(axis, first);
                else
                    part = part.slice(
                        axis++, first,
                        has(shrink_axis_mask) ? 0 : divide_up(step > 0 ? last - first : first - last, npuq::abs(step)),
                        step);
            }
        }
        return part;
    }
};

/// SPLIT cuts an axis evenly, and SPLIT_V into the sizes that it is given or that its outputs have.
template <bool Even>
struct split_along {
    static constexpr std::string_view name = Even ? "SPLIT" : "SPLIT_V";
    static constexpr signature takes{
        .inputs = {1, Even ? 1 : 2}, .types = all_types, .outputs = {1, many}, .keeps_scaling = true};

    int axis = 0;

    constexpr void bind(parameter_reader& read) { axis = read.scalar(Even ? 1 : 2, "axis"); }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (!in.has_axis(axis)) return axis_fault(in, axis);
        const int along = in.axis(axis);
        list<int> sizes(c.output_count(), in[along] / c.output_count());
        if (c.has_input(1)) {
            parameter_reader read{c};
            sizes = read.values(1, "list of sizes", c.output_count());
            if (!read.problem.empty()) return read.problem;
        }
        i64 rest = in[along];
        for (const int size : sizes) rest -= max(size, 0);
        list<shape> shapes;
        for (const int size : sizes)
            shapes.add(in.with(along, size == -1 ? static_cast<int>(max(std::exchange(rest, min(rest, 0)), 0)) : size));
        if (rest != 0) return format("its ", c.output_count(), " parts do not add up to axis ", axis, " of ", in);
        return shapes;
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        const int along = m.in[0].shape.axis(axis);
        for (int i = 0, first = 0; i < m.out.size(); first += m.out[i++].shape[along])
            m.gather(m.in[0].slice(along, first, m.out[i].shape[along]), i);
    }
};

using split = split_along<true>;
using split_v = split_along<false>;

struct unpack {
    static constexpr std::string_view name = "UNPACK";
    static constexpr signature takes{.types = all_types, .outputs = {1, many}, .keeps_scaling = true};

    int axis = 0;

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (!in.has_axis(axis)) return axis_fault(in, axis);
        return list<shape>(min(in[in.axis(axis)], many + 1), in.without(in.axis(axis)));
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        for (int i = 0; i < m.out.size(); ++i) m.gather(m.in[0].pick(m.in[0].shape.axis(axis), i), i);
    }
};

}  // namespace npuq::op

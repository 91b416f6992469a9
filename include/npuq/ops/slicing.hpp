#pragma once

#include <npuq/ops/moves.hpp>

// The operators that cut parts out of a tensor.
//
// They only move data, in the terms of moves.hpp: each `move` describes an output as a view of the input, that is, as
// the same memory with another start, shape and strides, and `gather` copies that view. A constant named `..._input` is
// the index of the input in which a file gives a parameter, as parameters.hpp explains.
namespace npuq::op {

/// An entry of a list of sizes that stands for all that is left of the axis.
inline constexpr int rest_of_axis = -1;

/// Takes `size[i]` elements from `begin[i]` on, along each axis i.
struct slice {
    static constexpr std::string_view name = "SLICE";
    static constexpr signature takes = moves_one_input;
    static constexpr int begin_input = 1, size_input = 2;

    shape begin{};
    shape size{};  ///< -1 takes the rest of an axis

    constexpr void bind(parameter_reader& read) {
        begin = read.extents(begin_input, "begin");
        size = read.extents(size_input, "size");
    }

    constexpr inferred_shape infer(const call& c) const {
        shape result = c.input().shape;
        bool fits = begin.rank() == result.rank() && size.rank() == result.rank();
        for (int i = 0; fits && i < result.rank(); ++i) {
            fits = begin[i] >= 0 && size[i] <= result[i] - begin[i];
            result[i] = size[i] == rest_of_axis ? result[i] - begin[i] : size[i];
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

/// Slices as NumPy's `x[begin:end:stride, ...]` does.
///
/// Entry i of the three lists stands for item i between the brackets, and bit i of each mask changes what that means.
/// `begin_mask` and `end_mask` leave out that bound. `ellipsis_mask` makes the item `...`, `new_axis_mask` makes it
/// `None`, and `shrink_axis_mask` makes it the single index `begin`, which drops the axis.
struct strided_slice {
    static constexpr std::string_view name = "STRIDED_SLICE";
    static constexpr signature takes = moves_one_input;
    static constexpr int begin_input = 1, end_input = 2, strides_input = 3;

    shape begin{}, end{}, strides{};
    int begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0;
    flag end_is_offset{};  ///< `end` counts from `begin`

    constexpr void bind(parameter_reader& read) {
        begin = read.extents(begin_input, "begin");
        end = read.extents(end_input, "end", begin.rank());
        strides = read.extents(strides_input, "strides", begin.rank());
    }

    constexpr inferred_shape infer(const call& c) const {
        const shape& in = c.input().shape;
        if (end.rank() != begin.rank() || strides.rank() != begin.rank() || strides.contains(0))
            return format("begin, end and strides need one length, and no stride of 0");
        if (indexed_axes() > in.rank() || in.rank() + bits_set(new_axis_mask) > shape::capacity())
            return format("it indexes more axes than ", in, " has");
        return select({.at = {.buffer = 0}, .type = c.input().type, .shape = in, .strides = in.strides()}).shape;
    }

    constexpr void move(const call& /*c*/, moves& m) const { m.gather(select(m.in[0])); }

  private:
    static constexpr bool has_bit(int mask, int entry) { return (mask >> entry & 1) != 0; }

    /// Counts the bits of a mask that belong to an entry.
    constexpr int bits_set(int mask) const {
        return std::popcount(static_cast<unsigned>(mask & ((1 << begin.rank()) - 1)));
    }

    /// Counts the entries that each stand for one axis of the input.
    constexpr int indexed_axes() const { return begin.rank() - bits_set(new_axis_mask | ellipsis_mask); }

    /// An entry selects the indices from `first` on, up to and without `stop`.
    struct bounds {
        int first, stop;
    };

    /// Applies the masks and negative indices to the bounds of an entry, and clamps them to an axis of this extent.
    constexpr bounds bounds_of(int entry, int extent) const {
        const int step = strides[entry];
        // Bounds lie in [0, extent] going forwards, and in [-1, extent - 1] going backwards.
        const int low = step > 0 ? 0 : -1, high = low + extent;
        const auto resolve = [&](i64 index) {
            return static_cast<int>(clamp(index < 0 ? index + extent : index, low, high));
        };
        const int first = has_bit(begin_mask, entry) ? (step > 0 ? low : high) : resolve(begin[entry]);
        const int stop =
            has_bit(end_mask, entry) ? (step > 0 ? high : low) : resolve(i64{end[entry]} + (end_is_offset ? first : 0));
        return {.first = first, .stop = stop};
    }

    /// Returns the view of `part` that the entries select.
    constexpr operand select(operand part) const {
        int axis = 0;  // of `part` as it is so far
        int ellipsis_axes = part.shape.rank() - indexed_axes();
        for (int entry = 0; entry < begin.rank(); ++entry) {
            if (has_bit(ellipsis_mask, entry)) {
                axis += std::exchange(ellipsis_axes, 0);  // so a second ellipsis stands for nothing
            } else if (has_bit(new_axis_mask, entry)) {
                part.shape = part.shape.inserted(axis, 1);
                part.strides = part.strides.inserted(axis, 1);
                ++axis;
            } else {
                const auto [first, stop] = bounds_of(entry, part.shape[axis]);
                const bool shrinks = has_bit(shrink_axis_mask, entry);
                if (shrinks && first >= 0 && first < part.shape[axis]) {
                    part = part.pick(axis, first);
                } else {
                    // A single index that lies outside the axis selects nothing.
                    const int step = strides[entry];
                    const int count = shrinks ? 0 : divide_up(step > 0 ? stop - first : first - stop, npuq::abs(step));
                    part = part.slice(axis, first, count, step);
                    ++axis;
                }
            }
        }
        return part;
    }
};

/// Cuts an axis into one part for each output. SPLIT cuts it evenly. SPLIT_V takes the sizes from its second input, one
/// of which may be -1 for what the others leave; without that input it too cuts evenly.
template <bool Even>
struct split_along {
    static constexpr std::string_view name = Even ? "SPLIT" : "SPLIT_V";
    static constexpr signature takes{
        .inputs = {1, Even ? 1 : 2}, .types = all_types, .outputs = {1, many}, .keeps_scaling = true};
    static constexpr int sizes_input = 1;  ///< of SPLIT_V
    static constexpr int axis_input = Even ? 1 : 2;

    int axis = 0;

    constexpr void bind(parameter_reader& read) { axis = read.scalar(axis_input, "axis"); }

    constexpr inferred infer(const call& c) const { return infer_each_output(*this, c); }

    constexpr text misfit(const call& c) const {
        const shape& in = c.input().shape;
        if (!in.has_axis(axis)) return axis_fault(in, axis);
        if (c.has_input(sizes_input)) {
            parameter_reader read{c};
            read.size(sizes_input, "list of sizes", c.output_count());
            if (!read.problem.empty()) return read.problem;
        }
        int open_parts = 0;
        for (int i = 0; i < c.output_count(); ++i) open_parts += given_size(c, i) == rest_of_axis ? 1 : 0;
        return unless(open_parts == 0 ? rest(c) == 0 : open_parts == 1 && rest(c) >= 0, "its ", c.output_count(),
                      " parts do not add up to axis ", axis, " of ", in);
    }

    constexpr shape output_shape(const call& c, int output) const {
        const shape& in = c.input().shape;
        const int size = given_size(c, output);
        return in.with(in.axis(axis), size == rest_of_axis ? static_cast<int>(rest(c)) : size);
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        const int along = m.in[0].shape.axis(axis);
        int first = 0;
        for (int output = 0; output < m.out.size(); ++output) {
            const int size = m.out[output].shape[along];
            m.gather(m.in[0].slice(along, first, size), output);
            first += size;
        }
    }

  private:
    constexpr int extent(const call& c) const { return c.input().shape[c.input().shape.axis(axis)]; }

    constexpr int given_size(const call& c, int output) const {
        return c.has_input(sizes_input) ? parameter_reader{c}.at(sizes_input, output) : extent(c) / c.output_count();
    }

    /// What the parts of a given size leave of the axis.
    constexpr i64 rest(const call& c) const {
        i64 left = extent(c);
        for (int i = 0; i < c.output_count(); ++i) left -= max(given_size(c, i), 0);
        return left;
    }
};

using split = split_along<true>;
using split_v = split_along<false>;

/// Gives one output for each index along an axis, without that axis.
struct unpack {
    static constexpr std::string_view name = "UNPACK";
    static constexpr signature takes{.types = all_types, .outputs = {1, many}, .keeps_scaling = true};

    int axis = 0;

    constexpr inferred infer(const call& c) const { return infer_each_output(*this, c); }

    constexpr text misfit(const call& c) const {
        const shape& in = c.input().shape;
        if (!in.has_axis(axis)) return axis_fault(in, axis);
        return unless(in[in.axis(axis)] == c.output_count(), "it has ", c.output_count(), " outputs and gives ",
                      in[in.axis(axis)]);
    }

    constexpr shape output_shape(const call& c, int /*output*/) const {
        return c.input().shape.without(c.input().shape.axis(axis));
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        for (int i = 0; i < m.out.size(); ++i) m.gather(m.in[0].pick(m.in[0].shape.axis(axis), i), i);
    }
};

}  // namespace npuq::op

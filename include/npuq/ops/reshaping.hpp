#pragma once

#include <npuq/ops/moves.hpp>

namespace npuq::op {

struct reshape {
    static constexpr std::string_view name = "RESHAPE";
    static constexpr signature takes = moves_one_input;

    npuq::shape shape{};  ///< one extent may be -1, and takes what is left

    /// Old converters leave the shape input out, or fill it with something else, and give the shape as an option.
    constexpr void bind(parameter_reader& read) {
        if (read.site().has_input(1) && read.site().input(1).shape.rank() == 1) shape = read.extents(1, "new shape");
    }

    constexpr inferred_shape infer(const call& c) const {
        const int elements = c.input().elements();
        npuq::shape result = shape.empty() && c.output().has_shape ? c.output().shape : shape;
        for (int& extent : result) {
            if (extent != -1) continue;
            extent = 1;
            if (result.elements() > 0) extent = elements / result.elements();
            break;
        }
        if (result.elements() != elements)
            return format("the input ", c.input().shape, " does not have the elements of ", shape);
        return result;
    }

    static constexpr void move(const call& /*c*/, moves& m) { m.gather(m.in[0]); }
};

/// Removes the given axes, or else every axis of extent 1.
struct squeeze {
    static constexpr std::string_view name = "SQUEEZE";
    static constexpr signature takes = moves_one_input;

    shape axes{};

    constexpr inferred_shape infer(const call& c) const {
        const shape& in = c.input().shape;
        for (const int axis : axes)
            if (!in.has_axis(axis) || in[in.axis(axis)] != 1) return format(in, " has no axis ", axis, " of extent 1");
        shape result;
        for (int i = 0; i < in.rank(); ++i)
            if (axes.empty() ? in[i] != 1 : !axes.contains(i) && !axes.contains(i - in.rank())) result.add(in[i]);
        return result;
    }

    static constexpr void move(const call& /*c*/, moves& m) { m.gather(m.in[0]); }
};

struct expand_dims {
    static constexpr std::string_view name = "EXPAND_DIMS";
    static constexpr signature takes = moves_one_input;

    int axis = 0;

    constexpr void bind(parameter_reader& read) { axis = read.scalar(1, "axis"); }

    constexpr inferred_shape infer(const call& c) const {
        const shape &in = c.input().shape, longer = in.inserted(0, 1);
        if (!longer.has_axis(axis)) return axis_fault(longer, axis);
        return in.inserted(longer.axis(axis), 1);
    }

    static constexpr void move(const call& /*c*/, moves& m) { m.gather(m.in[0]); }
};

/// SHAPE. Shapes are fixed, so it always becomes a constant.
struct shape_of {
    static constexpr std::string_view name = "SHAPE";
    static constexpr signature takes{.types = all_types};
    static constexpr auto rules() { return rule_list(rules::index_result); }
    static constexpr bool is_always_folded = true;

    static constexpr element_type result_type(const call& /*c*/) { return element_type::int32; }
    static constexpr inferred_shape infer(const call& c) { return shape{c.input().shape.rank()}; }

    static constexpr list<i64> fold(const call& c) {
        list<i64> extents;
        for (const int extent : c.input().shape) extents.add(extent);
        return extents;
    }
};

/// FILL repeats a scalar, and BROADCAST_TO any tensor.
template <bool Fill>
struct repeat_to {
    static constexpr std::string_view name = Fill ? "FILL" : "BROADCAST_TO";
    static constexpr signature takes = moves_one_input;

    npuq::shape shape{};

    constexpr void bind(parameter_reader& read) { shape = read.extents(1, "shape"); }

    constexpr inferred_shape infer(const call& c) const {
        const npuq::shape& in = c.input().shape;
        for (int back = 1; back <= in.rank(); ++back)
            if (in.from_end(back) != 1 && in.from_end(back) != shape.from_end(back))
                return format(in, " does not broadcast to ", shape);
        return shape;
    }

    static constexpr void move(const call& /*c*/, moves& m) { m.copy(m.in[0], m.out[0]); }
};

using fill = repeat_to<true>;
using broadcast_to = repeat_to<false>;

}  // namespace npuq::op

#pragma once

#include <npuq/ops/folding.hpp>

// Operators that make values from shapes and bounds.
namespace npuq::op {

/// Real zeros in the shape of its input.
struct zeros_like {
    static constexpr std::string_view name = "ZEROS_LIKE";
    static constexpr signature takes = moves_one_input;

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    /// While constants are folded, the output may not yet have the scaling that it takes from the input.
    static constexpr void move(const call& c, moves& m) {
        m.fill(m.out[0], static_cast<u64>((c.output().quant.known() ? c.output() : c.input()).zero_point()));
    }
};

/// The shape to which two shapes broadcast. Each of the three is a vector of extents.
struct broadcast_args {
    static constexpr std::string_view name = "BROADCAST_ARGS";
    static constexpr signature takes{.inputs = {2, 2}, .types = {element_type::int32, element_type::int64}};
    static constexpr auto rules() { return rule_list(rules::one_type<2>); }

    static constexpr inferred infer(const call& c) {
        const shape &a = c.input(0).shape, &b = c.input(1).shape;
        if (a.rank() != 1 || b.rank() != 1) return format("the inputs ", a, " and ", b, " are not vectors");
        if (c.has_constant_indices() && fold(c).empty()) return format("the two shapes do not broadcast");
        return shape{max(a[0], b[0])};
    }

    /// Calls `write(axis, extent)` for each axis of the result, and returns whether the shapes broadcast.
    /// `read(input, axis)` gives the extents of the inputs.
    NPUQ_PER_ISA static constexpr bool combine(int first_rank, int second_rank, auto read, auto write) {
        const int rank = max(first_rank, second_rank);
        for (int back = 1; back <= rank; ++back) {
            const auto a = back <= first_rank ? read(0, first_rank - back) : 1;
            const auto b = back <= second_rank ? read(1, second_rank - back) : 1;
            if (a != b && a != 1 && b != 1) return false;
            write(rank - back, a == 1 ? b : a);
        }
        return true;
    }

    static constexpr list<i64> fold(const call& c) {
        if (!c.has_constant_indices()) return {};
        list<i64> extents(max(c.input(0).elements(), c.input(1).elements()));
        const auto read = [&](int input, int axis) { return c.g.integer(c.input(input), axis); };
        const auto write = [&](int axis, i64 extent) { extents[axis] = extent; };
        if (!combine(c.input(0).elements(), c.input(1).elements(), read, write)) return {};
        return extents;
    }
};

/// Counts from a start to before a limit, in steps. The three inputs decide its shape, so it always becomes a constant.
struct range {
    static constexpr std::string_view name = "RANGE";
    static constexpr signature takes{.inputs = {3, 3}, .types = {element_type::int32}};
    static constexpr int start_input = 0, limit_input = 1, step_input = 2;
    static constexpr auto rules() { return rule_list(rules::one_type<3>); }
    static constexpr bool is_always_folded = true;

    static constexpr inferred infer(const call& c) {
        constexpr int most_values = largest_folded_bytes / 4;
        for (int i = 0; i < c.input_count(); ++i)
            if (!c.input(i).is_constant || c.input(i).type != element_type::int32 || c.input(i).data.size() != 4)
                return format("input ", i, " is not one constant int32");
        const i64 start = value(c, start_input), limit = value(c, limit_input), step = value(c, step_input);
        const i64 count =
            step == 0 || (limit < start) != (step < 0) ? 0 : divide_up(npuq::abs(limit - start), npuq::abs(step));
        if (count < 1 || count > most_values)
            return format("it gives ", count, " values, and must give 1 to ", most_values);
        return shape{static_cast<int>(count)};
    }

    static constexpr list<i64> fold(const call& c) {
        list<i64> values(c.output().elements());
        for (int i = 0; i < values.size(); ++i) values[i] = value(c, start_input) + i * value(c, step_input);
        return values;
    }

  private:
    static constexpr i64 value(const call& c, int input) { return c.g.integer(c.input(input), 0); }
};

}  // namespace npuq::op

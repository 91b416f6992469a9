#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/moves.hpp>

// ADD_N and CUMSUM, which add up many values of one scaling.
namespace npuq {

/// Takes a sum of int8 values, each less its zero point, to the output's scale. As in TFLite Micro, the sum is shifted
/// up within 32 bits first, so that the first of the two roundings matters little.
struct sum_rescaling {
    int headroom = 0;  ///< in bits
    multiplier factor{};

    /// For sums of at most `terms` values of the first input. TFLite Micro overflows where this takes less headroom.
    static constexpr sum_rescaling of(const call& c, int terms) {
        constexpr int usual_headroom = 19;
        const double ratio = double{c.input().scale()} / c.output().scale();
        // A sum that saturates the output may saturate its 32 bits too.
        const auto largest = static_cast<u64>(min(255.0 * terms, 256 / ratio));
        const int headroom = clamp(31 - bits_in(largest), 0, usual_headroom);
        return {headroom, to_multiplier(ratio / (1 << headroom))};
    }

    NPUQ_PER_ISA constexpr i64 operator()(i64 sum) const {
        return rescale(saturate(sum * (1 << headroom), element_type::int32), factor);
    }
};

inline constexpr type_set summed_types{element_type::int8, element_type::int32, element_type::int64,
                                       element_type::float32};

namespace op {

/// The sum of tensors of one shape.
struct add_n {
    static constexpr std::string_view name = "ADD_N";
    static constexpr signature takes{.inputs = {2, many}, .types = summed_types};

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<many>(),
            rule{"equal_terms", "int8 inputs must share their scale and zero point", [](const call& c, interval) {
            return rules::for_activations(c, many, [&](const tensor_info& t) {
                return unless(&t == &c.output() || t.quant.first == c.input().quant.first, " is ", t,
                              " and input 0 is ", c.input());
            });
        }});
    }

    static constexpr inferred infer(const call& c) {
        for (int i = 1; i < c.input_count(); ++i)
            if (c.input(i).shape != c.input().shape)
                return format("input ", i, " is ", c.input(i).shape, " and input 0 is ", c.input().shape);
        if (c.input().type == element_type::int8 && c.input().elements() > limits::tensor_bytes / c.input_count())
            return format("its inputs together are above the limit of ", limits::tensor_bytes, " bytes");
        return c.input().shape;
    }

    /// An int8 sum is rounded only once, so it cannot be made of pairs.
    static constexpr void legalize(const call& c, legalizer& to) {
        if (c.input().type == element_type::int8) return to.keep();
        int total = c.n.inputs[0];
        for (int i = 1; i < c.input_count(); ++i) {
            const int next = i + 1 == c.input_count() ? c.n.outputs[0] : to.temporary(total, {});
            to.add(integer::plain_binary{arithmetic::add}, {total, c.n.inputs[i]}, {next});
            total = next;
        }
    }
};

/// Replaces each element by the sum of those up to it along an axis.
struct cumsum {
    static constexpr std::string_view name = "CUMSUM";
    static constexpr signature takes{.types = summed_types};
    static constexpr auto rules() { return rules::arithmetic<1>(); }

    int axis = 0;
    flag exclusive{};  ///< a sum leaves its own element out
    flag reverse{};    ///< the sums start at the end of the axis

    constexpr void bind(parameter_reader& read) { axis = read.scalar(1, "axis"); }

    constexpr inferred infer(const call& c) const {
        if (!c.input().shape.has_axis(axis)) return axis_fault(c.input().shape, axis);
        return c.input().shape;
    }

    /// The input as [outer, length, inner], where the sums run along the middle axis.
    constexpr shape merged_shape(const call& c) const {
        const shape& in = c.input().shape;
        const int along = in.axis(axis);
        return {in.product(0, along), in[along], in.product(along + 1, in.rank())};
    }

    /// Calls `write(index, sum)` for each index of a tensor with that merged shape. `read(index)` gives its elements.
    NPUQ_PER_ISA constexpr void scan(int outer, int length, int inner, auto read, auto write) const {
        for (int line = 0; line < outer * inner; ++line) {
            decltype(read(0)) sum = 0;
            for (int i = 0; i < length; ++i) {
                const int at = (line / inner * length + (reverse ? length - 1 - i : i)) * inner + line % inner;
                const auto next = calculate(arithmetic::add, sum, read(at));
                write(at, exclusive ? sum : next);
                sum = next;
            }
        }
    }

    /// Keras numbers the positions of a causal mask so.
    constexpr list<i64> fold(const call& c) const {
        if (!c.has_constant_indices()) return {};
        const shape merged = merged_shape(c);
        list<i64> sums(merged.elements());
        scan(merged[0], merged[1], merged[2], [&](int at) { return c.g.integer(c.input(), at); },
             [&](int at, i64 sum) { sums[at] = saturate(sum, c.input().type); });
        return sums;
    }
};

}  // namespace op
}  // namespace npuq

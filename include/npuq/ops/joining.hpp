#pragma once

#include <npuq/ops/moves.hpp>
#include <npuq/quant/tables.hpp>

namespace npuq::op {

/// CONCATENATION joins along an axis, and PACK along a new one. Each input that does not scale as the output does is
/// requantized.
template <bool NewAxis>
struct joining {
    static constexpr std::string_view name = NewAxis ? "PACK" : "CONCATENATION";
    static constexpr signature takes{.inputs = {1, many}, .types = all_types, .keeps_scaling = true};

    static constexpr bool holds_whole_inputs = true;

    static constexpr auto rules() {
        return rule_list(rules::one_type<many>, rules::per_tensor<many>, rules::all_or_no_scaling);
    }

    int axis = 0;

    constexpr inferred_shape infer(const call& c) const {
        const shape joined = NewAxis ? c.input().shape.inserted(0, 1) : c.input().shape;
        if (!joined.has_axis(axis)) return axis_fault(joined, axis);
        const int along = joined.axis(axis);
        const auto part = [&](int i) { return NewAxis ? c.input(i).shape.inserted(along, 1) : c.input(i).shape; };
        i64 total = 0;
        for (int i = 0; i < c.input_count(); ++i) {
            if (c.input(i).shape.rank() != c.input().shape.rank() || part(i).without(along) != part(0).without(along))
                return format("input ", i, " is ", c.input(i).shape, " and input 0 is ", c.input().shape);
            total += part(i)[along];
        }
        return part(0).with(along, static_cast<int>(min(total, limits::file_bytes)));
    }

    constexpr void move(const call& /*c*/, moves& m) const {
        const operand& out = m.out[0];
        const int along = out.shape.axis(axis);
        for (int i = 0, first = 0; i < m.in.size(); ++i) {
            m.copy(m.in[i], NewAxis ? out.pick(along, i) : out.slice(along, first, m.in[i].shape[along]), i);
            if (!NewAxis) first += m.in[i].shape[along];
        }
    }
};

using concatenation = joining<false>;
using pack = joining<true>;

}  // namespace npuq::op

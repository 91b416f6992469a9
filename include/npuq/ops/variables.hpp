#pragma once

#include <npuq/ops/integer/all.hpp>

namespace npuq::op {

/// The input is a state tensor.
struct read_variable {
    static constexpr std::string_view name = "READ_VARIABLE";
    static constexpr signature takes = moves_one_input;

    static constexpr inferred infer(const call& c) { return c.input().shape; }
    static constexpr void move(const call& /*c*/, moves& m) { m.gather(m.in[0]); }
};

/// Inputs: a value, and the state tensor that receives it.
struct assign_variable {
    static constexpr std::string_view name = "ASSIGN_VARIABLE";
    static constexpr signature takes{.inputs = {2, 2}, .types = all_types, .outputs = {0, 0}};

    static constexpr inferred infer(const call& c) {
        const tensor_info &value = c.input(), &state = c.input(1);
        if (!state.is_state || value.type != state.type || value.elements() != state.elements())
            return format("the value is ", value, " and the variable is ", state);
        return list<shape>{};
    }

    static constexpr void move(const call& /*c*/, moves& m) { m.copy(m.in[0], m.in[1].reshaped(m.in[0].shape)); }
};

/// Every operator that takes a state tensor may change it, except for those that only copy it out.
constexpr bool writes_state(const graph& g, const node& n) {
    if (n.is<integer::copy>()) return g.tensors[n.outputs[0]].is_state;
    for (const int t : n.inputs)
        if (t != node::absent && g.tensors[t].is_state) return !n.is<read_variable>();
    return false;
}

}  // namespace npuq::op

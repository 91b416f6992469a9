#pragma once

#include <npuq/ops/comparison.hpp>
#include <npuq/ops/control_flow.hpp>
#include <npuq/ops/logic.hpp>

#include <optional>

namespace npuq {

/// Follows the counters of a WHILE from round to round. A counter is one int32 that comes from constants by sums and
/// differences, and a condition on counters is made of comparisons and AND.
class round_counter {
  public:
    constexpr explicit round_counter(const graph& g) : g_(g), values_(g.tensors.size()) {}

    /// How often the body of a solved loop runs, if only counters decide that.
    constexpr int rounds_of(const op::while_loop& loop, const node& n) {
        list<value> carried = values_of(n.inputs);
        for (int rounds = 0; rounds <= most_rounds; ++rounds) {
            const value goes_on = run(g_.subgraphs[loop.condition()], carried)[0];
            if (!goes_on) break;
            if (*goes_on == 0) return rounds;
            carried = run(g_.subgraphs[loop.body()], carried);
        }
        return op::while_loop::unknown_rounds;
    }

  private:
    using value = std::optional<i64>;

    /// Following more would take a static model too long.
    static constexpr int most_rounds = 1024;

    constexpr value value_of(int tensor) const {
        const tensor_info& t = g_.tensors[tensor];
        if (t.type == element_type::int32 && t.is_constant && t.data.size() == bytes_of(t.type))
            return g_.integer(t, 0);
        return values_[tensor];
    }

    constexpr list<value> values_of(const list<int>& tensors) const {
        list<value> all;
        for (const int t : tensors) all.add(value_of(t));
        return all;
    }

    constexpr list<value> run(const subgraph& s, const list<value>& arguments) {
        for (int i = 0; i < s.inputs.size(); ++i) values_[s.inputs[i]] = arguments[i];
        for (const node& n : s.nodes) {
            if (n.inputs.size() != 2 || n.outputs.size() != 1 || n.inputs[1] == node::absent) continue;
            const value a = value_of(n.inputs[0]), b = a ? value_of(n.inputs[1]) : a;
            values_[n.outputs[0]] = a && b ? result_of(n, *a, *b) : value{};
        }
        return values_of(s.outputs);
    }

    static constexpr value result_of(const node& n, i64 a, i64 b) {
        if (n.is<op::less>()) return a < b;
        if (n.is<op::less_equal>()) return a <= b;
        if (n.is<op::greater>()) return a > b;
        if (n.is<op::greater_equal>()) return a >= b;
        if (n.is<op::not_equal>()) return a != b;
        if (n.is<op::logical_and>()) return min(a, b);
        if (!n.is<op::add>() && !n.is<op::sub>()) return {};
        const i64 sum = activate(n.attributes.as<op::add>().activation, n.is<op::add>() ? a + b : a - b);
        return range_of(element_type::int32).contains(sum) ? sum : value{};
    }

    const graph& g_;
    list<value> values_;  ///< for each tensor
};

}  // namespace npuq

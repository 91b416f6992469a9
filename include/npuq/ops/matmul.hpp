#pragma once

#include <npuq/ir/operand.hpp>
#include <npuq/ops/weighted.hpp>

namespace npuq::op {

/// Matrix products over the last two axes, with broadcasting over the others.
struct batch_matmul {
    static constexpr std::string_view name = "BATCH_MATMUL";
    static constexpr signature takes{.inputs = {2, 2},
                                     .types = {element_type::int8, element_type::int16, element_type::float32}};
    static constexpr auto float_rules() { return rule_list(rules::one_type<1>, rules::float_weights); }
    static constexpr auto rules() {
        return rule_list(
            rules::one_type<1>, rules::has_scaling<2>, rules::per_tensor<2>, rules::symmetric_int16<2>,
            rule{"second_type",
                 "the second matrix must have the type of the first, or be constant int8 with zero point 0",
                 [](const call& c, interval) {
            return unless(c.input(1).type == c.input().type || has_weights(c), "it is ", c.input(1));
        }});
    }

    flag adj_x{}, adj_y{};  ///< whether the first or the second matrix is transposed first

    constexpr inferred infer(const call& c) const {
        const shape &a = c.input(0).shape, &b = c.input(1).shape;
        bool fits = min(a.rank(), b.rank()) >= 2 && a.from_end(adj_x ? 2 : 1) == b.from_end(adj_y ? 1 : 2);
        shape result;
        for (int back = max(a.rank(), b.rank()); back > 2; --back) {
            result.add(max(a.from_end(back), b.from_end(back)));
            fits = fits && (a.from_end(back) == b.from_end(back) || min(a.from_end(back), b.from_end(back)) == 1);
        }
        result.add(a.from_end(adj_x ? 1 : 2));
        result.add(b.from_end(adj_y ? 2 : 1));
        if (!fits) return format("the matrices ", a, " and ", b, " do not fit each other");
        return result;
    }

    constexpr int depth(const call& c) const { return c.input().shape.from_end(adj_x ? 2 : 1); }

    constexpr void legalize(const call& c, legalizer& to) const {
        if (c.input().type == element_type::float32) {
            const integer::matmul product{adj_x, adj_y};
            if (!c.input(1).is_constant) return to.replace_with(product);
            return to.replace_with(integer::weighted_matmul{.product = product, .range = all_floats});
        }
        const channel_scaling scaling{.input = c.input(0).scale(),
                                      .weight = c.input(1).scale(),
                                      .output = c.output().scale(),
                                      .precision = channel_scaling::product::in_float,
                                      .rounds_once = c.input().type == element_type::int16};
        legalize_with(scaling.multiplier_of(0, {}), scaling.rounds_once, c, to);
    }

    constexpr void legalize_with(multiplier factor, bool rounds_once, const call& c, legalizer& to) const {
        const integer::matmul product{adj_x, adj_y, factor, rounds_once};
        if (!has_weights(c)) return to.replace_with(product);
        to.replace_with(integer::weighted_matmul{product, range_after(activation::none, c.output().type, {})});
    }

    /// Then the second input is weights, and each product a fully connected layer.
    static constexpr bool has_weights(const call& c) {
        return c.input(1).is_constant && c.input(1).type == element_type::int8 && c.input(1).zero_point() == 0;
    }
};

}  // namespace npuq::op

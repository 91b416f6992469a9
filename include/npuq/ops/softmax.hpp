#pragma once

#include <npuq/ops/common_rules.hpp>
#include <npuq/quant/fixed_point.hpp>

namespace npuq::op {

/// Along the last axis.
struct softmax {
    static constexpr std::string_view name = "SOFTMAX";
    static constexpr signature takes{.types = {element_type::int8, element_type::uint8}};

    /// The sum of a row's exponentials is kept with this many integer bits.
    static constexpr int sum_bits = 12;

    /// From a sum of 512 on, every output is the lowest. Holding sums at twice that keeps them from overflowing.
    static constexpr i32 largest_sum = 1024 << (31 - sum_bits);

    float beta = 1;

    static constexpr scaling result_scaling(const call& c) {
        return {1.0F / 256, static_cast<int>(range_of(c.output().type).low)};
    }

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<1>(),
            rule{"softmax_output", "the output has scale 1/256, and the lowest value of its type as zero point",
                 [](const call& c, interval) {
            const scaling wanted = result_scaling(c);
            return unless(magnitude(c.output().scale() / wanted.scale - 1) <= 1e-3F &&
                              c.output().zero_point() == wanted.zero_point,
                          "it is ", c.output());
        }},
            rule{"softmax_beta", "beta is finite and positive", [](const call& c, interval) {
            return unless(is_valid_scale(c.as<softmax>().beta), "it is ", c.as<softmax>().beta);
        }});
    }

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    /// exp(beta * (x - max)) in Q0, for x - max from -255 to 0.
    constexpr list<i32> exponentials(const call& c) const {
        const multiplier m = to_multiplier(least(double{beta} * c.input().scale() * (1 << 26), 2147483647.0 / 2));
        // TFLite drops the differences that could overflow Q5, and it judges that by the shift alone.
        const i64 furthest = m.shift > 31 ? 255 : i64{31} << 26 >> (31 - m.shift);
        list<i32> table(256);
        for (int below = 0; below <= least(furthest, 255); ++below)
            table[255 - below] =
                fixed_point::exp_of_negative(static_cast<i32>(shift_half_up(i64{-below} * m.value, m.shift)));
        return table;
    }
};

}  // namespace npuq::op

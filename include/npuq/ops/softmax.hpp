#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/quant/fixed_point.hpp>
#include <npuq/quant/tables.hpp>

namespace npuq::op {

/// Along the last axis. An 8-bit input may give an int16 output.
struct softmax {
    static constexpr std::string_view name = "SOFTMAX";
    static constexpr signature takes{.types = real_types};

    float beta = 1;

    static constexpr scaling result_scaling(const call& c) {
        if (c.input().type == element_type::int16) return {1.0F / 32768, 0};
        return {c.output().type == element_type::int16 ? 1.0F / 65536 : 1.0F / 256,
                static_cast<int>(range_of(c.output().type).low)};
    }

    static constexpr auto rules() {
        return rule_list(
            rules::has_scaling<1>, rules::per_tensor<1>,
            rule{"softmax_output",
                 "the output must have the input's type or be int16, and must span 0 to 1: all of its range for "
                 "8-bit input, the upper half for int16",
                 [](const call& c, interval) {
            const tensor_info &in = c.input(), &out = c.output();
            if (!is_quantized(in.type) || (in.type != out.type && out.type != element_type::int16))
                return unless(in.type == out.type, "it is ", out);
            const scaling wanted = result_scaling(c);
            return unless(npuq::abs(out.scale() / wanted.scale - 1) <= 1e-3F && out.zero_point() == wanted.zero_point,
                          "it is ", out);
        }},
            rule{"softmax_beta", "beta must be finite and positive", [](const call& c, interval) {
            return unless(is_valid_scale(c.as<softmax>().beta), "it is ", c.as<softmax>().beta);
        }});
    }

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    constexpr void legalize(const call& c, legalizer& to) const {
        if (c.input().type == element_type::float32) return to.keep();
        if (c.input().type != element_type::int16)
            return to.replace_with(integer::softmax{to.table(exponentials(c), 4)});
        integer::softmax form{.factor = table_factor(c)};
        form.exponentials = to.table(exponential_table(), 2);
        form.reciprocals = to.table(reciprocal_table(), 2);
        to.replace_with(form);
    }

    /// For 8-bit input: calls `visit(255 + x - max, beta * (x - max))` with that product in Q5.
    constexpr void for_each_difference(const call& c, auto visit) const {
        const multiplier m = to_multiplier(min(double{beta} * c.input().scale() * (1 << 26), 2147483647.0 / 2));
        // TFLite drops the differences that could overflow Q5, and it judges that by the shift alone.
        const i64 furthest = m.shift > 31 ? 255 : i64{31} << 26 >> (31 - m.shift);
        for (int below = 0; below <= min(furthest, 255); ++below)
            visit(255 - below, static_cast<i32>(shift_half_up(i64{-below} * m.value, m.shift)));
    }

    /// For 8-bit input: exp(beta * (x - max)) in Q0, for x - max from -255 to 0.
    constexpr list<i32> exponentials(const call& c) const {
        list<i32> table(256);
        for_each_difference(c, [&](int index, i32 d) { table[index] = fixed_point::exp_of_negative(d); });
        return table;
    }

    /// For int16 input: x - max times this, plus 32767, indexes a table of exp from -10 to 0. Another table holds
    /// 1 / (1 + x) from 0 to 1.
    constexpr multiplier table_factor(const call& c) const {
        return to_multiplier(real::to_float(double{c.input().scale()} * beta) / (10.0 / 65535));
    }

    static constexpr list<int> exponential_table() { return interpolated_table(-10.0, 0.0, 32768.0, real::exp); }

    static constexpr list<int> reciprocal_table() {
        return interpolated_table(0.0, 1.0, 32768.0, [](double x) { return 1 / (1 + x); });
    }
};

}  // namespace npuq::op

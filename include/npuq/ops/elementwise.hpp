#pragma once

#include <npuq/ir/operand.hpp>
#include <npuq/ops/common_rules.hpp>
#include <npuq/ops/legalizer.hpp>
#include <npuq/quant/real.hpp>

#include <array>

namespace npuq {

/// NumPy's broadcasting over all inputs: axes align at the end, and an extent of 1 is repeated.
constexpr inferred infer_broadcast(const call& c) {
    int rank = 0;
    for (int i = 0; i < c.input_count(); ++i) rank = max(rank, c.input(i).shape.rank());
    shape result;
    for (int back = rank; back >= 1; --back) {
        result.add(1);
        for (int i = 0; i < c.input_count(); ++i) {
            const int extent = c.input(i).shape.from_end(back);
            if (extent == 1) continue;
            if (result.back() != 1 && result.back() != extent)
                return format("the shapes ", c.input().shape, " and ", c.input(i).shape, " do not broadcast");
            result.back() = extent;
        }
    }
    return result;
}

/// A ratio of scales that TFLite works out in float.
constexpr multiplier float_ratio(double above, float below) {
    return to_multiplier(real::to_float(double{real::to_float(above)} / below));
}

/// From the product of the two inputs, each less its zero point, to the output.
constexpr multiplier product_factor(const call& c) {
    return float_ratio(double{c.input(0).scale()} * c.input(1).scale(), c.output().scale());
}

/// If all three scales of an int16 sum are powers of two, and one operand has the output's, TFLite can be asked to
/// round the other to that scale first. True if it is legalized so.
constexpr bool add_by_shifting(arithmetic what, clamp_range range, const call& c, legalizer& to) {
    const real::near_power_of_two a{c.input(0).scale()}, b{c.input(1).scale()}, out{c.output().scale()};
    if (!a.holds || !b.holds || !out.holds || max(a.exponent, b.exponent) != out.exponent) return false;
    list<int> terms = c.n.inputs;
    if (a.exponent != b.exponent) {
        int& finer = terms[a.exponent < b.exponent ? 0 : 1];
        const int rounded = to.temporary(finer, c.output().quant.first);
        const auto ratio = static_cast<float>(real::power_of_two(-abs(a.exponent - b.exponent)));
        to.requantize({element_type::int16, {.scale = ratio}, {.scale = 1}}, finer, rounded);
        finer = rounded;
    }
    to.add(integer::add{what, sum_scaling::of(element_type::int16, 1, 1, 1), range}, terms, c.n.outputs);
    return true;
}

/// A quotient of 8-bit data. With one constant number on either side, it is a LUT.
constexpr void legalize_quotient(clamp_range range, const call& c, legalizer& to) {
    const tensor_info &a = c.input(0), &b = c.input(1), &out = c.output();
    const integer::divide form{float_ratio(a.scale(), real::to_float(double{b.scale()} * out.scale())), range};
    const int fixed = b.is_constant && b.elements() == 1 ? 1 : 0;
    if (!c.input(fixed).is_constant || c.input(fixed).elements() > 1 || c.input(1 - fixed).shape != out.shape)
        return to.replace_with(form);
    const auto number = static_cast<int>(c.g.integer(c.input(fixed), 0));
    const list<int> entries = byte_table(out.type, [&](int x) {
        return form.apply((fixed == 0 ? number : x) - a.zero_point(),
                          form.prepare((fixed == 1 ? number : x) - b.zero_point()), out.zero_point());
    });
    to.add(integer::lookup{to.table(entries, 1)}, {c.n.inputs[1 - fixed]}, c.n.outputs);
}

namespace op {

template <arithmetic What>
struct binary {
    static constexpr bool divides =
        What == arithmetic::div || What == arithmetic::floor_div || What == arithmetic::floor_mod;
    static constexpr bool selects = What == arithmetic::maximum || What == arithmetic::minimum;
    static constexpr std::string_view
        name = std::array{"ADD",     "SUB",       "MUL",
                          "DIV",     "FLOOR_DIV", "FLOOR_MOD",
                          "MAXIMUM", "MINIMUM",   "SQUARED_DIFFERENCE"}[static_cast<std::size_t>(What)];
    static constexpr signature takes{
        .inputs = {2, 2},
        .types = What == arithmetic::div ? type_set{element_type::int8, element_type::uint8, element_type::int32,
                                                    element_type::int64, element_type::float32}
                 : divides               ? type_set{element_type::int32, element_type::int64, element_type::float32}
                                         : numeric_types};

    static constexpr auto rules() {
        if constexpr (selects) return rule_list(rules::one_type<2>, rules::per_tensor<2>, rules::all_or_no_scaling);
        else return rules::arithmetic<2>();
    }

    npuq::activation activation = activation::none;

    /// A file can ask that an int16 sum, if all three scales are powers of two, only shift one operand.
    flag shifts_int16{};

    static constexpr inferred infer(const call& c) { return infer_broadcast(c); }

    /// A maximum or minimum of operands that scale equally needs no other scaling.
    static constexpr scaling result_scaling(const call& c)
        requires selects
    {
        return scale_equally(c.input(0), c.input(1)) ? c.input().quant.first : scaling{};
    }

    /// Floats, and a maximum or minimum of operands that scale differently, have no integer form.
    constexpr void legalize(const call& c, legalizer& to) const {
        const tensor_info &a = c.input(0), &b = c.input(1), &out = c.output();
        if (out.type == element_type::float32) return to.keep();
        if (!is_quantized(out.type) ||
            (selects && (!out.quant.known() || (scale_equally(a, out) && scale_equally(b, out)))))
            return to.replace_with(integer::plain_binary{What, activation});
        if (selects) return to.keep();
        const clamp_range range = range_after(activation, out.type, out.quant.first);
        if (What == arithmetic::mul) return to.replace_with(integer::multiply{product_factor(c), range});
        if constexpr (What == arithmetic::div) return legalize_quotient(range, c, to);
        if (shifts_int16 && out.type == element_type::int16 && add_by_shifting(What, range, c, to)) return;
        const auto scaling = What == arithmetic::squared_difference ? sum_scaling::of_square : sum_scaling::of;
        to.replace_with(integer::add{What, scaling(out.type, a.scale(), b.scale(), out.scale()), range});
    }

    constexpr list<i64> fold(const call& c) const {
        list<i64> values;
        if (!c.has_constant_indices()) return values;
        const shape &out = c.output().shape, &a = c.input(0).shape, &b = c.input(1).shape;
        const nest loops =
            broadcast_nest({{}, {}, out, out.strides()}, {{}, {}, a, a.strides()}, {{}, {}, b, b.strides()});
        loops.for_each_outer(out.rank(), [&](nest::offsets at) {
            const i64 result = calculate(What, c.g.integer(c.input(0), at.first), c.g.integer(c.input(1), at.second));
            values.add(saturate(activate(activation, result), c.output().type));
        });
        return values;
    }
};

using add = binary<arithmetic::add>;
using sub = binary<arithmetic::sub>;
using mul = binary<arithmetic::mul>;
using div = binary<arithmetic::div>;
using floor_div = binary<arithmetic::floor_div>;
using floor_mod = binary<arithmetic::floor_mod>;
using maximum = binary<arithmetic::maximum>;
using minimum = binary<arithmetic::minimum>;
using squared_difference = binary<arithmetic::squared_difference>;

/// Inputs: data, and the slopes for its negative values.
struct prelu {
    static constexpr std::string_view name = "PRELU";
    static constexpr signature takes{.inputs = {2, 2}, .types = real_types};

    static constexpr bool has_narrow_slopes(const call& c) {
        return c.input().type == element_type::int16 && c.input(1).type == element_type::int8;
    }

    static constexpr auto rules() {
        return rule_list(rules::one_type<1>, rules::has_scaling<2>, rules::per_tensor<2>, rules::symmetric_int16<2>,
                         rule{"slope_type", "the slopes must have the data's type, or be int8 for int16 data",
                              [](const call& c, interval) {
            return unless(c.input(1).type == c.input().type || has_narrow_slopes(c), "they are ",
                          name_of(c.input(1).type));
        }});
    }

    static constexpr inferred infer(const call& c) { return infer_broadcast(c); }

    static constexpr void legalize(const call& c, legalizer& to) {
        if (c.input().type == element_type::float32) return to.keep();
        const integer::prelu form{.positive = float_ratio(c.input().scale(), c.output().scale()),
                                  .negative = product_factor(c)};
        if (!has_narrow_slopes(c)) return to.replace_with(form);
        const int slopes = to.temporary(c.n.inputs[1], {.scale = c.input(1).scale()}, element_type::int16);
        to.add(integer::rescale{}, {c.n.inputs[1]}, {slopes});
        to.add(form, {c.n.inputs[0], slopes}, c.n.outputs);
    }
};

}  // namespace op
}  // namespace npuq

#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/moves.hpp>

#include <array>

namespace npuq::op {

/// A Boolean is a byte that is 0 or 1, so REDUCE_ALL is a minimum and REDUCE_ANY is a maximum.
template <reduction Kind, bool OnBooleans = false>
struct reduce {
    static constexpr bool finds_index = Kind == reduction::arg_max || Kind == reduction::arg_min;
    static constexpr bool keeps_values = Kind == reduction::max || Kind == reduction::min;
    static constexpr std::string_view name = OnBooleans ? (Kind == reduction::min ? "REDUCE_ALL" : "REDUCE_ANY")
                                                        : std::array{"MEAN",       "SUM",        "REDUCE_PROD",
                                                                     "REDUCE_MAX", "REDUCE_MIN", "ARG_MAX",
                                                                     "ARG_MIN"}[static_cast<std::size_t>(Kind)];
    static constexpr signature takes{
        .types = OnBooleans ? type_set{element_type::boolean}
                 : Kind == reduction::product
                     ? type_set{element_type::int32, element_type::int64, element_type::float32}
                     : numeric_types,
        .keeps_scaling = keeps_values};

    static constexpr auto rules() {
        if constexpr (finds_index) return rule_list(rules::per_tensor<1>, rules::index_result);
        else if constexpr (OnBooleans) return rule_list(rules::one_type<1>);
        else if constexpr (keeps_values)
            return rule_list(rules::one_type<1>, rules::per_tensor<1>, rules::keeps_scaling);
        else return rules::arithmetic<1>();
    }

    shape axes{};
    flag keep_dims{};

    constexpr void bind(parameter_reader& read) { axes = read.extents(1, "axis", finds_index ? 1 : -1); }

    static constexpr element_type result_type(const call& c) {
        return finds_index ? element_type::int32 : c.input().type;
    }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        for (const int axis : axes)
            if (!in.has_axis(axis) && in.rank() > 0) return axis_fault(in, axis);
        shape result;
        for (int i = 0; i < in.rank(); ++i)
            if (!reduces(in, i) || keep_dims) result.add(reduces(in, i) ? 1 : in[i]);
        return result;
    }

    constexpr integer::reduce form(const call& c) const {
        const shape& in = c.input().shape;
        int end = in.rank();
        while (end > 0 && !reduces(in, end - 1)) --end;
        integer::reduce f{.kind = Kind, .inner = in.product(end, in.rank())};
        for (const bool reduced : {false, true})
            for (int i = 0; i < end; ++i) {
                if (reduces(in, i) != reduced) continue;
                f.order.add(i);
                (reduced ? f.length : f.outer) *= in[i];
            }
        for (int i = end; i < in.rank(); ++i) f.order.add(i);
        if (Kind > reduction::sum || !is_quantized(c.input().type)) return f;

        // TFLite divides the multiplier by the length, after shifting it up as far as it can.
        f.factor = to_multiplier(double{c.input().scale()} / c.output().scale());
        const int up = min(bits_in(static_cast<u64>(f.length)) - 1, 62 - f.factor.shift);
        if (Kind == reduction::mean)
            f.factor = {static_cast<i32>((i64{f.factor.value} << up) / f.length), f.factor.shift + up};
        return f;
    }

    constexpr void legalize(const call& c, legalizer& to) const {
        if (c.input().type == element_type::float32) to.keep();
        else to.replace_with(form(c));
    }

    /// Shape arithmetic multiplies or adds the whole of a vector.
    constexpr list<i64> fold(const call& c) const {
        if ((Kind != reduction::product && Kind != reduction::sum) || !c.has_constant_indices() ||
            c.output().elements() != 1)
            return {};
        i64 total = c.g.integer(c.input(), 0);
        for (int i = 1; i < c.input().elements(); ++i)
            total =
                calculate(Kind == reduction::sum ? arithmetic::add : arithmetic::mul, total, c.g.integer(c.input(), i));
        return {saturate(total, c.output().type)};
    }

  private:
    constexpr bool reduces(const shape& in, int axis) const {
        return axes.contains(axis) || axes.contains(axis - in.rank());
    }
};

using mean = reduce<reduction::mean>;
using sum = reduce<reduction::sum>;
using reduce_prod = reduce<reduction::product>;
using reduce_max = reduce<reduction::max>;
using reduce_min = reduce<reduction::min>;
using reduce_all = reduce<reduction::min, true>;
using reduce_any = reduce<reduction::max, true>;
using arg_max = reduce<reduction::arg_max>;
using arg_min = reduce<reduction::arg_min>;

/// Along the last axis.
struct l2_normalization {
    static constexpr std::string_view name = "L2_NORMALIZATION";
    static constexpr signature takes{.types = {element_type::int8, element_type::uint8, element_type::float32}};

    static constexpr scaling result_scaling(const call& c) {
        return {1.0F / 128, c.output().type == element_type::uint8 ? 128 : 0};
    }

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<1>(),
            rule{"l2_output", "a quantized output must have scale 1/128, and the middle of its type as zero point",
                 [](const call& c, interval) {
            return unless(!is_quantized(c.output().type) || c.output().quant.first == result_scaling(c), "it is ",
                          c.output());
        }});
    }

    static constexpr inferred infer(const call& c) { return c.input().shape; }
};

}  // namespace npuq::op

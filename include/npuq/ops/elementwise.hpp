#pragma once

#include <npuq/ir/operand.hpp>
#include <npuq/ops/common_rules.hpp>
#include <npuq/quant/multiplier.hpp>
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

/// How quantized operands are added or subtracted: each is shifted up by the headroom and brought to a common scale,
/// twice the larger of theirs. The last multiplier leads from there to the output.
struct sum_scaling {
    int headroom = 0;
    multiplier first, second, result;

    static constexpr sum_scaling of(element_type type, double a, double b, double out) {
        const int headroom = type == element_type::int16 ? 15 : 20;
        const double common = 2 * max(a, b);
        return {headroom, to_multiplier(a / common), to_multiplier(b / common),
                to_multiplier(common / (out * (1 << headroom)))};
    }

    /// For the square of the difference.
    static constexpr sum_scaling of_square(element_type type, double a, double b, double out) {
        const int headroom = type == element_type::int16 ? 0 : 7;
        const double common = 2 * max(a, b);
        return {headroom, to_multiplier(a / common), to_multiplier(b / common),
                to_multiplier(common * common / (out * (1 << 2 * headroom)))};
    }
};

enum class arithmetic : int { add, sub, mul, div, floor_div, floor_mod, maximum, minimum, squared_difference };

/// On numbers without quantization. An integer result that overflows saturates, as it does on the NPU, and dividing an
/// integer by zero gives zero.
template <std::signed_integral T>
NPUQ_PER_ISA constexpr T calculate(arithmetic what, T a, T b) {
    constexpr T lowest = std::numeric_limits<T>::min(), highest = std::numeric_limits<T>::max();
    T result = 0;
    switch (what) {
    case arithmetic::add: return !__builtin_add_overflow(a, b, &result) ? result : b < 0 ? lowest : highest;
    case arithmetic::sub: return !__builtin_sub_overflow(a, b, &result) ? result : b < 0 ? highest : lowest;
    case arithmetic::mul:
        return !__builtin_mul_overflow(a, b, &result) ? result : (a < 0) != (b < 0) ? lowest : highest;
    case arithmetic::maximum: return max(a, b);
    case arithmetic::minimum: return min(a, b);
    case arithmetic::squared_difference: {
        T difference = 0;
        const bool overflows =
            __builtin_sub_overflow(a, b, &difference) || __builtin_mul_overflow(difference, difference, &result);
        return overflows ? highest : result;
    }
    default: break;
    }
    if (b == 0) return 0;
    if (b == -1) return what == arithmetic::floor_mod ? 0 : a == lowest ? highest : -a;
    const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    if (what == arithmetic::floor_mod) return rounded_up ? a % b + b : a % b;
    return what == arithmetic::floor_div && rounded_up ? a / b - 1 : a / b;
}

NPUQ_PER_ISA constexpr float calculate(arithmetic what, float a, float b) {
    switch (what) {
    case arithmetic::add: return a + b;
    case arithmetic::sub: return a - b;
    case arithmetic::mul: return a * b;
    case arithmetic::div: return a / b;
    case arithmetic::floor_div: return __builtin_floorf(a / b);
    case arithmetic::maximum: return max(a, b);
    case arithmetic::minimum: return min(a, b);
    case arithmetic::squared_difference: return (a - b) * (a - b);
    case arithmetic::floor_mod: break;
    }
    const float rest = __builtin_fmodf(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <number T>
NPUQ_PER_ISA constexpr T activate(activation fused, T x) {
    if (fused == activation::none) return x;
    x = max(x, static_cast<T>(fused == activation::relu_n1_to_1 ? -1 : 0));
    return fused == activation::relu ? x : min(x, static_cast<T>(fused == activation::relu6 ? 6 : 1));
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
        .types = divides ? type_set{element_type::int32, element_type::int64, element_type::float32} : numeric_types};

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

    constexpr clamp_range range(const call& c) const {
        return range_after(activation, c.output().type, c.output().quant.first);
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
    static constexpr signature takes{.inputs = {2, 2}};
    static constexpr auto rules() { return rules::arithmetic<2>(); }

    static constexpr inferred infer(const call& c) { return infer_broadcast(c); }
    static constexpr multiplier positive_factor(const call& c) {
        return float_ratio(c.input().scale(), c.output().scale());
    }
    static constexpr multiplier negative_factor(const call& c) { return product_factor(c); }
};

}  // namespace op
}  // namespace npuq

#pragma once

#include <npuq/ir/graph.hpp>
#include <npuq/ops/integer/clamp.hpp>

#include <limits>

// Operators on two inputs, element by element, with broadcasting.
namespace npuq {

/// How quantized operands are added or subtracted: each is shifted up by the headroom and brought to a common scale,
/// twice the larger of theirs. The last multiplier leads from there to the output.
struct sum_scaling {
    int headroom = 0;  ///< in bits: the `left_shift` of TFLite's kernel for the type
    multiplier first, second, result;
    flag operands_round_once{}, result_rounds_once{};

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

/// The same on floats.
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

/// A fused activation on a number without quantization.
template <number T>
NPUQ_PER_ISA constexpr T activate(activation fused, T x) {
    if (fused == activation::none) return x;
    x = max(x, static_cast<T>(fused == activation::relu_n1_to_1 ? -1 : 0));
    return fused == activation::relu ? x : min(x, static_cast<T>(fused == activation::relu6 ? 6 : 1));
}

namespace integer {

/// A sum, a difference, or the square of a difference.
struct add {
    static constexpr std::string_view name = "add";

    arithmetic what = arithmetic::add;
    sum_scaling scaling{};
    clamp_range range = no_clamp;

    /// Of a sum or a difference. `a` and `b` are the inputs less their zero points.
    constexpr int apply(i64 a, i64 b, int zero_point) const {
        const i64 first = npuq::rescale(a << scaling.headroom, scaling.first, scaling.operands_round_once),
                  second = npuq::rescale(b << scaling.headroom, scaling.second, scaling.operands_round_once);
        const i64 result = npuq::rescale(what == arithmetic::add ? first + second : first - second, scaling.result,
                                         scaling.result_rounds_once);
        return static_cast<int>(clamp(result + zero_point, range.low, range.high));
    }

    static constexpr bool takes_views(const call& /*c*/) { return true; }
    constexpr bool takes_activation() const { return what != arithmetic::squared_difference; }

    constexpr text print() const {
        return format("inputs times 2^", scaling.headroom, ", then ", npuq::print(scaling.first), " and ",
                      npuq::print(scaling.second), ", result times ", npuq::print(scaling.result), ", ",
                      npuq::print(range));
    }
};

/// The product of the inputs, each less its zero point, times a factor.
struct multiply {
    static constexpr std::string_view name = "multiply";

    multiplier factor{};
    clamp_range range = no_clamp;
    flag rounds_once{};

    /// `a` and `b` are the inputs less their zero points.
    constexpr int apply(i64 a, i64 b, int zero_point) const {
        return static_cast<int>(clamp(npuq::rescale(a * b, factor, rounds_once) + zero_point, range.low, range.high));
    }

    static constexpr bool takes_views(const call& /*c*/) { return true; }
    static constexpr bool takes_activation() { return true; }

    constexpr text print() const { return format("times ", npuq::print(factor), ", ", npuq::print(range)); }
};

/// Arithmetic on the stored numbers as they are, whatever their zero points.
struct plain_binary {
    static constexpr std::string_view name = "plain_binary";

    arithmetic what = arithmetic::add;
    npuq::activation activation = activation::none;

    static constexpr bool takes_views(const call& /*c*/) { return true; }
};

/// Rescales positive data by `positive`. Negative data is multiplied by the second input, and rescaled by `negative`.
struct prelu {
    static constexpr std::string_view name = "prelu";

    multiplier positive{}, negative{};

    static constexpr bool takes_views(const call& /*c*/) { return true; }
};

}  // namespace integer
}  // namespace npuq

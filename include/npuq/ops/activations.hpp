#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/quant/fixed_point.hpp>
#include <npuq/quant/tables.hpp>

#include <array>

namespace npuq {

/// The 16-bit sigmoid or tanh of an input with this scale, as TFLite derives it.
constexpr integer::sigmoid_or_tanh int16_sigmoid_or_tanh(bool tanh, float scale) {
    constexpr int units_in_one = 3 << 12;
    const real::near_power_of_two power{scale};
    if (power.holds && (power.exponent == -12 || (tanh && power.exponent == -11)))
        return {tanh, {3 << (power.exponent + 12), 0}};
    // From this factor on, both functions saturate for every input but zero. TFLite's product overflows there.
    constexpr double saturating_factor = 1 << 17;
    double value = min(double{scale} * units_in_one, saturating_factor);
    int shift = 0;
    for (; value <= 32767.0 / 2 && shift <= 30; ++shift) value *= 2;
    return {tanh, {static_cast<i32>(value), shift}};
}

/// The 8-bit LUT that gives what a DEQUANTIZE, a function of floats and a QUANTIZE do in turn.
constexpr list<int> table_through_floats(const tensor_info& in, const tensor_info& out, auto function) {
    return byte_table(in.type, [&](int q) -> i64 {
        const float y = function(real::to_float(double{in.scale()} * (q - in.zero_point())));
        // Constant evaluation cannot divide these two kinds of value by the scale.
        if (is_nan(y)) return out.zero_point();
        if (abs(y) > 256.0 * out.scale()) return y < 0 ? range_of(out.type).low : range_of(out.type).high;
        return out.quant.first.quantize(y, out.type);
    });
}

/// Those up to `neg` are slopes. Converters leave those from `sin` on in float.
enum class curve : int {
    relu,
    relu_n1_to_1,
    relu6,
    relu_0_to_1,
    leaky_relu,
    abs,
    neg,
    logistic,
    tanh,
    hard_swish,
    exp,
    log,
    sqrt,
    rsqrt,
    square,
    elu,
    gelu,
    sin,
    cos,
    floor,
    ceil,
    round,
    sign
};

/// One function of one tensor, with its parameters.
struct function {
    curve kind = curve::relu;
    float alpha = 0;     ///< of LEAKY_RELU
    flag approximate{};  ///< of GELU

    constexpr bool has_slopes() const { return kind <= curve::neg; }
    constexpr bool is_sigmoid_or_tanh() const { return kind == curve::logistic || kind == curve::tanh; }
    NPUQ_PER_ISA constexpr activation clamp_after() const {
        return kind <= curve::relu_0_to_1 ? static_cast<activation>(static_cast<int>(kind) + 1) : activation::none;
    }

    /// In float, step by step as TFLite has it.
    NPUQ_PER_ISA constexpr float operator()(float x) const {
        using real::to_float;
        switch (kind) {
        case curve::leaky_relu: return x > 0 ? x : x * alpha;
        case curve::abs: return npuq::abs(x);
        case curve::neg: return -x;
        case curve::logistic: return 1 / (1 + to_float(real::exp(-x)));
        case curve::tanh: return to_float(real::tanh(x));
        case curve::hard_swish: return x * clamp(x + 3, 0, 6) / 6;
        case curve::exp: return to_float(real::exp(x));
        case curve::log: return to_float(real::log(x));
        case curve::sqrt: return real::sqrt(x);
        case curve::rsqrt: return 1 / real::sqrt(x);
        case curve::square: return to_float(double{x} * x);
        case curve::elu: return x < 0 ? to_float(real::exp(x) - 1) : x;
        case curve::gelu:
            if (npuq::abs(x) > 100) return max(x, 0);
            if (!approximate) return 0.5F * x * to_float(real::erfc(x * static_cast<float>(-std::numbers::sqrt2 / 2)));
            return 0.5F * x * (1 + to_float(real::tanh(0.7978845608F * (x + real::unfused(0.044715F * x * x * x)))));
        case curve::sin: return to_float(real::sin(x));
        case curve::cos: return to_float(real::sin(x, /*quarters=*/1));
        case curve::floor: return real::floor(x);
        case curve::ceil: return -real::floor(-x);
        case curve::round: return real::round(x);
        case curve::sign: return x > 0 ? 1.0F : x < 0 ? -1.0F : 0.0F;
        default: return activate(clamp_after(), x);
        }
    }

    constexpr integer::rescale as_rescale(const tensor_info& in, const tensor_info& out) const {
        const auto slope = [&](float gain) { return float_ratio(double{in.scale()} * gain, out.scale()); };
        return {slope(kind == curve::neg ? -1.0F : 1.0F),
                slope(kind == curve::leaky_relu                  ? alpha
                      : kind == curve::abs || kind == curve::neg ? -1.0F
                                                                 : 1.0F),
                range_after(clamp_after(), out.type, out.quant.first)};
    }

    /// The table for 8-bit values, or the interpolated one for 16-bit values.
    constexpr list<int> table(const tensor_info& in, const tensor_info& out) const {
        if (kind >= curve::sin) return table_through_floats(in, out, *this);
        const scaling from = in.quant.first, to = out.quant.first;
        const interval range = range_of(out.type);
        // Outside their domains the roots and the logarithm stay at the end of the range that they tend to.
        const auto total = [&](float x) {
            if (x > 0 || kind < curve::log || kind > curve::rsqrt) return (*this)(x);
            return kind == curve::sqrt ? 0.0F : to.dequantize(kind == curve::log ? range.low : range.high);
        };
        const auto end = [](scaling of, int stored) { return real::unfused(of.dequantize(stored)); };
        if (in.type == element_type::int16)
            return interpolated_table(end(from, -32768), end(from, 32767), 65536 / (end(to, 32767) - end(to, -32768)),
                                      total);
        const integer::rescale line = has_slopes() ? as_rescale(in, out) : integer::rescale{};
        return byte_table(in.type, [&](int q) -> i64 {
            if (has_slopes()) return line.apply(q - from.zero_point, to.zero_point);
            const i64 steps = kind == curve::hard_swish ? hard_swish(q - from.zero_point, from.scale, to.scale)
                              : kind == curve::rsqrt
                                  ? inverse_root(q - from.zero_point, from.scale, to.scale)
                                  : round_half_away(real::to_float(double{total(from.dequantize(q))} *
                                                                   real::to_float(1.0 / to.scale)));
            return clamp(steps + to.zero_point, range.low, range.high);
        });
    }

    constexpr void legalize(const call& c, legalizer& to) const {
        const tensor_info &in = c.input(), &out = c.output();
        const bool wide = in.type == element_type::int16;
        if (in.type == element_type::float32) to.keep();
        else if (has_slopes() && (wide || clamp_after() != activation::none)) to.replace_with(as_rescale(in, out));
        else if (wide && is_sigmoid_or_tanh()) to.replace_with(int16_sigmoid_or_tanh(kind == curve::tanh, in.scale()));
        else to.replace_with(integer::lookup{to.table(table(in, out), bytes_of(out.type))});
    }

  private:
    /// TFLite computes this in 16 bits: the input on the output's scale, times a ramp from 0 at -3 to 1 at 3.
    static constexpr i64 hard_swish(int x, float in_scale, float out_scale) {
        const multiplier gain = shorten(float_ratio(in_scale / 128, out_scale)),
                         slope = shorten(float_ratio(in_scale / 128, 3.0F / 32768));
        const auto saturate = [](i64 value) { return clamp(value, -32768, 32767); };
        const int up = min(15 - slope.shift, 30);
        const i64 fine = i64{x} * 128, product = shift_half_up(saturate(fine << max(up - 1, 0)) * slope.value, 15);
        const i64 ramp = ((up > 0 ? saturate(2 * product) : shift_half_away(product, -up)) + 32768) >> 1;
        const i64 result = ramp * shift_half_up(fine * gain.value, 15) / 32768;
        return gain.shift >= 15 ? shift_half_away(result, gain.shift - 15) : result << (15 - gain.shift);
    }

    static constexpr i64 inverse_root(int x, float in_scale, float out_scale) {
        if (x <= 0) return 1 << 16;
        const multiplier root = fixed_point::inverse_root(x),
                         gain = to_multiplier(1.0 / max(real::sqrt(in_scale) * out_scale, 1e-30F));
        return rescale(rescale(1, {root.value, root.shift - 20}), {gain.value, min(gain.shift + 20, 62)});
    }
};

namespace op {

template <curve Kind>
struct unary {
    static constexpr std::string_view name = std::array{
        "RELU", "RELU_N1_TO_1", "RELU6", "RELU_0_TO_1", "LEAKY_RELU", "ABS",   "NEG",    "LOGISTIC",
        "TANH", "HARD_SWISH",   "EXP",   "LOG",         "SQRT",       "RSQRT", "SQUARE", "ELU",
        "GELU", "SIN",          "COS",   "FLOOR",       "CEIL",       "ROUND", "SIGN"}[static_cast<std::size_t>(Kind)];
    static constexpr bool tabulates_floats = Kind >= curve::sin;
    static constexpr signature takes{
        .types =
            tabulates_floats ? type_set{element_type::int8, element_type::uint8, element_type::float32} : real_types,
        .keeps_scaling = Kind <= curve::relu_0_to_1};
    static constexpr bool is_pointwise = true;

    float alpha = 0;     ///< the negative slope of LEAKY_RELU
    flag approximate{};  ///< whether GELU goes by tanh

    static constexpr auto rules() {
        if constexpr (Kind == curve::leaky_relu)
            return rule_list(rules::arithmetic<1>(),
                             rule{"finite_alpha", "alpha must be finite", [](const call& c, interval) {
                const float given = c.as<unary>().alpha;
                return unless(given == 0 || is_valid_scale(npuq::abs(given)), "it is ", given);
            }});
        else if constexpr (function{Kind}.is_sigmoid_or_tanh())
            return rule_list(rules::arithmetic<1>(), rule{"int16_output", "an int16 output must have scale 1/32768",
                                                          [](const call& c, interval) {
                return unless(
                    c.output().type != element_type::int16 || npuq::abs(c.output().scale() * 32768 - 1) < 1e-3F,
                    "it has ", c.output().scale());
            }});
        else return rules::arithmetic<1>();
    }

    static constexpr scaling result_scaling(const call& c)
        requires(function{Kind}.is_sigmoid_or_tanh())
    {
        if (c.output().type == element_type::int16) return {1.0F / 32768, 0};
        const auto lowest = static_cast<int>(range_of(c.output().type).low);
        return Kind == curve::tanh ? scaling{1.0F / 128, lowest + 128} : scaling{1.0F / 256, lowest};
    }

    static constexpr inferred infer(const call& c) { return c.input().shape; }
    static constexpr int data_input(const call& /*c*/) { return 0; }
    constexpr function as_function() const { return {Kind, alpha, approximate}; }
    constexpr void legalize(const call& c, legalizer& to) const { as_function().legalize(c, to); }
};

using relu = unary<curve::relu>;
using relu_n1_to_1 = unary<curve::relu_n1_to_1>;
using relu6 = unary<curve::relu6>;
using relu_0_to_1 = unary<curve::relu_0_to_1>;
using leaky_relu = unary<curve::leaky_relu>;
using abs = unary<curve::abs>;
using neg = unary<curve::neg>;
using logistic = unary<curve::logistic>;
using tanh = unary<curve::tanh>;
using hard_swish = unary<curve::hard_swish>;
using exp = unary<curve::exp>;
using log = unary<curve::log>;
using sqrt = unary<curve::sqrt>;
using rsqrt = unary<curve::rsqrt>;
using square = unary<curve::square>;
using elu = unary<curve::elu>;
using gelu = unary<curve::gelu>;
using sin = unary<curve::sin>;
using cos = unary<curve::cos>;
using floor = unary<curve::floor>;
using ceil = unary<curve::ceil>;
using round = unary<curve::round>;
using sign = unary<curve::sign>;

}  // namespace op
}  // namespace npuq

#pragma once

#include <npuq/backends/cpu/float_pairwise.hpp>
#include <npuq/backends/cpu/pairwise.hpp>
#include <npuq/ops/comparison.hpp>

// Scalar kernels of two inputs with broadcasting. Operands: output, first input, second input.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The maximum or minimum of the real values, for operands that scale differently.
struct real_extremum {
    static constexpr std::string_view name = "real_extremum";
    static constexpr int variants = quantized_variants;

    nest loops;
    arithmetic what = arithmetic::maximum;
    scaling first, second, result;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        constexpr interval range = range_of(type_of_variant(Variant));
        for_each_element(loops, [&](nest::offsets at) {
            const double a = double{first.scale} * (memory.get<T>(1)[at.first] - first.zero_point),
                         b = double{second.scale} * (memory.get<T>(2)[at.second] - second.zero_point);
            const i64 steps = round_half_away((what == arithmetic::maximum ? max(a, b) : min(a, b)) / result.scale);
            memory.get<T>(0)[at.output] = static_cast<T>(clamp(steps + result.zero_point, range.low, range.high));
        });
    }
};

/// On int32, int64 or float32.
struct plain_arithmetic {
    static constexpr std::string_view name = "plain_arithmetic";
    static constexpr int variants = 3;

    nest loops;
    arithmetic what = arithmetic::add;
    activation fused = activation::none;

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        using T = element_of<quantized_variants + Variant>;
        const bool divides = std::integral<T> && what >= arithmetic::div && what <= arithmetic::floor_mod;
        bool by_zero = false;
        for_each_element(loops, [&](nest::offsets at) {
            by_zero = by_zero || (divides && memory.get<T>(2)[at.second] == 0);
            memory.get<T>(0)[at.output] =
                activate(fused, calculate(what, memory.get<T>(1)[at.first], memory.get<T>(2)[at.second]));
        });
        return by_zero ? status::failure("an integer is divided by zero") : status{};
    }
};

/// Quantized values are compared as TFLite compares them: rounded to 1/256.
struct comparer {
    static constexpr std::string_view name = "compare";
    static constexpr int variants = all_variants;

    nest loops;
    flag if_less{}, if_equal{}, if_greater{};
    flag scaled{};
    int first_zero_point = 0, second_zero_point = 0;
    multiplier first{}, second{};

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        const auto compare = [&](auto a, auto b) {
            return a < b ? if_less : a > b ? if_greater : a == b ? if_equal : flag{if_less && if_greater};
        };
        for_each_element(loops, [&](nest::offsets at) {
            const T a = memory.get<T>(1)[at.first], b = memory.get<T>(2)[at.second];
            flag result = compare(a, b);
            if constexpr (sizeof(T) <= 2)
                if (scaled)
                    result = compare(rescale(i64{a - first_zero_point} * 256, first),
                                     rescale(i64{b - second_zero_point} * 256, second));
            memory.get<u8>(0)[at.output] = static_cast<u8>(result.value);
        });
    }
};

NPUQ_INLINE_END

/// On the stored numbers as they are.
constexpr void lower(const integer::plain_binary& op, const call& /*c*/, const lowering& to) {
    const operand &a = to.input(0), &b = to.input(1), &out = to.output();
    if (bytes_of(out.type) <= 2) return add_pairwise(to, extremum{op.what == arithmetic::maximum}, a, b, out);
    to.add_step(plain_arithmetic{broadcast_nest(out, a, b).merged(), op.what, op.activation}, {out.at, a.at, b.at},
                variant_for(out.type) - quantized_variants, overwriting::of_pair(out, a, b));
}

/// What has no integer form: floats, and the maximum or minimum of operands that scale differently.
template <arithmetic What>
constexpr void lower(const op::binary<What>& op, const call& c, const lowering& to) {
    if constexpr (float_pairwise::has(What))
        if (c.output().type == element_type::float32) {
            const bool has_activation = What <= arithmetic::div;
            return add_float_pairwise(
                to, What, has_activation ? range_after(op.activation, element_type::float32, {}) : all_floats);
        }
    if (!is_quantized(c.output().type)) return lower(integer::plain_binary{What, op.activation}, c, to);
    to.add_step(real_extremum{broadcast_nest(to.output(), to.input(0), to.input(1)).merged(), What,
                              c.input(0).quant.first, c.input(1).quant.first, c.output().quant.first},
                {to.output().at, to.input(0).at, to.input(1).at}, variant_for(c.output().type));
}

template <bool Less, bool Equal, bool Greater>
constexpr void lower(const op::comparison<Less, Equal, Greater>& op, const call& c, const lowering& to) {
    const tensor_info &a = c.input(0), &b = c.input(1);
    comparer k{broadcast_nest(to.output(), to.input(0), to.input(1)).merged(), Less, Equal, Greater};
    if (op.is_scaled(c)) {
        k.scaled = true;
        k.first_zero_point = a.zero_point();
        k.second_zero_point = b.zero_point();
        k.first = op.factor(c, 0);
        k.second = op.factor(c, 1);
    }
    to.add_step(k, {to.output().at, to.input(0).at, to.input(1).at}, variant_for(a.type));
}

}  // namespace npuq::kernels

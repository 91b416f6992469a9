#pragma once

#include <npuq/cpu/lowering.hpp>
#include <npuq/cpu/requantize.hpp>
#include <npuq/ops/comparison.hpp>

// Kernels of two inputs with broadcasting. Operands: output, first input, second input.
namespace npuq::kernels {

/// Applies a function of two quantized vectors, each less its zero point.
template <named Function>
struct pairwise {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = quantized_variants;

    nest loops;
    int first_zero_point = 0, second_zero_point = 0;
    Function function;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        const auto apply = function.template prepare<Isa>();
        const int inner = loops.extents.rank() - 1;
        const auto read = [](const T* row, bool moves, int i, int count) {
            return moves ? Isa::load(row + i, count) : splat<Isa>(*row);
        };
        loops.for_each_outer(inner, [&](nest::offsets at) {
            T* out = memory.get<T>(0) + at.output;
            const T *a = memory.get<T>(1) + at.first, *b = memory.get<T>(2) + at.second;
            for_each_vector<Isa>(loops.extents[inner], [&](int i, int count) {
                Isa::store(out + i,
                           apply(read(a, loops.strides[1][inner] != 0, i, count) - first_zero_point,
                                 read(b, loops.strides[2][inner] != 0, i, count) - second_zero_point),
                           count);
            });
        });
    }
};

/// A sum, a difference, or the square of that.
struct scaled_sum {
    static constexpr std::string_view name = "scaled_sum";

    arithmetic what = arithmetic::add;
    sum_scaling scaling;
    output_range output;

    template <simd::instruction_set Isa>
    auto prepare() const {
        return [*this, first = rescaler<Isa>{scaling.first}, second = rescaler<Isa>{scaling.second},
                result = rescaler<Isa>{scaling.result}](words<Isa> a, words<Isa> b) {
            // The operand with the larger scale is only halved.
            const auto bring = [&](words<Isa> x, multiplier m, const rescaler<Isa>& scale) {
                return m == to_multiplier(0.5) && scaling.headroom > 0 ? x << (scaling.headroom - 1)
                                                                       : scale(x << scaling.headroom);
            };
            a = bring(a, scaling.first, first), b = bring(b, scaling.second, second);
            return output.finish(what == arithmetic::add   ? a + b
                                 : what == arithmetic::sub ? a - b
                                                           : (a - b) * (a - b),
                                 result);
        };
    }
};

/// A product; or with `only_negative`, PRELU.
struct scaled_product {
    static constexpr std::string_view name = "scaled_product";

    multiplier factor;
    output_range output;
    flag only_negative{};
    multiplier otherwise{};

    template <simd::instruction_set Isa>
    auto prepare() const {
        return [*this, product = rescaler<Isa>{factor}, plain = rescaler<Isa>{otherwise}](words<Isa> a, words<Isa> b) {
            const words<Isa> result = output.finish(a * b, product);
            return only_negative ? (a < 0 ? result : output.finish(a, plain)) : result;
        };
    }
};

struct extremum {
    static constexpr std::string_view name = "extremum";

    flag largest{};

    template <simd::instruction_set Isa>
    auto prepare() const {
        return [*this](words<Isa> a, words<Isa> b) { return largest ? greater<Isa>(a, b) : lesser<Isa>(a, b); };
    }
};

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
            const i64 steps =
                round_half_away((what == arithmetic::maximum ? greatest(a, b) : least(a, b)) / result.scale);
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

template <named Function>
constexpr void add_pairwise(const lowering& to, const Function& function, const operand& a, const operand& b,
                            const operand& out) {
    plan::overwriting overwrites;
    for (int position = 1; const operand& in : {a, b}) {
        if (in.dense() && out.dense() && in.shape.elements() == out.shape.elements()) overwrites.inputs.add(position);
        ++position;
    }
    to.plan.add_step(pairwise<Function>{rows_of(out, a, b), a.zero_point, b.zero_point, function}, {out.at, a.at, b.at},
                     variant_for(out.type), overwrites);
}

constexpr void combine(const lowering& to, arithmetic what, const sum_scaling& scaling, clamp_range range,
                       const operand& a, const operand& b, const operand& out) {
    add_pairwise(to, scaled_sum{what, scaling, {out.zero_point, range}}, a, b, out);
}

constexpr void multiply(const lowering& to, multiplier factor, clamp_range range, const operand& a, const operand& b,
                        const operand& out) {
    add_pairwise(to, scaled_product{factor, {out.zero_point, range}}, a, b, out);
}

/// On the stored numbers as they are.
constexpr void calculate(const lowering& to, arithmetic what, activation fused, const operand& a, const operand& b,
                         const operand& out) {
    if (is_quantized(out.type))
        add_pairwise(to, extremum{what == arithmetic::maximum}, a.with_zero_point(0), b.with_zero_point(0), out);
    else
        to.plan.add_step(plain_arithmetic{rows_of(out, a, b), what, fused}, {out.at, a.at, b.at},
                         variant_for(out.type) - quantized_variants);
}

constexpr void select_real(const lowering& to, arithmetic what, const call& c) {
    to.plan.add_step(real_extremum{rows_of(to.output(), to.input(0), to.input(1)), what, c.input(0).quant.first,
                                   c.input(1).quant.first, c.output().quant.first},
                     {to.output().at, to.input(0).at, to.input(1).at}, variant_for(c.output().type));
}

constexpr void lower(const op::prelu& /*op*/, const call& c, const lowering& to) {
    const output_range output{c.output().zero_point(), range_after(activation::none, c.output().type, {})};
    add_pairwise(to, scaled_product{op::prelu::negative_factor(c), output, true, op::prelu::positive_factor(c)},
                 to.input(0), to.input(1), to.output());
}

template <bool Less, bool Equal, bool Greater>
constexpr void lower(const op::comparison<Less, Equal, Greater>& /*op*/, const call& c, const lowering& to) {
    const tensor_info &a = c.input(0), &b = c.input(1);
    comparer k{rows_of(to.output(), to.input(0), to.input(1)), Less, Equal, Greater};
    // An int16 step is far below 1/256, so those are compared at the finer of their scales.
    const double unit = a.type == element_type::int16 ? least(a.scale(), b.scale()) : 1;
    if (is_quantized(a.type) && a.quant.known())
        k.scaled = true, k.first_zero_point = a.zero_point(), k.second_zero_point = b.zero_point(),
        k.first = to_multiplier(a.scale() / unit), k.second = to_multiplier(b.scale() / unit);
    to.plan.add_step(k, {to.output().at, to.input(0).at, to.input(1).at}, variant_for(a.type));
}

}  // namespace npuq::kernels

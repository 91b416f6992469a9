#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/elementwise.hpp>

// Vector kernels of two quantized inputs with broadcasting. Operands: output, first input, second input.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// `Function::prepare` gives a function of two vectors of stored numbers, widened to lanes. One that `keeps_width` is
/// itself a function of whole registers of them.
template <named Function>
struct pairwise {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = quantized_variants;

    row_loops rows;
    Function function;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        T* const out = memory.get<T>(0);
        const T *const a = memory.get<T>(1), *const b = memory.get<T>(2);
        if constexpr (requires { Function::keeps_width; }) {
            const auto read = [](const T* row, bool moves, int i, int count) {
                return moves ? load_packed<Isa>(row + i, count) : packed<Isa, T>{} + *row;
            };
            rows.for_each(memory.rows, [&](nest::offsets at) {
                for_each_vector<Isa, T>(rows.length(), [&](int i, int count) {
                    store_packed<Isa>(out + at.output + i,
                                      function(read(a + at.first, rows.moves(1), i, count),
                                               read(b + at.second, rows.moves(2), i, count)),
                                      count);
                });
            });
        } else {
            auto apply = function.template prepare<Isa>();
            const auto read = [](const T*& at, bool moves, int count) {
                return moves ? load_next<Isa>(at, count, count) : splat<Isa>(*at);
            };
            rows.for_each(memory.rows, [&](nest::offsets at) {
                T* result = out + at.output;
                const T *first = a + at.first, *second = b + at.second;
                for_each_vector<Isa>(rows.length(), [&](int /*first*/, int count) {
                    const words<Isa> x = read(first, rows.moves(1), count);
                    store_next<Isa>(result, apply(x, read(second, rows.moves(2), count)), count);
                });
            });
        }
    }
};

/// An 8-bit sum in one step: `(a * first + b * second + offset) >> bits`. Its error is known, so it equals TFLite's
/// three roundings unless it falls that near a half, which is when it has none of the bits of `clear`.
struct linear_sum {
    int first = 0, second = 0, offset = 0;
    int bits = 0, clear = 0;

    static constexpr linear_sum of(const sum_scaling& s, int sign, const operand& a, const operand& b,
                                   const operand& out) {
        const auto factor = [](multiplier m) { return m.value * real::power_of_two(-m.shift); };
        const double last = factor(s.result), common = last * real::power_of_two(s.headroom);
        const double gains[] = {factor(s.first) * common, factor(s.second) * common * sign};
        if (bytes_of(out.type) > 1 || common > 64) return {};
        // The sum cannot overflow, since each term is below 256 times its gain.
        const int bits = 22 - bits_in(static_cast<u64>(gains[0] + abs(gains[1]) + 1));
        const double one = real::power_of_two(bits);
        const int first = round_half_away(gains[0] * one), second = round_half_away(gains[1] * one);
        // TFLite's three products each err by less than the last factor.
        const int error =
            2 + round_half_away(3 * last * one +
                                real::unfused(255 * (abs(first - gains[0] * one) + abs(second - gains[1] * one))));
        const i64 offset = (i64{2 * out.zero_point + 1} << (bits - 1)) + error - i64{first} * a.zero_point -
                           i64{second} * b.zero_point;
        return {first, second, static_cast<i32>(offset), bits,
                ((1 << bits) - 1) & -(1 << bits_in(2 * static_cast<u64>(error)))};
    }
};

/// A sum, a difference, or the square of that.
struct scaled_sum {
    static constexpr std::string_view name = "scaled_sum";

    arithmetic what = arithmetic::add;
    sum_scaling scaling;
    int first_zero_point = 0, second_zero_point = 0;
    output_range output;
    linear_sum quick{};

    template <simd::instruction_set Isa>
    auto prepare() const {
        return [this, first = in_register<Isa>(quick.first), second = in_register<Isa>(quick.second)](words<Isa> a,
                                                                                                      words<Isa> b) {
            if (quick.clear != 0) {
                const words<Isa> sum = add_times<Isa>(add_times<Isa>(splat<Isa>(quick.offset), a, first), b, second);
                if (!Isa::lacks(sum, splat<Isa>(quick.clear))) [[likely]]
                    return output.bound<Isa>(sum >> quick.bits);
            }
            // The operand with the larger scale is only halved.
            const auto bring = [&](words<Isa> x, multiplier m) {
                if (m == to_multiplier(0.5) && scaling.headroom > 0) return x << (scaling.headroom - 1);
                return scaling.operands_round_once ? rescaler<Isa>{m}.scale_once(x << scaling.headroom)
                                                   : rescaler<Isa>{m}.scale(x << scaling.headroom);
            };
            a = bring(plus<Isa>(a, -first_zero_point), scaling.first),
            b = bring(plus<Isa>(b, -second_zero_point), scaling.second);
            return output.finish(what == arithmetic::add   ? a + b
                                 : what == arithmetic::sub ? a - b
                                                           : (a - b) * (a - b),
                                 rescaler<Isa>{scaling.result});
        };
    }
};

/// A product; or with `only_negative`, PRELU.
struct scaled_product {
    static constexpr std::string_view name = "scaled_product";

    multiplier factor;
    int first_zero_point = 0, second_zero_point = 0;
    output_range output;
    flag only_negative{};
    multiplier otherwise{};

    template <simd::instruction_set Isa>
    auto prepare() const {
        return [this, product = rescaler<Isa>{factor}, plain = rescaler<Isa>{otherwise}](words<Isa> a, words<Isa> b) {
            a = plus<Isa>(a, -first_zero_point);
            const words<Isa> result = output.finish(a * plus<Isa>(b, -second_zero_point), product);
            return only_negative ? (a < 0 ? result : plain.template scale<false>(a, output.zero_point)) : result;
        };
    }
};

struct extremum {
    static constexpr std::string_view name = "extremum";
    static constexpr bool keeps_width = true;

    flag largest{};

    template <class Vector>
    Vector operator()(Vector a, Vector b) const {
        return largest ? greater(a, b) : lesser(a, b);
    }
};

NPUQ_INLINE_END

template <named Function>
constexpr void add_pairwise(const lowering& to, const Function& function, const operand& a, const operand& b,
                            const operand& out) {
    const row_loops rows = row_loops::of(out, a, b, to.stripes);
    to.add_step(pairwise<Function>{rows, function}, {out.at, a.at, b.at}, variant_for(out.type),
                overwriting::of_pair(out, a, b));
    if (rows.striped) to.allow_stripes(rows.rows(), 0, {out, a, b});
}

constexpr void lower(const integer::add& op, const call& /*c*/, const lowering& to) {
    const operand &a = to.input(0), &b = to.input(1), &out = to.output();
    scaled_sum sum{op.what, op.scaling, a.zero_point, b.zero_point,
                   output_range::of(out.type, out.zero_point, op.range).rounding_once(op.scaling.result_rounds_once)};
    if (op.what != arithmetic::squared_difference)
        sum.quick = linear_sum::of(op.scaling, op.what == arithmetic::add ? 1 : -1, a, b, out);
    add_pairwise(to, sum, a, b, out);
}

constexpr void lower(const integer::multiply& op, const call& /*c*/, const lowering& to) {
    const operand &a = to.input(0), &b = to.input(1), &out = to.output();
    add_pairwise(to,
                 scaled_product{op.factor, a.zero_point, b.zero_point,
                                output_range::of(out.type, out.zero_point, op.range).rounding_once(op.rounds_once)},
                 a, b, out);
}

constexpr void lower(const integer::prelu& op, const call& /*c*/, const lowering& to) {
    const operand &a = to.input(0), &b = to.input(1), &out = to.output();
    add_pairwise(to,
                 scaled_product{op.negative, a.zero_point, b.zero_point, output_range::of(out.type, out.zero_point),
                                true, op.positive},
                 a, b, out);
}

}  // namespace npuq::kernels

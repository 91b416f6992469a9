#pragma once

#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/gates.hpp>
#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/softmax.hpp>

#include <bit>
#include <limits>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The variants are the quantized types, float32, and then int8 and uint8 with an int16 output.
/// Operands: input, output, the table of exponentials, and for int16 that of reciprocals.
struct softmax {
    static constexpr std::string_view name = "softmax";
    static constexpr int variants = 6;

    int rows = 1, depth = 1;
    float beta = 1;
    multiplier table_factor{};

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using In = std::conditional_t<Variant == 3, float, element_of<Variant % 4>>;
        using Out = std::conditional_t < Variant<4, In, i16>;
        int row = 0;
        if constexpr (Isa::description.is_wide() && sizeof(In) == 1) {
            constexpr int lanes = Isa::description.lanes;
            for (; depth <= short_depth && row + lanes <= rows; row += lanes)
                normalize_short_rows<Isa>(memory.get<Out>(1) + row * depth, memory.get<In>(0) + row * depth, memory);
        }
        for (; row < rows; ++row) {
            const In* in = memory.get<In>(0) + row * depth;
            const In top = largest<Isa>(in);
            if constexpr (std::same_as<In, float>) normalize_floats<Isa>(memory.get<Out>(1) + row * depth, in, top);
            else normalize<Isa>(memory.get<Out>(1) + row * depth, in, top, memory);
        }
    }

  private:
    /// The longest row that `normalize_short_rows` takes. The sum of so many exponentials is exact as a float.
    static constexpr int short_depth = 24;

    template <simd::instruction_set Isa, class In>
    In largest(const In* in) const {
        constexpr int lanes = Isa::description.lanes;
        In top = in[0];
        if constexpr (std::integral<In>) {
            if (depth >= lanes) {
                words<Isa> tops = Isa::load(in + depth - lanes, lanes);
                for (int i = 0; i + lanes < depth; i += lanes) tops = greater(tops, Isa::load(in + i, lanes));
                return static_cast<In>(-least_word<Isa>(-tops));
            }
        }
#pragma GCC unroll 4
        for (int i = 1; i < depth; ++i) top = max(top, in[i]);
        return top;
    }

    /// Applies fixed_point::reciprocal to each lane.
    template <simd::instruction_set Isa>
    static words<Isa> reciprocals(words<Isa> d) {
        const auto product = [](words<Isa> a, words<Isa> b) {
            return rescaler<Isa>{b, words<Isa>{}, factors::any}.high_multiply(a);
        };
        words<Isa> estimate = fixed_point::reciprocal_intercept + product(d, splat<Isa>(fixed_point::reciprocal_slope));
        for (int step = 0; step < fixed_point::reciprocal_steps; ++step)
            estimate += 4 * product(estimate, fixed_point::one_in_q2 - product(d, estimate));
        return estimate;
    }

    /// Does what `normalize` does, for a row in each lane.
    template <simd::instruction_set Isa, class Out, class In>
    void normalize_short_rows(Out* out, const In* in, const operands& memory) const {
        constexpr int sum_bits = integer::softmax::sum_bits, out_bits = 8 * sizeof(Out), lanes = Isa::description.lanes;
        i32 exponentials[short_depth][unsigned{lanes}];
        for (int row = 0; row < lanes; ++row, in += depth) {
            const i32* const exponential = memory.get<i32>(2) + 255 - largest<Isa>(in);
#pragma GCC unroll 8
            for (int i = 0; i < depth; ++i) exponentials[i][row] = exponential[in[i]];
        }
        words<Isa> sums{};
        for (int i = 0; i < depth; ++i) sums += ((load_words<Isa>(exponentials[i]) >> (sum_bits - 1)) + 1) >> 1;
        // The exponent of a float tells where the top bit of its number is.
        constexpr int fraction_bits = 23, exponent_of_bit_31 = 127 + 31;
        const words<Isa> headroom = exponent_of_bit_31 - (as<i32>(to_floats<Isa>(sums)) >> fraction_bits);
        const auto doubled = as<u32>(reciprocals<Isa>(as<i32>(as<u32>(sums) << as<u32>(headroom) >> 1))) << 1;
        rescaler<Isa> to_share{as<i32>(lesser(doubled, as<u32>(splat<Isa>(0x7fffffff)))),
                               sum_bits + 31 - out_bits - headroom, factors::below_half};
        for (int i = 0; i < depth; ++i) {
            Out shares[unsigned{lanes}];
            Isa::store(
                shares,
                to_share.template scale<false>(load_words<Isa>(exponentials[i]), std::numeric_limits<Out>::min()),
                lanes);
#pragma GCC unroll 16
            for (int row = 0; row < lanes; ++row) out[row * depth + i] = shares[row];
        }
    }

    template <simd::instruction_set Isa, class Out, class In>
    void normalize(Out* out, const In* in, In top, const operands& memory) const {
        constexpr int sum_bits = integer::softmax::sum_bits, out_bits = 8 * sizeof(Out);
        const u32* exponential = memory.get<u32>(2) + 255 - top;
        // An instruction set that gathers takes the whole vectors of a row whose sum fits in a lane.
        constexpr int lanes = Isa::description.lanes;
        constexpr bool gathers = requires(words<Isa> x) { Isa::gather(nullptr, x); };
        const int in_vectors = gathers && depth < 1 << sum_bits ? depth / lanes * lanes : 0;
        const auto exponentials = [&](int i) {
            return gather_words<Isa>(memory.get<i32>(2), plus<Isa>(Isa::load(in + i, lanes), 255 - top));
        };
        words<Isa> sums{};
        for (int i = 0; i < in_vectors; i += lanes) sums += plus<Isa>(exponentials(i) >> (sum_bits - 1), 1) >> 1;
        u64 sum = in_vectors > 0 ? static_cast<u32>(sum_of_words<Isa>(sums)) : 0;
#pragma GCC unroll 4
        for (int i = in_vectors; i < depth; ++i) sum += (exponential[in[i]] + (1 << (sum_bits - 1))) >> sum_bits;
        const int headroom = __builtin_clzll(sum) - 32, shift = min(sum_bits + 31 - out_bits - headroom, 32);
        const auto inverse = static_cast<u32>(
            min(2 * i64{fixed_point::reciprocal(static_cast<i32>(sum << (headroom + 32) >> 33))}, 0x7fffffff));
        rescaler<Isa> to_share{splat<Isa>(shift < 32 ? static_cast<i32>(inverse) : 0), splat<Isa>(min(shift, 31)),
                               factors::below_half};
        for (int i = 0; i < in_vectors; i += lanes)
            Isa::store(out + i, to_share.template scale<false>(exponentials(i), std::numeric_limits<Out>::min()),
                       lanes);
        // Nothing is negative, so both roundings of each share are one.
        const u64 halves = (1 << 30) + (u64{1} << (30 + shift));
#pragma GCC unroll 4
        for (int i = in_vectors; i < depth; ++i) {
            const auto share = static_cast<u32>((u64{inverse} * exponential[in[i]] + halves) >> 32) >> (shift - 1);
            out[i] =
                static_cast<Out>(min(static_cast<int>(share), (1 << out_bits) - 1) + std::numeric_limits<Out>::min());
        }
    }

    template <simd::instruction_set Isa>
    void normalize(i16* out, const i16* in, i16 top, const operands& memory) const {
        constexpr int safe_terms = 1 << 15;  // each is below 2^15, so 32 bits hold their sum
        u64 sum = 0;
        for (int start = 0; start < depth; start += safe_terms) {
            words<Isa> sums{};
            for_each_vector<Isa>(min(depth - start, safe_terms), [&](int i, int count) {
                const words<Isa> x = plus<Isa>(Isa::load(in + start + i, count), -top);
                const words<Isa> place =
                    greater(rescaler<Isa>{table_factor}.scale(lesser(x, words<Isa>{}), 32767), splat<Isa>(-32768));
                const words<Isa> powers = lesser(interpolate_words<Isa>(memory.get<i32>(2), place), splat<Isa>(32767));
                Isa::store(out + start + i, powers, count);
                sums += count == Isa::description.lanes ? powers : ramp<Isa>() < count ? powers : words<Isa>{};
            });
            sum += static_cast<u64>(sum_of_words<Isa>(sums));
        }
        // The sum is brought into [1, 2), with 16 fraction bits.
        const int exponent = bits_in(sum) - 1;
        const i64 fraction = shift_half_up(static_cast<i64>(sum << 16), exponent) - 65536;
        const int inverse = interpolate(memory.get<i16>(3), static_cast<int>(min(fraction - 32768, 32767)));
        for_each_vector<Isa>(depth, [&](int i, int count) {
            const words<Isa> doubled = times<Isa>(Isa::load(out + i, count), 2 * inverse) >> min(exponent, 31);
            Isa::store(out + i, plus<Isa>(doubled, 1) >> 1, count);
        });
    }

    template <simd::instruction_set Isa>
    void normalize_floats(float* out, const float* in, float top) const {
        floats<Isa> sums{};
        for_each_vector<Isa>(depth, [&](int i, int count) {
            const floats<Isa> powers = exp_of<Isa>((load_packed<Isa>(in + i, count) - top) * beta);
            store_packed<Isa>(out + i, powers, count);
            sums += ramp<Isa>() < count ? powers : floats<Isa>{};
        });
        const float inverse = 1 / sum_of_lanes<Isa>(sums);
        for_each_vector<Isa>(depth, [&](int i, int count) {
            store_packed<Isa>(out + i, load_packed<Isa>(out + i, count) * inverse, count);
        });
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::softmax& op, const call& /*c*/, const lowering& to) {
    constexpr int widening_variants = 4;  // from here on, an 8-bit input gives int16
    const operand& in = to.input();
    softmax k{in.shape.elements() / in.shape.from_end(1), in.shape.from_end(1)};
    k.table_factor = op.factor;
    auto addresses = to.addresses();
    addresses.add(to.plan.constant(op.exponentials.as_blob()));
    if (op.reciprocals.exists()) addresses.add(to.plan.constant(op.reciprocals.as_blob()));
    to.add_step(k, addresses, variant_for(in.type) + (in.type == to.output().type ? 0 : widening_variants));
}

/// On floats.
constexpr void lower(const op::softmax& op, const call& /*c*/, const lowering& to) {
    constexpr int float_variant = 3;
    const shape& in = to.input().shape;
    to.add_step(softmax{in.elements() / in.from_end(1), in.from_end(1), op.beta}, to.addresses(), float_variant);
}

}  // namespace npuq::kernels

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
            for (; row + lanes <= rows; row += lanes)
                normalize_rows<Isa>(memory.get<Out>(1) + row * depth, memory.get<In>(0) + row * depth, memory);
        }
        for (; row < rows; ++row) {
            const In* in = memory.get<In>(0) + row * depth;
            const In top = largest<Isa>(in);
            if constexpr (std::same_as<In, float>) normalize_floats<Isa>(memory.get<Out>(1) + row * depth, in, top);
            else normalize<Isa>(memory.get<Out>(1) + row * depth, in, top, memory);
        }
    }

  private:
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

    /// The sum of a row's exponentials, as a fraction in [1/2, 1) and a shift.
    struct row_sum {
        int top;  ///< The largest value of the row.
        i32 fraction;
        int headroom;
    };

    /// An instruction set that gathers takes the whole vectors of a row whose sum fits in a lane.
    template <simd::instruction_set Isa>
    int values_in_vectors() const {
        constexpr int lanes = Isa::description.lanes;
        constexpr bool gathers = requires(words<Isa> x) { Isa::gather(nullptr, x); };
        return gathers && depth < 1 << integer::softmax::sum_bits ? depth / lanes * lanes : 0;
    }

    template <simd::instruction_set Isa, class In>
    static words<Isa> exponentials(const In* in, int top, const operands& memory) {
        return gather_words<Isa>(memory.get<i32>(2), plus<Isa>(Isa::load(in, Isa::description.lanes), 255 - top));
    }

    template <simd::instruction_set Isa, class In>
    row_sum sum_row(const In* in, In top, const operands& memory) const {
        constexpr int sum_bits = integer::softmax::sum_bits, lanes = Isa::description.lanes;
        const u32* exponential = memory.get<u32>(2) + 255 - top;
        const int in_vectors = values_in_vectors<Isa>();
        words<Isa> sums{};
        for (int i = 0; i < in_vectors; i += lanes)
            sums += plus<Isa>(exponentials<Isa>(in + i, top, memory) >> (sum_bits - 1), 1) >> 1;
        u64 sum = in_vectors > 0 ? static_cast<u32>(sum_of_words<Isa>(sums)) : 0;
#pragma GCC unroll 4
        for (int i = in_vectors; i < depth; ++i) sum += (exponential[in[i]] + (1 << (sum_bits - 1))) >> sum_bits;
        const int headroom = __builtin_clzll(sum) - 32;
        return {.top = top, .fraction = static_cast<i32>(sum << (headroom + 32) >> 33), .headroom = headroom};
    }

    template <simd::instruction_set Isa, class Out, class In>
    void normalize(Out* out, const In* in, In top, const operands& memory) const {
        const row_sum sum = sum_row<Isa>(in, top, memory);
        divide_row<Isa>(out, in, sum, fixed_point::reciprocal(sum.fraction), memory);
    }

    /// Normalizes a row for each lane. The reciprocal takes longer than the rest of a short row, so all are found at
    /// once, by the steps of fixed_point::reciprocal.
    template <simd::instruction_set Isa, class Out, class In>
    void normalize_rows(Out* out, const In* in, const operands& memory) const {
        constexpr int lanes = Isa::description.lanes;
        row_sum sums[unsigned{lanes}];
        i32 numbers[unsigned{lanes}];
        for (int i = 0; i < lanes; ++i) {
            sums[i] = sum_row<Isa>(in + i * depth, largest<Isa>(in + i * depth), memory);
            numbers[i] = sums[i].fraction;
        }
        const auto times = [](words<Isa> a, words<Isa> b) {
            return rescaler<Isa>{b, words<Isa>{}, factors::any}.high_multiply(a);
        };
        const words<Isa> d = load_words<Isa>(numbers);
        words<Isa> estimate = fixed_point::reciprocal_intercept + times(d, splat<Isa>(fixed_point::reciprocal_slope));
        for (int step = 0; step < fixed_point::reciprocal_steps; ++step)
            estimate += 4 * times(estimate, fixed_point::one_in_q2 - times(d, estimate));
        store_words<Isa>(numbers, estimate);
        for (int i = 0; i < lanes; ++i) divide_row<Isa>(out + i * depth, in + i * depth, sums[i], numbers[i], memory);
    }

    template <simd::instruction_set Isa, class Out, class In>
    void divide_row(Out* out, const In* in, const row_sum& sum, i32 reciprocal, const operands& memory) const {
        constexpr int out_bits = 8 * sizeof(Out), lanes = Isa::description.lanes;
        const u32* exponential = memory.get<u32>(2) + 255 - sum.top;
        const int in_vectors = values_in_vectors<Isa>();
        const int shift = min(integer::softmax::sum_bits + 31 - out_bits - sum.headroom, 32);
        const auto inverse = static_cast<u32>(min(2 * i64{reciprocal}, 0x7fffffff));
        rescaler<Isa> to_share{splat<Isa>(shift < 32 ? static_cast<i32>(inverse) : 0), splat<Isa>(min(shift, 31)),
                               factors::below_half};
        for (int i = 0; i < in_vectors; i += lanes)
            Isa::store(out + i, to_share.template scale<false>(exponentials<Isa>(in + i, sum.top, memory), std::numeric_limits<Out>::min()),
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

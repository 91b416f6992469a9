#pragma once

#include <npuq/backends/cpu/vectors.hpp>
#include <npuq/quant/gates.hpp>
#include <npuq/quant/tables.hpp>

// The two forms of the 16-bit sigmoid and tanh, on vectors. Each equals its scalar definition for every input.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The functions of quant/gates.hpp, which explains their steps, on halves. Only the steps that can saturate do so
/// here.
template <simd::instruction_set Isa>
class gate_functions {
    using halves = packed<Isa, i16>;

  public:
    static halves sigmoid(halves x) {
        const halves twice = twice_reciprocal(exp_of_minus_abs(x, 3));
        const halves of_abs = as<i16>(lesser(as<u16>(twice) << 1, as<u16>(all(gates::one_in_q0))));
        return x > 0 ? of_abs : x < 0 ? all(gates::one_in_q0) - of_abs : all(1 << 14);
    }

    static halves tanh(halves x, int integer_bits) {
        const halves in_q2 = twice_reciprocal(exp_of_minus_abs(x, integer_bits + 1)) - all(gates::one_in_q2);
        const halves of_abs = in_q2 < all(gates::one_in_q2) ? shift_up(in_q2, 2) : all(gates::one_in_q0);
        return x > 0 ? of_abs : x < 0 ? -of_abs : x;
    }

  private:
    static halves all(int value) { return as<i16>(splat<Isa>(value << 16 | (value & 0xffff))); }
    static halves multiply(halves a, halves b) { return high_multiply_halves<Isa>(a, b); }
    static halves shift_up(halves x, int bits) { return as<i16>(as<u16>(x) << static_cast<u16>(bits)); }

    /// Its result for zero means nothing.
    static halves exp_of_minus_abs(halves x, int integer_bits) {
        using namespace gates;
        const halves negative = lesser(x, as<i16>(-as<u16>(x)));
        const halves offset = (shift_up(negative, integer_bits) & all(2 * eighth - 1)) - all(eighth);
        const halves square = multiply(offset, offset);
        // Neither number that is shifted here can be negative, so multiplying by a power of two rounds as is needed.
        const halves upper_terms = multiply(multiply(square, square), all(1 << 13)) + multiply(square, offset);
        const halves series = offset + multiply(multiply(upper_terms, all(third)) + square, all(1 << 14));
        halves result = all(exp_of_minus_eighth) +
                        lesser(multiply(series, all(exp_of_minus_eighth)), all(one_in_q0 - exp_of_minus_eighth));

        // The number of quarters is the complement of the upper bits. This moves each in turn to the sign.
        const int quarter_bits = integer_bits + 2;
#pragma GCC unroll 6
        for (int bit = 0; bit < power_count; ++bit) {
            if (bit >= quarter_bits) break;
            // Helium has one predicate register, and GCC would otherwise make all the comparisons first and save them.
            const halves product = as<i16>(in_register<Isa>(as<i32>(multiply(result, all(powers[bit])))));
            result = as<i16>(in_register<Isa>(as<i32>(shift_up(negative, quarter_bits - bit)))) < 0 ? result : product;
        }
        if (quarter_bits <= power_count) return result;
        return negative < all(-(1 << (15 - quarter_bits + power_count))) ? halves{} : result;
    }

    static halves twice_reciprocal(halves x) {
        using namespace gates;
        const halves denominator = (x >> 1) + all(1 << 14);
        halves estimate = all(intercept) + multiply(denominator, all(slope));
#pragma GCC unroll 3
        for (int step = 0; step < newton_steps; ++step)
            estimate += shift_up(multiply(estimate, all(one_in_q2) - multiply(denominator, estimate)), 2);
        return estimate;
    }
};

/// npuq::squash on lanes. `pairs` is what `sigmoid_pairs` gives. A sigmoid whose argument can pass the
/// end of the table needs the pairs that are `for_sigmoid`.
template <simd::instruction_set Isa>
words<Isa> squash_words(const i32* pairs, bool tanh, words<Isa> x) {
    const int fraction_bits = tanh ? 8 : 9;
    const words<Isa> size = greater(x, -x);
    const words<Isa> pair = gather_words<Isa>(pairs, lesser(size >> fraction_bits, splat<Isa>(255)));
    const words<Isa> of_abs = ((pair & 0xffff) << fraction_bits) + (size & ((1 << fraction_bits) - 1)) * (pair >> 16);
    const words<Isa> from_half = plus<Isa>(of_abs, -(1 << (15 + fraction_bits)));
    const words<Isa> mirrored = from_half ^ x >> 31;
    return tanh ? plus<Isa>(mirrored, 128) >> 8 : plus<Isa>(mirrored, (1 << 24) + 512) >> 10;
}

/// npuq::interpolate on lanes, before its clamp. Each of the `pairs` has a base in its lower half and a slope above.
template <simd::instruction_set Isa>
words<Isa> interpolate_words(const i32* pairs, words<Isa> x) {
    const words<Isa> pair = gather_words<Isa>(pairs, plus<Isa>(x >> 7, 256));
    return (pair << 16 >> 16) + (plus<Isa>((pair >> 16) * (x & 127), 64) >> 7);
}

NPUQ_INLINE_END

/// Each entry of `sigmoid_table`, with the difference to the next in the upper half.
constexpr list<int> sigmoid_pairs(bool for_sigmoid = false) {
    list<int> pairs = sigmoid_table();
    for (int i = 0; i + 1 < pairs.size(); ++i) pairs[i] |= (pairs[i + 1] - pairs[i]) << 16;
    if (for_sigmoid) pairs.back() = 0xfffe;  // it saturates a step below tanh
    return pairs;
}

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/vectors.hpp>
#include <npuq/quant/scaling.hpp>

#include <numbers>

// Arithmetic on vectors of floats, written once for all instruction sets. Not-a-number passes through each function.
namespace npuq::kernels {

NPUQ_INLINE_BEGIN

/// Repeats `value` in every lane. Subtracting zero keeps the sign of a zero, which adding does not.
template <simd::instruction_set Isa>
floats<Isa> repeated(float value) {
    return value - floats<Isa>{};
}

/// `sums + a * b`, where `b` is a vector or one float. Compilers fuse the two where the processor can.
template <simd::instruction_set Isa>
floats<Isa> multiply_add(floats<Isa> sums, floats<Isa> a, auto b) {
    if constexpr (requires { Isa::multiply_add(sums, a, b); }) return Isa::multiply_add(sums, a, b);
    else return sums + a * b;
}

/// `a > b ? then : otherwise`, lane by lane.
template <simd::instruction_set Isa>
floats<Isa> if_greater(floats<Isa> a, floats<Isa> b, floats<Isa> then, floats<Isa> otherwise) {
    if constexpr (requires { Isa::if_greater(a, b, a, b); }) return Isa::if_greater(a, b, then, otherwise);
    else return a > b ? then : otherwise;
}

/// The maximum, which is `x` if either is not a number.
template <simd::instruction_set Isa>
floats<Isa> at_least(floats<Isa> x, floats<Isa> low) {
    return if_greater<Isa>(low, x, low, x);
}

/// The minimum, likewise.
template <simd::instruction_set Isa>
floats<Isa> at_most(floats<Isa> x, floats<Isa> high) {
    return if_greater<Isa>(x, high, high, x);
}

template <simd::instruction_set Isa>
floats<Isa> clamped(floats<Isa> x, float low, float high) {
    return at_most<Isa>(at_least<Isa>(x, repeated<Isa>(low)), repeated<Isa>(high));
}

/// Clamps vectors of floats to a range.
template <simd::instruction_set Isa>
class float_clamp {
  public:
    /// GCC uses the instructions for a minimum and a maximum only if it cannot see the bounds.
    explicit float_clamp(clamp_range bits)
        : low_(as<float>(in_register<Isa>(splat<Isa>(bits.low)))),
          high_(as<float>(in_register<Isa>(splat<Isa>(bits.high)))) {}

    floats<Isa> operator()(floats<Isa> x) const { return at_most<Isa>(at_least<Isa>(x, low_), high_); }

  private:
    floats<Isa> low_, high_;
};

/// The sum of the lanes.
template <simd::instruction_set Isa>
float sum_of_lanes(floats<Isa> x) {
    return bits_as<float>(fold(as<i32>(x), [](auto a, auto b) { return as<i32>(as<float>(a) + as<float>(b)); }));
}

/// The sum of `a[i] * b[i]` over `count` elements.
template <simd::instruction_set Isa>
float dot(const float* a, const float* b, int count) {
    floats<Isa> sums{};
    for_each_vector<Isa>(count, [&](int i, int lanes) {
        sums = multiply_add<Isa>(sums, load_packed<Isa>(a + i, lanes), load_packed<Isa>(b + i, lanes));
    });
    return sum_of_lanes<Isa>(sums);
}

/// exp(x) as 2^n (1 + rest), for an x that is first brought within `limit` of zero. The limit is below 170.
template <simd::instruction_set Isa>
struct exponential {
    words<Isa> n;
    floats<Isa> rest;

    exponential(floats<Isa> x, float limit) {
        // ln 2 is split in two, so that the product of n and the first part is exact.
        constexpr float ln2_high = 0x1.62e4p-1F;  // NOLINT(*-std-numbers)
        constexpr float ln2_low = 0x1.7f7d1cp-20F;
        constexpr int offset = 256;  // it makes the number positive, so that truncating rounds it down
        x = clamped<Isa>(x, -limit, limit);
        // With its operands in this order, `at_least` drops not-a-number, which no integer can hold.
        const floats<Isa> shifted = at_least<Isa>(floats<Isa>{}, x * std::numbers::log2e_v<float> + (offset + 0.5F));
        n = truncated<Isa>(shifted) - offset;
        const auto whole = to_floats<Isa>(n);
        const floats<Isa> r = x - whole * ln2_high - whole * ln2_low;
        // Taylor's series up to r^7 errs by less than 1e-8, since r is at most ln 2 / 2.
        rest = (((((r * (1.0F / 5040) + 1.0F / 720) * r + 1.0F / 120) * r + 1.0F / 24) * r + 1.0F / 6) * r + 0.5F) * r;
        rest = rest * r + r;
    }

    /// 2^n for an n from -126 to 127.
    static floats<Isa> power_of_two(words<Isa> n) { return as<float>((n + 127) << 23); }
};

/// The power of two is applied in halves, so that the result can overflow and underflow.
template <simd::instruction_set Isa>
floats<Isa> exp_of(floats<Isa> x) {
    constexpr float beyond_float = 110;
    const exponential<Isa> e{x, beyond_float};
    return (e.rest + 1) * e.power_of_two(e.n >> 1) * e.power_of_two(e.n - (e.n >> 1));
}

/// exp(x) - 1, without losing digits near zero. It saturates where the one or the exponential no longer counts.
template <simd::instruction_set Isa>
floats<Isa> exp_less_one(floats<Isa> x) {
    constexpr float saturated = 20;
    const exponential<Isa> e{x, saturated};
    const floats<Isa> power = e.power_of_two(e.n);
    return e.rest * power + (power - 1);
}

template <simd::instruction_set Isa>
floats<Isa> sigmoid_of(floats<Isa> x) {
    return 1 / (1 + exp_of<Isa>(-x));
}

template <simd::instruction_set Isa>
floats<Isa> tanh_of(floats<Isa> x) {
    const floats<Isa> less_one = exp_less_one<Isa>(x + x);
    return less_one / (less_one + 2);
}

NPUQ_INLINE_END

}  // namespace npuq::kernels

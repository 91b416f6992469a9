#pragma once

#include <npuq/backends/cpu/kernel.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/scaling.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// What is known of all the multipliers of a kernel. Each allows a shorter form than the one before.
enum class factors : int {
    any,
    below_half,
    small,     ///< from 0 to below 1/4
    moderate,  ///< and at least 2^-23
};

constexpr factors factors_between(multiplier least, multiplier most) {
    if (most.shift < 33 || most.value <= 0) return most.shift < 32 ? factors::any : factors::below_half;
    return least.value > 0 && least.shift <= 53 ? factors::moderate : factors::small;
}

/// The largest magnitude that a vector is rescaled from. It leaves room to add a zero point.
inline constexpr i32 largest_rescaled = 0x7ff00000;

/// npuq::rescale for a vector, with a multiplier for each lane. GCC keeps one that is const in memory.
template <simd::instruction_set Isa>
class rescaler {
    using vector = words<Isa>;

  public:
    /// `shift` is that of the multiplier less 31.
    rescaler(vector value, vector shift, factors known)
        : value_(value),
          down_(known == factors::any ? greater(shift, vector{}) : shift),
          up_(down_ - shift),
          known_(known) {}

    explicit rescaler(multiplier m) : rescaler(splat<Isa>(m.value), splat<Isa>(m.shift - 31), factors_between(m, m)) {}

    /// The result plus `offset`. Without `Negatives`, those that would be below the offset are merely not above it.
    template <bool Negatives = true>
    vector scale(vector x, int offset = 0) const {
        if constexpr (simd::widens_products<Isa>) {
            if (known_ == factors::moderate && abs(offset) < 256) return in_one_step<Negatives>(x, offset);
            if (known_ >= factors::small) return in_one_step<Negatives>(x, 0) + offset;
        }
        vector high = high_multiply(known_ == factors::any ? grown(x) : x);
        // One less takes a negative half away from zero.
        if (Negatives) high += (known_ == factors::any ? high & -down_ : high) >> 31;
        if constexpr (requires { Isa::shift_half_up(high, down_); }) high = Isa::shift_half_up(high, down_);
        else high = (high >> down_) + (shift_down<Isa>(as<i32>(as<u32>(high) << 1), down_) & 1);
        return plus<Isa>(high, offset);
    }

  private:
    /// What this clamps saturates every output anyway.
    vector grown(vector x) const {
        const vector most = splat<Isa>(largest_rescaled) >> up_;
        return greater(lesser(x, most), -most) << up_;
    }

    static vector odd_lanes(vector x) { return as<i32>(as<u64>(x) >> 32); }

    vector high_multiply(vector x) const {
        if constexpr (simd::widens_products<Isa>)
            return Isa::upper_halves((Isa::multiply_even(x, value_) + (1 << 30)) << 1,
                                     (Isa::multiply_even(odd_lanes(x), odd_lanes(value_)) + (1 << 30)) << 1);
        else return Isa::high_multiply(x, value_);
    }

    /// Dividing by 2^31 and then by 2^shift, each rounded down, is one division. So both halves that round, and the
    /// offset, are added to the 64-bit product at once. A negative product gets 2^31 less.
    template <bool Negatives>
    vector in_one_step(vector x, int offset) const {
        using longs = typename Isa::longs;
        const vector rest = down_ - 2;
        const auto upper = reinterpret_cast<longs>(splat<Isa>(2 * offset + 1) << rest);
        const auto product = [](vector a, vector b, longs addend) {
            const longs sum = Isa::multiply_even(a, b) + (addend | 1 << 30);
            return Negatives ? sum - (reinterpret_cast<longs>(a) & 1U << 31) : sum;
        };
        return Isa::upper_halves(product(x, value_, upper << 32),
                                 product(odd_lanes(x), odd_lanes(value_), upper >> 32 << 32)) >>
               (rest + 1);
    }

    vector value_, down_, up_;
    factors known_;
};

/// The end of every quantized kernel: the zero point and the clamp. Stores saturate, so a bound that is the type's own
/// costs nothing.
struct output_range {
    int zero_point = 0;
    clamp_range range;
    flag rectifies{}, bounded_below{}, bounded_above{};

    static constexpr output_range of(element_type type, int zero_point, clamp_range range) {
        return {zero_point, range, range.low >= zero_point, range.low > range_of(type).low,
                range.high < range_of(type).high};
    }
    static constexpr output_range of(element_type type, int zero_point) {
        return of(type, zero_point, range_after(activation::none, type, {}));
    }

    template <simd::instruction_set Isa>
    words<Isa> bound(words<Isa> value) const {
        if (bounded_below) value = greater(value, splat<Isa>(range.low));
        return bounded_above ? lesser(value, splat<Isa>(range.high)) : value;
    }

    template <simd::instruction_set Isa>
    words<Isa> finish(words<Isa> sum, const rescaler<Isa>& by) const {
        return bound<Isa>(rectifies ? by.template scale<false>(sum, zero_point) : by.scale(sum, zero_point));
    }

    constexpr int finish(i64 scaled) const {
        return static_cast<int>(clamp(scaled + zero_point, range.low, range.high));
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/kernel.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/scaling.hpp>

// Turns vectors of 32-bit sums into output values, as TFLite's MultiplyByQuantizedMultiplier and the clamp after it do.
//
// To rescale is to multiply by a real factor, which is given as a `multiplier`. It rounds twice. First the high
// multiply takes `x * value / 2^31` with halves rounded up. Then a right shift by the remaining bits rounds halves away
// from zero. npuq::rescale in quant/multiplier.hpp is the scalar definition, and every form here equals it.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// What is known of all the multipliers of a kernel. Each allows a shorter form than the one before.
enum class factors : int {
    any,
    below_half,  ///< Each is below 1/2, so none needs a left shift.
    small,       ///< Each is from 0 to below 1/4, so both roundings can be done in one step.
    moderate,    ///< Each is also at least 2^-23, so that step can add the zero point too.
};

/// What is known of multipliers that lie from `lowest` to `highest`.
constexpr factors factors_between(multiplier lowest, multiplier highest) {
    // The value of a multiplier that is not zero is from 2^30 to below 2^31, so its shift says how large it is.
    constexpr int min_shift_below_half = 32;
    constexpr int min_shift_small = 33;
    constexpr int max_shift_moderate = 53;
    if (highest.shift < min_shift_below_half) return factors::any;
    if (highest.shift < min_shift_small || highest.value <= 0) return factors::below_half;
    return lowest.value > 0 && lowest.shift <= max_shift_moderate ? factors::moderate : factors::small;
}

/// What is known of two sets of multipliers together.
constexpr factors in_common(factors a, factors b) { return a < b ? a : b; }

/// The largest absolute value that a vector is rescaled from. It leaves room to add a zero point.
inline constexpr i32 largest_rescaled = 0x7ff00000;

/// Applies npuq::rescale to a vector, with a multiplier for each lane. Do not declare one const: GCC then keeps it in
/// memory.
template <simd::instruction_set Isa>
class rescaler {
    using vector = words<Isa>;

  public:
    /// `shift` is what remains after the high multiply: the multiplier's shift less 31. A negative one goes left.
    rescaler(vector value, vector shift, factors known)
        : value_(value),
          down_(known == factors::any ? greater(shift, vector{}) : shift),
          up_(down_ - shift),
          known_(known) {}

    explicit rescaler(multiplier m) : rescaler(splat<Isa>(m.value), splat<Isa>(m.shift - 31), factors_between(m, m)) {}

    /// Rescales `x` and adds `offset`. A caller that clamps at the offset or above, as ReLU does, may turn `Negatives`
    /// off. The result for a negative product is then inexact, but never above the offset.
    template <bool Negatives = true>
    vector scale(vector x, int offset = 0) const {
        if constexpr (has_long_products) {
            if (known_ == factors::moderate && abs(offset) < offset_limit) return in_one_step<Negatives>(x, offset);
            if (known_ >= factors::small) return in_one_step<Negatives>(x, 0) + offset;
        }
        vector high = high_multiply(known_ == factors::any ? shifted_left(x) : x);
        // The shift below rounds halves up. Subtracting one from a negative number makes that away from zero. Lanes
        // that are not shifted right must stay as they are.
        if (Negatives) high += (known_ == factors::any ? high & -down_ : high) >> 31;
        return shifted_right(high, offset);
    }

    /// Applies npuq::rescale_once instead, and adds `offset`. The high multiply then rounds down.
    vector scale_once(vector x, int offset = 0) const {
        if constexpr (has_long_products) {
            if (known_ == factors::moderate && abs(offset) < offset_limit) return in_one_step<false, true>(x, offset);
            if (known_ >= factors::small) return in_one_step<false, true>(x, 0) + offset;
        }
        if (known_ != factors::any) return shifted_right(high_multiply_down(x), offset);
        // A lane that is not shifted right rounds in the high multiply, as it does in `scale`.
        x = shifted_left(x);
        return plus<Isa>(down_ == 0 ? high_multiply(x) : shift_half_up(high_multiply_down(x), down_), offset);
    }

    /// `x * value / 2^31` with halves rounded up. Doubling a 64-bit product puts that in its upper half.
    vector high_multiply(vector x) const {
        if constexpr (simd::widens_products<Isa>)
            return Isa::upper_halves((Isa::multiply_even(x, value_) + (1 << 30)) << 1,
                                     (Isa::multiply_even(Isa::odd_lanes(x), Isa::odd_lanes(value_)) + (1 << 30)) << 1);
        else return Isa::high_multiply(x, value_);
    }

  private:
    static constexpr bool has_long_products = simd::widens_products<Isa> || Isa::description.lanes == 1;

    /// `in_one_step` shifts twice the offset left by up to 20 bits for a moderate factor, and that must fit in a lane
    /// beside the product. Every 8-bit zero point is below this limit.
    static constexpr int offset_limit = 256;

    /// Applies the left shift. Values that would overflow are clamped first, and still saturate every output.
    vector shifted_left(vector x) const {
        const vector limit = splat<Isa>(largest_rescaled) >> up_;
        return greater(lesser(x, limit), -limit) << up_;
    }

    /// Applies the right shift with halves rounded up, and adds `offset`. Helium does both in one high multiply.
    vector shifted_right(vector x, int offset) const {
        if constexpr (requires { Isa::high_multiply_plus(x, x, offset); })
            if (known_ != factors::any && offset != 0)
                return Isa::high_multiply_plus(x, shift_down<Isa>(vector{} + std::numeric_limits<i32>::min(), down_),
                                               offset);
        return plus<Isa>(shift_half_up(x, down_), offset);
    }

    static vector shift_half_up(vector x, vector count) {
        if constexpr (requires { Isa::shift_half_up(x, count); }) return Isa::shift_half_up(x, count);
        else return (x >> count) + (shift_down<Isa>(as<i32>(as<u32>(x) << 1), count) & 1);
    }

    /// `x * value / 2^31`, rounded down. The rounding one has gone up if bit 30 of the product is set.
    vector high_multiply_down(vector x) const {
        if constexpr (requires { Isa::high_multiply_down(x, value_); }) return Isa::high_multiply_down(x, value_);
        else return high_multiply(x) - as<i32>(as<u32>(x) * as<u32>(value_) >> 30 & 1);
    }

    /// Rescales with a single shift. Dividing by 2^31 and then by 2^shift, each rounded down, is one division. So the
    /// halves that both roundings add, and the offset, are added to the 64-bit product at once:
    ///
    ///     (x * value + 2^30 + (2 * offset + 1) * 2^(30 + shift)) / 2^(31 + shift)
    ///
    /// A negative product gets 2^31 less, which makes the second rounding go away from zero. Rounding `Once`
    /// leaves out that and the 2^30.
    template <bool Negatives, bool Once = false>
    vector in_one_step(vector x, int offset) const
        requires simd::widens_products<Isa>
    {
        using longs = typename Isa::longs;
        // The third term lies wholly in the upper 32 bits of the sum, where it is shifted by 32 less.
        const vector upper_shift = down_ - 2;
        const auto upper_terms = reinterpret_cast<longs>(splat<Isa>(2 * offset + 1) << upper_shift);
        const auto numerator = [](vector a, vector b, longs addend) {
            const longs sum = Isa::multiply_even(a, b) + (addend | (Once ? 0 : 1 << 30));
            return Negatives ? sum - (reinterpret_cast<longs>(a) & 1U << 31) : sum;
        };
        const longs odd = numerator(Isa::odd_lanes(x), Isa::odd_lanes(value_), upper_terms >> 32 << 32);
        const longs even = numerator(x, value_, upper_terms << 32);
        return Isa::upper_halves(even, odd) >> (upper_shift + 1);
    }

    /// The same in core registers.
    template <bool Negatives, bool Once = false>
    vector in_one_step(vector x, int offset) const
        requires(Isa::description.lanes == 1)
    {
        const u32 sign = Negatives ? static_cast<u32>(x[0]) & 1U << 31 : 0;
        // Subtracting 2^31 sets that bit of the lower word, and borrows from the upper.
        const i32 upper_terms = ((2 * offset + 1) << (down_[0] - 2)) + (Negatives ? x[0] >> 31 : 0);
        const i64 sum = i64{x[0]} * value_[0] + (i64{upper_terms} << 32 | sign | (Once ? 0U : 1U << 30));
        return vector{static_cast<i32>(sum >> 32)} >> (down_ - 1);
    }

    vector value_;
    vector down_;  ///< The right shift, after the high multiply.
    vector up_;    ///< The left shift, before it. In each lane, at least one of the two is zero.
    factors known_;
};

/// The last stage of every quantized kernel, which adds the output's zero point and clamps. Stores saturate, so a bound
/// that is the type's own costs nothing.
struct output_range {
    int zero_point = 0;
    clamp_range range;
    flag rectifies{};      ///< The clamp removes every negative real value, as ReLU does.
    flag bounded_below{};  ///< The lower bound is tighter than the type's.
    flag bounded_above{};  ///< The upper bound is tighter than the type's.
    flag rounds_once{};    ///< Sums are scaled by `rescale_once`, and not by `rescale`.

    static constexpr output_range of(element_type type, int zero_point, clamp_range range) {
        return {.zero_point = zero_point,
                .range = range,
                .rectifies = range.low >= zero_point,
                .bounded_below = range.low > range_of(type).low,
                .bounded_above = range.high < range_of(type).high};
    }

    /// The stage for an output that has no fused activation.
    static constexpr output_range of(element_type type, int zero_point) {
        return of(type, zero_point, range_after(activation::none, type, {}));
    }

    constexpr output_range rounding_once(bool once) const {
        output_range changed = *this;
        changed.rounds_once = once;
        return changed;
    }

    /// Applies those bounds that a saturating store does not.
    template <simd::instruction_set Isa>
    words<Isa> bound(words<Isa> value) const {
        if (bounded_below) value = greater(value, splat<Isa>(range.low));
        return bounded_above ? lesser(value, splat<Isa>(range.high)) : value;
    }

    /// Rescales a vector of sums, adds the zero point and applies the bounds. The result is ready to store.
    template <simd::instruction_set Isa>
    words<Isa> finish(words<Isa> sum, const rescaler<Isa>& by) const {
        if (rounds_once) return bound<Isa>(by.scale_once(sum, zero_point));
        return bound<Isa>(rectifies ? by.template scale<false>(sum, zero_point) : by.scale(sum, zero_point));
    }

    /// The same for one sum.
    constexpr int finish(i64 sum, multiplier by) const { return finish(rescale(sum, by, rounds_once)); }

    /// Adds the zero point to one value that is already rescaled, and clamps it.
    constexpr int finish(i64 scaled) const {
        return static_cast<int>(clamp(scaled + zero_point, range.low, range.high));
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

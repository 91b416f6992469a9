#pragma once

#include <npuq/ir/graph.hpp>
#include <npuq/ops/integer/clamp.hpp>
#include <npuq/quant/fixed_point.hpp>

namespace npuq::integer {

/// The quotient of two 8-bit inputs, each less its zero point, times a factor. As in TFLite, the dividend is shifted up
/// until it fills 32 bits, multiplied by the reciprocal of the divisor and by the factor, and shifted down again.
struct divide {
    static constexpr std::string_view name = "divide";

    multiplier factor{};
    clamp_range range = no_clamp;

    /// All that depends on the divisor alone.
    struct divisor {
        int sign;     ///< which moves to the dividend
        i32 inverse;  ///< the significand of the reciprocal, in Q0
        int shift;    ///< the last shift, without what the dividend was shifted up by
    };

    /// A divisor of zero stands for any value within half a step of that. It counts as one step.
    NPUQ_PER_ISA constexpr divisor prepare(int b) const {
        // A dividend is shifted up by 23 to 31 bits. So these bounds keep the last shift from 1 to 63, and whatever
        // they change saturates or vanishes anyway.
        constexpr int lowest_shift = -22, highest_shift = 32;
        const auto size = static_cast<u32>(max(abs(b), 1));
        const int leading_zeros = __builtin_clz(size);
        const i64 inverse = 2 * i64{fixed_point::reciprocal(static_cast<i32>(size << (leading_zeros - 1)))};
        return {.sign = b < 0 ? -1 : 1,
                .inverse = static_cast<i32>(min(inverse, 0x7fffffff)),
                .shift = clamp(factor.shift - leading_zeros, lowest_shift, highest_shift)};
    }

    /// `a` is the dividend less its zero point.
    NPUQ_PER_ISA constexpr int apply(int a, const divisor& b, int zero_point) const {
        a *= b.sign;
        const int headroom = __builtin_clrsb(a);
        const i32 product = high_multiply(high_multiply(a << headroom, b.inverse), factor.value);
        // TFLite's rounding takes a zero that it shifts by 32 bits or more up to 1.
        const i64 steps = a == 0 ? (b.shift > 0 ? 1 : 0) : shift_half_away(product, headroom + b.shift);
        return static_cast<int>(clamp(steps + zero_point, range.low, range.high));
    }

    static constexpr bool takes_views(const call& /*c*/) { return true; }

    constexpr text print() const { return format("times ", npuq::print(factor), ", ", npuq::print(range)); }
};

}  // namespace npuq::integer

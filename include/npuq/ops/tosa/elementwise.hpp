#pragma once

#include <npuq/ops/elementwise.hpp>

namespace npuq::op {

/// One of TOSA's elementwise operators, on the stored numbers of any integer types. It is what remains where no pattern
/// fits. A function of one operand takes that twice.
struct tosa_elementwise {
    static constexpr std::string_view name = "TOSA_ELEMENTWISE";
    static constexpr signature takes{.inputs = {2, 2}, .types = all_types};

    enum class function : int {
        add,
        sub,
        maximum,
        minimum,
        product,  ///< shifted right by `shift`, with halves rounded up
        abs,
        negate,
        leading_zeros,
        bit_and,
        bit_or,
        bit_xor,
        bit_not,
        shift_left,
        logical_shift_right,
        shift_right,
        rounding_shift_right,
        rescale,      ///< the second operand is an int64 with the value of a multiplier, and its shift above that
        interpolate,  ///< the second operand is a whole table of 513 int16, and the result has 7 fraction bits
    };

    function what = function::add;
    element_type input_type = element_type::int32, output_type = element_type::int32;
    int shift = 0;
    int input_zero_point = 0, output_zero_point = 0;
    flag input_unsigned{}, output_unsigned{}, rounds_once{};

    constexpr inferred infer(const call& c) const {
        return what == function::interpolate ? inferred{c.input().shape} : infer_broadcast(c);
    }

    static constexpr i64 packed(multiplier m) { return i64{m.shift} << 32 | m.value; }

    /// `second(i)` gives the second operand if i is 0, and entry i of a table. TOSA leaves the results open where they
    /// overflow or where a shift is out of range, and those wrap here.
    NPUQ_PER_ISA constexpr i64 apply(i64 a, const auto& second) const {
        const int spare = 64 - 8 * bytes_of(output_type);
        return unwrapped(a, second) << spare >> spare;
    }

  private:
    NPUQ_PER_ISA constexpr i64 unwrapped(i64 a, const auto& second) const {
        const i64 b = second(0);
        const int distance = static_cast<int>(b & 31);
        switch (what) {
        case function::add: return a + b;
        case function::sub: return a - b;
        case function::maximum: return max(a, b);
        case function::minimum: return min(a, b);
        case function::product: return shift_half_up(a * b, shift);
        case function::abs: return npuq::abs(a);
        case function::negate: return stored(input_zero_point - a);
        case function::leading_zeros: return 32 - bits_in(static_cast<u32>(a));
        case function::bit_and: return a & b;
        case function::bit_or: return a | b;
        case function::bit_xor: return a ^ b;
        case function::bit_not: return ~a;
        case function::shift_left: return a << distance;
        case function::logical_shift_right: return as_unsigned(a) >> distance;
        case function::shift_right: return a >> distance;
        case function::rounding_shift_right: return shift_half_up(a, distance);
        case function::rescale:
            return stored(npuq::rescale((input_unsigned ? as_unsigned(a) : a) - input_zero_point,
                                        {static_cast<i32>(b), static_cast<int>(b >> 32)}, rounds_once));
        case function::interpolate: break;
        }
        const int segment = static_cast<int>(256 + (a >> 7));
        const i64 base = second(segment);
        return base * 128 + (second(segment + 1) - base) * (a & 127);
    }

    NPUQ_PER_ISA constexpr i64 as_unsigned(i64 x) const { return x & (2 * range_of(input_type).high + 1); }

    /// Adds the zero point and saturates.
    NPUQ_PER_ISA constexpr i64 stored(i64 x) const {
        const interval range = range_of(output_type);
        const i64 lift = output_unsigned ? -range.low : 0;
        return clamp(x + output_zero_point, range.low + lift, range.high + lift);
    }
};

}  // namespace npuq::op

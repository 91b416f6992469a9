#pragma once

#include <npuq/backends/ethosu/lowering.hpp>

#include <utility>

namespace npuq::ethosu {

/// 32-bit arithmetic, each result in a new temporary. The NPU ignores the scale of such operations, and only shifts.
/// At most one argument of a call may itself be a call, since compilers differ in the order that they evaluate them.
struct integer_arithmetic {
    /// An operand or a constant. The scalar register has only 16 bits, so constants are read from memory.
    struct value {
        operand tensor;
        i32 constant = 0;

        constexpr value(const operand& given) : tensor(given) {}
        constexpr value(std::integral auto given) : constant(given) {}
    };

    const lowering& to;

    /// Shifts round halves up.
    constexpr void apply(operation op, const value& first, const value& second, const operand& out) const {
        const operand a = first.tensor.at.exists() ? first.tensor : to.plan.scalar(element_type::int32, first.constant);
        const operand b =
            second.tensor.at.exists() ? second.tensor : to.plan.scalar(element_type::int32, second.constant);
        if (op.is(elementwise_mode::shr)) op.rounding = rounding_mode::natural;
        to.combine(op, a, b, out);
    }

    /// The result has the shape of the first operand that is not a constant.
    constexpr operand apply(elementwise_mode mode, const value& a, const value& b, int shift = 0) const {
        const operand result =
            to.plan.temporary(element_type::int32, a.tensor.at.exists() ? a.tensor.shape : b.tensor.shape);
        apply(elementwise(mode, {1, shift}), a, b, result);
        return result;
    }

    constexpr operand add(const value& a, const value& b) const { return apply(elementwise_mode::add, a, b); }
    constexpr operand subtract(const value& a, const value& b) const { return apply(elementwise_mode::sub, a, b); }
    constexpr operand multiply(const value& a, const value& b, int shift = 0) const {
        return apply(elementwise_mode::mul, a, b, shift);
    }
    constexpr operand at_most(const value& a, const value& b) const { return apply(elementwise_mode::min, a, b); }
    constexpr operand at_least(const value& a, const value& b) const { return apply(elementwise_mode::max, a, b); }

    /// The elements of any integer type, less their zero point. The NPU subtracts only that of 8-bit data by itself.
    constexpr operand centered(const operand& x) const {
        const int later = bytes_of(x.type) == 1 ? 0 : x.zero_point;
        operand wide = x.with_zero_point(x.zero_point - later);
        if (x.type != element_type::int32) {
            const operand narrow = std::exchange(wide, to.plan.temporary(element_type::int32, x.shape));
            to.map(elementwise(elementwise_mode::mul), narrow, 1, wide);
        }
        return later == 0 ? wide : subtract(wide, later);
    }

    /// npuq::rescale, into a quantized output.
    constexpr void rescale(const operand& x, multiplier m, const operand& out, bool once = false) const {
        apply(elementwise(elementwise_mode::mul, {1, m.shift}, once), x, m.value, out);
    }

    constexpr operand leading_zeros(const operand& a) const {
        const operand result = to.plan.temporary(element_type::int32, a.shape);
        to.map(elementwise(elementwise_mode::clz), a, result);
        return result;
    }
};

}  // namespace npuq::ethosu

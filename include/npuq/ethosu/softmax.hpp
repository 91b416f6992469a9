#pragma once

#include <npuq/ethosu/common_rules.hpp>
#include <npuq/ops/softmax.hpp>

namespace npuq::ethosu {

constexpr auto support_rules(const op::softmax& /*op*/) { return rule_list(rules::data_types<1>, rules::depth); }

/// 32-bit arithmetic, each result in a new temporary. The NPU ignores the scale of such operations, and only shifts.
/// At most one argument of a call may itself be a call, since compilers differ in the order that they evaluate them.
struct integer_arithmetic {
    /// An operand or a constant.
    struct value {
        operand tensor;
        i32 constant = 0;

        constexpr value(const operand& given) : tensor(given) {}
        constexpr value(std::integral auto given) : constant(given) {}
    };

    const lowering& to;

    constexpr operand apply(elementwise_mode mode, const value& first, const value& second, int shift = 0) const {
        const operand a = first.tensor.at.exists() ? first.tensor : to.constant(first.constant);
        const operand b = second.tensor.at.exists() ? second.tensor : to.constant(second.constant);
        const operand result = to.temporary(element_type::int32, first.tensor.at.exists() ? a.shape : b.shape);
        operation op = elementwise(mode);
        op.output_scale = {1, shift};
        if (mode == elementwise_mode::shr) op.rounding = rounding_mode::natural;
        to.combine(op, a, b, result);
        return result;
    }

    constexpr operand add(const value& a, const value& b) const { return apply(elementwise_mode::add, a, b); }
    constexpr operand subtract(const value& a, const value& b) const { return apply(elementwise_mode::sub, a, b); }
    constexpr operand multiply(const value& a, const value& b, int shift) const {
        return apply(elementwise_mode::mul, a, b, shift);
    }
    constexpr operand at_most(const value& a, const value& b) const { return apply(elementwise_mode::min, a, b); }

    constexpr operand leading_zeros(const operand& a) const {
        const operand result = to.temporary(element_type::int32, a.shape);
        to.map(elementwise(elementwise_mode::clz), a, result);
        return result;
    }

    /// Of each row of a matrix, as a vector.
    constexpr operand row_sums(const operand& matrix) const {
        const operand sums = to.temporary(element_type::int32, {matrix.shape[0], 1});
        to.add(pooling(pooling_mode::reduce_sum), feature_map::of(matrix), feature_map::of(sums));
        return sums.reshaped({matrix.shape[0]});
    }
};

/// The largest element of each row of a matrix, as a column: a pool over an image with one channel.
constexpr operand row_maxima(const operand& matrix, const lowering& to) {
    const int rows = matrix.shape[0], length = matrix.shape[1];
    const operand maxima = to.temporary(matrix.type, {rows, 1}, matrix.zero_point);
    operation op = pooling(pooling_mode::max);
    op.rows = {rows, rows}, op.columns = {length, 1, length};
    to.add(op, feature_map::of(matrix.reshaped({rows, length, 1})), feature_map::of(maxima.reshaped({rows, 1, 1})));
    return maxima;
}

/// fixed_point::reciprocal, step by step.
constexpr operand reciprocal(const operand& d, const integer_arithmetic& on) {
    using namespace fixed_point;
    operand estimate = on.add(on.multiply(d, reciprocal_slope, 31), reciprocal_intercept);
    for (int step = 0; step < reciprocal_steps; ++step) {
        const operand error = on.subtract(one_in_q2, on.multiply(estimate, d, 31));
        estimate = on.add(estimate, on.multiply(on.multiply(estimate, error, 31), 4, 0));
    }
    return estimate;
}

/// Sums rows of any length without overflow, by holding the total at the limit after every part.
constexpr operand softmax_sums(const operand& terms, const integer_arithmetic& on) {
    constexpr int part = 2048;
    const int length = terms.shape[1];
    if (length < 2 * part) return on.row_sums(terms);
    integer_arithmetic::value total = 0;
    for (int first = 0; first < length; first += part)
        total = on.at_most(on.add(on.row_sums(terms.slice(1, first, least(part, length - first))), total),
                           op::softmax::largest_sum);
    return total.tensor;
}

/// The arithmetic of kernels::softmax, on a matrix of rows.
constexpr void lower_softmax(const operand& in, const operand& out, const list<i32>& table, const lowering& to) {
    constexpr int sum_bits = op::softmax::sum_bits;
    const integer_arithmetic on{to};
    const shape column{in.shape[0], 1};

    // The difference from the maximum, plus a zero point of 127, indexes the table as an int8.
    const operand exponentials = to.temporary(element_type::int32, in.shape);
    operation look_up = elementwise(elementwise_mode::sub);
    look_up.table = to.plan.constant(to.plan.g.keep(table));
    to.combine(look_up, in, row_maxima(in, to), exponentials.with_zero_point(127));

    const operand sum = softmax_sums(on.apply(elementwise_mode::shr, exponentials, sum_bits), on);
    const operand headroom = on.leading_zeros(sum);
    const operand half = reciprocal(on.apply(elementwise_mode::shl, sum, on.subtract(headroom, 1)), on);

    // TFLite doubles the reciprocal with saturation. That can show only if an exponential lies exactly on a tie.
    bool tie = false;
    for (const i32 value : table) tie = tie || (value > 1 << 30 && value % (1 << 22) == 0);
    const operand inverse = tie ? on.add(half, on.at_most(half, (1 << 30) - 1)) : half;
    const operand shares = on.multiply(exponentials, inverse.reshaped(column), tie ? 31 : 30);
    operation finish = elementwise(elementwise_mode::shr);
    finish.rounding = rounding_mode::natural;
    to.combine(finish, shares, on.subtract(sum_bits + 23, headroom).reshaped(column), out);
}

constexpr void lower(const op::softmax& op, const call& c, const lowering& to) {
    const int length = c.input().shape.from_end(1), rows = c.input().elements() / length;
    const operand in = to.input(c).reshaped({rows, length}), out = to.output(c).reshaped({rows, length});
    const list<i32> table = op.exponentials(c);
    const int most = least(largest_extent, limits::tensor_bytes / 4 / length);
    for (int first = 0; first < rows; first += most)
        lower_softmax(in.slice(0, first, least(most, rows - first)), out.slice(0, first, least(most, rows - first)),
                      table, to);
}

}  // namespace npuq::ethosu

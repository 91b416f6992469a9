#pragma once

#include <npuq/backends/ethosu/reduction.hpp>
#include <npuq/quant/fixed_point.hpp>

// The arithmetic of kernels::softmax, on a matrix of rows.
namespace npuq::ethosu {

/// Sums of 8-bit exponentials overflow from this length on.
inline constexpr int overflowing_row = 1 << integer::softmax::sum_bits;

/// As a column. A pool takes a step for each value. Among many rows it is faster to keep the larger of the lower and
/// the upper half of each, until one value is left.
constexpr operand row_maxima(const lowering& to, const operand& matrix) {
    constexpr int fewest_rows = 32, fewest_elements = 512;
    const int rows = matrix.shape[0];
    if (rows >= fewest_rows && matrix.shape.elements() >= fewest_elements) {
        operand left = matrix.with_zero_point(0);
        while (left.shape[1] > 1) {
            const int length = left.shape[1], half = divide_up(length, 2);
            const operand larger = to.plan.temporary(matrix.type, {rows, half});
            to.combine(elementwise(elementwise_mode::max), left.slice(1, 0, half), left.slice(1, length - half, half),
                       larger);
            left = larger;
        }
        return left.with_zero_point(matrix.zero_point);
    }
    const operand maxima = to.plan.temporary(matrix.type, {rows, 1}, matrix.zero_point);
    pool_middle(to, pooling(pooling_mode::max), matrix.split(1, 1), maxima);
    return maxima;
}

/// As a vector, along which the NPU works fastest.
constexpr operand row_sums(const lowering& to, const operand& matrix) {
    const operand sums = to.plan.temporary(element_type::int32, {matrix.shape[0], 1});
    sum_depth(to, pooling(pooling_mode::reduce_sum), matrix, sums);
    return sums.reshaped({matrix.shape[0]});
}

/// From a sum of 512 on every 8-bit output is the lowest, so long rows are summed in parts and held at twice that.
constexpr operand bounded_sums(const integer_arithmetic& on, const operand& terms) {
    constexpr int part = overflowing_row / 2, bound = 1024 << (31 - integer::softmax::sum_bits);
    const int length = terms.shape[1];
    if (length < overflowing_row) return row_sums(on.to, terms);
    integer_arithmetic::value total = 0;
    for (int first = 0; first < length; first += part)
        total = on.at_most(on.add(row_sums(on.to, terms.slice(1, first, min(part, length - first))), total), bound);
    return total.tensor;
}

/// fixed_point::reciprocal, step by step.
constexpr operand reciprocal(const integer_arithmetic& on, const operand& d) {
    using namespace fixed_point;
    operand estimate = on.add(on.multiply(d, reciprocal_slope, 31), reciprocal_intercept);
    for (int step = 0; step < reciprocal_steps; ++step) {
        const operand error = on.subtract(one_in_q2, on.multiply(estimate, d, 31));
        estimate = on.add(estimate, on.multiply(on.multiply(estimate, error, 31), 4));
    }
    return estimate;
}

/// The int32 entry of a LUT for the difference of each 8-bit value from its row's maximum. That difference, plus a zero
/// point of 127, indexes the table as an int8.
constexpr operand look_up_gaps(const lowering& to, const operand& in, const operand& maxima, address lut) {
    const operand entries = to.plan.temporary(element_type::int32, in.shape);
    operation look_up = elementwise(elementwise_mode::sub);
    look_up.lut = lut;
    to.combine(look_up, in, maxima, entries.with_zero_point(127));
    return entries;
}

constexpr void softmax_of_bytes(const lowering& to, const integer::softmax& op, const operand& in, const operand& out) {
    constexpr int sum_bits = integer::softmax::sum_bits;
    const integer_arithmetic on{to};
    const shape column{in.shape[0], 1};

    const operand maxima = row_maxima(to, in);
    const operand exponentials = look_up_gaps(to, in, maxima, to.plan.constant(op.exponentials.as_blob()));

    const operand sum = bounded_sums(on, on.apply(elementwise_mode::shr, exponentials, sum_bits));
    const operand headroom = on.leading_zeros(sum);
    const operand half = reciprocal(on, on.apply(elementwise_mode::shl, sum, on.subtract(headroom, 1)));

    // TFLite doubles the reciprocal with saturation. That can show only if an exponential lies exactly on a tie.
    const int out_bits = 8 * bytes_of(out.type);
    bool tie = false;
    const byte_view table = to.plan.g.bytes(op.exponentials.as_blob());
    for (int i = 255; i >= 0 && table.element<i32>(i) > 1 << 30; --i)
        tie = tie || table.element<i32>(i) % (1 << (30 - out_bits)) == 0;
    const operand inverse = tie ? on.add(half, on.at_most(half, (1 << 30) - 1)) : half;
    const operand shares = on.multiply(exponentials, inverse.reshaped(column), tie ? 31 : 30);
    const operand shift = on.subtract(sum_bits + 31 - out_bits, headroom).reshaped(column);
    // Vela gives a 16-bit output no zero point, and adds that apart.
    if (out_bits == 8) on.apply(elementwise(elementwise_mode::shr), shares, shift, out);
    else
        on.apply(elementwise(elementwise_mode::add), on.apply(elementwise_mode::shr, shares, shift), out.zero_point,
                 out.with_zero_point(0));
}

/// The LUTs for rows of two 8-bit values, whose results depend only on how far the one lies below the other. Each has
/// an entry for every difference from -255 to 0, or from 0 to 255.
struct pair_luts {
    list<int> behind, ahead;

    /// This takes the steps of kernels::softmax. `ahead` has the lowest result for no difference, which `behind` holds.
    static constexpr pair_luts of(byte_view exponentials, int lowest) {
        constexpr int sum_bits = integer::softmax::sum_bits, entries = 256, top = entries - 1;
        pair_luts luts{list<int>(entries, lowest), list<int>(entries, lowest + top)};
        const i64 larger = exponentials.element<i32>(top);
        // The results move apart as the difference grows, so they stay saturated once they are.
        for (int gap = 0; gap < entries; ++gap) {
            const i64 smaller = exponentials.element<i32>(top - gap);
            const i64 sum = shift_half_up(larger, sum_bits) + shift_half_up(smaller, sum_bits);
            const int headroom = 32 - bits_in(static_cast<u64>(sum));
            const i64 inverse =
                min(2 * i64{fixed_point::reciprocal(static_cast<i32>(sum << (headroom - 1)))}, 0x7fffffff);
            const auto share = [&](i64 exponential) {
                const i64 steps = shift_half_up(shift_half_up(inverse * exponential, 31), sum_bits + 31 - 8 - headroom);
                return lowest + static_cast<int>(min(steps, top));
            };
            luts.behind[top - gap] = share(smaller);
            luts.ahead[gap] = gap == 0 ? lowest : share(larger);
            if (luts.behind[top - gap] == lowest && luts.ahead[gap] == lowest + top) break;
        }
        return luts;
    }
};

/// A difference has nine bits and a LUT takes eight. So each sign gets a subtraction whose clamp drops the other sign,
/// and the result is the larger of the two.
constexpr void softmax_of_pairs(const lowering& to, const integer::softmax& op, const operand& in, const operand& out) {
    const interval stored = range_of(out.type);
    const pair_luts luts = pair_luts::of(to.plan.g.bytes(op.exponentials.as_blob()), static_cast<int>(stored.low));
    const operand others = to.plan.temporary(in.type, in.shape, in.zero_point);
    for (const int column : {0, 1}) copy(to, in.slice(1, column, 1), others.slice(1, 1 - column, 1));
    const auto look_up = [&](const list<int>& entries, i64 no_difference) {
        const operand result = to.plan.temporary(out.type, out.shape);
        operation difference = elementwise(elementwise_mode::sub);
        difference.lut = to.plan.constant(entries, 1);
        to.combine(difference, in, others, result.with_zero_point(static_cast<int>(no_difference)));
        return result;
    };
    const operand behind = look_up(luts.behind, stored.high);
    const operand ahead = look_up(luts.ahead, stored.low);
    to.combine(elementwise(elementwise_mode::max), behind, ahead, out.with_zero_point(0));
}

constexpr void softmax_of_int16(const lowering& to, const integer::softmax& form, const operand& in,
                                const operand& out) {
    const integer_arithmetic on{to};
    const shape column{in.shape[0], 1};
    const auto look_up = [&](pool_range table, const operand& x, i32 offset) {
        const operand result = to.plan.temporary(element_type::int16, x.shape);
        operation op = elementwise(elementwise_mode::add);
        op.lut = to.plan.constant(table.as_blob());
        on.apply(op, x, offset, result);
        return result;
    };
    const operand below = to.plan.temporary(element_type::int32, in.shape);
    const operand stored = in.with_zero_point(0);  // which no difference depends on
    to.combine(elementwise(elementwise_mode::sub), stored, row_maxima(to, stored), below);
    // The table ends 65535 below the maximum. With a steep factor, both operands are bounded so that their product
    // fits.
    constexpr multiplier steep = to_multiplier(16384.0), steepest = to_multiplier(65536.0);
    const operand gaps = form.factor.shift <= steep.shift ? on.at_least(below, -4) : below;
    const multiplier factor = form.factor.shift <= steepest.shift ? steepest : form.factor;
    const operand exponentials = look_up(form.exponentials, on.multiply(gaps, factor.value, factor.shift), 32767);

    const operand sum = row_sums(to, exponentials), headroom = on.leading_zeros(sum);
    const operand normalized =
        on.apply(elementwise_mode::shr, on.apply(elementwise_mode::shl, sum, on.subtract(headroom, 1)), 14);
    const operand shares = on.multiply(exponentials, look_up(form.reciprocals, normalized, -98304).reshaped(column));
    on.apply(elementwise(elementwise_mode::shr), shares, on.subtract(31, headroom).reshaped(column), out);
}

/// Each value needs eight bytes of temporaries, so many rows go in parts. Each part takes some thirty kernels, and so
/// there are few parts, and none so small that starting its kernels would take more than a twentieth of its time.
constexpr void lower(const integer::softmax& op, const call& /*c*/, const lowering& to) {
    const int length = to.input().shape.from_end(1), rows = to.input().shape.elements() / length;
    if (length == 2 && bytes_of(to.output().type) == 1 && to.input().type == to.output().type)
        return softmax_of_pairs(to, op, to.input().reshaped({rows, length}), to.output().reshaped({rows, length}));
    constexpr int fewest_elements = 8192, most_parts = 8;
    const int parts = clamp(rows * length / fewest_elements, 1, most_parts);
    const int most = min(divide_up(rows, parts), min(largest_extent, limits::tensor_bytes / 4 / length));
    for (int first = 0; first < rows; first += most) {
        const auto part = [&](const operand& x) {
            return x.reshaped({rows, length}).slice(0, first, min(most, rows - first));
        };
        if (to.input().type == element_type::int16) softmax_of_int16(to, op, part(to.input()), part(to.output()));
        else softmax_of_bytes(to, op, part(to.input()), part(to.output()));
    }
}

}  // namespace npuq::ethosu

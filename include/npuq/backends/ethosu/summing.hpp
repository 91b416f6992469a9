#pragma once

#include <npuq/backends/ethosu/integer_arithmetic.hpp>
#include <npuq/ops/summing.hpp>

// ADD_N and CUMSUM, in 32-bit arithmetic.
namespace npuq::ethosu {

constexpr void finish_sum(const integer_arithmetic& on, const call& c, int terms, const operand& sum) {
    const operand out = on.to.output().reshaped(sum.shape);
    if (out.type == element_type::int32) return copy(on.to, sum, out);
    const sum_rescaling rescaling = sum_rescaling::of(c, terms);
    on.rescale(on.multiply(sum, 1 << rescaling.headroom), rescaling.factor, out);
}

/// On int8.
constexpr void lower(const op::add_n& /*op*/, const call& c, const lowering& to) {
    const integer_arithmetic on{to};
    operand sum = on.centered(to.input());
    for (int i = 1; i < c.input_count(); ++i) sum = on.add(sum, on.centered(to.input(i)));
    finish_sum(on, c, c.input_count(), sum);
}

/// Each round adds to every sum the one that ends where it begins, which doubles the `span` of inputs that it covers.
constexpr void lower(const op::cumsum& op, const call& c, const lowering& to) {
    const integer_arithmetic on{to};
    const shape merged = op.merged_shape(c);
    const int length = merged[1];
    // Positions count in the direction of the sums.
    const auto part = [&](const operand& x, int first, int count) {
        return x.slice(1, op.reverse ? length - first - count : first, count);
    };
    const operand terms = on.centered(to.input().reshaped(merged));
    operand sums = terms;
    for (int span = 1; span < length; span *= 2) {
        const operand longer = to.plan.temporary(element_type::int32, merged);
        copy(to, part(sums, 0, span), part(longer, 0, span));
        on.apply(elementwise(elementwise_mode::add), part(sums, 0, length - span), part(sums, span, length - span),
                 part(longer, span, length - span));
        sums = longer;
    }
    if (op.exclusive) sums = on.subtract(sums, terms);
    finish_sum(on, c, length, sums);
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/ethosu/softmax.hpp>
#include <npuq/ops/log_softmax.hpp>
#include <npuq/quant/logarithm.hpp>

namespace npuq::ethosu {

/// What fixed_point::logarithm asks for.
struct logarithm_arithmetic : integer_arithmetic {
    constexpr operand shift_left(const value& a, const value& b) const { return apply(elementwise_mode::shl, a, b); }
    constexpr operand reciprocal(const operand& d) const { return ethosu::reciprocal(*this, d); }
};

/// The arithmetic of kernels::log_softmax, on a matrix of rows. It is a template so that only a model that has the
/// operator instantiates the logarithm.
template <std::derived_from<lowering> Context>
constexpr void lower(const op::log_softmax& /*op*/, const call& c, const Context& to) {
    const int length = c.input().shape.from_end(1);
    const shape matrix{c.input().elements() / length, length};
    const operand in = to.input().reshaped(matrix), maxima = row_maxima(to, in);
    const logarithm_arithmetic on{{to}};

    const operand exponentials = look_up_gaps(to, in, maxima, to.plan.constant(op::softmax{}.exponentials(c)));
    const operand sums = row_sums(to, on.apply(elementwise_mode::shr, exponentials, integer::softmax::sum_bits));
    const operand logarithms = fixed_point::logarithm(on, sums).reshaped(matrix.with(1, 1));
    const operand differences = look_up_gaps(to, in, maxima, to.plan.constant(op::log_softmax::differences(c)));
    on.apply(elementwise(elementwise_mode::shr), on.subtract(differences, logarithms), op::log_softmax::output_shift,
             to.output().reshaped(matrix));
}

}  // namespace npuq::ethosu

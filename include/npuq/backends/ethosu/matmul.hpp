#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/reduction.hpp>
#include <npuq/ops/matmul.hpp>

namespace npuq::ethosu {

constexpr auto support_rules(const op::batch_matmul& /*op*/) {
    using Op = op::batch_matmul;
    return rule_list(
        rule{"matmul_types", "the second matrix must be constant int8, or both must be int8",
             [](const call& c, interval) {
        return unless(Op::has_weights(c) || c.input().type == element_type::int8, "they are ", name_of(c.input().type));
    }},
        rule{"matmul_depth",
             "each result must sum at most {high} products",
             [](const call& c, interval limit) {
        return unless(limit.contains(c.as<Op>().depth(c)), "it sums ", c.as<Op>().depth(c));
    },
             {1, 32768}},
        rule{"matmul_size",
             "each side of the result must be at most 65536, and its batches times its shorter side at most {high}",
             [](const call& c, interval limit) {
        const shape& out = c.output().shape;
        const int longer = max(out.from_end(1), out.from_end(2));
        return unless(longer <= largest_extent && limit.contains(out.elements() / longer), "it is ", out);
    },
             {1, 16384}});
}

/// The NPU's multipliers take only constant weights. So each row of the smaller matrix is multiplied with all rows of
/// the other, element by element, and those are summed. The inputs are [..., rows, depth] and [..., columns, depth].
constexpr void multiply_matrices(const lowering& to, multiplier factor, operand a, operand b, operand out) {
    if (out.shape.from_end(1) > out.shape.from_end(2)) std::swap(a, b), out = out.transposed();
    const shape batches = out.shape.without(out.shape.rank() - 1).without(out.shape.rank() - 2);
    const auto batched = [&](operand x) {
        if (!x.has_dense_pixels()) x = made_dense(to, x);
        return x.broadcast(
            batches.inserted(batches.rank(), x.shape.back()).inserted(batches.rank(), x.shape.from_end(2)));
    };
    a = batched(a), b = batched(b);
    for (int batch = 0; batch < batches.elements(); ++batch) {
        const auto matrix = [&](operand x) {
            for (int axis = 0; axis < batches.rank(); ++axis)
                x = x.pick(0, batch / batches.product(axis + 1, batches.rank()) % batches[axis]);
            return x;
        };
        const operand rows = matrix(a), products = to.plan.temporary(element_type::int32, rows.shape);
        for (int column = 0; column < out.shape.back(); ++column) {
            to.combine(elementwise(elementwise_mode::mul), rows, matrix(b).pick(0, column), products);
            sum_depth(to, pooling(pooling_mode::reduce_sum, to_register(factor)), products,
                      matrix(out).slice(1, column, 1));
        }
    }
}

}  // namespace npuq::ethosu

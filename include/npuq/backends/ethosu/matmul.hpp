#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/reduction.hpp>

namespace npuq::ethosu {

/// The NPU's multipliers take only constant weights. So each row of the smaller matrix is multiplied with all rows of
/// the other, element by element, and those are summed.
constexpr void lower(const integer::matmul& op, const call& /*c*/, const lowering& to) {
    operand a = op.as_rows(to.input(0), 0), b = op.as_rows(to.input(1), 1), out = to.output();
    if (out.shape.from_end(1) > out.shape.from_end(2)) {
        std::swap(a, b);
        out = out.transposed();
    }
    const shape batches = out.shape.without(out.shape.rank() - 1).without(out.shape.rank() - 2);
    const auto batched = [&](operand x) {
        if (!x.has_dense_pixels()) x = made_dense(to, x);
        return x.broadcast(
            batches.inserted(batches.rank(), x.shape.back()).inserted(batches.rank(), x.shape.from_end(2)));
    };
    a = batched(a);
    b = batched(b);
    for (int batch = 0; batch < batches.elements(); ++batch) {
        const auto matrix = [&](operand x) {
            for (int axis = 0; axis < batches.rank(); ++axis)
                x = x.pick(0, batch / batches.product(axis + 1, batches.rank()) % batches[axis]);
            return x;
        };
        const operand rows = matrix(a), products = to.plan.temporary(element_type::int32, rows.shape);
        for (int column = 0; column < out.shape.back(); ++column) {
            to.combine(elementwise(elementwise_mode::mul), rows, matrix(b).pick(0, column), products);
            sum_depth(to, pooling(pooling_mode::reduce_sum, to_register(op.factor), op.rounds_once), products,
                      matrix(out).slice(1, column, 1));
        }
    }
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/ops/operator.hpp>

namespace npuq {

/// The cycles that three parts of an NPU would need for some work if each were never idle. They work side by side, so
/// the slowest sets a floor under the estimate.
struct cycle_floor {
    i64 multipliers = 0, output_stage = 0;
    i64 flash = 0;  ///< to read each constant once

    constexpr i64 computing() const { return max(multipliers, output_stage); }
    constexpr i64 cycles() const { return max(computing(), flash); }
};

namespace host {

/// The products of data and constant weights in a convolution or a dense layer. Other operators give 0.
constexpr i64 weighted_products_in(const call& c) {
    const auto kernel_size = [](const filter& f) { return i64{f.kernel_area()} * f.depth; };
    i64 products = 0;
    if (c.n.is<integer::convolution>()) {
        products = c.output().elements() * kernel_size(c.as<integer::convolution>().weights);
    } else if (c.n.is<integer::transposed_convolution>()) {
        const auto op = c.as<integer::transposed_convolution>();
        products = c.output().elements() * kernel_size(op.weights) / (i64{op.stride.height} * op.stride.width);
    } else if (c.n.is<integer::weighted_matmul>()) {
        const bool transposed = c.as<integer::weighted_matmul>().product.first_transposed;
        products = i64{c.output().elements()} * c.input().shape.from_end(transposed ? 2 : 1);
    }
    return products;
}

/// The products of 8-bit numbers that an integer operator needs. A product with 16-bit data counts twice.
constexpr i64 products_in(const call& c) {
    const i64 products = weighted_products_in(c);
    return products == 0 ? 0 : products * bytes_of(c.input().type);
}

/// Of one integer operator, without its constants. A move counts nothing, since it may be a view.
constexpr cycle_floor floor_of(const call& c, i64 multipliers) {
    // The output stage gives at best one result in a cycle for so many multipliers.
    constexpr int multipliers_for_a_result = 64;
    bool computes = false;
    visit(integer::operators{}, c.n, [&]<class Op>(const Op&) { computes = !moving_operator<Op>; });
    if (!computes) return {};
    return {.multipliers = products_in(c) / multipliers,
            .output_stage = i64{c.output().elements()} * multipliers_for_a_result / multipliers};
}

}  // namespace host
}  // namespace npuq

#pragma once

#include <npuq/cpu/lowering.hpp>
#include <npuq/ops/softmax.hpp>

#include <bit>
#include <limits>

namespace npuq::kernels {

/// Operands: input, output, the table of exponentials.
struct softmax {
    static constexpr std::string_view name = "softmax";
    static constexpr int variants = 2;

    int rows = 1, depth = 1;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        constexpr int lowest = std::numeric_limits<T>::min(), sum_bits = op::softmax::sum_bits;
        const T* in = memory.get<T>(0);
        T* out = memory.get<T>(1);
        for (int row = 0; row < rows; ++row, in += depth, out += depth) {
            int top = lowest;
            for (int i = 0; i < depth; ++i) top = greatest(top, in[i]);
            const i32* exponential = memory.get<i32>(2);
            i64 total = 0;
            for (int i = 0; i < depth; ++i) total += shift_half_up(exponential[255 - top + in[i]], sum_bits);
            const auto sum = static_cast<u32>(least(total, op::softmax::largest_sum));
            const int headroom = std::countl_zero(sum);
            const auto inverse = static_cast<i32>(
                least(2 * i64{fixed_point::reciprocal(static_cast<i32>(sum << (headroom - 1)))}, 0x7fffffff));
            for (int i = 0; i < depth; ++i) {
                const i64 share =
                    shift_half_up(high_multiply(inverse, exponential[255 - top + in[i]]), sum_bits + 23 - headroom);
                out[i] = static_cast<T>(least(share, 255) + lowest);
            }
        }
    }
};

constexpr void lower(const op::softmax& op, const call& c, lowering& to) {
    const int depth = c.input().shape.from_end(1);
    to.plan.add_step(softmax{c.input().elements() / depth, depth},
                     {to.input(c).at, to.output(c).at, to.plan.constant(to.plan.g.keep(op.exponentials(c)))},
                     variant_for(c.input().type));
}

}  // namespace npuq::kernels

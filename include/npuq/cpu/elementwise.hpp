#pragma once

#include <npuq/cpu/lowering.hpp>
#include <npuq/cpu/requantize.hpp>
#include <npuq/ops/elementwise.hpp>

namespace npuq::kernels {

/// Applies a function of two quantized vectors, with broadcasting. Operands: output, first input, second input.
template <named Function>
struct pairwise {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = quantized_variants;

    plan::nest loops;  ///< the innermost has stride 1, or 0 for an input
    int first_zero_point = 0, second_zero_point = 0;
    Function function;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        const auto apply = function.template prepare<Isa>();
        const int inner = loops.extents.rank() - 1;
        const auto read = [](const T* row, bool moves, int i, int count) {
            return moves ? Isa::load(row + i, count) : splat<Isa>(*row);
        };
        loops.for_each_outer(inner, [&](plan::nest::offsets at) {
            T* out = memory.get<T>(0) + at.output;
            const T *a = memory.get<T>(1) + at.first, *b = memory.get<T>(2) + at.second;
            for_each_vector<Isa>(loops.extents[inner], [&](int i, int count) {
                Isa::store(out + i,
                           apply(read(a, loops.strides[1][inner] != 0, i, count) - first_zero_point,
                                 read(b, loops.strides[2][inner] != 0, i, count) - second_zero_point),
                           count);
            });
        });
    }
};

struct scaled_sum {
    static constexpr std::string_view name = "scaled_sum";

    sum_scaling scaling;
    output_range output;

    template <simd::instruction_set Isa>
    auto prepare() const {
        return [*this, first = rescaler<Isa>{scaling.first}, second = rescaler<Isa>{scaling.second},
                result = rescaler<Isa>{scaling.result}](words<Isa> a, words<Isa> b) {
            // The operand with the larger scale is only halved.
            const auto bring = [&](words<Isa> x, multiplier m, const rescaler<Isa>& scale) {
                return m == to_multiplier(0.5) ? x << (scaling.headroom - 1) : scale(x << scaling.headroom);
            };
            return output.finish(bring(a, scaling.first, first) + bring(b, scaling.second, second), result);
        };
    }
};

template <named Function>
constexpr void add_pairwise(const Function& function, const operand& a, const operand& b, const operand& out,
                            lowering& to) {
    to.plan.add_step(pairwise<Function>{plan::broadcast_nest(out, a, b).merged(), a.zero_point, b.zero_point, function},
                     {out.at, a.at, b.at}, variant_for(out.type));
}

constexpr void lower(const op::add& op, const call& c, lowering& to) {
    const tensor_info& out = c.output();
    add_pairwise(
        scaled_sum{sum_scaling::of(c), {out.zero_point(), range_after(op.activation, out.type, out.quant.first)}},
        to.input(c, 0), to.input(c, 1), to.output(c), to);
}

}  // namespace npuq::kernels

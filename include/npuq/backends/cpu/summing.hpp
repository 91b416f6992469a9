#pragma once

#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/summing.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// CUMSUM along the middle axis of [outer, length, inner]. The variants are int8, int32, int64 and float32.
/// Operands: output, input.
struct running_sum {
    static constexpr std::string_view name = "running_sum";
    static constexpr int variants = 4;
    static constexpr int skipped_variants = quantized_variants - 1;

    op::cumsum form;
    int outer = 1, length = 1, inner = 1;
    int input_zero_point = 0;
    sum_rescaling rescaling{};
    output_range output{};

    static constexpr running_sum of(const op::cumsum& form, const shape& merged, const call& c) {
        running_sum k{form, merged[0], merged[1], merged[2]};
        if (c.input().type != element_type::int8) return k;
        k.input_zero_point = c.input().zero_point();
        k.rescaling = sum_rescaling::of(c, k.length);
        k.output = output_range::of(element_type::int8, c.output().zero_point());
        return k;
    }

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant == 0 ? 0 : Variant + skipped_variants>;
        T* const out = memory.get<T>(0);
        const T* const in = memory.get<T>(1);
        if constexpr (Variant == 0)
            form.scan(outer, length, inner, [&](int at) { return i64{in[at] - input_zero_point}; },
                      [&](int at, i64 sum) { out[at] = static_cast<T>(output.finish(rescaling(sum))); });
        else form.scan(outer, length, inner, [&](int at) { return in[at]; }, [&](int at, T sum) { out[at] = sum; });
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::cumsum& op, const call& c, const lowering& to) {
    to.add_step(running_sum::of(op, op.merged_shape(c), c), {to.output().at, to.input().at},
                max(variant_for(c.input().type) - running_sum::skipped_variants, 0), {.inputs = {1}});
}

/// On int8. A step has room for only a few operands, so the terms are stacked, and the result is their last running
/// sum.
constexpr void lower(const op::add_n& /*op*/, const call& c, const lowering& to) {
    const int terms = c.input_count(), elements = c.input().elements();
    const operand stack = to.plan.temporary(element_type::int8, {terms, elements});
    for (int i = 0; i < terms; ++i) copy(to, to.input(i).reshaped({elements}), stack.pick(0, i));
    to.add_step(running_sum::of({}, {1, terms, elements}, c), {stack.at, stack.at});
    copy(to, stack.pick(0, terms - 1), to.output().reshaped({elements}));
}

}  // namespace npuq::kernels

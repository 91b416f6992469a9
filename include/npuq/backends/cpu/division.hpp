#pragma once

#include <npuq/backends/cpu/lowering.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The quotient of int8 or uint8 data, with broadcasting. Operands: output, dividend, divisor.
struct divider {
    static constexpr std::string_view name = "divide";
    static constexpr int variants = 2;

    nest loops;
    integer::divide form;
    int dividend_zero_point = 0, divisor_zero_point = 0, output_zero_point = 0;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        // The reciprocal is most of the work, and the divisor is often the same for a whole row.
        int known = 1;
        integer::divide::divisor prepared = form.prepare(known);
        for_each_element(loops, [&](nest::offsets at) {
            if (const int b = memory.get<T>(2)[at.second] - divisor_zero_point; b != known) {
                known = b;
                prepared = form.prepare(b);
            }
            const int a = memory.get<T>(1)[at.first] - dividend_zero_point;
            memory.get<T>(0)[at.output] = static_cast<T>(form.apply(a, prepared, output_zero_point));
        });
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::divide& op, const call& /*c*/, const lowering& to) {
    const operand &a = to.input(0), &b = to.input(1), &out = to.output();
    to.add_step(divider{broadcast_nest(out, a, b).merged(), op, a.zero_point, b.zero_point, out.zero_point},
                {out.at, a.at, b.at}, variant_for(out.type), overwriting::of_pair(out, a, b));
}

}  // namespace npuq::kernels

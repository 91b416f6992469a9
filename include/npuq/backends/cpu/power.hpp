#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/power.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The variants are int32 and float32. Operands: output, base, exponent.
struct power {
    static constexpr std::string_view name = "power";
    static constexpr int variants = 2;

    nest loops;

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        using T = std::conditional_t<Variant == 0, i32, float>;
        bool has_no_result = false;
        for_each_element(loops, [&](nest::offsets at) {
            const T exponent = memory.get<T>(2)[at.second];
            has_no_result = has_no_result || (std::integral<T> && exponent < 0);
            memory.get<T>(0)[at.output] = raise(memory.get<T>(1)[at.first], exponent);
        });
        return has_no_result ? status::failure("an integer is raised to a negative power") : status{};
    }

  private:
    static float raise(float base, float exponent) { return real::pow(base, exponent); }

    /// By squaring. The products saturate.
    static i32 raise(i32 base, i32 exponent) {
        i32 result = 1;
        for (; exponent > 0; exponent /= 2) {
            if (exponent % 2 != 0) result = calculate(arithmetic::mul, result, base);
            base = calculate(arithmetic::mul, base, base);
        }
        return result;
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::pow& /*op*/, const call& /*c*/, const lowering& to) {
    const operand &base = to.input(0), &exponent = to.input(1), &out = to.output();
    to.add_step(power{broadcast_nest(out, base, exponent).merged()}, {out.at, base.at, exponent.at},
                out.type == element_type::float32 ? 1 : 0, overwriting::of_pair(out, base, exponent));
}

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/elementwise.hpp>

namespace npuq::kernels {

NPUQ_INLINE_BEGIN

/// Arithmetic on two inputs of float32, with broadcasting. Operands: output, first input, second input.
struct float_pairwise {
    static constexpr std::string_view name = "float_pairwise";
    static constexpr int variants = 1;

    row_loops rows;
    arithmetic what = arithmetic::add;
    clamp_range range = all_floats;
    flag only_negative{};  ///< The product replaces only a first input that is negative, as in PRELU.

    /// The others need functions of the C library.
    static constexpr bool has(arithmetic what) {
        return what <= arithmetic::div || what == arithmetic::maximum || what == arithmetic::minimum ||
               what == arithmetic::squared_difference;
    }

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        auto* const out = memory.get<float>(0);
        const float *const a = memory.get<float>(1), *const b = memory.get<float>(2);
        const float_clamp<Isa> bound{range};
        const auto read = [](const float* row, bool moves, int i, int count) {
            return moves ? load_packed<Isa>(row + i, count) : repeated<Isa>(*row);
        };
        rows.for_each(memory.rows, [&](nest::offsets at) {
            for_each_vector<Isa>(rows.length(), [&](int i, int count) {
                const floats<Isa> result = apply<Isa>(read(a + at.first, rows.moves(1), i, count),
                                                      read(b + at.second, rows.moves(2), i, count));
                store_packed<Isa>(out + at.output + i, bound(result), count);
            });
        });
    }

  private:
    template <simd::instruction_set Isa>
    floats<Isa> apply(floats<Isa> a, floats<Isa> b) const {
        switch (what) {
        case arithmetic::add: return a + b;
        case arithmetic::sub: return a - b;
        case arithmetic::mul: return only_negative ? if_greater<Isa>(floats<Isa>{}, a, a * b, a) : a * b;
        case arithmetic::div: return a / b;
        case arithmetic::maximum: return at_least<Isa>(b, a);
        case arithmetic::minimum: return at_most<Isa>(b, a);
        default: return (a - b) * (a - b);
        }
    }
};

NPUQ_INLINE_END

constexpr void add_float_pairwise(const lowering& to, arithmetic what, clamp_range range, bool only_negative = false) {
    const operand &a = to.input(0), &b = to.input(1), &out = to.output();
    const row_loops rows = row_loops::of(out, a, b, to.stripes);
    to.add_step(float_pairwise{rows, what, range, only_negative}, {out.at, a.at, b.at}, 0,
                overwriting::of_pair(out, a, b));
    if (rows.striped) to.allow_stripes(rows.rows(), 0, {out, a, b});
}

/// On floats.
constexpr void lower(const op::prelu& /*op*/, const call& /*c*/, const lowering& to) {
    add_float_pairwise(to, arithmetic::mul, all_floats, /*only_negative=*/true);
}

}  // namespace npuq::kernels

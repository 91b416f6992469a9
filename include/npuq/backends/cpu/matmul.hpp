#pragma once

#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/requantize.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Products of two computed matrices, [rows, depth] and [depth, columns], of int8 or int16.
/// Operands: output, first input, second input.
struct matrix_product {
    static constexpr std::string_view name = "matrix_product";
    static constexpr int variants = quantized_variants;

    nest batches;
    int rows = 1, depth = 1, columns = 1;
    int first_zero_point = 0, second_zero_point = 0;
    multiplier factor;
    output_range output;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        batches.for_each_outer(batches.extents.rank(), [&](nest::offsets at) {
            for (int row = 0; row < rows; ++row)
                multiply_row<Isa>(memory.get<T>(0) + at.output + row * columns,
                                  memory.get<T>(1) + at.first + row * depth, memory.get<T>(2) + at.second);
        });
    }

  private:
    template <simd::instruction_set Isa, class T>
    void multiply_row(T* out, const T* a, const T* b) const {
        for_each_vector<Isa>(columns, [&](int column, int count) {
            if (sizeof(T) == 1 && depth <= 1 << 15) {
                // The upper half of each lane of `left` is zero, so the dot product has one term.
                words<Isa> sum{};
                for (int k = 0; k < depth; ++k)
                    sum = Isa::dot_halves(sum, splat<Isa>((a[k] - first_zero_point) & 0xffff),
                                          Isa::load(b + k * columns + column, count) - second_zero_point);
                return Isa::store(out + column, output.finish(sum, rescaler<Isa>{factor}), count);
            }
            // Products are summed in their upper and lower 16 bits, which overflow neither.
            i64 totals[unsigned{Isa::description.lanes}]{};
            for (int start = 0; start < depth; start += 1 << 15) {
                words<Isa> upper{}, lower{};
                for (int k = start; k < min(depth, start + (1 << 15)); ++k) {
                    const words<Isa> product =
                        (Isa::load(b + k * columns + column, count) - second_zero_point) * (a[k] - first_zero_point);
                    upper += product >> 16;
                    lower += product & 0xffff;
                }
                for (int i = 0; i < count; ++i) totals[i] += i64{upper[i]} * 65536 + lower[i];
            }
            for (int i = 0; i < count; ++i) out[column + i] = static_cast<T>(output.finish(totals[i], factor));
        });
    }
};

/// The same for float32. Several rows share each load of the second matrix.
struct float_matrix_product {
    static constexpr std::string_view name = "float_matrix_product";
    static constexpr int variants = 1;

    nest batches;
    int rows = 1, depth = 1, columns = 1;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr int together = Isa::description.registers > 8 ? 8 : 4;
        batches.for_each_outer(batches.extents.rank(), [&](nest::offsets at) {
            float* const out = memory.get<float>(0) + at.output;
            const float *const a = memory.get<float>(1) + at.first, *const b = memory.get<float>(2) + at.second;
            int row = 0;
            for (; row + together <= rows; row += together)
                multiply_rows<Isa, together>(out + row * columns, a + row * depth, b);
            for (; row < rows; ++row) multiply_rows<Isa, 1>(out + row * columns, a + row * depth, b);
        });
    }

  private:
    template <simd::instruction_set Isa, int Rows>
    void multiply_rows(float* out, const float* a, const float* b) const {
        for_each_vector<Isa>(columns, [&](int column, int count) {
            floats<Isa> sums[unsigned{Rows}]{};
            for (int k = 0; k < depth; ++k) {
                const floats<Isa> factors = load_packed<Isa>(b + k * columns + column, count);
#pragma GCC unroll 8
                for (int i = 0; i < Rows; ++i) sums[i] = multiply_add<Isa>(sums[i], factors, a[i * depth + k]);
            }
#pragma GCC unroll 8
            for (int i = 0; i < Rows; ++i) store_packed<Isa>(out + i * columns + column, sums[i], count);
        });
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::matmul& op, const call& /*c*/, const lowering& to) {
    const operand& out = to.output();
    const operand a = made_dense(to, op.as_rows(to.input(0), 0));
    const operand b = made_dense(to, op.as_rows(to.input(1), 1).transposed());
    const auto batch = [](const operand& x) { return x.pick(x.shape.rank() - 1, 0).pick(x.shape.rank() - 2, 0); };
    const nest batches = broadcast_nest(batch(out), batch(a), batch(b)).merged();
    if (out.type == element_type::float32)
        return to.add_step(float_matrix_product{batches, out.shape.from_end(2), a.shape.back(), out.shape.back()},
                           {out.at, a.at, b.at});
    to.add_step(
        matrix_product{batches, out.shape.from_end(2), a.shape.back(), out.shape.back(), a.zero_point, b.zero_point,
                       op.factor, output_range::of(out.type, out.zero_point).rounding_once(op.rounds_once)},
        {out.at, a.at, b.at}, variant_for(out.type));
}

}  // namespace npuq::kernels

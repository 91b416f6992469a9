#pragma once

#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/requantize.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Products of two computed matrices, [rows, depth] and [depth, columns], of int8 or int16. An instruction set that
/// sums across takes the second as [columns, depth]. Operands: output, first input, second input.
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
            T* const out = memory.get<T>(0) + at.output;
            const T *const a = memory.get<T>(1) + at.first, *const b = memory.get<T>(2) + at.second;
            if constexpr (!Isa::description.sums_across) {
                constexpr int together = Isa::description.is_wide() ? 8 : 1;
                const bool short_sums = sizeof(T) == 1 && depth <= 1 << 15;
                int row = 0;
                for (; short_sums && together > 1 && row + together <= rows; row += together)
                    multiply_short_rows<Isa, together>(out + row * columns, a + row * depth, b);
                for (; row < rows; ++row) {
                    if (short_sums) multiply_short_rows<Isa, 1>(out + row * columns, a + row * depth, b);
                    else multiply_row<Isa>(out + row * columns, a + row * depth, b);
                }
            } else if (std::same_as<T, i8> && depth <= 1 << 15) {
                multiply_across<Isa, i32>(out, a, b);
            } else {
                multiply_across<Isa, i64>(out, a, b);
            }
        });
    }

  private:
    /// Calls `visit(i, vector)` for each of `Count` rows in turn, with each of their vectors. A vector holds bytes for
    /// 32-bit sums, and otherwise halves.
    template <simd::instruction_set Isa, class Sum, class T, unsigned Count>
    void for_each_step(const T* const (&starts)[Count], auto visit) const {
        const u8* next[Count];
#pragma GCC unroll 5
        for (unsigned i = 0; i < Count; ++i) next[i] = reinterpret_cast<const u8*>(starts[i]);
        for_each_vector<Isa, std::conditional_t<sizeof(Sum) == 4, i8, i16>>(depth, [&](int /*first*/, int count) {
#pragma GCC unroll 5
            for (unsigned i = 0; i < Count; ++i) {
                if constexpr (sizeof(Sum) == 8)
                    visit(i, Isa::template take_halves<T>(next[i], count, count * int{sizeof(T)}));
                else visit(i, count == Isa::description.bytes() ? Isa::take(next[i]) : Isa::load_raw(next[i], count));
            }
        });
    }

    /// Sums the products of the stored numbers, and then takes out what their zero points have added.
    template <simd::instruction_set Isa, class Sum, class T>
    void multiply_across(T* out, const T* a, const T* b) const {
        constexpr bool bytes = sizeof(Sum) == 4;
        constexpr int together = bytes ? Isa::description.lanes : 2;
        const words<Isa> ones = splat<Isa>(bytes ? 0x01010101 : 0x00010001);
        for (int column = 0; column < columns; column += together) {
            const int count = columns % together == 0 ? together : min(together, columns - column);
            const T* starts[together + 1]{a};  // a row, and then the columns
            Sum from_columns[together + 1]{};
#pragma GCC unroll 4
            for (int c = 0; c < together; ++c) starts[c + 1] = b + (column + min(c, count - 1)) * depth;
            if (first_zero_point != 0)
                for_each_step<Isa, Sum>(starts, [&](unsigned i, words<Isa> x) {
                    if (i > 0) Isa::template sum_across<bytes, false>(from_columns[i], x, ones);
                });
            for (int row = 0; row < rows; ++row) {
                starts[0] = a + row * depth;
                Sum sums[together + 1]{};
#pragma GCC unroll 4
                for (int c = 1; c <= together; ++c)
                    sums[c] = -first_zero_point * (from_columns[c] - Sum{depth} * second_zero_point);
                words<Isa> left{};
                for_each_step<Isa, Sum>(starts, [&](unsigned i, words<Isa> x) {
                    if (i == 0) left = x;
                    if (i > 0 || second_zero_point != 0)
                        Isa::template sum_across<bytes, false>(sums[i], left, i == 0 ? ones : x);
                });
                T* const place = out + row * columns + column;
                if constexpr (bytes) {
                    const words<Isa> all = Isa::with_upper_pair(Isa::lower_pair(sums[1], sums[2]), sums[3], sums[4]);
                    Isa::store(place,
                               output.finish(plus<Isa>(all, -second_zero_point * sums[0]), rescaler<Isa>{factor}),
                               count);
                } else {
#pragma GCC unroll 2
                    for (int c = 0; c < together; ++c)
                        if (c < count)
                            place[c] = static_cast<T>(output.finish(sums[c + 1] - second_zero_point * sums[0], factor));
                }
            }
        }
    }

    /// For sums that fit 32 bits. Several rows share each load of the second matrix.
    template <simd::instruction_set Isa, int Rows, class T>
    void multiply_short_rows(T* out, const T* a, const T* b) const {
        for_each_vector<Isa>(columns, [&](int column, int count) {
            words<Isa> sums[unsigned{Rows}]{};
            for (int k = 0; k < depth; ++k) {
                const words<Isa> right = Isa::load(b + k * columns + column, count) - second_zero_point;
                // The upper half of each lane of the left factor is zero, so the dot product has one term.
#pragma GCC unroll 8
                for (int i = 0; i < Rows; ++i)
                    sums[i] =
                        Isa::dot_halves(sums[i], splat<Isa>((a[i * depth + k] - first_zero_point) & 0xffff), right);
            }
#pragma GCC unroll 8
            for (int i = 0; i < Rows; ++i)
                Isa::store(out + i * columns + column, output.finish(sums[i], rescaler<Isa>{factor}), count);
        });
    }

    template <simd::instruction_set Isa, class T>
    void multiply_row(T* out, const T* a, const T* b) const {
        for_each_vector<Isa>(columns, [&](int column, int count) {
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
    const operand columns = op.as_rows(to.input(1), 1);
    const bool across = to.unit.sums_across && out.type != element_type::float32;
    const operand b = made_dense(to, across ? columns : columns.transposed());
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

#pragma once

#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/requantize.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The variants are the quantized types and then float32. Operands: input, output.
template <bool Average>
struct pooling {
    static constexpr std::string_view name = Average ? "average_pool" : "max_pool";
    static constexpr int variants = quantized_variants + 1;

    window geometry;
    int depth = 1;
    output_range output;
    flag of_squares{};
    int input_offset = 0;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = std::conditional_t<Variant == quantized_variants, float, element_of<Variant>>;
        const window_axis &rows = geometry.rows, &columns = geometry.columns;
        const T* const in = memory.get<T>(0);
        T* out = memory.get<T>(1);
        for (int batch = 0; batch < geometry.batches; ++batch)
            for (int y = 0; y < rows.output; ++y)
                for (int x = 0; x < columns.output; ++x, out += depth) {
                    const stretch down = inside(rows, y), across = inside(columns, x);
                    const T* corner = in + ((batch * rows.input + down.first) * columns.input + across.first) * depth;
                    // Whole windows have a size that the compiler knows.
                    if (down.count == rows.kernel_size && across.count == columns.kernel_size)
                        reduce<Isa>(out, corner, rows.kernel_size, columns.kernel_size);
                    else reduce<Isa>(out, corner, down.count, across.count);
                }
    }

  private:
    struct stretch {
        int first, count;
    };

    static stretch inside(const window_axis& axis, int output) {
        if (!axis.padded()) return {output * axis.stride, axis.kernel_size};
        const int start = output * axis.stride - axis.before, first = max(start, 0);
        return {first, min(start + axis.kernel_size, axis.input) - first};
    }

    void for_each_tap(int height, int width, auto visit) const {
#pragma GCC unroll 3
        for (int y = 0; y < height; ++y)
#pragma GCC unroll 5
            for (int x = 0; x < width; ++x) visit((y * geometry.columns.input + x) * depth);
    }

    template <simd::instruction_set Isa>
    void reduce(float* out, const float* corner, int height, int width) const {
        const float_clamp<Isa> bound{output.range};
        for_each_vector<Isa>(depth, [&](int c, int count) {
            floats<Isa> result = repeated<Isa>(Average ? 0 : bits_as<float>(output.range.low));
            for_each_tap(height, width, [&](int at) {
                const floats<Isa> x = load_packed<Isa>(corner + at + c, count);
                result = Average ? result + (of_squares ? x * x : x) : at_least<Isa>(result, x);
            });
            if (Average) result /= static_cast<float>(height * width);
            for (int lane = 0; of_squares && lane < count; ++lane) result[lane] = real::sqrt(result[lane]);
            store_packed<Isa>(out + c, bound(result), count);
        });
    }

    template <simd::instruction_set Isa, std::integral T>
    void reduce(T* out, const T* corner, int height, int width) const {
        if constexpr (Average) {
            // An exact quotient needs a factor that errs by less than 1 / taps over the largest sum.
            constexpr int shift = 23;
            const int taps = height * width;
            const bool multiplies = sizeof(T) == 1 && taps <= 128;
            for_each_vector<Isa>(depth, [&](int c, int count) {
                words<Isa> sum = splat<Isa>(-input_offset * taps);
                for_each_tap(height, width, [&](int at) { sum += Isa::load(corner + at + c, count); });
                words<Isa> size = (sum < 0 ? -sum : sum) + taps / 2;
                size = multiplies ? shift_down<Isa>(
                                        as<i32>(as<u32>(size) * static_cast<u32>(divide_up(1 << shift, taps))), shift)
                                  : size / taps;
                Isa::store(out + c, output.bound<Isa>(plus<Isa>(sum < 0 ? -size : size, output.zero_point)), count);
            });
        } else {
            for_each_vector<Isa, T>(depth, [&](int c, int count) {
                packed<Isa, T> top = packed<Isa, T>{} + static_cast<T>(output.range.low);
                for_each_tap(height, width,
                             [&](int at) { top = greater(top, load_packed<Isa>(corner + at + c, count)); });
                store_packed<Isa>(out + c, lesser(top, packed<Isa, T>{} + static_cast<T>(output.range.high)), count);
            });
        }
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::pool& op, const call& /*c*/, const lowering& to) {
    const operand& in = to.input();
    const bool real = in.type == element_type::float32;
    const output_range range =
        real ? output_range{.range = op.range} : output_range::of(in.type, op.output_offset, op.range);
    const int variant = real ? quantized_variants : variant_for(in.type);
    if (op.average)
        to.add_step(pooling<true>{op.geometry, in.shape.back(), range, op.of_squares, op.input_offset}, to.addresses(),
                    variant);
    else to.add_step(pooling<false>{op.geometry, in.shape.back(), range}, to.addresses(), variant);
}

}  // namespace npuq::kernels

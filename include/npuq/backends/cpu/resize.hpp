#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/resize.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// On the quantized types, and as variant 3 on float32. Operands: output, input.
struct bilinear {
    static constexpr std::string_view name = "resize_bilinear";
    static constexpr int variants = 4;

    int batches = 1, depth = 1;
    resize_axis rows, columns;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = std::conditional_t<Variant == 3, float, element_of<Variant>>;
        T* out = memory.get<T>(0);
        for (int batch = 0; batch < batches; ++batch)
            for (int y = 0; y < rows.output; ++y) {
                const auto down = neighbours_of<T>(rows, y);
                const T* image = memory.get<T>(1) + batch * rows.input * columns.input * depth;
                const T *top = image + down.low * columns.input * depth,
                        *bottom = image + down.high * columns.input * depth;
                for (int x = 0; x < columns.output; ++x, out += depth) {
                    const auto across = neighbours_of<T>(columns, x);
                    const T* const corners[] = {top + across.low * depth, bottom + across.low * depth,
                                                top + across.high * depth, bottom + across.high * depth};
                    blend<Isa>(out, corners, down.fraction, across.fraction);
                }
            }
    }

  private:
    template <class Fraction>
    struct neighbours {
        int low, high;
        Fraction fraction;  ///< of the way from low to high
    };

    template <class T>
    static auto neighbours_of(const resize_axis& axis, int index) {
        if constexpr (std::signed_integral<T>) {
            const i64 at = axis.fixed_position(index);
            const int low = static_cast<int>(clamp(at / 1024, 0, axis.input - 1)),
                      high = static_cast<int>(min((at + 1023) / 1024, axis.input - 1));
            return neighbours<int>{low, high, low == high ? 0 : static_cast<int>(at - 1024 * low)};
        } else {
            const float at = axis.position(index);
            const int low = clamp(static_cast<int>(at), 0, axis.input - 1);
            return neighbours<float>{low, min(at > static_cast<float>(low) ? low + 1 : low, axis.input - 1),
                                     at - static_cast<float>(low)};
        }
    }

    template <simd::instruction_set Isa, std::signed_integral T>
    void blend(T* out, const T* const (&corners)[4], int dy, int dx) const {
        const int weights[] = {(1024 - dy) * (1024 - dx), dy * (1024 - dx), (1024 - dy) * dx, dy * dx};
        if constexpr (sizeof(T) == 1) {
            for_each_vector<Isa>(depth, [&](int c, int count) {
                words<Isa> sum{};
                for (int i = 0; i < 4; ++i) sum += Isa::load(corners[i] + c, count) * weights[i];
                Isa::store(out + c, (sum + (1 << 19) + (sum >> 31)) >> 20, count);
            });
        } else {
            for (int c = 0; c < depth; ++c) {
                i64 sum = 0;
                for (int i = 0; i < 4; ++i) sum += i64{corners[i][c]} * weights[i];
                out[c] = static_cast<T>(shift_half_away(sum, 20));
            }
        }
    }

    /// Every product and sum is rounded to float in TFLite's order, since a uint8 result depends on it.
    template <simd::instruction_set Isa, class T>
    void blend(T* out, const T* const (&corners)[4], float dy, float dx) const {
        constexpr bool real = std::same_as<T, float>;
        for_each_vector<Isa>(depth, [&](int c, int count) {
            floats<Isa> sum{};
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) {
                floats<Isa> value;
                if constexpr (real) value = load_packed<Isa>(corners[i] + c, count);
                else value = __builtin_convertvector(Isa::load(corners[i] + c, count), floats<Isa>);
                sum += real::unfused(value * (i % 2 == 0 ? 1 - dy : dy) * (i < 2 ? 1 - dx : dx));
            }
            if constexpr (real) store_packed<Isa>(out + c, sum, count);
            else Isa::store(out + c, __builtin_convertvector(sum + 0.5F, words<Isa>), count);
        });
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::resize_bilinear& op, const call& c, const lowering& to) {
    const tensor_info& in = c.input();
    to.add_step(bilinear{in.shape[0], in.shape[3], op.rows(c), op.columns(c)}, {to.output().at, to.input().at},
                in.type == element_type::float32 ? 3 : variant_for(in.type));
}

}  // namespace npuq::kernels

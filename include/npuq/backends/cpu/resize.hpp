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
                for (int x = 0; x < columns.output;) {
                    const auto across = neighbours_of<T>(columns, x);
                    const T* const corners[] = {top + across.low * depth, bottom + across.low * depth,
                                                top + across.high * depth, bottom + across.high * depth};
                    int pixels = 1;
                    if constexpr (std::signed_integral<T>) {
                        blend<Isa>(out, corners, down.fraction, across.fraction);
                    } else {
                        // The pixels between the same four corners are blended together, and share their loads.
                        constexpr int most = Isa::description.is_wide() ? 16 : 1;
                        float fractions[unsigned{most}];
                        fractions[0] = across.fraction;
                        for (; pixels < most && x + pixels < columns.output && across.low != across.high; ++pixels) {
                            fractions[pixels] = columns.position(x + pixels) - static_cast<float>(across.low);
                            if (fractions[pixels] >= 1) break;
                        }
                        blend<Isa>(out, corners, down.fraction, fractions, pixels);
                    }
                    x += pixels;
                    out += pixels * depth;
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
        const T *top_left = corners[0], *bottom_left = corners[1], *top_right = corners[2], *bottom_right = corners[3];
        for_each_vector<Isa>(depth, [&](int /*first*/, int count) {
            const auto weighted = [count](const T*& left, int of_left, const T*& right, int of_right) {
                const words<Isa> product = times<Isa>(load_next<Isa>(left, count, count), of_left);
                return add_times<Isa>(product, load_next<Isa>(right, count, count), of_right);
            };
            const auto down = [dy](words<Isa> top, words<Isa> bottom) {
                return add_times<Isa>(times<Isa>(top, 1024 - dy), bottom, dy);
            };
            const words<Isa> top = weighted(top_left, 1024 - dx, top_right, dx);
            const words<Isa> bottom = weighted(bottom_left, 1024 - dx, bottom_right, dx);
            // Taking one from a negative sum rounds its halves away from zero.
            if constexpr (sizeof(T) == 1) {
                const words<Isa> sum = down(top, bottom);
                store_next<Isa>(out, plus<Isa>(sum + (sum >> 31), 1 << 19) >> 20, count);
            } else {
                // The sum has 36 bits, and is `1024 * upper + lower`.
                const words<Isa> upper = down(top >> 10, bottom >> 10), lower = down(top & 1023, bottom & 1023);
                const words<Isa> sign = (upper + (lower >> 10)) >> 31;
                store_next<Isa>(out, plus<Isa>(upper + ((lower + sign) >> 10), 512) >> 10, count);
            }
        });
    }

    /// Does what real::unfused does, without a store where the instruction set has a way.
    template <simd::instruction_set Isa>
    static floats<Isa> unfused(floats<Isa> product) {
        if constexpr (Isa::description.is_wide()) return as<float>(Isa::in_register(as<i32>(product)));
        else return real::unfused(product);
    }

    /// Every product and sum is rounded to float in TFLite's order, since a uint8 result depends on it.
    template <simd::instruction_set Isa, class T>
    void blend(T* out, const T* const (&corners)[4], float dy, const float* dx, int pixels) const {
        constexpr bool real = std::same_as<T, float>;
        for_each_vector<Isa>(depth, [&](int c, int count) {
            floats<Isa> values[4];
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) {
                if constexpr (real) values[i] = load_packed<Isa>(corners[i] + c, count);
                else values[i] = to_floats<Isa>(Isa::load(corners[i] + c, count));
                values[i] *= i % 2 == 0 ? 1 - dy : dy;
            }
            for (int p = 0; p < pixels; ++p) {
                floats<Isa> sum{};
#pragma GCC unroll 4
                for (int i = 0; i < 4; ++i) sum += unfused<Isa>(values[i] * (i < 2 ? 1 - dx[p] : dx[p]));
                if constexpr (real) store_packed<Isa>(out + p * depth + c, sum, count);
                else Isa::store(out + p * depth + c, truncated<Isa>(sum + 0.5F), count);
            }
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

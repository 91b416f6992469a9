#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/log_softmax.hpp>
#include <npuq/quant/logarithm.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The variants are int8, uint8 and float32. Operands: input, output, and for 8-bit data the tables of exponentials and
/// of differences.
struct log_softmax {
    static constexpr std::string_view name = "log_softmax";
    static constexpr int variants = 3, float_variant = 2;

    int rows = 1, depth = 1;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = std::conditional_t<Variant == float_variant, float, element_of<Variant>>;
        for (int row = 0; row < rows; ++row) {
            const T* in = memory.get<T>(0) + row * depth;
            T top = in[0];
            for (int i = 1; i < depth; ++i) top = max(top, in[i]);
            normalize(memory.get<T>(1) + row * depth, in, top, memory);
        }
    }

  private:
    template <std::integral T>
    void normalize(T* out, const T* in, T top, const operands& memory) const {
        constexpr int highest = std::is_signed_v<T> ? 127 : 255;
        const i32* const exponential = memory.get<i32>(2) + 255 - top;
        const i32* const difference = memory.get<i32>(3) + 255 - top;
        i64 sum = 0;
        for (int i = 0; i < depth; ++i) sum += shift_half_up(exponential[in[i]], integer::softmax::sum_bits);
        // Each bit by which a long row's sum exceeds Q12 adds ln 2.
        const int excess = max(bits_in(static_cast<u64>(sum)) - 31, 0);
        const i64 logarithm = fixed_point::logarithm(fixed_point::scalar_arithmetic{}, sum >> excess) +
                              (i64{excess} * fixed_point::ln_2 >> 5);
        for (int i = 0; i < depth; ++i) {
            const i64 steps = shift_half_up(difference[in[i]] - logarithm, op::log_softmax::output_shift);
            out[i] = static_cast<T>(clamp(steps, -255, 0) + highest);
        }
    }

    void normalize(float* out, const float* in, float top, const operands& /*memory*/) const {
        float sum = 0;
        for (int i = 0; i < depth; ++i) sum += real::to_float(real::exp(in[i] - top));
        const float logarithm = real::to_float(real::log(sum));
        for (int i = 0; i < depth; ++i) out[i] = in[i] - top - logarithm;
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::log_softmax& /*op*/, const call& c, const lowering& to) {
    const tensor_info& in = c.input();
    const log_softmax k{in.elements() / in.shape.from_end(1), in.shape.from_end(1)};
    auto addresses = to.addresses();
    if (in.type == element_type::float32) return to.add_step(k, addresses, log_softmax::float_variant);
    addresses.add(to.plan.constant(op::softmax{}.exponentials(c)));
    addresses.add(to.plan.constant(op::log_softmax::differences(c)));
    to.add_step(k, addresses, variant_for(in.type));
}

}  // namespace npuq::kernels

#pragma once

#include <npuq/cpu/lowering.hpp>

namespace npuq::kernels {

/// Copies elements between any two layouts. The variant is the log2 of their size. Operands: output, input.
struct copy {
    static constexpr std::string_view name = "copy";
    static constexpr int variants = 4;

    plan::nest loops;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr int size = 1 << Variant;
        const int inner = loops.extents.rank() - 1, count = loops.extents[inner];
        const int out_step = loops.strides[0][inner] * size, in_step = loops.strides[1][inner] * size;
        loops.for_each_outer(inner, [&](plan::nest::offsets at) {
            u8* out = memory.get<u8>(0) + at.output * size;
            const u8* in = memory.get<u8>(1) + at.first * size;
            if (out_step == size && in_step == size) __builtin_memcpy(out, in, to_size(count * size));
            else
                for (int i = 0; i < count; ++i) __builtin_memcpy(out + i * out_step, in + i * in_step, size);
        });
    }
};

constexpr void add_copy(const operand& from, const operand& into, lowering& to) {
    to.plan.add_step(copy{plan::broadcast_nest(into, from, from).merged()}, {into.at, from.at},
                     bits_in(static_cast<u64>(bytes_of(into.type))) - 1);
}

}  // namespace npuq::kernels

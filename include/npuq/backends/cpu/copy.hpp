#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/rearranging.hpp>
#include <npuq/ops/comparison.hpp>
#include <npuq/ops/gathering.hpp>

// Kernels that do not look at their elements. Their variant is the log2 of an element's size.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

inline constexpr int size_variants = 4;
constexpr int size_variant(element_type type) { return bits_in(static_cast<u64>(bytes_of(type))) - 1; }

/// A kernel that reads indices has a variant for int32 and one for int64.
template <int Variant>
using index_of_variant = std::conditional_t<Variant == 0, i32, i64>;
constexpr int index_variant(element_type indices) { return indices == element_type::int64 ? 1 : 0; }

/// Copies between any two layouts. Operands: output, input.
struct strided_copy {
    static constexpr std::string_view name = "copy";
    static constexpr int variants = size_variants;

    nest loops;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr int size = 1 << Variant;
        u8* const out = memory.get<u8>(0);
        const u8* const in = memory.get<u8>(1);
        if constexpr (size < 8)
            if (transpose_squares<Isa, std::conditional_t<size == 1, u8, std::conditional_t<size == 2, u16, u32>>>(
                    loops, out, in))
                return;
        if (move_short_rows<Isa>(loops, size, out, in, [](words<Isa> bytes) { return bytes; })) return;
        const int inner = loops.extents.rank() - 1;
        if (loops.strides[0][inner] == 1 && loops.strides[1][inner] == 1)
            loops.for_each_outer(inner, [&](nest::offsets at) {
                const int bytes = loops.extents[inner] * size;
                // A microcontroller's memcpy takes no vectors.
                if constexpr (Isa::description.sums_across)
                    copy_elements<Isa>(out + at.output * size, in + at.first * size, bytes);
                else __builtin_memcpy(out + at.output * size, in + at.first * size, to_size(bytes));
            });
        else
            for_each_element(
                loops, [&](nest::offsets at) { __builtin_memcpy(out + at.output * size, in + at.first * size, size); });
    }
};

/// Operand: output.
struct strided_fill {
    static constexpr std::string_view name = "fill";
    static constexpr int variants = size_variants;

    nest loops;
    u32 bits[2];

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr int size = 1 << Variant;
        u8* const out = memory.get<u8>(0);
        const int inner = loops.extents.rank() - 1;
        if (size == 1 && loops.strides[0][inner] == 1)
            loops.for_each_outer(inner, [&](nest::offsets at) {
                __builtin_memset(out + at.output, static_cast<u8>(bits[0]), to_size(loops.extents[inner]));
            });
        else for_each_element(loops, [&](nest::offsets at) { __builtin_memcpy(out + at.output * size, bits, size); });
    }
};

/// Copies where a condition holds. Operands: output, input, condition.
struct masked_copy {
    static constexpr std::string_view name = "masked_copy";
    static constexpr int variants = size_variants;

    nest loops;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr int size = 1 << Variant;
        for_each_element(loops, [&](nest::offsets at) {
            if (memory.get<u8>(2)[at.second] != 0)
                __builtin_memcpy(memory.get<u8>(0) + at.output * size, memory.get<u8>(1) + at.first * size, size);
        });
    }
};

/// Gathers by computed indices, int32 or int64. Operands: output, data, indices.
struct indexed_copy {
    static constexpr std::string_view name = "gather";
    static constexpr int variants = 2;

    gather_form form;  ///< its `inner` counts bytes

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        const auto* indices = memory.get<index_of_variant<Variant>>(2);
        const u8* in = memory.get<u8>(1);
        u8* out = memory.get<u8>(0);
        for (int slab = 0; slab < form.batches * form.outer; ++slab, in += form.extents.elements() * form.inner)
            for (int entry = 0; entry < form.count; ++entry, out += form.inner) {
                const int at = form.position(slab / form.outer * form.count + entry, [&](int i) { return indices[i]; });
                if (at < 0)
                    return status::failure("an index of GATHER, GATHER_ND or EMBEDDING_LOOKUP lies outside the data");
                __builtin_memcpy(out, in + at * form.inner, to_size(form.inner));
            }
        return {};
    }
};

NPUQ_INLINE_END

constexpr strided_copy copy_kernel(const operand& from, const operand& into) {
    nest loops = broadcast_nest(into, from, from).merged();
    // In a transposition, the last two loops are along the input and the output, and a short one does not come last.
    const int last = loops.extents.rank() - 1;
    for (int axis = 0; axis < last && loops.strides[1][last] != 1; ++axis) {
        if (loops.strides[1][axis] != 1) continue;
        loops.swap(axis, last - 1);
        if (loops.extents[last] * bytes_of(into.type) < 16 && loops.extents[last] < loops.extents[last - 1])
            loops.swap(last, last - 1);
        break;
    }
    return {loops};
}

constexpr strided_fill fill_kernel(const operand& into, u64 bits) {
    return {broadcast_nest(into, into, into).merged(), {static_cast<u32>(bits), static_cast<u32>(bits >> 32)}};
}

template <bool Nd>
constexpr indexed_copy gather_kernel(const op::gathering<Nd>& op, const call& c) {
    gather_form form = op.form(c);
    form.inner *= bytes_of(c.input().type);
    return {form};
}

constexpr void copy(const lowering& to, const operand& from, const operand& into) {
    to.add_step(copy_kernel(from, into), {into.at, from.at}, size_variant(into.type));
}

constexpr void fill(const lowering& to, const operand& into, u64 bits, const operand& /*written*/) {
    to.add_step(fill_kernel(into, bits), {into.at}, size_variant(into.type));
}

template <bool Broadcasts>
constexpr void lower(const op::selection<Broadcasts>& op, const call& c, const lowering& to) {
    copy(to, to.input(1), to.output());
    const operand condition = to.input(2).reshaped(op.condition_shape(c));
    to.add_step(masked_copy{broadcast_nest(to.output(), to.input(0), condition).merged()},
                {to.output().at, to.input(0).at, condition.at}, size_variant(c.output().type));
}

template <bool Nd>
constexpr void lower(const op::gathering<Nd>& op, const call& c, const lowering& to) {
    to.add_step(gather_kernel(op, c), {to.output().at, to.input(0).at, to.input(1).at}, index_variant(c.input(1).type));
}

}  // namespace npuq::kernels

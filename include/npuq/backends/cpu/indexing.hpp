#pragma once

#include <npuq/backends/cpu/conversion.hpp>
#include <npuq/backends/cpu/copy.hpp>
#include <npuq/ops/generating.hpp>
#include <npuq/ops/indexing.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// DYNAMIC_UPDATE_SLICE. In place it writes only the update. Operands: output, data, update, indices.
struct slice_updater {
    static constexpr std::string_view name = "update_slice";
    static constexpr int variants = 2;

    nest loops;  ///< over the update, in bytes
    shape room;  ///< the last index at which the update can start, on each axis
    shape pitches;
    int bytes = 0;  ///< of the data

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        u8* out = memory.get<u8>(0);
        if (out != memory.get<u8>(1)) __builtin_memmove(out, memory.get<u8>(1), to_size(bytes));
        for (int axis = 0; axis < room.rank(); ++axis)
            out +=
                static_cast<int>(clamp(memory.get<index_of_variant<Variant>>(3)[axis], 0, room[axis])) * pitches[axis];
        const int inner = loops.extents.rank() - 1;
        loops.for_each_outer(inner, [&](nest::offsets at) {
            __builtin_memcpy(out + at.output, memory.get<u8>(2) + at.first, to_size(loops.extents[inner]));
        });
    }
};

/// Writes one value into [outer, depth, inner], at the places that the indices name. Operands: output, value, indices.
struct index_marker {
    static constexpr std::string_view name = "one_hot";
    static constexpr int variants = 2;

    int outer = 1, depth = 1, inner = 1;
    int size = 1;  ///< of an element

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        for (int line = 0; line < outer * inner; ++line) {
            const auto index = memory.get<index_of_variant<Variant>>(2)[line];
            if (index < 0 || index >= depth) continue;
            const int at = (line / inner * depth + static_cast<int>(index)) * inner + line % inner;
            __builtin_memcpy(memory.get<u8>(0) + at * size, memory.get<u8>(1), to_size(size));
        }
    }
};

/// TOPK_V2. The output of indices holds a heap of the best so far, with the worst of them on top, so a row takes at
/// most `length log k` steps and no other memory. Operands: input, values, indices.
struct top_k {
    static constexpr std::string_view name = "top_k";
    static constexpr int variants = all_variants;

    int rows = 1, length = 1, k = 1;
    flag short_indices{};

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        for (int row = 0; row < rows; ++row) {
            const T* const in = memory.get<T>(0) + row * length;
            if (short_indices) select(in, memory.get<T>(1) + row * k, memory.get<i16>(2) + row * k);
            else select(in, memory.get<T>(1) + row * k, memory.get<i32>(2) + row * k);
        }
    }

  private:
    template <number T, std::integral Index>
    void select(const T* in, T* values, Index* heap) const {
        const auto is_worse = [&](int a, int b) { return in[a] < in[b] || (in[a] == in[b] && a > b); };
        // Puts an index at the place `at` of a heap of `count`, or as far below as it belongs.
        const auto sink = [&](int index, int at, int count) {
            for (int child = 2 * at + 1; child < count; child = 2 * at + 1) {
                if (child + 1 < count && is_worse(heap[child + 1], heap[child])) ++child;
                if (!is_worse(heap[child], index)) break;
                heap[at] = heap[child];
                at = child;
            }
            heap[at] = static_cast<Index>(index);
        };
        for (int i = k - 1; i >= 0; --i) sink(i, i, k);
        for (int i = k; i < length; ++i)
            if (in[i] > in[heap[0]]) sink(i, 0, k);
        for (int last = k - 1; last >= 0; --last) {
            const Index worst = heap[0];
            sink(heap[last], 0, last);
            heap[last] = worst;
            values[last] = in[worst];
        }
    }
};

/// BROADCAST_ARGS of computed shapes. Operands: the two shapes, output.
struct shape_broadcaster {
    static constexpr std::string_view name = "broadcast_args";
    static constexpr int variants = 2;

    int first_rank = 1, second_rank = 1;

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        using T = index_of_variant<Variant>;
        const bool fits = op::broadcast_args::combine(first_rank, second_rank, [&](int input, int axis) {
            return memory.get<T>(input)[axis];
        }, [&](int axis, T extent) { memory.get<T>(2)[axis] = extent; });
        return fits ? status{} : status::failure("the shapes of BROADCAST_ARGS do not broadcast");
    }
};

NPUQ_INLINE_END

constexpr void lower(const op::embedding_lookup& op, const call& c, const lowering& to) {
    const op::gather& gather = op;
    if (!op::embedding_lookup::dequantizes(c)) return lower(gather, c, to);
    lowering first = to;
    first.outputs = {to.plan.temporary(element_type::int8, to.output().shape)};
    lower(gather, c, first);
    const columns scaling = dequantizer::parameters(c, c.input().quant.first, {});
    const address table = to.plan.constant(list<i32>{scaling[0], scaling[1]});
    to.add_step(along_axis<dequantizer>{.total = c.output().elements(), .inner = c.output().elements()},
                {to.output().at, first.output().at, table}, variant_for(element_type::int8));
}

constexpr void lower(const op::dynamic_update_slice& /*op*/, const call& /*c*/, const lowering& to) {
    using Op = op::dynamic_update_slice;
    const operand &update = to.input(Op::update_input), &indices = to.input(Op::indices_input), &out = to.output();
    const operand bytes = update.in_parts(element_type::uint8);
    slice_updater k{
        .loops = broadcast_nest(out.corner(update.shape).in_parts(element_type::uint8), bytes, bytes).merged(),
        .room = {},
        .pitches = {},
        .bytes = out.shape.elements() * bytes_of(out.type)};
    if (!k.loops.has_rows()) k.loops.add_loop();
    for (int axis = 0; axis < out.shape.rank(); ++axis) {
        k.room.add(out.shape[axis] - update.shape[axis]);
        k.pitches.add(out.strides[axis] * bytes_of(out.type));
    }
    to.add_step(k, {out.at, to.input().at, update.at, indices.at}, index_variant(indices.type), {.inputs = {1}});
}

constexpr void lower(const op::one_hot& op, const call& c, const lowering& to) {
    const operand& indices = to.input(op::one_hot::indices_input);
    const shape merged = op.merged_shape(c);
    copy(to, to.input(op::one_hot::off_input).reshaped({}), to.output());
    to.add_step(index_marker{merged[0], merged[1], merged[2], bytes_of(c.output().type)},
                {to.output().at, to.input(op::one_hot::on_input).at, indices.at}, index_variant(indices.type));
}

constexpr void lower(const op::topk_v2& op, const call& c, const lowering& to) {
    const int length = c.input().shape.back();
    const bool short_indices = c.output(op::topk_v2::indices_output).type == element_type::int16;
    to.add_step(top_k{c.input().elements() / length, length, op.k, short_indices}, to.addresses(),
                variant_for(c.input().type));
}

constexpr void lower(const op::broadcast_args& /*op*/, const call& c, const lowering& to) {
    to.add_step(shape_broadcaster{c.input(0).elements(), c.input(1).elements()}, to.addresses(),
                index_variant(to.input().type));
}

}  // namespace npuq::kernels

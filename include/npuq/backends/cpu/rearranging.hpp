#pragma once

#include <npuq/backends/cpu/vectors.hpp>
#include <npuq/ir/nest.hpp>

#include <utility>

// Fast paths for strided copies whose rows are too short to fill a vector. A row is a run of elements that are adjacent
// in both the input and the output, and a pitch is the distance in bytes from one row to the next.
//
// Each takes the loops of the copy as a `nest`. It returns false, and does nothing, unless it suits those loops.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Copies as many short rows at once as a vector spans, and applies `map` to each vector of their bytes. An element has
/// `size` bytes.
template <simd::instruction_set Isa>
bool move_short_rows(const nest& loops, int size, u8* out, const u8* in, auto map) {
    if constexpr (simd::spaces_rows<Isa>) {
        // The innermost loop runs along a row if its elements are adjacent. Otherwise each element is a row.
        const int last = loops.extents.rank() - 1;
        const bool adjacent = loops.strides[nest::of_output][last] == 1 && loops.strides[nest::of_first][last] == 1;
        if (adjacent && last == 0) return false;
        const int row_axis = adjacent ? last - 1 : last;
        const int row_bytes = (adjacent ? loops.extents[last] : 1) * size;
        const int rows = loops.extents[row_axis];
        const int out_pitch = loops.strides[nest::of_output][row_axis] * size;
        const int in_pitch = loops.strides[nest::of_first][row_axis] * size;
        // Rows must not overlap, and a vector must span at least two.
        if (min(out_pitch, in_pitch) < row_bytes || max(out_pitch, in_pitch) > Isa::description.bytes() / 2)
            return false;

        const int rows_in_vector = Isa::description.bytes() / max(out_pitch, in_pitch);
        const auto mover_of = [&](int count) {
            return [&, writer = typename Isa::spacing{count, row_bytes, out_pitch},
                    reader = typename Isa::spacing{count, row_bytes, in_pitch}](nest::offsets at, int first_row) {
                writer.store(out + at.output * size + first_row * out_pitch,
                             map(reader.load(in + at.first * size + first_row * in_pitch)));
            };
        };
        auto move_whole_vector = mover_of(rows_in_vector);
        auto move_rest = mover_of(rows % rows_in_vector);
        loops.for_each_outer(row_axis, [&](nest::offsets at) {
            for (int row = 0; row + rows_in_vector <= rows; row += rows_in_vector) move_whole_vector(at, row);
            if (rows % rows_in_vector != 0) move_rest(at, rows / rows_in_vector * rows_in_vector);
        });
        return true;
    }
    return false;
}

/// Interleaves the elements of the lower or the upper halves of two vectors: a0, b0, a1, b1 and so on.
template <bool Upper, class Vector, int... I>
Vector zip(Vector a, Vector b, std::integer_sequence<int, I...> /*all*/) {
    constexpr int count = sizeof...(I);
    return __builtin_shufflevector(a, b, (I / 2 + (Upper ? count / 2 : 0) + I % 2 * count)...);
}

/// Transposes in squares of 16 bytes a side. It suits loops of which the innermost runs along the output, and the next
/// along the input. No Cortex-M has shuffles for it, but Helium can scatter.
template <simd::instruction_set Isa, std::unsigned_integral T>
bool transpose_squares(const nest& loops, u8* out, const u8* in) {
    constexpr int line_bytes = 16;  // the widest vector that every instruction set has
    using line = typename vector_of<T, line_bytes>::type;
    constexpr int size = sizeof(T);
    constexpr int side = line_bytes / size;

    const int last = loops.extents.rank() - 1;
    if (Isa::description.lanes == 1 || last == 0) return false;
    if (loops.strides[nest::of_output][last] != 1 || loops.strides[nest::of_first][last - 1] != 1) return false;
    const int height = loops.extents[last - 1];
    const int width = loops.extents[last];
    const int out_pitch = loops.strides[nest::of_output][last - 1] * size;
    const int in_pitch = loops.strides[nest::of_first][last] * size;
    if constexpr (Isa::description.sums_across) {
        constexpr int halves = Isa::description.bytes() / 2;
        if (size > 2 || height < halves || out_pitch / size > 0xffff / halves) return false;
        const words<Isa> offsets = Isa::multiples(out_pitch / size);
        loops.for_each_outer(last - 1, [&](nest::offsets at) {
            for (int down = 0; down < height; down += halves) {
                const int y = min(down, height - halves);
                const u8* source = in + (at.first + y) * size;
                u8* target = out + at.output * size + y * out_pitch;
                for (int x = 0; x < width; ++x)
                    Isa::template scatter<T>(target, offsets, Isa::template take_halves<T>(source, halves, in_pitch),
                                             size);
            }
        });
        return true;
    }
    if (min(height, width) < side) return false;

    // A round interleaves each line of the first half with its partner in the second, and log2(side) rounds transpose
    // the square. They go back and forth between two sets of lines.
    const auto transpose_square = [&](u8* target, const u8* source) {
        line lines[2][unsigned{side}];
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) __builtin_memcpy(&lines[0][i], source + i * in_pitch, line_bytes);
        constexpr int rounds = bits_in(side) - 1;
#pragma GCC unroll 32
        for (int pair = 0; pair < rounds * side / 2; ++pair) {
            const int round = pair / (side / 2);
            const int i = pair % (side / 2);
            const line a = lines[round % 2][i];
            const line b = lines[round % 2][i + side / 2];
            lines[1 - round % 2][2 * i] = zip<false>(a, b, std::make_integer_sequence<int, side>{});
            lines[1 - round % 2][2 * i + 1] = zip<true>(a, b, std::make_integer_sequence<int, side>{});
        }
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) __builtin_memcpy(target + i * out_pitch, &lines[rounds % 2][i], line_bytes);
    };
    loops.for_each_outer(last - 1, [&](nest::offsets at) {
        for (int down = 0; down < height; down += side) {
            for (int across = 0; across < width; across += side) {
                // A square that would pass the end of an axis moves back, and so copies some elements again.
                const int y = min(down, height - side);
                const int x = min(across, width - side);
                transpose_square(out + (at.output + x) * size + y * out_pitch,
                                 in + (at.first + y) * size + x * in_pitch);
            }
        }
    });
    return true;
}

NPUQ_INLINE_END
}  // namespace npuq::kernels

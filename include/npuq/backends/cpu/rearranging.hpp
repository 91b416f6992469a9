#pragma once

#include <npuq/backends/cpu/vectors.hpp>
#include <npuq/ir/nest.hpp>

#include <utility>

// Moves whose rows are too short for vectors. Each returns false, and does nothing, unless it suits the loops.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Takes as many short rows at once as a vector spans, and applies `map` to their bytes. The last of the loops is over
/// a row, unless each row is one element of `size` bytes.
template <simd::instruction_set Isa>
bool move_short_rows(const nest& loops, int size, u8* out, const u8* in, auto map) {
    if constexpr (simd::spaces_rows<Isa>) {
        const int last = loops.extents.rank() - 1;
        const bool adjacent = loops.strides[0][last] == 1 && loops.strides[1][last] == 1;
        if (adjacent && last == 0) return false;
        const int axis = adjacent ? last - 1 : last, length = (adjacent ? loops.extents[last] : 1) * size,
                  count = loops.extents[axis];
        const int into = loops.strides[0][axis] * size, from = loops.strides[1][axis] * size;
        if (min(into, from) < length || max(into, from) > Isa::description.bytes() / 2) return false;
        const int rows = Isa::description.bytes() / max(into, from);
        const auto mover = [&](int some) {
            return [&, writer = typename Isa::spacing{some, length, into},
                    reader = typename Isa::spacing{some, length, from}](nest::offsets at, int first) {
                writer.store(out + at.output * size + first * into,
                             map(reader.load(in + at.first * size + first * from)));
            };
        };
        auto whole = mover(rows), rest = mover(count % rows);
        loops.for_each_outer(axis, [&](nest::offsets at) {
            for (int first = 0; first + rows <= count; first += rows) whole(at, first);
            if (count % rows != 0) rest(at, count / rows * rows);
        });
        return true;
    }
    return false;
}

/// The elements of one half of `a`, each followed by that of `b`.
template <bool Upper, class Vector, int... I>
Vector zip(Vector a, Vector b, std::integer_sequence<int, I...> /*all*/) {
    constexpr int count = sizeof...(I);
    return __builtin_shufflevector(a, b, (I / 2 + (Upper ? count / 2 : 0) + I % 2 * count)...);
}

/// Transposes in squares of 16 bytes a side, when the last loop runs along the output and the one before along the
/// input. Helium has no shuffles for it.
template <simd::instruction_set Isa, std::unsigned_integral T>
bool transpose_squares(const nest& loops, u8* out, const u8* in) {
    using line = typename vector_of<T, 16>::type;
    constexpr int size = sizeof(T), side = 16 / size;
    const int last = loops.extents.rank() - 1;
    if (Isa::description.sums_across || last == 0 || loops.strides[0][last] != 1 || loops.strides[1][last - 1] != 1)
        return false;
    const int height = loops.extents[last - 1], width = loops.extents[last];
    const int into = loops.strides[0][last - 1] * size, from = loops.strides[1][last] * size;
    if (min(height, width) < side) return false;
    const auto square = [&](u8* target, const u8* source) {
        line lines[2][unsigned{side}];
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) __builtin_memcpy(&lines[0][i], source + i * from, 16);
        constexpr int rounds = bits_in(side) - 1;
#pragma GCC unroll 32
        for (int n = 0; n < rounds * side / 2; ++n) {
            const int round = n / (side / 2), i = n % (side / 2);
            const line a = lines[round % 2][i], b = lines[round % 2][i + side / 2];
            lines[1 - round % 2][2 * i] = zip<false>(a, b, std::make_integer_sequence<int, side>{});
            lines[1 - round % 2][2 * i + 1] = zip<true>(a, b, std::make_integer_sequence<int, side>{});
        }
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) __builtin_memcpy(target + i * into, &lines[rounds % 2][i], 16);
    };
    // The last squares move back, to end with their axes.
    loops.for_each_outer(last - 1, [&](nest::offsets at) {
        for (int down = 0; down < height; down += side)
            for (int across = 0; across < width; across += side) {
                const int y = min(down, height - side), x = min(across, width - side);
                square(out + (at.output + x) * size + y * into, in + (at.first + y) * size + x * from);
            }
    });
    return true;
}

NPUQ_INLINE_END
}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/simd/portable.hpp>
#include <npuq/base/inlining.hpp>

// The vector operations that kernels use beside the primitives of simd/unit.hpp, which defines vectors and lanes. Each
// is written once for all instruction sets. Where one has a better instruction, it has a member of the same name.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// A vector of signed 32-bit lanes.
template <simd::instruction_set Isa>
using words = typename Isa::words;

/// The vector type that has `Bytes` bytes of T.
template <number T, std::size_t Bytes>
struct vector_of {
    using type [[gnu::vector_size(Bytes)]] = T;
    /// The same vector in memory that is aligned only as its elements are, and may hold any type.
    using in_memory [[gnu::vector_size(Bytes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
};

/// A vector that is filled with elements of type T, however many share a lane.
template <simd::instruction_set Isa, number T>
using packed = typename vector_of<T, sizeof(words<Isa>)>::type;

template <simd::instruction_set Isa>
using floats = packed<Isa, float>;

/// Reinterprets the bits of a vector as elements of type T.
template <number T, class Vector>
auto as(Vector value) {
    return reinterpret_cast<typename vector_of<T, sizeof value>::type>(value);
}

/// Repeats `value` in every lane.
template <simd::instruction_set Isa>
words<Isa> splat(i32 value) {
    if constexpr (requires { Isa::splat(value); }) return Isa::splat(value);
    else return words<Isa>{} + value;
}

/// Adds `number` to every lane. Helium does so from a scalar register, which saves a vector register.
template <simd::instruction_set Isa>
words<Isa> plus(words<Isa> x, i32 number) {
    if constexpr (requires { Isa::plus(x, number); }) return number == 0 ? x : Isa::plus(x, number);
    else return x + number;
}

/// Multiplies every lane by `number`, likewise. The product wraps.
template <simd::instruction_set Isa>
words<Isa> times(words<Isa> x, i32 number) {
    if constexpr (requires { Isa::times(x, number); }) return Isa::times(x, number);
    else return as<i32>(as<u32>(x) * static_cast<u32>(number));
}

/// `sums + x * number`, which wraps.
template <simd::instruction_set Isa>
words<Isa> add_times(words<Isa> sums, words<Isa> x, i32 number) {
    if constexpr (requires { Isa::add_times(sums, x, number); }) return Isa::add_times(sums, x, number);
    else return as<i32>(as<u32>(sums) + as<u32>(times<Isa>(x, number)));
}

template <simd::instruction_set Isa>
floats<Isa> to_floats(words<Isa> x) {
    if constexpr (requires { Isa::to_floats(x); }) return Isa::to_floats(x);
    else return __builtin_convertvector(x, floats<Isa>);
}

/// Rounds towards zero. The result must fit.
template <simd::instruction_set Isa>
words<Isa> truncated(floats<Isa> x) {
    if constexpr (requires { Isa::truncated(x); }) return Isa::truncated(x);
    else return __builtin_convertvector(x, words<Isa>);
}

/// Advances a pointer by some elements. Helium does that within the access before it.
template <simd::instruction_set Isa, class T>
void advance(T*& at, int elements) {
    if constexpr (requires { Isa::move(at, elements); }) Isa::move(at, elements);
    else at += elements;
}

/// Loads `count` elements, one to a lane, and advances `at` by `step` elements.
template <simd::instruction_set Isa, std::integral T>
words<Isa> load_next(const T*& at, int count, int step) {
    const words<Isa> values = Isa::load(at, count);
    advance<Isa>(at, step);
    return values;
}

/// Saturates and stores `count` elements, and advances `at` past them.
template <simd::instruction_set Isa, std::integral T>
void store_next(T*& at, words<Isa> values, int count) {
    Isa::store(at, values, count);
    advance<Isa>(at, count);
}

/// The vector whose lanes are 0, 1, 2 and so on.
template <simd::instruction_set Isa>
words<Isa> ramp() {
    static constexpr i32 numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Isa::load_raw(numbers, sizeof(words<Isa>));
}

/// Loads a whole vector from an address that is a multiple of four.
template <simd::instruction_set Isa>
words<Isa> load_words(const void* from) {
    return *static_cast<const typename vector_of<i32, sizeof(words<Isa>)>::in_memory*>(from);
}

/// Stores a whole vector at an address that is a multiple of four.
template <simd::instruction_set Isa>
void store_words(void* to, words<Isa> values) {
    *static_cast<typename vector_of<i32, sizeof(words<Isa>)>::in_memory*>(to) = values;
}

/// Keeps the compiler from loading a value again for each use, or from making it in scalar registers.
template <simd::instruction_set Isa>
words<Isa> in_register(words<Isa> value) {
    if constexpr (requires { Isa::in_register(value); }) return Isa::in_register(value);
    else return value;
}

/// The same for a constant, which GCC would load again in each round of a loop.
template <simd::instruction_set Isa>
i32 in_register(i32 number) {
    if constexpr (requires {
                      { Isa::in_register(number) } -> std::same_as<i32>;
                  })
        return Isa::in_register(number);
    else return number;
}

/// Loads `count` elements without widening them, and fills the rest of the vector with zeros.
template <simd::instruction_set Isa, number T>
packed<Isa, T> load_packed(const T* from, int count) {
    return as<T>(Isa::load_raw(from, count * int{sizeof(T)}));
}

/// Stores the first `count` elements of a vector.
template <simd::instruction_set Isa, number T>
void store_packed(T* to, packed<Isa, T> values, int count) {
    Isa::store_raw(to, as<i32>(values), count * int{sizeof(T)});
}

/// The minimum, element by element.
template <class Vector>
Vector lesser(Vector a, Vector b) {
    return a < b ? a : b;
}

/// The maximum, element by element.
template <class Vector>
Vector greater(Vector a, Vector b) {
    return a > b ? a : b;
}

/// Shifts each lane right and fills it with zeros. `count` is a number, or a vector with one for each lane.
template <simd::instruction_set Isa>
words<Isa> shift_down(words<Isa> value, auto count) {
    return as<i32>(as<u32>(value) >> as<u32>(words<Isa>{} + count));
}

/// Drops the lowest `Bits` bits of each lane of `older`, and puts the lowest bits of `newest` on top.
template <simd::instruction_set Isa, int Bits>
words<Isa> shift_in(words<Isa> older, words<Isa> newest) {
    if constexpr (Bits == 32) return newest;
    else if constexpr (requires { Isa::template shift_in<Bits>(older, newest); })
        return Isa::template shift_in<Bits>(older, newest);
    else return shift_down<Isa>(older, Bits) | newest << (32 - Bits);
}

/// Reduces the lanes of a vector to one number. `combine` works on two vectors, lane by lane.
template <class Vector>
i32 fold(Vector value, auto combine) {
    if constexpr (sizeof value == 4) {
        return value[0];
    } else if constexpr (sizeof value == 16) {
        value = combine(value, __builtin_shufflevector(value, value, 2, 3, 0, 1));
        return combine(value, __builtin_shufflevector(value, value, 1, 0, 3, 2))[0];
    } else {
        typename vector_of<i32, sizeof value / 2>::type halves[2];
        __builtin_memcpy(halves, &value, sizeof value);
        return fold(combine(halves[0], halves[1]), combine);
    }
}

/// The sum of the lanes, which must fit.
template <simd::instruction_set Isa>
i32 sum_of_words(words<Isa> x) {
    if constexpr (requires { Isa::sum_of_words(x); }) return Isa::sum_of_words(x);
    else return fold(x, [](auto a, auto b) { return a + b; });
}

template <simd::instruction_set Isa>
i32 least_word(words<Isa> x) {
    if constexpr (requires { Isa::least_word(x); }) return Isa::least_word(x);
    else return fold(x, [](auto a, auto b) { return lesser(a, b); });
}

/// Cuts `total` elements into vectors, and calls `visit(first, count)` for each. T is the type that an element has in
/// the vector. Whole vectors get a constant count, so that only the last needs a partial load or store.
template <simd::instruction_set Isa, number T = i32, int Unrolled = 1>
void for_each_vector(int total, auto visit) {
    constexpr int size = sizeof(words<Isa>) / sizeof(T);
    int first = 0;
    if constexpr (Unrolled > 1) {
        for (; first + Unrolled * size <= total; first += Unrolled * size) {
#pragma GCC unroll 8
            for (int i = 0; i < Unrolled; ++i) visit(first + i * size, size);
        }
    }
    for (; first + size <= total; first += size) visit(first, size);
    if (total % size != 0) visit(total / size * size, total % size);
}

/// Loads `from[indices[lane]]` into each lane.
template <simd::instruction_set Isa>
words<Isa> gather_words(const i32* from, words<Isa> indices) {
    if constexpr (requires { Isa::gather(from, indices); }) {
        return Isa::gather(from, indices);
    } else {
        for (int lane = 0; lane < Isa::description.lanes; ++lane) indices[lane] = from[indices[lane]];
        return indices;
    }
}

/// `a * b / 2^15` for each half, with ties rounded up. They must not both be -32768.
template <simd::instruction_set Isa>
packed<Isa, i16> high_multiply_halves(packed<Isa, i16> a, packed<Isa, i16> b) {
    if constexpr (requires(words<Isa> x) { Isa::high_multiply_halves(x, x); }) {
        return as<i16>(Isa::high_multiply_halves(as<i32>(a), as<i32>(b)));
    } else {
        for (int i = 0; i < 2 * Isa::description.lanes; ++i) a[i] = static_cast<i16>((a[i] * b[i] + (1 << 14)) >> 15);
        return a;
    }
}

/// Copies `count` elements in rising order, so that they may move down within a buffer. The memcpy of many small C
/// libraries takes no vectors.
template <simd::instruction_set Isa, number T>
void copy_elements(T* to, const T* from, int count) {
    for_each_vector<Isa, T, /*Unrolled=*/4>(count, [&](int /*first*/, int n) {
        const packed<Isa, T> values = load_packed<Isa>(from, n);
        advance<Isa>(from, n);
        store_packed<Isa>(to, values, n);
        advance<Isa>(to, n);
    });
}

/// The sum of `weights[i] * (values[i] - zero_point)` over `count` elements.
template <simd::instruction_set Isa>
i64 dot(const i8* weights, const i8* values, int count, int zero_point) {
    constexpr int safe_products = 1 << 15;  // each is below 2^15, so 32 bits hold their sum
    i64 total = 0;
    for (int start = 0; start < count; start += safe_products) {
        const int length = min(count - start, safe_products);
        if constexpr (Isa::description.sums_across) {
            const words<Isa> zero_points = as<i32>(packed<Isa, i8>{} + static_cast<i8>(zero_point));
            i32 products = 0, offsets = 0;
            for_each_vector<Isa, i8>(length, [&](int i, int bytes) {
                const words<Isa> some = Isa::load_raw(weights + start + i, bytes);
                Isa::template sum_across<true, false>(products, some, Isa::load_raw(values + start + i, bytes));
                if (zero_point != 0) Isa::template sum_across<true, false>(offsets, some, zero_points);
            });
            total += products - offsets;
        } else {
            words<Isa> sums{};
            for_each_vector<Isa>(length, [&](int i, int lanes) {
                sums += Isa::load(weights + start + i, lanes) * (Isa::load(values + start + i, lanes) - zero_point);
            });
            total += fold(sums, [](auto a, auto b) { return a + b; });
        }
    }
    return total;
}

NPUQ_INLINE_END

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/simd/portable.hpp>
#include <npuq/base/inlining.hpp>

// What every instruction set gets from its primitives.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

template <simd::instruction_set Isa>
using words = typename Isa::words;

template <number T, std::size_t Bytes>
struct vector_of {
    using type [[gnu::vector_size(Bytes)]] = T;
    /// For memory that is aligned only as its elements are, and may hold any type.
    using in_memory [[gnu::vector_size(Bytes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
};

/// A whole register of T.
template <simd::instruction_set Isa, number T>
using packed = typename vector_of<T, sizeof(words<Isa>)>::type;

template <simd::instruction_set Isa>
using floats = packed<Isa, float>;

/// The same bits as other elements.
template <number T, class Vector>
auto as(Vector value) {
    return reinterpret_cast<typename vector_of<T, sizeof value>::type>(value);
}

template <simd::instruction_set Isa>
words<Isa> splat(i32 value) {
    if constexpr (requires { Isa::splat(value); }) return Isa::splat(value);
    else return words<Isa>{} + value;
}

template <simd::instruction_set Isa>
words<Isa> plus(words<Isa> x, i32 number) {
    if constexpr (requires { Isa::plus(x, number); }) return number == 0 ? x : Isa::plus(x, number);
    else return x + number;
}

/// 0, 1, 2 and so on.
template <simd::instruction_set Isa>
words<Isa> ramp() {
    static constexpr i32 numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Isa::load_raw(numbers, sizeof(words<Isa>));
}

/// A whole vector at a multiple of four bytes.
template <simd::instruction_set Isa>
words<Isa> load_words(const void* from) {
    return *static_cast<const typename vector_of<i32, sizeof(words<Isa>)>::in_memory*>(from);
}

/// Keeps the compiler from loading a value again for each use, or from making it in scalar registers.
template <simd::instruction_set Isa>
words<Isa> in_register(words<Isa> value) {
    if constexpr (requires { Isa::in_register(value); }) return Isa::in_register(value);
    else return value;
}

template <simd::instruction_set Isa>
void store_words(void* to, words<Isa> values) {
    *static_cast<typename vector_of<i32, sizeof(words<Isa>)>::in_memory*>(to) = values;
}

template <simd::instruction_set Isa, number T>
packed<Isa, T> load_packed(const T* from, int count) {
    return as<T>(Isa::load_raw(from, count * int{sizeof(T)}));
}

template <simd::instruction_set Isa, number T>
void store_packed(T* to, packed<Isa, T> values, int count) {
    Isa::store_raw(to, as<i32>(values), count * int{sizeof(T)});
}

template <class Vector>
Vector lesser(Vector a, Vector b) {
    return a < b ? a : b;
}

template <class Vector>
Vector greater(Vector a, Vector b) {
    return a > b ? a : b;
}

/// Shifts in zeros.
template <simd::instruction_set Isa>
words<Isa> shift_down(words<Isa> value, auto count) {
    return as<i32>(as<u32>(value) >> as<u32>(words<Isa>{} + count));
}

/// Drops the lowest `Bits` of each lane, and puts those of `newest` on top.
template <simd::instruction_set Isa, int Bits>
words<Isa> shift_in(words<Isa> older, words<Isa> newest) {
    if constexpr (Bits == 32) return newest;
    else if constexpr (requires { Isa::template shift_in<Bits>(older, newest); })
        return Isa::template shift_in<Bits>(older, newest);
    else return shift_down<Isa>(older, Bits) | newest << (32 - Bits);
}

/// Combines the 32-bit lanes of a vector into one number.
template <class Vector>
i32 fold(Vector value, auto combine) {
    if constexpr (sizeof value == 16) {
        value = combine(value, __builtin_shufflevector(value, value, 2, 3, 0, 1));
        return combine(value, __builtin_shufflevector(value, value, 1, 0, 3, 2))[0];
    } else {
        typename vector_of<i32, sizeof value / 2>::type halves[2];
        __builtin_memcpy(halves, &value, sizeof value);
        return fold(combine(halves[0], halves[1]), combine);
    }
}

/// Calls `visit(first, count)` for each vector of `total` elements, which fill 32-bit lanes unless T says otherwise.
/// Whole vectors get a constant count.
template <simd::instruction_set Isa, number T = i32, int Unrolled = 1>
void for_each_vector(int total, auto visit) {
    constexpr int size = sizeof(words<Isa>) / sizeof(T);
    int first = 0;
    if constexpr (Unrolled > 1)
        for (; first + Unrolled * size <= total; first += Unrolled * size)
#pragma GCC unroll 8
            for (int i = 0; i < Unrolled; ++i) visit(first + i * size, size);
    for (; first + size <= total; first += size) visit(first, size);
    if (total % size != 0) visit(total / size * size, total % size);
}

/// The sum of weights times values less their zero point. 32 bits hold that of 2^15 of them.
template <simd::instruction_set Isa>
i64 dot(const i8* weights, const i8* values, int count, int zero_point) {
    i64 total = 0;
    for (int start = 0; start < count; start += 1 << 15) {
        words<Isa> sums{};
        for_each_vector<Isa>(min(count - start, 1 << 15), [&](int i, int n) {
            sums += Isa::load(weights + start + i, n) * (Isa::load(values + start + i, n) - zero_point);
        });
        total += fold(sums, [](auto a, auto b) { return a + b; });
    }
    return total;
}

NPUQ_INLINE_END

}  // namespace npuq::kernels

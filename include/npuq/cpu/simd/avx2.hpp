#pragma once

#include <npuq/cpu/simd/unit.hpp>

#include <immintrin.h>

#include <cstddef>

namespace npuq::simd {

/// With or without AVX-VNNI, the 256-bit dot products.
template <bool Vnni>
struct avx2 {
    static constexpr unit description{.lanes = 8, .registers = 16, .byte_dots = Vnni, .unsigned_inputs = true};

    using words = __v8si;
    using unsigned_words = __v8su;
    using floats = __v8sf;

    template <std::integral T>
    static words load(const T* from, int count) {
        __m256i raw{};
        __builtin_memcpy(&raw, from, static_cast<std::size_t>(count) * sizeof(T));
        if constexpr (std::same_as<T, i8>)
            raw = _mm256_cvtepi8_epi32(count == 8 ? _mm_loadu_si64(from) : _mm256_castsi256_si128(raw));
        if constexpr (std::same_as<T, u8>)
            raw = _mm256_cvtepu8_epi32(count == 8 ? _mm_loadu_si64(from) : _mm256_castsi256_si128(raw));
        if constexpr (std::same_as<T, i16>) raw = _mm256_cvtepi16_epi32(_mm256_castsi256_si128(raw));
        return lanes(raw);
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        const __m128i low = _mm256_castsi256_si128(bits(values)), high = _mm256_extracti128_si256(bits(values), 1);
        __m128i narrow = _mm_packs_epi32(low, high);
        if constexpr (std::same_as<T, i8>) narrow = _mm_packs_epi16(narrow, narrow);
        if constexpr (std::same_as<T, u8>) narrow = _mm_packus_epi16(narrow, narrow);
        if constexpr (sizeof(T) == 4) __builtin_memcpy(to, &values, static_cast<std::size_t>(count) * sizeof(T));
        else __builtin_memcpy(to, &narrow, static_cast<std::size_t>(count) * sizeof(T));
    }

    static words high_multiply(words a, words b) {
        const __m256i half = _mm256_set1_epi64x(1 << 30);
        const __m256i even = _mm256_mul_epi32(bits(a), bits(b)) + half;
        const __m256i odd = _mm256_mul_epi32(_mm256_srli_epi64(bits(a), 32), _mm256_srli_epi64(bits(b), 32)) + half;
        return lanes(_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_slli_epi64(odd, 1), 0xaa));
    }

    static words load_halves(const i8* from, int zero_point) {
        const __m256i halves = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
        return lanes(_mm256_sub_epi16(halves, _mm256_set1_epi16(static_cast<short>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        if constexpr (Vnni) return lanes(_mm256_dpwssd_avx_epi32(bits(sums), bits(a), bits(b)));
        else return lanes(_mm256_add_epi32(bits(sums), _mm256_madd_epi16(bits(a), bits(b))));
    }

    static words dot_bytes(words sums, words a, words b)
        requires Vnni
    {
        return lanes(_mm256_dpbusd_avx_epi32(bits(sums), bits(a), bits(b)));
    }

  private:
    static __m256i bits(words w) { return reinterpret_cast<__m256i>(w); }
    static words lanes(__m256i v) { return reinterpret_cast<words>(v); }
};

}  // namespace npuq::simd

#pragma once

#include <npuq/cpu/simd/unit.hpp>

#include <immintrin.h>

namespace npuq::simd {

/// AVX-512 with VNNI. The masked intrinsics stand in for plain ones, on which GCC 12 warns of uninitialised values.
struct avx512 {
    static constexpr unit description{.lanes = 16, .registers = 32, .byte_dots = true, .unsigned_inputs = true};

    using words = __v16si;
    using unsigned_words = __v16su;
    using floats = __v16sf;

    template <std::integral T>
    static words load(const T* from, int count) {
        if constexpr (sizeof(T) == 4) return lanes(_mm512_maskz_loadu_epi32(first(count), from));
        else if constexpr (sizeof(T) == 2)
            return lanes(_mm512_maskz_cvtepi16_epi32(all, _mm256_maskz_loadu_epi16(first(count), from)));
        else {
            const __m128i raw = count == 16 ? _mm_loadu_epi8(from) : _mm_maskz_loadu_epi8(first(count), from);
            return lanes(std::same_as<T, i8> ? _mm512_maskz_cvtepi8_epi32(all, raw)
                                             : _mm512_maskz_cvtepu8_epi32(all, raw));
        }
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        if constexpr (sizeof(T) == 4) _mm512_mask_storeu_epi32(to, first(count), bits(values));
        else if constexpr (sizeof(T) == 2)
            _mm256_mask_storeu_epi16(to, first(count), _mm512_maskz_cvtepi32_epi16(all, bits(values)));
        else if (count == 16) _mm_storeu_epi8(to, _mm512_maskz_cvtepi32_epi8(all, bits(values)));
        else _mm_mask_storeu_epi8(to, first(count), _mm512_maskz_cvtepi32_epi8(all, bits(values)));
    }

    static words high_multiply(words a, words b) {
        const __m512i half = _mm512_set1_epi64(1 << 30);
        const __m512i even = _mm512_maskz_mul_epi32(0xff, bits(a), bits(b)) + half;
        const __m512i odd = _mm512_maskz_mul_epi32(0xff, upper(bits(a), 32), upper(bits(b), 32)) + half;
        return lanes(_mm512_mask_blend_epi32(0xaaaa, upper(even, 31), odd + odd));
    }

    static words load_halves(const i8* from, int zero_point) {
        return lanes(_mm512_sub_epi16(_mm512_cvtepi8_epi16(_mm256_loadu_epi8(from)),
                                      _mm512_set1_epi16(static_cast<short>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        return lanes(_mm512_dpwssd_epi32(bits(sums), bits(a), bits(b)));
    }
    static words dot_bytes(words sums, words a, words b) {
        return lanes(_mm512_dpbusd_epi32(bits(sums), bits(a), bits(b)));
    }

  private:
    static constexpr __mmask16 all = 0xffff;

    static __mmask16 first(int count) { return static_cast<__mmask16>((1U << count) - 1); }
    static __m512i upper(__m512i v, unsigned shift) {
        return reinterpret_cast<__m512i>(reinterpret_cast<__v8du>(v) >> shift);
    }
    static __m512i bits(words w) { return reinterpret_cast<__m512i>(w); }
    static words lanes(__m512i v) { return reinterpret_cast<words>(v); }
};

}  // namespace npuq::simd

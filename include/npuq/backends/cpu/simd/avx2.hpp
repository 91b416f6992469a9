#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>

#include <immintrin.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// With or without AVX-VNNI, the 256-bit dot products.
template <bool Vnni>
struct avx2 {
    static constexpr unit description{
        .lanes = 8, .registers = Vnni ? 16 : 14, .unsigned_inputs = Vnni, .symmetric_weights = !Vnni};

    using words = __v8si;
    using longs = __v4du;

    static words load_raw(const void* from, int bytes) {
        if (bytes == 8) return lanes(_mm256_zextsi128_si256(_mm_loadu_si64(from)));
        if (bytes == 16) return lanes(_mm256_zextsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(from))));
        words result{};
        __builtin_memcpy(&result, from, static_cast<unsigned>(bytes));
        return result;
    }
    static void store_raw(void* to, words values, int bytes) {
        __builtin_memcpy(to, &values, static_cast<unsigned>(bytes));
    }

    template <std::integral T>
    static words load(const T* from, int count) {
        const __m128i raw = _mm256_castsi256_si128(bits(load_raw(from, count * int{sizeof(T)})));
        if constexpr (sizeof(T) == 2) return lanes(_mm256_cvtepi16_epi32(raw));
        else return lanes(std::same_as<T, i8> ? _mm256_cvtepi8_epi32(raw) : _mm256_cvtepu8_epi32(raw));
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        __m128i narrow =
            _mm_packs_epi32(_mm256_castsi256_si128(bits(values)), _mm256_extracti128_si256(bits(values), 1));
        if constexpr (std::same_as<T, i8>) narrow = _mm_packs_epi16(narrow, narrow);
        if constexpr (std::same_as<T, u8>) narrow = _mm_packus_epi16(narrow, narrow);
        __builtin_memcpy(to, &narrow, static_cast<unsigned>(count) * sizeof(T));
    }

    static longs multiply_even(words a, words b) { return reinterpret_cast<longs>(_mm256_mul_epi32(bits(a), bits(b))); }
    static words upper_halves(longs even, longs odd) {
        return lanes(_mm256_blend_epi32(bits(even >> 32), bits(odd), 0xaa));
    }

    static words load_halves(const i8* from, int zero_point) {
        const __m256i halves = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
        return lanes(_mm256_sub_epi16(halves, _mm256_set1_epi16(static_cast<short>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        if constexpr (Vnni) return lanes(_mm256_dpwssd_avx_epi32(bits(sums), bits(a), bits(b)));
        else return lanes(_mm256_add_epi32(bits(sums), _mm256_madd_epi16(bits(a), bits(b))));
    }

    /// Without VNNI, the activation's sign moves onto the weight. Two products of at most 128 x 127 then fit 16 bits.
    static words dot_bytes(words sums, words a, words b) {
        if constexpr (Vnni) return lanes(_mm256_dpbusd_avx_epi32(bits(sums), bits(a), bits(b)));
        else
            return dot_halves(sums,
                              lanes(_mm256_maddubs_epi16(_mm256_abs_epi8(bits(a)), _mm256_sign_epi8(bits(b), bits(a)))),
                              lanes(_mm256_set1_epi16(1)));
    }

    static words in_register(words value) {
        asm("" : "+v"(value));
        return value;
    }

    static bool lacks(words a, words b) { return _mm256_movemask_epi8(bits((a & b) == 0)) != 0; }

    struct byte_table {
        const u8* entries;

        words operator()(words indices) const { return lanes(among<7>(entries, bits(indices))); }

      private:
        /// Shuffles find the entry within each sixteen, and the higher bits of the index choose among those.
        template <int TopBit>
        static __m256i among(const u8* part, __m256i indices) {
            if constexpr (TopBit == 3)
                return _mm256_shuffle_epi8(
                    _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(part))),
                    indices & _mm256_set1_epi8(15));
            else
                return _mm256_blendv_epi8(among<TopBit - 1>(part, indices),
                                          among<TopBit - 1>(part + (1 << TopBit), indices),
                                          _mm256_slli_epi16(indices, 7 - TopBit));
        }
    };

  private:
    static __m256i bits(auto vector) { return reinterpret_cast<__m256i>(vector); }
    static words lanes(__m256i v) { return reinterpret_cast<words>(v); }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

#pragma once

#include <npuq/backends/cpu/simd/unmasked_access.hpp>

#include <immintrin.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// The 256-bit vectors of x86, with or without the dot products of AVX-VNNI. unit.hpp describes the primitives.
template <bool Vnni>
struct avx2 : unmasked_elements<avx2<Vnni>, __v8si> {
    /// Without VNNI, two of the 16 registers are left for the intermediate values of `dot_bytes`.
    static constexpr unit description{
        .lanes = 8, .registers = Vnni ? 16 : 14, .unsigned_inputs = Vnni, .symmetric_weights = !Vnni};

    using words = __v8si;
    using longs = __v4du;
    using reals = __v8sf;

    /// The two sizes that widen to a whole vector each take one instruction.
    static words load_raw(const void* from, int bytes) {
        if (bytes == 8) return as_words(_mm256_zextsi128_si256(_mm_loadu_si64(from)));
        if (bytes == 16) return as_words(_mm256_zextsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(from))));
        return unmasked_bytes<words>::load_raw(from, bytes);
    }

    template <std::integral T>
    static words widen(words elements) {
        const __m128i lower = _mm256_castsi256_si128(as_bits(elements));
        if constexpr (sizeof(T) == 2) return as_words(_mm256_cvtepi16_epi32(lower));
        else return as_words(std::same_as<T, i8> ? _mm256_cvtepi8_epi32(lower) : _mm256_cvtepu8_epi32(lower));
    }

    template <std::integral T>
    static __m128i narrow(words values) {
        const __m128i halves =
            _mm_packs_epi32(_mm256_castsi256_si128(as_bits(values)), _mm256_extracti128_si256(as_bits(values), 1));
        if constexpr (std::same_as<T, i8>) return _mm_packs_epi16(halves, halves);
        else if constexpr (std::same_as<T, u8>) return _mm_packus_epi16(halves, halves);
        else return halves;
    }

    template <std::integral T>
    static words narrow_four(words a, words b, words c, words d) {
        const __m256i ab = _mm256_packs_epi32(as_bits(a), as_bits(b)), cd = _mm256_packs_epi32(as_bits(c), as_bits(d));
        const words mixed = as_words(std::same_as<T, i8> ? _mm256_packs_epi16(ab, cd) : _mm256_packus_epi16(ab, cd));
        return __builtin_shufflevector(mixed, mixed, 0, 4, 1, 5, 2, 6, 3, 7);  // each 128 bits were packed apart
    }

    static words truncate(reals values) { return as_words(_mm256_cvttps_epi32(values)); }

    static words odd_lanes(words x) { return __builtin_shufflevector(x, x, 1, 1, 3, 3, 5, 5, 7, 7); }
    static longs multiply_even(words a, words b) {
        return reinterpret_cast<longs>(_mm256_mul_epi32(as_bits(a), as_bits(b)));
    }
    static words upper_halves(longs even, longs odd) {
        constexpr int from_odd = 0b1010'1010;
        return as_words(_mm256_blend_epi32(as_bits(even >> 32), as_bits(odd), from_odd));
    }

    static words high_multiply_halves(words a, words b) {
        return as_words(_mm256_mulhrs_epi16(as_bits(a), as_bits(b)));
    }

    static words load_halves(const i8* from, int zero_point) {
        const __m256i halves = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
        return as_words(_mm256_sub_epi16(halves, _mm256_set1_epi16(static_cast<short>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        if constexpr (Vnni) return as_words(_mm256_dpwssd_avx_epi32(as_bits(sums), as_bits(a), as_bits(b)));
        else return as_words(_mm256_add_epi32(as_bits(sums), _mm256_madd_epi16(as_bits(a), as_bits(b))));
    }

    /// Without VNNI, the activation's sign moves onto the weight. Two products of at most 128 x 127 then fit 16 bits.
    static words dot_bytes(words sums, words activations, words weights) {
        if constexpr (Vnni) {
            return as_words(_mm256_dpbusd_avx_epi32(as_bits(sums), as_bits(activations), as_bits(weights)));
        } else {
            const __m256i signed_weights = _mm256_sign_epi8(as_bits(weights), as_bits(activations));
            const __m256i pair_sums = _mm256_maddubs_epi16(_mm256_abs_epi8(as_bits(activations)), signed_weights);
            return dot_halves(sums, as_words(pair_sums), as_words(_mm256_set1_epi16(1)));
        }
    }

    static words in_register(words value) {
        asm("" : "+v"(value));
        return value;
    }

    static bool lacks(words a, words b) { return _mm256_movemask_epi8(as_bits((a & b) == 0)) != 0; }

    struct byte_table {
        const u8* entries;

        words operator()(words indices) const { return as_words(look_up<7>(entries, as_bits(indices))); }

      private:
        /// Looks up the bits of each index from `TopBit` down, in a part of the LUT that has just so many entries. A
        /// shuffle finds one entry among sixteen, and each higher bit chooses between two results.
        template <int TopBit>
        static __m256i look_up(const u8* part, __m256i indices) {
            if constexpr (TopBit == 3) {
                const __m128i sixteen_entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(part));
                return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(sixteen_entries),
                                           indices & _mm256_set1_epi8(15));
            } else {
                // The blend goes by the sign bit of each byte, so the shift moves `TopBit` there.
                return _mm256_blendv_epi8(look_up<TopBit - 1>(part, indices),
                                          look_up<TopBit - 1>(part + (1 << TopBit), indices),
                                          _mm256_slli_epi16(indices, 7 - TopBit));
            }
        }
    };

  private:
    static __m256i as_bits(auto vector) { return reinterpret_cast<__m256i>(vector); }
    static words as_words(__m256i v) { return reinterpret_cast<words>(v); }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

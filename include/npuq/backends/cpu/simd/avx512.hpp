#pragma once

#include <npuq/backends/cpu/simd/avx2.hpp>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// AVX-512 with VNNI, and with or without the byte permutations and double shifts of VBMI and VBMI2. unit.hpp
/// describes the primitives.
///
/// Masked intrinsics with a full mask stand in for plain ones, on which GCC 12 warns of uninitialised values.
template <bool Vbmi>
struct avx512 {
    static constexpr unit description{.lanes = 16, .registers = 32, .unsigned_inputs = true};

    using words = __v16si;
    using longs = __v8du;
    using reals = __v16sf;

    static words load_raw(const void* from, int bytes) {
        return as_words(bytes == 64 ? _mm512_loadu_si512(from)
                                    : _mm512_maskz_loadu_epi8(mask_of_first<__mmask64>(bytes), from));
    }
    static void store_raw(void* to, words values, int bytes) {
        if (bytes == 64) _mm512_storeu_si512(to, as_bits(values));
        else if (needs_no_mask(bytes)) __builtin_memcpy(to, &values, static_cast<unsigned>(bytes));
        else _mm512_mask_storeu_epi8(to, mask_of_first<__mmask64>(bytes), as_bits(values));
    }

    template <std::integral T>
    static words load(const T* from, int count) {
        if constexpr (sizeof(T) == 2) {
            return as_words(
                _mm512_maskz_cvtepi16_epi32(all_lanes, _mm256_maskz_loadu_epi16(mask_of_first(count), from)));
        } else {
            const __m128i raw = count == 16 ? _mm_loadu_epi8(from) : _mm_maskz_loadu_epi8(mask_of_first(count), from);
            return as_words(std::same_as<T, i8> ? _mm512_maskz_cvtepi8_epi32(all_lanes, raw)
                                                : _mm512_maskz_cvtepu8_epi32(all_lanes, raw));
        }
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        if constexpr (sizeof(T) == 2) {
            _mm256_mask_storeu_epi16(to, mask_of_first(count),
                                     _mm512_maskz_cvtsepi32_epi16(all_lanes, as_bits(values)));
        } else {
            const __m128i narrow = std::same_as<T, i8>
                                       ? _mm512_maskz_cvtsepi32_epi8(all_lanes, as_bits(values))
                                       : _mm512_maskz_cvtusepi32_epi8(all_lanes, as_bits(values > 0 ? values : 0));
            if (count == 16) _mm_storeu_epi8(to, narrow);
            else if (needs_no_mask(count)) __builtin_memcpy(to, &narrow, static_cast<unsigned>(count));
            else _mm_mask_storeu_epi8(to, mask_of_first(count), narrow);
        }
    }

    template <std::integral T>
    static words narrow_four(words a, words b, words c, words d) {
        const __m512i ab = _mm512_packs_epi32(as_bits(a), as_bits(b)), cd = _mm512_packs_epi32(as_bits(c), as_bits(d));
        const words mixed = as_words(std::same_as<T, i8> ? _mm512_packs_epi16(ab, cd) : _mm512_packus_epi16(ab, cd));
        // Each 128 bits were packed apart.
        return __builtin_shufflevector(mixed, mixed, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    }

    static words truncate(reals values) { return as_words(_mm512_maskz_cvttps_epi32(all_lanes, values)); }

    static words odd_lanes(words x) {
        return as_words(_mm512_maskz_shuffle_epi32(all_lanes, as_bits(x), _MM_PERM_DDBB));
    }
    static longs multiply_even(words a, words b) {
        return reinterpret_cast<longs>(_mm512_maskz_mul_epi32(all_longs, as_bits(a), as_bits(b)));
    }
    static words upper_halves(longs even, longs odd) {
        return as_words(_mm512_mask_shuffle_epi32(as_bits(odd), even_lanes, as_bits(even), _MM_PERM_DDBB));
    }

    static words high_multiply_halves(words a, words b) {
        return as_words(_mm512_mulhrs_epi16(as_bits(a), as_bits(b)));
    }

    static words load_halves(const i8* from, int zero_point) {
        return as_words(_mm512_sub_epi16(_mm512_cvtepi8_epi16(_mm256_loadu_epi8(from)),
                                         _mm512_set1_epi16(static_cast<short>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        return as_words(_mm512_dpwssd_epi32(as_bits(sums), as_bits(a), as_bits(b)));
    }
    static words dot_bytes(words sums, words activations, words weights) {
        return as_words(_mm512_dpbusd_epi32(as_bits(sums), as_bits(activations), as_bits(weights)));
    }

    template <int Bits>
    static words shift_in(words older, words newest)
        requires Vbmi
    {
        return as_words(_mm512_shrdi_epi32(as_bits(older), as_bits(newest), Bits));
    }

    static words load_quarters(const u8* a, const u8* b, const u8* c, const u8* d, int count) {
        const auto quarter = [count](const u8* from) {
            return count == 16 ? _mm_loadu_epi8(from) : _mm_maskz_loadu_epi8(mask_of_first(count), from);
        };
        __m512i all = _mm512_maskz_broadcast_i32x4(all_lanes, quarter(a));
        all = _mm512_mask_broadcast_i32x4(all, 0x00f0, quarter(b));
        all = _mm512_mask_broadcast_i32x4(all, 0x0f00, quarter(c));
        return as_words(_mm512_mask_broadcast_i32x4(all, 0xf000, quarter(d)));
    }

    template <int First>
    static words spread_quarters(words a, words b)
        requires Vbmi
    {
        constexpr int first_lane = 0x30201000 + First * 0x10101010;  // the indices of its four bytes
        const words indices = words{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101 + first_lane;
        return as_words(_mm512_permutex2var_epi8(as_bits(a), as_bits(indices), as_bits(b)));
    }

    static words in_register(words value) {
        asm("" : "+v"(value));
        return value;
    }

    static bool lacks(words a, words b) { return _mm512_testn_epi32_mask(as_bits(a), as_bits(b)) != 0; }

    /// Loads and stores rows of `length` bytes that start `pitch` apart in memory, and are adjacent in a vector.
    class spaced_rows {
      public:
        spaced_rows(int rows, int length, int pitch) : has_gaps_(length < pitch) {
            for (int row = 0; row < rows; ++row) mask_ |= mask_of_first<__mmask64>(length) << (row * pitch);
        }

        words load(const u8* from) const {
            const __m512i raw = _mm512_maskz_loadu_epi8(mask_, from);
            return as_words(has_gaps_ ? _mm512_maskz_compress_epi8(mask_, raw) : raw);
        }
        void store(u8* to, words values) const {
            _mm512_mask_storeu_epi8(to, mask_,
                                    has_gaps_ ? _mm512_maskz_expand_epi8(mask_, as_bits(values)) : as_bits(values));
        }

      private:
        __mmask64 mask_ = 0;
        bool has_gaps_;
    };
    /// Closing and opening the gaps needs VBMI2.
    using spacing = std::conditional_t<Vbmi, spaced_rows, void>;

    class byte_table {
      public:
        explicit byte_table(const u8* entries) : entries_(entries) { __builtin_memcpy(quarters_, entries, 256); }

        words operator()(words indices) const {
            if constexpr (Vbmi) {
                // A permutation finds one entry among 128, and the top bit of the index chooses between two.
                const __m512i index = as_bits(indices);
                return as_words(_mm512_mask_blend_epi8(_mm512_movepi8_mask(index),
                                                       _mm512_permutex2var_epi8(quarters_[0], index, quarters_[1]),
                                                       _mm512_permutex2var_epi8(quarters_[2], index, quarters_[3])));
            } else {
                // AVX2 looks up each half of the vector.
                const avx2<false>::byte_table look_up{entries_};
                const auto lower = look_up(__builtin_shufflevector(indices, indices, 0, 1, 2, 3, 4, 5, 6, 7));
                const auto upper = look_up(__builtin_shufflevector(indices, indices, 8, 9, 10, 11, 12, 13, 14, 15));
                return __builtin_shufflevector(lower, upper, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            }
        }

      private:
        const u8* entries_;
        __m512i quarters_[4];
    };

  private:
    static constexpr __mmask16 all_lanes = 0xffff;
    static constexpr __mmask16 even_lanes = 0x5555;
    static constexpr __mmask8 all_longs = 0xff;

    /// Whether two plain stores can write so many bytes. On AMD's cores a masked store can take hundreds of cycles if
    /// its vector reaches into the next page.
    static bool needs_no_mask(int bytes) {
        return __builtin_constant_p(bytes) != 0 && __builtin_popcount(static_cast<unsigned>(bytes)) <= 2;
    }

    /// The mask that selects the first `count` elements, which must be fewer than 64.
    template <std::unsigned_integral Mask = __mmask16>
    static Mask mask_of_first(int count) {
        return static_cast<Mask>((u64{1} << count) - 1);
    }
    static __m512i as_bits(auto vector) { return reinterpret_cast<__m512i>(vector); }
    static words as_words(__m512i v) { return reinterpret_cast<words>(v); }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

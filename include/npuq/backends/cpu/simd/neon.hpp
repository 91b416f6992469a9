#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>

#include <arm_neon.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// The vectors of AArch64, with or without the dot product extension.
template <bool Dot>
struct neon {
    static constexpr unit description{.lanes = 4, .registers = 32, .byte_dots = Dot};

    using words [[gnu::vector_size(16)]] = i32;

    static words load_raw(const void* from, int bytes) {
        words result{};
        __builtin_memcpy(&result, from, static_cast<unsigned>(bytes));
        return result;
    }
    static void store_raw(void* to, words values, int bytes) {
        __builtin_memcpy(to, &values, static_cast<unsigned>(bytes));
    }

    template <std::integral T>
    static words load(const T* from, int count) {
        const int32x2_t raw = vget_low_s32(load_raw(from, count * int{sizeof(T)}));
        if constexpr (sizeof(T) == 2) return vmovl_s16(vreinterpret_s16_s32(raw));
        else if constexpr (std::same_as<T, i8>) return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(raw))));
        else return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_s32(raw)))));
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        int16x4_t narrow = vqmovn_s32(values);
        if constexpr (std::same_as<T, i8>) narrow = vreinterpret_s16_s8(vqmovn_s16(vcombine_s16(narrow, narrow)));
        if constexpr (std::same_as<T, u8>) narrow = vreinterpret_s16_u8(vqmovun_s16(vcombine_s16(narrow, narrow)));
        __builtin_memcpy(to, &narrow, static_cast<unsigned>(count) * sizeof(T));
    }

    static words high_multiply(words a, words b) { return vqrdmulhq_s32(a, b); }
    static words shift_half_up(words x, words count) { return vrshlq_s32(x, -count); }

    static words load_halves(const i8* from, int zero_point) {
        return vreinterpretq_s32_s16(vsubl_s8(vld1_s8(from), vdup_n_s8(static_cast<i8>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        const int16x8_t x = vreinterpretq_s16_s32(a), y = vreinterpretq_s16_s32(b);
        return sums + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
    }

#ifdef __ARM_FEATURE_DOTPROD  // GCC declares the intrinsic only with it
    static words dot_bytes(words sums, words a, words b) {
        return vdotq_s32(sums, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b));
    }
#endif

    static bool lacks(words a, words b) { return vminvq_u32(vreinterpretq_u32_s32(a & b)) == 0; }

    struct byte_table {
        const u8* entries;

        /// An index past a quarter's 64 entries leaves its byte as it is.
        words operator()(words indices) const {
            uint8x16_t at = vreinterpretq_u8_s32(indices), found{};
#pragma GCC unroll 4
            for (int first = 0; first < 256; first += 64, at -= 64)
                found = vqtbx4q_u8(found, vld1q_u8_x4(entries + first), at);
            return vreinterpretq_s32_u8(found);
        }
    };
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

#pragma once

#include <npuq/backends/cpu/simd/unmasked_access.hpp>

#include <arm_neon.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// The vectors of AArch64, with or without the dot product extension. unit.hpp describes the primitives.
template <bool Dot>
struct neon : unmasked_elements<neon<Dot>, four_words> {
    static constexpr unit description{.lanes = 4, .registers = 32, .byte_dots = Dot};

    using words = four_words;

    template <std::integral T>
    static words widen(words elements) {
        const int32x2_t lower = vget_low_s32(elements);
        if constexpr (sizeof(T) == 2) return vmovl_s16(vreinterpret_s16_s32(lower));
        else if constexpr (std::same_as<T, i8>) return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(lower))));
        else return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_s32(lower)))));
    }

    template <std::integral T>
    static int16x4_t narrow(words values) {
        const int16x4_t halves = vqmovn_s32(values);
        if constexpr (std::same_as<T, i8>) return vreinterpret_s16_s8(vqmovn_s16(vcombine_s16(halves, halves)));
        else if constexpr (std::same_as<T, u8>) return vreinterpret_s16_u8(vqmovun_s16(vcombine_s16(halves, halves)));
        else return halves;
    }

    static words high_multiply(words a, words b) { return vqrdmulhq_s32(a, b); }
    static words high_multiply_halves(words a, words b) {
        return vreinterpretq_s32_s16(vqrdmulhq_s16(vreinterpretq_s16_s32(a), vreinterpretq_s16_s32(b)));
    }
    static words high_multiply_down(words a, words b) { return vqdmulhq_s32(a, b); }
    static words shift_half_up(words x, words count) { return vrshlq_s32(x, -count); }

    static words load_halves(const i8* from, int zero_point) {
        return vreinterpretq_s32_s16(vsubl_s8(vld1_s8(from), vdup_n_s8(static_cast<i8>(zero_point))));
    }

    static words dot_halves(words sums, words a, words b) {
        const int16x8_t x = vreinterpretq_s16_s32(a);
        const int16x8_t y = vreinterpretq_s16_s32(b);
        return sums + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
    }

#ifdef __ARM_FEATURE_DOTPROD  // GCC declares the intrinsic only with it
    static words dot_bytes(words sums, words activations, words weights) {
        return vdotq_s32(sums, vreinterpretq_s8_s32(activations), vreinterpretq_s8_s32(weights));
    }
#endif

    static bool lacks(words a, words b) { return vminvq_u32(vreinterpretq_u32_s32(a & b)) == 0; }

    struct byte_table {
        const u8* entries;

        /// Searches the LUT a quarter at a time. An index outside the quarter leaves its byte of the result as it is.
        words operator()(words indices) const {
            constexpr int quarter = 64;  // the four registers that one TBX instruction reads
            uint8x16_t within_quarter = vreinterpretq_u8_s32(indices);
            uint8x16_t found{};
#pragma GCC unroll 4
            for (int first = 0; first < 256; first += quarter) {
                found = vqtbx4q_u8(found, vld1q_u8_x4(entries + first), within_quarter);
                within_quarter -= quarter;
            }
            return vreinterpretq_s32_u8(found);
        }
    };
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

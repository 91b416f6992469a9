#pragma once

#include <npuq/backends/cpu/simd/unmasked_access.hpp>
#include <npuq/base/inlining.hpp>

#include <arm_acle.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {
NPUQ_INLINE_BEGIN

/// A core register, seen as a vector.
using one_word [[gnu::vector_size(4)]] = i32;

/// The DSP extension of Cortex-M4, M7, M33 and M35P. It works on the two halves of a core register, so a vector has one
/// lane. unit.hpp describes the primitives that every instruction set has, and paired_steps.hpp uses the others.
///
/// A load or store of one word may have any address, but one of two words faults unless that is a multiple of four.
struct dsp : unmasked_bytes<one_word> {
    static constexpr unit description{.lanes = 1, .registers = 14, .byte_dots = false, .pairs_steps = true};

    using words = one_word;

    struct two_words {
        words first, second;
    };

    template <std::integral T>
    static words load(const T* from, int count) {
        return words{count > 0 ? *from : 0};
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        if (count <= 0) return;
        if constexpr (std::same_as<T, u8>) *to = static_cast<T>(__builtin_arm_usat(values[0], 8));
        else *to = static_cast<T>(__builtin_arm_ssat(values[0], 8 * sizeof(T)));
    }

    /// Doubling the upper half of the product saturates in the one case that needs it.
    static words high_multiply(words a, words b) {
        const i64 product = i64{a[0]} * b[0] + (1 << 30);
        const auto upper = static_cast<i32>(product >> 32);
        return words{__qadd(upper, upper) | static_cast<i32>(static_cast<u32>(product) >> 31)};
    }

    static words load_halves(const i8* from, int zero_point) {
        return shift_in<16>(words{(from[0] - zero_point) << 16}, words{from[1] - zero_point});
    }

    static words dot_halves(words sums, words a, words b) { return words{__smlad(a[0], b[0], sums[0])}; }

    template <int Bits>
    static words shift_in(words older, words newest) {
        return words{static_cast<i32>(static_cast<u32>(older[0]) >> Bits) | newest[0] << (32 - Bits)};
    }

    /// These two take a word as a complex number, as signal/complex.hpp explains.
    static words complex_product(words a, words b) {
        constexpr i32 half = 1 << 14;
        const i32 real = __smlsd(a[0], b[0], half), imaginary = __smladx(a[0], b[0], half);
        i32 both = 0;
        asm("pkhtb %0, %1, %2, asr #15" : "=r"(both) : "r"(imaginary << 1), "r"(real));
        return words{both};
    }
    template <bool Adds>
    static words add_turned(words a, words b) {
        return words{Adds ? __sasx(a[0], b[0]) : __ssax(a[0], b[0])};
    }

    static bool lacks(words a, words b) { return (a[0] & b[0]) == 0; }

    struct byte_table {
        const u8* entries;

        words operator()(words indices) const {
            const auto all = static_cast<u32>(indices[0]);
            return words{entries[all & 0xff] | entries[all >> 8 & 0xff] << 8 | entries[all >> 16 & 0xff] << 16 |
                         entries[all >> 24] << 24};
        }
    };

    /// Loads two adjacent words from an address that is a multiple of four. GCC seldom makes one instruction of two
    /// loads. Clang does, but gives an operand in memory no offset. Only Thumb's instruction takes any two registers.
    static two_words load_two(const void* from) {
#if defined(__thumb2__) && !defined(__clang__)
        using two_aligned_words [[gnu::aligned(4), gnu::may_alias]] = u64;
        i32 first = 0, second = 0;
        asm volatile("ldrd %0, %1, %2" : "=r"(first), "=r"(second) : "m"(*static_cast<const two_aligned_words*>(from)));
#else
        using aligned_word [[gnu::may_alias]] = i32;
        i32 first = static_cast<const aligned_word*>(from)[0], second = static_cast<const aligned_word*>(from)[1];
        asm volatile("" : "+r"(first), "+r"(second) : : "memory");
#endif
        return {.first = words{first}, .second = words{second}};
    }

    /// Widens bytes 0 and 2 to the halves of one word, and bytes 1 and 3 to those of another. No intrinsic has the
    /// rotation that selects the odd bytes.
    static two_words split_bytes(words bytes) {
        i32 even = 0, odd = 0;
        asm("sxtb16 %1, %2, ror #8\n\tsxtb16 %0, %2" : "=r"(even), "=&r"(odd) : "r"(bytes[0]));
        return {.first = words{even}, .second = words{odd}};
    }

    /// The same for signed or unsigned bytes, less a zero point.
    template <std::integral Byte>
    static two_words split_bytes(words bytes, int zero_point) {
        const i32 offsets = (-zero_point & 0xffff) | -zero_point << 16;
        i32 even = 0, odd = 0;
        if constexpr (std::same_as<Byte, u8>)
            asm("uxtab16 %1, %3, %2, ror #8\n\tuxtab16 %0, %3, %2"
                : "=r"(even), "=&r"(odd)
                : "r"(bytes[0]), "r"(offsets));
        else
            asm("sxtab16 %1, %3, %2, ror #8\n\tsxtab16 %0, %3, %2"
                : "=r"(even), "=&r"(odd)
                : "r"(bytes[0]), "r"(offsets));
        return {.first = words{even}, .second = words{odd}};
    }

    /// Stores four bytes as halves in their own order, less the zero point.
    template <std::integral Byte>
    static void widen_four(void* to, const Byte* from, int zero_point) {
        auto [even, odd] = split_bytes<Byte>(load_raw(from, 4), zero_point);
        i32 lower = 0, upper = 0;
        asm("pkhbt %0, %1, %2, lsl #16" : "=r"(lower) : "r"(even[0]), "r"(odd[0]));
        asm("pkhtb %0, %1, %2, asr #16" : "=r"(upper) : "r"(odd[0]), "r"(even[0]));
        store_raw(to, words{lower}, 4);
        store_raw(static_cast<u8*>(to) + 4, words{upper}, 4);
    }

    /// `dot_halves` in place. A tile fills all the registers and spills if the compiler reorders it, so this is
    /// volatile.
    static void add_products(words& sums, words a, words b) {
        asm volatile("smlad %0, %1, %2, %0" : "+r"(sums) : "r"(a[0]), "r"(b[0]));
    }

    /// Hides what an address is made of, so that the compiler keeps it in one register and uses offsets from it.
    template <class T>
    static void pin(const T*& address) {
        asm volatile("" : "+r"(address));
    }
};

NPUQ_INLINE_END
}  // namespace npuq::simd::inline NPUQ_ISA_NAME

#pragma once

#include <npuq/backends/cpu/simd/unmasked_access.hpp>
#include <npuq/quant/multiplier.hpp>

#include <limits>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// The instruction set for any processor, in the generic vectors of GCC and Clang. unit.hpp describes the primitives.
struct portable : unmasked_bytes<four_words> {
    static constexpr unit description{.lanes = 4, .registers = 8};

    using words = four_words;

    template <std::integral T>
    static words load(const T* from, int count) {
        words result{};
        for (int i = 0; i < min(count, 4); ++i) result[i] = from[i];
        return result;
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        for (int i = 0; i < min(count, 4); ++i)
            to[i] = static_cast<T>(clamp<i32>(values[i], std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }

    static words high_multiply(words a, words b) {
        for (int i = 0; i < 4; ++i) a[i] = npuq::high_multiply(a[i], b[i]);
        return a;
    }

    static words load_halves(const i8* from, int zero_point) {
        words result{};
        for (int i = 0; i < 4; ++i) {
            result[i] = ((from[0] - zero_point) & 0xffff) | (from[1] - zero_point) << 16;
            from += 2;
        }
        return result;
    }

    static words dot_halves(words sums, words a, words b) { return dot<16>(sums, a, b); }
    static words dot_bytes(words sums, words a, words b) { return dot<8>(sums, a, b); }

    static bool lacks(words a, words b) {
        const words none = (a & b) == 0;
        return (none[0] | none[1] | none[2] | none[3]) != 0;
    }

    struct byte_table {
        const u8* entries;

        words operator()(words indices) const {
            auto* bytes = reinterpret_cast<u8*>(&indices);
            for (int i = 0; i < 16; ++i) bytes[i] = entries[bytes[i]];
            return indices;
        }
    };

  private:
    /// Adds the products of each lane's signed fields of `Bits` bits. The sums are unsigned so that they may wrap.
    template <int Bits>
    static words dot(words sums, words a, words b) {
        using unsigned_words [[gnu::vector_size(16)]] = u32;
        auto total = reinterpret_cast<unsigned_words>(sums);
        for (int above = 0; above < 32; above += Bits) {
            // Shifting a field to the top of its lane and back down extends its sign.
            const words a_field = a << above >> (32 - Bits);
            const words b_field = b << above >> (32 - Bits);
            total += reinterpret_cast<unsigned_words>(a_field * b_field);
        }
        return reinterpret_cast<words>(total);
    }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

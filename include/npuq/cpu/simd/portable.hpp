#pragma once

#include <npuq/cpu/simd/unit.hpp>
#include <npuq/quant/multiplier.hpp>

namespace npuq::simd {

/// Plain C++ for any processor.
struct portable {
    static constexpr unit description{.lanes = 4, .registers = 8};

    using words [[gnu::vector_size(16)]] = i32;
    using unsigned_words [[gnu::vector_size(16)]] = u32;
    using floats [[gnu::vector_size(16)]] = float;

    template <std::integral T>
    static words load(const T* from, int count) {
        words result{};
        if constexpr (sizeof(T) == 4)
            __builtin_memcpy(&result, from, static_cast<unsigned>(count) * 4);  // they may be floats
        else
            for (int i = 0; i < count; ++i) result[i] = from[i];
        return result;
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        if constexpr (sizeof(T) == 4) __builtin_memcpy(to, &values, static_cast<unsigned>(count) * 4);
        else
            for (int i = 0; i < count; ++i) to[i] = static_cast<T>(values[i]);
    }

    static words high_multiply(words a, words b) {
        for (int i = 0; i < 4; ++i) a[i] = npuq::high_multiply(a[i], b[i]);
        return a;
    }

    static words load_halves(const i8* from, int zero_point) {
        words result{};
        for (int i = 0; i < 4; ++i, from += 2)
            result[i] = ((from[0] - zero_point) & 0xffff) | (from[1] - zero_point) << 16;
        return result;
    }

    static words dot_halves(words sums, words a, words b) { return dot<16>(sums, a, b); }
    static words dot_bytes(words sums, words a, words b) { return dot<8>(sums, a, b); }

  private:
    template <int Bits>
    static words dot(words sums, words a, words b) {
        auto total = reinterpret_cast<unsigned_words>(sums);
        for (int up = 0; up < 32; up += Bits)
            total += reinterpret_cast<unsigned_words>((a << up >> (32 - Bits)) * (b << up >> (32 - Bits)));
        return reinterpret_cast<words>(total);
    }
};

}  // namespace npuq::simd

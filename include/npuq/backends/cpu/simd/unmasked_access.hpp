#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>

// The loads and stores of instruction sets that cannot mask single bytes, as AVX-512 and Helium can. They move part of
// a vector with memcpy, which compiles to plain moves where the count is a constant.
namespace npuq::simd::inline NPUQ_ISA_NAME {

/// A vector of 128 bits.
using four_words [[gnu::vector_size(16)]] = i32;

/// Gives an instruction set `load_raw` and `store_raw`.
template <class Words>
struct unmasked_bytes {
    static Words load_raw(const void* from, int bytes) {
        Words result{};
        __builtin_memcpy(&result, from, static_cast<unsigned>(bytes));
        return result;
    }

    static void store_raw(void* to, Words values, int bytes) {
        __builtin_memcpy(to, &values, static_cast<unsigned>(bytes));
    }
};

/// Gives an instruction set `load` and `store` as well. It must have two conversions: `widen<T>` extends the first
/// elements of a vector to a lane each, and `narrow<T>` saturates the lanes to T and puts them side by side.
template <class Isa, class Words>
struct unmasked_elements : unmasked_bytes<Words> {
    template <std::integral T>
    static Words load(const T* from, int count) {
        return Isa::template widen<T>(Isa::load_raw(from, count * int{sizeof(T)}));
    }

    template <std::integral T>
    static void store(T* to, Words values, int count) {
        const auto elements = Isa::template narrow<T>(values);
        __builtin_memcpy(to, &elements, static_cast<unsigned>(count) * sizeof(T));
    }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME

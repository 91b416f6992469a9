#pragma once

#include <npuq/base/integer.hpp>

#include <bit>
#include <cstddef>
#include <span>
#include <string_view>

namespace npuq {

static_assert(std::endian::native == std::endian::little, "npuq needs a little-endian processor");

/// Read-only bytes, with little-endian loads that work in constant evaluation. Callers check the bounds.
struct byte_view {
    const u8* data = nullptr;
    int size = 0;

    constexpr byte_view slice(int offset, int length) const { return {data + offset, length}; }

    /// Reads a T that starts `offset` bytes in, at any alignment.
    template <number T>
    NPUQ_PER_ISA constexpr T load(int offset) const {
        const u8* p = data + offset;
        if constexpr (std::same_as<T, float>) return __builtin_bit_cast(float, load<u32>(offset));
        else if constexpr (sizeof(T) == 1) return static_cast<T>(p[0]);
        else if constexpr (sizeof(T) == 2) return static_cast<T>(p[0] | p[1] << 8);
        else if constexpr (sizeof(T) == 4) return static_cast<T>(p[0] | p[1] << 8 | p[2] << 16 | p[3] << 24);
        else return static_cast<T>(load<u32>(offset) | u64{load<u32>(offset + 4)} << 32);
    }

    /// Reads element `index` of an array of T.
    template <number T>
    NPUQ_PER_ISA constexpr T element(int index) const {
        return load<T>(index * static_cast<int>(sizeof(T)));
    }

    /// Whether the bytes are exactly the characters of `word`.
    constexpr bool spells(std::string_view word) const {
        if (word.size() != static_cast<unsigned>(size)) return false;
        const u8* p = data;
        for (const char c : word)
            if (*p++ != static_cast<u8>(c)) return false;
        return true;
    }

    friend constexpr bool operator==(byte_view a, byte_view b) {
        bool equal = a.size == b.size;
        for (int i = 0; equal && i < a.size; ++i) equal = a.data[i] == b.data[i];
        return equal;
    }
};

/// Views bytes at run time. Their size must fit in an `int`.
inline byte_view view_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const u8*>(bytes.data()), static_cast<int>(bytes.size())};
}

}  // namespace npuq

#pragma once

#include <npuq/base/integer.hpp>

#include <bit>
#include <string_view>
#include <type_traits>

namespace npuq {

/// A struct of 32-bit fields, or of none. It has no padding, so constant evaluation can copy it as words.
template <class T>
concept word_struct = std::is_trivially_copyable_v<T> && (std::is_empty_v<T> || alignof(T) == 4);

/// A Boolean field of a word_struct.
struct flag {
    int value = 0;

    NPUQ_PER_ISA constexpr flag() = default;
    NPUQ_PER_ISA constexpr flag(bool set) : value(set ? 1 : 0) {}
    NPUQ_PER_ISA constexpr operator bool() const { return value != 0; }
};

/// Any word_struct of up to `Words` words, without its type. The holder knows which type to ask for.
template <unsigned Words>
struct erased {
    u32 words[Words]{};

    template <word_struct T>
    static constexpr erased from(const T& value) {
        if constexpr (std::is_empty_v<T>) return {};
        else return std::bit_cast<erased>(padded<T>{value, {}});
    }

    template <word_struct T>
    NPUQ_PER_ISA constexpr T as() const {
        if constexpr (std::is_empty_v<T>) return {};
        else return bits_as<padded<T>>(*this).value;
    }

    friend constexpr bool operator==(const erased&, const erased&) = default;

  private:
    template <class T>
    struct padded {
        static_assert(sizeof(T) < sizeof(words), "too many fields");
        T value;
        u32 rest[Words - sizeof(T) / 4];
    };
};

template <class T>
concept named = requires { std::string_view{T::name}; };

constexpr u32 id_from(std::string_view name) {
    u32 hash = 2166136261U;
    for (const char c : name) hash = (hash ^ static_cast<u8>(c)) * 16777619U;
    return hash;
}

/// Identifies an operator or a kernel by a hash of its name, so that users can add their own without a registry.
template <named T>
inline constexpr u32 id_of = id_from(T::name);

}  // namespace npuq

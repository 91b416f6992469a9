#pragma once

#include <npuq/base/integer.hpp>

#include <bit>
#include <string_view>
#include <type_traits>

// Type erasure that works in constant evaluation. The parameters of operators and kernels have many types, but must sit
// in one list and serve as template arguments. So each is stored as plain 32-bit words, beside an id of its type.
namespace npuq {

/// A struct of 32-bit fields, or of none. It has no padding, so constant evaluation can copy it as words.
template <class T>
concept word_struct = std::is_trivially_copyable_v<T> && (std::is_empty_v<T> || alignof(T) == 4);

/// A Boolean field of a word_struct. A `bool` would leave padding after it.
struct flag {
    int value = 0;

    NPUQ_PER_ISA constexpr flag() = default;
    NPUQ_PER_ISA constexpr flag(bool set) : value(set ? 1 : 0) {}
    NPUQ_PER_ISA constexpr operator bool() const { return value != 0; }
};

/// Any word_struct of fewer than `Words` words, without its type. The holder knows which type to ask for.
template <unsigned Words>
struct erased {
    u32 words[Words]{};

    template <word_struct T>
    static constexpr erased from(const T& value) {
        if constexpr (std::is_empty_v<T>) return {};
        else return std::bit_cast<erased>(padded<T>{.value = value, .rest = {}});
    }

    template <word_struct T>
    NPUQ_PER_ISA constexpr T as() const {
        if constexpr (std::is_empty_v<T>) return {};
        else return bits_as<padded<T>>(*this).value;
    }

    friend constexpr bool operator==(const erased&, const erased&) = default;

  private:
    /// A T followed by zeros, since a bit cast needs two types of the same size.
    template <class T>
    struct padded {
        static_assert(sizeof(T) < sizeof(words), "too many fields");
        T value;
        u32 rest[Words - sizeof(T) / 4];
    };
};

/// A type that states its name, as every operator and kernel does.
template <class T>
concept named = requires { std::string_view{T::name}; };

/// The 32-bit FNV-1a hash of a name.
constexpr u32 id_from(std::string_view name) {
    constexpr u32 offset_basis = 2166136261U;
    constexpr u32 prime = 16777619U;
    u32 hash = offset_basis;
    for (const char c : name) hash = (hash ^ static_cast<u8>(c)) * prime;
    return hash;
}

/// Identifies an operator or a kernel by a hash of its name, so that users can add their own without a registry.
template <named T>
inline constexpr u32 id_of = id_from(T::name);

}  // namespace npuq

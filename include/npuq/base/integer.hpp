#pragma once

// Unlike #error, a missing file stops the compiler, so this is the only message.
#if __cplusplus < 202002L
#include "npuq needs C++20: compile with -std=c++20"
#endif

#include <npuq/base/per_isa.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace npuq {

using i8 = std::int8_t;
using u8 = std::uint8_t;
using i16 = std::int16_t;
using u16 = std::uint16_t;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;

template <class T>
concept number = std::integral<T> || std::floating_point<T>;

// Unlike std::min and std::max these take values, and the second argument converts to the type of the first:
// `int` and `std::int32_t` are different types on arm-none-eabi.

template <number T>
NPUQ_PER_ISA constexpr T min(T a, std::type_identity_t<T> b) {
    return b < a ? b : a;
}

template <number T>
NPUQ_PER_ISA constexpr T max(T a, std::type_identity_t<T> b) {
    return a < b ? b : a;
}

template <number T>
NPUQ_PER_ISA constexpr T clamp(T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
    return value < low ? low : high < value ? high : value;
}

template <number T>
NPUQ_PER_ISA constexpr T abs(T value) {
    return value < 0 ? -value : value;
}

/// The quotient rounded up, for a value that is not negative and a positive divisor.
template <std::integral T>
NPUQ_PER_ISA constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
    return (value + divisor - 1) / divisor;
}

/// The lowest multiple of `step` that is at least `value`, which must not be negative.
template <std::integral T>
NPUQ_PER_ISA constexpr T round_up(T value, std::type_identity_t<T> step) {
    return (value + step - 1) / step * step;
}

/// The number of bits that `value` needs: 0 for 0, 1 for 1, 8 for 255.
NPUQ_PER_ISA constexpr int bits_in(u64 value) { return value == 0 ? 0 : 64 - __builtin_clzll(value); }

/// std::bit_cast for code that a running model calls, which may not use the standard one: see base/per_isa.hpp.
template <class To, class From>
NPUQ_PER_ISA constexpr To bits_as(const From& value) {
    return __builtin_bit_cast(To, value);
}

/// std::gcd for code that a running model calls. Neither number may be negative.
NPUQ_PER_ISA constexpr int common_divisor(int a, int b) {
    while (b != 0) {
        const int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/// The values from `low` to `high`, both included.
struct interval {
    i64 low = 0;
    i64 high = 0;

    constexpr bool contains(i64 value) const { return low <= value && value <= high; }
    friend constexpr bool operator==(interval, interval) = default;
};

/// Converts a count that is not negative to the type that the standard library takes.
NPUQ_PER_ISA constexpr std::size_t to_size(int count) { return static_cast<std::size_t>(count); }

}  // namespace npuq

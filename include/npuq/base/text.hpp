#pragma once

#include <npuq/base/bytes.hpp>
#include <npuq/base/integer.hpp>

#include <bit>
#include <cstddef>
#include <string_view>

namespace npuq {

/// Words built in constant evaluation or at run time. What does not fit is replaced by an ellipsis.
template <int Capacity>
struct basic_text {
    char chars[static_cast<unsigned>(Capacity) + 1]{};
    int length = 0;

    constexpr bool empty() const { return length == 0; }
    constexpr const char* data() const { return chars; }
    constexpr std::size_t size() const { return static_cast<std::size_t>(length); }
    constexpr std::string_view view() const { return {chars, size()}; }

    constexpr basic_text& operator<<(char c) {
        if (length < Capacity) chars[length++] = c;
        else chars[length - 1] = chars[length - 2] = chars[length - 3] = '.';
        return *this;
    }

    constexpr basic_text& operator<<(std::string_view words) {
        for (const char c : words) *this << c;
        return *this;
    }

    template <int N>
    constexpr basic_text& operator<<(const basic_text<N>& other) {
        return *this << other.view();
    }

    /// A name from a model: cut to a readable length, with anything but printable ASCII as a question mark.
    constexpr basic_text& operator<<(byte_view name) {
        constexpr int longest = 48;
        for (int i = 0; i < min(name.size, longest); ++i)
            *this << (name.data[i] >= ' ' && name.data[i] <= '~' ? static_cast<char>(name.data[i]) : '?');
        return name.size > longest ? *this << "..." : *this;
    }

    template <std::integral T>
    constexpr basic_text& operator<<(T value) {
        const auto bits = static_cast<u64>(+value);
        if (value >= T{0}) return digits(bits);
        *this << '-';
        return digits(0 - bits);
    }

    /// Up to six significant digits.
    template <std::floating_point T>
    constexpr basic_text& operator<<(T real) {
        const auto bits = std::bit_cast<u64>(static_cast<double>(real));
        if (bits >> 63 != 0) *this << '-';
        if ((bits >> 52 & 0x7ff) == 0x7ff) return *this << (bits << 12 == 0 ? "infinity" : "NaN");
        double value = abs(static_cast<double>(real));
        if (value == 0) return *this << '0';
        int exponent = 0;
        for (; value >= 9.999995; ++exponent) value /= 10;
        for (; value < 0.9999995; --exponent) value *= 10;
        const bool plain = exponent >= -4 && exponent <= 5;
        u64 unit = 1;
        for (int i = 0; i < 5 - (plain ? exponent : 0); ++i) unit *= 10;
        const u64 significand = (static_cast<u64>(value * 2e5) + 1) / 2;
        digits(significand / unit);
        if (significand % unit != 0) *this << '.';
        for (u64 rest = significand % unit; rest != 0; rest %= unit) digits(rest / (unit /= 10));
        return plain ? *this : *this << 'e' << exponent;
    }

    friend constexpr bool operator==(const basic_text& a, const basic_text& b) { return a.view() == b.view(); }

  private:
    constexpr basic_text& digits(u64 value) {
        if (value >= 10) digits(value / 10);
        return *this << static_cast<char>('0' + value % 10);
    }
};

using text = basic_text<320>;

/// Writes the parts one after another. It is an object, so that a call with a std::string_view cannot find std::format.
inline constexpr auto format = [](const auto&... parts) {
    text words;
    static_cast<void>((words << ... << parts));
    return words;
};

}  // namespace npuq

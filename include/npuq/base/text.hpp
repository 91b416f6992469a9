#pragma once

#include <npuq/base/bytes.hpp>
#include <npuq/base/integer.hpp>

#include <bit>
#include <cstddef>
#include <string_view>

namespace npuq {

/// A string of up to `Capacity` characters that is built with `<<`, in constant evaluation or at run time. What does
/// not fit is replaced by an ellipsis.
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

    /// Appends a name from a model, cut to a readable length. Anything but printable ASCII becomes a question mark.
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

    /// Appends up to six significant digits, much as `%g` does in printf.
    template <std::floating_point T>
    constexpr basic_text& operator<<(T real) {
        const auto bits = std::bit_cast<u64>(static_cast<double>(real));
        const bool negative = bits >> 63 != 0;
        const bool finite = (bits >> 52 & 0x7ff) != 0x7ff;
        const bool has_fraction_bits = bits << 12 != 0;
        if (negative) *this << '-';
        if (!finite) return *this << (has_fraction_bits ? "NaN" : "infinity");
        double value = abs(static_cast<double>(real));
        if (value == 0) return *this << '0';

        // This scales the value so that, once rounded to six digits, it is at least 1 and below 10.
        int exponent = 0;
        for (; value >= 9.999995; ++exponent) value /= 10;
        for (; value < 0.9999995; --exponent) value *= 10;
        const u64 six_digits = (static_cast<u64>(value * 2e5) + 1) / 2;

        // A plain number is written without an exponent. `place` starts as what 1 is worth in `six_digits`.
        const bool plain = exponent >= -4 && exponent <= 5;
        u64 place = 1;
        for (int i = 0; i < 5 - (plain ? exponent : 0); ++i) place *= 10;
        digits(six_digits / place);
        u64 fraction = six_digits % place;
        if (fraction != 0) *this << '.';
        while (fraction != 0) {
            place /= 10;
            digits(fraction / place);
            fraction %= place;
        }
        return plain ? *this : *this << 'e' << exponent;
    }

    friend constexpr bool operator==(const basic_text& a, const basic_text& b) { return a.view() == b.view(); }

  private:
    /// Appends a number in decimal.
    constexpr basic_text& digits(u64 value) {
        if (value >= 10) digits(value / 10);
        return *this << static_cast<char>('0' + value % 10);
    }
};

/// At -O0, `std::string_view::starts_with` links the code that throws exceptions, and with that the heap.
constexpr bool begins_with(std::string_view words, std::string_view start) {
    if (words.size() > start.size()) words.remove_suffix(words.size() - start.size());
    return words == start;
}

/// The string type of messages and of lines of generated source.
using text = basic_text<320>;

/// Writes the parts one after another. It is an object, so that a call with a std::string_view cannot find std::format.
inline constexpr auto format = [](const auto&... parts) {
    text words;
    static_cast<void>((words << ... << parts));
    return words;
};

}  // namespace npuq

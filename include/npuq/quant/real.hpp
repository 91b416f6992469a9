#pragma once

#include <npuq/base/integer.hpp>

#include <limits>
#include <numbers>
#include <type_traits>

// Functions of real numbers for filling LUTs. The standard ones are not constexpr, and differ between libraries in
// their last bits. These are good to about 1e-15, so that rounding them to float gives the nearest float.
namespace npuq::inline NPUQ_ISA_NAME::real {

// These are given by their bits, since Clang warns of their names under -ffast-math.
inline constexpr double infinity = bits_as<double>(u64{0x7ff} << 52);
inline constexpr double not_a_number = bits_as<double>(u64{0xfff} << 51);

/// 2^exponent, for exponents from -1022 to 1023.
constexpr double power_of_two(int exponent) { return bits_as<double>(static_cast<u64>(exponent + 1023) << 52); }

/// log2(|x|) rounded down, for a normal number.
constexpr int exponent_of(double x) { return static_cast<int>(bits_as<u64>(x) >> 52 & 0x7ff) - 1023; }

/// exp(x) - 1 by its Taylor series, for x from -1/2 to 1/2.
constexpr double small_exp_less_one(double x) {
    double sum = 0;
    for (int term = 15; term > 0; --term) sum = (1 + sum) * x / term;
    return sum;
}

/// Computes exp(x) as 2^n exp(x - n ln 2). Beyond 700 either way, near the end of the range of a double, it gives
/// infinity or zero.
constexpr double exp(double x) {
    if (!(abs(x) <= 700)) return x > 0 ? infinity : x < 0 ? 0 : x;
    // ln 2 is split in two, so that the product of n and the first part is exact.
    constexpr double ln2_high = 0x1.62e42feep-1;  // NOLINT(*-std-numbers)
    constexpr double ln2_low = 0x1.a39ef35793c76p-33;
    const int exponent = static_cast<int>(x * std::numbers::log2e + (x < 0 ? -0.5 : 0.5));
    return (1 + small_exp_less_one(x - exponent * ln2_high - exponent * ln2_low)) * power_of_two(exponent);
}

/// The natural logarithm. It writes x as 2^n m with m near 1, and sums the series of ln m = 2 atanh((m - 1) / (m + 1)).
constexpr double log(double x) {
    if (!(x > 0)) return x == 0 ? -infinity : not_a_number;
    if (x == infinity) return x;
    const int exponent = exponent_of(x * std::numbers::sqrt2);
    const double near_one = x / power_of_two(exponent);
    const double z = (near_one - 1) / (near_one + 1);
    double sum = 0;
    for (int odd = 21; odd > 0; odd -= 2) sum = sum * z * z + 1.0 / odd;
    return 2 * z * sum + exponent * std::numbers::ln2;
}

/// The square root. Constant evaluation finds it by Newton's method, from a power of two near it.
constexpr float sqrt(float x) {
    if (!std::is_constant_evaluated()) return __builtin_sqrtf(x);
    double root = power_of_two(exponent_of(x) / 2);
    for (int step = 0; step < 7; ++step) root = (root + x / root) / 2;
    return x == 0 ? 0 : static_cast<float>(root);
}

/// Computes tanh(x) from exp(2x) - 1. Near zero that comes straight from the series, so that no digits cancel.
constexpr double tanh(double x) {
    if (abs(x) > 20) return x < 0 ? -1 : 1;
    const double less_one = abs(x) < 0.25 ? small_exp_less_one(2 * x) : exp(2 * x) - 1;
    return less_one / (less_one + 2);
}

/// The complementary error function, by its series near zero and by its continued fraction beyond.
constexpr double erfc(double x) {
    if (x < 0) return 2 - erfc(-x);
    double sum = 0;
    if (x < 2) {
        for (int n = 32; n > 0; --n) sum = (1 + sum) * 2 * x * x / (2 * n + 1);
        return 1 - 2 * std::numbers::inv_sqrtpi * x * exp(-x * x) * (1 + sum);
    }
    for (int n = 48; n > 0; --n) sum = n / 2.0 / (x + sum);
    return std::numbers::inv_sqrtpi * exp(-x * x) / (x + sum);
}

/// Keeps a product from being fused with the sum that follows, which would round differently on some processors.
template <class Floats>
constexpr Floats unfused(Floats product) {
    if (std::is_constant_evaluated()) return product;
    return [](Floats value) {
        const volatile Floats stored = value;
        return Floats{stored};
    }(product);
}

/// Converts to float, with infinity for what is too large. A plain cast would be an error in constant evaluation.
constexpr float to_float(double x) {
    constexpr double largest = std::numeric_limits<float>::max();
    return static_cast<float>(x > largest ? infinity : x < -largest ? -infinity : x);
}

/// The nearest whole number, with halves going to the even one.
template <std::floating_point Real>
constexpr Real round(Real x) {
    constexpr Real all_are_whole = 1 / std::numeric_limits<Real>::epsilon();
    if (!(abs(x) < all_are_whole)) return x;
    const auto whole = static_cast<std::conditional_t<sizeof(Real) == sizeof(i32), i32, i64>>(x);
    const Real rest = abs(x - static_cast<Real>(whole));
    const bool goes_out = rest > Real{0.5} || (rest == Real{0.5} && whole % 2 != 0);
    return static_cast<Real>(!goes_out ? whole : x < 0 ? whole - 1 : whole + 1);
}

constexpr float floor(float x) {
    const float nearest = round(x);
    return nearest > x ? nearest - 1 : nearest;
}

/// sin(x + quarters pi / 2). It counts x in quarter turns, and sums the Taylor series at the nearest whole one.
constexpr double sin(float x, int quarters = 0) {
    if (!(abs(x) < infinity)) return not_a_number;
    // 2 / pi comes in parts of 28 bits, so that each product with a float is exact and can shed its whole turns.
    constexpr double parts[] = {0xa2f9836p-28,  0xe4e4415p-56,  0x29fc275p-84, 0x7d1f534p-112,
                                0xddc0db6p-140, 0x295993cp-168, 0x439041fp-196};
    double rest = 0;
    for (const double part : parts) {
        const double product = x * part;
        rest += product - 4 * round(product / 4);
        const double whole = round(rest);
        quarters += static_cast<int>(whole);
        rest -= whole;
        if (abs(product) < 0x1p-28) break;  // the later parts add less than 2^-54
    }
    const double angle = rest * (std::numbers::pi / 2);
    const bool is_cosine = (quarters & 1) != 0;
    double sum = 1;
    for (int n = is_cosine ? 16 : 17; n > 1; n -= 2) sum = 1 - sum * angle * angle / (n * (n - 1));
    return (is_cosine ? sum : sum * angle) * ((quarters & 2) != 0 ? -1 : 1);
}

/// The power function, with the results that C gives it for zeros, infinities and negative bases.
constexpr float pow(float base, float exponent) {
    if (base == 1 || exponent == 0) return 1;
    const bool are_numbers = abs(base) >= 0 && abs(exponent) >= 0;
    const bool has_no_root = base < 0 && base > -infinity && round(exponent) != exponent;
    if (!are_numbers || has_no_root) return to_float(not_a_number);
    const float size = abs(base) == 1 ? 1 : to_float(exp(exponent * log(abs(base))));
    const bool is_odd = round(exponent) == exponent && round(exponent / 2) != exponent / 2;
    return is_odd && bits_as<i32>(base) < 0 ? -size : size;
}

/// The power of two nearest to a scale. `holds` says whether TFLite accepts the scale as that power, which it does
/// within 0.07%.
struct near_power_of_two {
    bool holds = false;
    int exponent;

    constexpr explicit near_power_of_two(float scale) : exponent(exponent_of(scale * std::numbers::sqrt2)) {
        holds = abs(log(scale) * std::numbers::log2e - exponent) < 1e-3;
    }
};

}  // namespace npuq::inline NPUQ_ISA_NAME::real

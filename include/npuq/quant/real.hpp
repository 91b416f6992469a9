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

#pragma once

#include <npuq/quant/real.hpp>

// A twiddle is a point on the unit circle by which a Fourier transform rotates a complex number.
namespace npuq::inline NPUQ_ISA_NAME::real {

/// Returns the cosine and the sine of an angle of at most one turn either way. An integer T gets them as fractions of
/// its largest value, with halves rounded up.
///
/// That value is odd, so where the cosine or the sine is near 1/2, the last bit of the angle decides which way it
/// rounds. The angle is therefore reduced exactly, to the nearest multiple of 30 degrees and a rest.
template <number T>
constexpr auto twiddle(double angle) {
    constexpr double root = std::numbers::sqrt3 / 2;
    constexpr double cosines[] = {1, root, 0.5, 0, -0.5, -root, -1, -root, -0.5, 0, 0.5, root};
    // pi / 6 is split in two, so that the product of `steps` and the first part is exact.
    constexpr double step_high = 0x1.0c152382d73p-1, step_low = 0x1.961196eccb83dp-47;
    const int steps = static_cast<int>(angle / step_high + (angle < 0 ? -0.5 : 0.5));
    const double rest = angle - steps * step_high - steps * step_low;

    // These are the Taylor series of the rest's cosine, less one, and of its sine.
    double even = 0, odd = 0;
    for (int n = 12; n > 0; n -= 2) {
        even = -(1 + even) * rest * rest / (n * (n - 1));
        odd = -(1 + odd) * rest * rest / (n * (n + 1));
    }
    odd = (1 + odd) * rest;

    const auto stored = [](double x) {
        if constexpr (std::floating_point<T>) {
            return static_cast<T>(x);
        } else {
            const double raised = unfused(std::numeric_limits<T>::max() * x) + 0.5;
            const auto whole = static_cast<T>(raised);
            return static_cast<T>(whole > raised ? whole - 1 : whole);
        }
    };
    struct point {
        T cosine, sine;
    };
    const double cosine = cosines[(steps + 12) % 12], sine = cosines[(steps + 21) % 12];
    return point{stored(cosine + (cosine * even - sine * odd)), stored(sine + (sine * even + cosine * odd))};
}

}  // namespace npuq::inline NPUQ_ISA_NAME::real

#pragma once

#include <npuq/ops/integer/clamp.hpp>
#include <npuq/ops/window.hpp>

// Operators whose every result depends on many inputs, and that have no weights.
namespace npuq {

enum class reduction : int { mean, sum, product, max, min, arg_max, arg_min };

namespace integer {

/// The maximum or the average of each window. Padding takes no part in either.
struct pool {
    static constexpr std::string_view name = "pool";

    window geometry{};
    flag average{};
    flag of_squares{};  ///< of floats: the result is the root of the average of the squares
    flag inexact{};     ///< an average at the border may be off by one
    clamp_range range = no_clamp;

    /// An average subtracts the first from each input, and adds the second to its result. That decides which way its
    /// halves round, since they go away from zero.
    int input_offset = 0, output_offset = 0;

    static constexpr bool takes_views(const call& /*c*/) { return true; }
    static constexpr bool takes_activation() { return true; }

    constexpr text print() const {
        return format(average ? "average, " : "maximum, ", npuq::print(geometry), ", ", npuq::print(range));
    }
};

/// A reduction of the middle axis of [outer, length, inner], once the input's axes are put in `order`.
struct reduce {
    static constexpr std::string_view name = "reduce";

    reduction kind = reduction::sum;
    shape order{};
    int outer = 1, length = 1, inner = 1;
    multiplier factor{};  ///< of a quantized sum or mean
    flag rounds_once{};

    constexpr text print() const { return format("the middle of ", shape{outer, length, inner}); }
};

/// Along the last axis. Let d be an input less the maximum of its row.
struct softmax {
    static constexpr std::string_view name = "softmax";

    /// For 8-bit input, the sum of a row's exponentials is kept with this many integer bits.
    static constexpr int sum_bits = 12;

    /// For 8-bit input, the int32 exponential of each d from -255 to 0. For int16, an interpolated LUT, whose index is
    /// d times `factor`, plus 32767.
    pool_range exponentials{};
    multiplier factor{};
    pool_range reciprocals{};  ///< for int16: an interpolated LUT of 1 / (1 + x) from 0 to 1
};

}  // namespace integer
}  // namespace npuq

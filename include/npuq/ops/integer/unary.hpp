#pragma once

#include <npuq/ir/graph.hpp>
#include <npuq/ops/integer/clamp.hpp>
#include <npuq/quant/requantizing.hpp>

// Operators on one input, element by element.
namespace npuq::integer {

/// A line through zero with one slope on either side, and then a clamp. Requantizing has equal slopes, and a plain
/// clamp has slopes of 1.
struct rescale {
    static constexpr std::string_view name = "rescale";

    multiplier positive{}, negative{};
    clamp_range range = no_clamp;
    flag rounds_once{};

    /// For int16. The 8-bit types look the change up in a LUT.
    static constexpr rescale of(const scaling_change& change) {
        return {.positive = change.factor(), .negative = change.factor(), .rounds_once = true};
    }

    /// `x` is the input less its zero point.
    constexpr int apply(i64 x, int zero_point) const {
        const multiplier m = x < 0 ? negative : positive;
        return static_cast<int>(clamp(npuq::rescale(x, m, rounds_once) + zero_point, range.low, range.high));
    }

    constexpr bool only_clamps(const call& c) const {
        return positive == multiplier{} && negative == multiplier{} && c.input().type == c.output().type &&
               c.input().zero_point() == c.output().zero_point();
    }

    static constexpr bool takes_views(const call& /*c*/) { return true; }
    constexpr bool takes_activation() const { return positive == negative; }

    constexpr text print() const {
        return format("slopes ", npuq::print(negative), " and ", npuq::print(positive), ", ", npuq::print(range));
    }
};

/// Requantizes to or from int32, with saturation.
struct wide_rescale {
    static constexpr std::string_view name = "wide_rescale";

    multiplier factor{};
    flag rounds_once{};

    static constexpr bool takes_views(const call& /*c*/) { return true; }

    constexpr text print() const { return format("times ", npuq::print(factor)); }
};

/// Replaces each value by its entry in a LUT. For 8-bit data that has 256 entries, from the lowest value on. For int16
/// it has 512 pairs of a base and a slope.
struct lookup {
    static constexpr std::string_view name = "lookup";

    pool_range entries{};

    static constexpr bool takes_views(const call& /*c*/) { return true; }
};

/// The 16-bit sigmoid or tanh. Its argument, in 12288ths, is the input times a factor, rounded once.
struct sigmoid_or_tanh {
    static constexpr std::string_view name = "sigmoid_or_tanh";

    flag tanh{};
    multiplier factor{};

    NPUQ_PER_ISA constexpr i64 argument(int x) const { return rescale_once(x, factor); }

    static constexpr bool takes_views(const call& /*c*/) { return true; }
};

}  // namespace npuq::integer

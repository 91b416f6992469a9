#pragma once

#include <npuq/ops/common_rules.hpp>
#include <npuq/ops/legalizer.hpp>

namespace npuq::op {

/// Padding takes no part: an average divides by the number of inputs in its window. With `OfSquares`, the result
/// is the root of the average of the squares.
template <bool Average, bool OfSquares = false>
struct pool_2d {
    static constexpr bool may_be_inexact = Average && !OfSquares;
    static constexpr std::string_view name = OfSquares ? "L2_POOL_2D" : Average ? "AVERAGE_POOL_2D" : "MAX_POOL_2D";
    // GCC 16 crashes on the usual form of this declaration.
    static constexpr auto takes =
        signature{.types = OfSquares ? type_set{element_type::float32} : real_types, .keeps_scaling = true};

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<1>(), rules::keeps_scaling,
            rule{"window_sum", "the sum of an average's window must fit in {high} bits", sum_within, {0, 32}});
    }

    pair_2d size{};
    pair_2d stride = size;  ///< by default the windows do not overlap, as in Keras and PyTorch
    npuq::padding padding = padding::valid;
    npuq::activation activation = activation::none;
    borders zeros{};  ///< only for a maximum of values that are never negative

    constexpr inferred infer(const call& c) const {
        return infer_window(zeros.around(c.input().shape), size, stride, {}, padding, c.input().shape.from_end(1));
    }

    constexpr window geometry(const call& c) const {
        return window::over(zeros.around(c.input().shape), size, stride, {}, padding).within(zeros);
    }

    /// Zeros change no maximum if they are the lowest value.
    static constexpr bool can_pad(const call& c) {
        return !Average && c.input().zero_point() == range_of(c.input().type).low;
    }

    constexpr void legalize(const call& c, legalizer& to) const {
        to.replace_with(integer::pool{.geometry = geometry(c),
                                      .average = Average,
                                      .of_squares = OfSquares,
                                      .inexact = c.n.inexact,
                                      .range = range_after(activation, c.output().type, c.output().quant.first)});
    }

  private:
    static constexpr text sum_within(const call& c, interval bits) {
        if (!is_quantized(c.input().type)) return {};
        const i64 largest = c.as<pool_2d>().geometry(c).kernel_area() * (range_of(c.input().type).high + 2);
        return unless(!Average || largest < i64{1} << (bits.high - 1), "it has ",
                      c.as<pool_2d>().geometry(c).kernel_area(), " elements");
    }
};

using average_pool_2d = pool_2d<true>;
using l2_pool_2d = pool_2d<true, true>;
using max_pool_2d = pool_2d<false>;

}  // namespace npuq::op

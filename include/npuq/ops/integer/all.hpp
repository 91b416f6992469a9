#pragma once

#include <npuq/ops/integer/binary.hpp>
#include <npuq/ops/integer/convolution.hpp>
#include <npuq/ops/integer/division.hpp>
#include <npuq/ops/integer/lstm.hpp>
#include <npuq/ops/integer/reduction.hpp>
#include <npuq/ops/integer/resize.hpp>
#include <npuq/ops/integer/unary.hpp>
#include <npuq/ops/moves.hpp>

#include <boost/hana/basic_tuple.hpp>

// Integer operators are what back ends lower. Each states its multipliers, rounding, clamp and LUTs, so a back end
// needs only the types, shapes and zero points of its tensors, and never a scale. Source operators that only move data
// need no such form. On floats, the convolutions, pools and matrix products take the same forms without their
// multipliers, and the other operators keep their own.
namespace npuq::integer {

/// Moves the stored numbers into a tensor that has as many.
struct copy {
    static constexpr std::string_view name = "copy";

    static constexpr void move(const call& /*c*/, moves& m) { m.gather(m.in[0]); }
};

using operators = boost::hana::basic_tuple<add, convolution, copy, divide, lookup, lstm, matmul, multiply, plain_binary,
                                           pool, prelu, reduce, rescale, resized_arg_max, sigmoid_or_tanh, softmax,
                                           transposed_convolution, weighted_matmul, wide_rescale>;

}  // namespace npuq::integer

#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/backends/ethosu/elementwise.hpp>
#include <npuq/backends/ethosu/lstm.hpp>
#include <npuq/backends/ethosu/matmul.hpp>
#include <npuq/backends/ethosu/pooling.hpp>
#include <npuq/backends/ethosu/reduction.hpp>
#include <npuq/backends/ethosu/resize.hpp>
#include <npuq/backends/ethosu/softmax.hpp>
#include <npuq/backends/ethosu/unary.hpp>
#include <npuq/ops/gathering.hpp>
#include <npuq/ops/joining.hpp>

namespace npuq::ethosu {

template <bool Nd>
constexpr auto support_rules(const op::gathering<Nd>& /*op*/) {
    return rule_list(rule{"constant_indices", "the indices must be constant",
                          [](const call& c, interval) { return unless(c.input(1).is_constant, "they are computed"); }});
}

/// An operator that the NPU can run if it meets its `support_rules`.
template <class Op>
concept has_support_rules = requires(const Op op) { support_rules(op); };

/// Gathering is on the NPU only when it just moves data.
template <class Op>
concept has_arithmetic = has_support_rules<Op> && !std::same_as<Op, op::gather> && !std::same_as<Op, op::gather_nd>;

/// An operator that has no exact form on the NPU.
template <class Op>
concept only_inexact = requires(const Op op) { is_only_inexact(op); };

/// An operator whose lowering looks at `lowering::inexact`.
template <class Op>
concept sometimes_inexact = std::same_as<Op, op::average_pool_2d>;

/// Whether an operator's lowering takes operands that are parts of others, so long as each pixel is dense.
template <class Op>
inline constexpr bool takes_views =
    std::same_as<Op, op::conv_2d> || std::same_as<Op, op::depthwise_conv_2d> || std::same_as<Op, op::average_pool_2d> ||
    std::same_as<Op, op::max_pool_2d> || std::same_as<Op, op::quantize> || std::same_as<Op, op::prelu>;

template <arithmetic What>
inline constexpr bool takes_views<op::binary<What>> = true;

template <curve Kind>
inline constexpr bool takes_views<op::unary<Kind>> = true;

}  // namespace npuq::ethosu

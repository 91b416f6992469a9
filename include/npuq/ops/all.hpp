#pragma once

#include <npuq/ops/convolution.hpp>
#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/pooling.hpp>
#include <npuq/ops/precompiled.hpp>
#include <npuq/ops/reshape.hpp>
#include <npuq/ops/softmax.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace npuq {

/// Every built-in operator, as a Hana sequence.
using builtin_operators =
    boost::hana::basic_tuple<op::add, op::average_pool_2d, op::conv_2d, op::depthwise_conv_2d, op::fully_connected,
                             op::max_pool_2d, op::precompiled, op::reshape, op::softmax>;

}  // namespace npuq

#pragma once

#include <npuq/cpu/copy.hpp>
#include <npuq/cpu/elementwise.hpp>
#include <npuq/cpu/lower_convolution.hpp>
#include <npuq/cpu/pooling.hpp>
#include <npuq/cpu/softmax.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace npuq::kernels {

/// Every built-in kernel, as a Hana sequence. A static model instantiates only those that its steps name.
using builtin =
    boost::hana::basic_tuple<convolution, copy, pairwise<scaled_sum>, pooling<true>, pooling<false>, softmax>;

}  // namespace npuq::kernels

#pragma once

#include <npuq/cpu/conversion.hpp>
#include <npuq/cpu/copy.hpp>
#include <npuq/cpu/custom.hpp>
#include <npuq/cpu/detection.hpp>
#include <npuq/cpu/elementwise.hpp>
#include <npuq/cpu/lower_convolution.hpp>
#include <npuq/cpu/lstm.hpp>
#include <npuq/cpu/matmul.hpp>
#include <npuq/cpu/pooling.hpp>
#include <npuq/cpu/reduction.hpp>
#include <npuq/cpu/resize.hpp>
#include <npuq/cpu/softmax.hpp>
#include <npuq/cpu/svdf.hpp>
#include <npuq/cpu/unary.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace npuq::kernels {

/// Every built-in kernel, as a Hana sequence. A static model instantiates only those that its steps name.
using builtin = boost::hana::basic_tuple<
    along_axis<axis_requantizer<false>>, along_axis<axis_requantizer<true>>, along_axis<dequantizer>,
    along_axis<quantizer>, bilinear, comparer, convolution, detector, indexed_copy, l2_normalizer, lstm, masked_copy,
    matrix_product, pairwise<extremum>, pairwise<scaled_product>, pairwise<scaled_sum>, plain_arithmetic,
    pooling<false>, pooling<true>, real_extremum, reducer, rowwise<byte_lookup>, rowwise<caster>,
    rowwise<float_function>, rowwise<int16_lookup>, rowwise<requantizer>, softmax, strided_copy, strided_fill, svdf>;

}  // namespace npuq::kernels

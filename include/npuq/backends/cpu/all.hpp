#pragma once

#include <npuq/backends/composite.hpp>
#include <npuq/backends/cpu/any_integers.hpp>
#include <npuq/backends/cpu/conversion.hpp>
#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/custom.hpp>
#include <npuq/backends/cpu/detection.hpp>
#include <npuq/backends/cpu/division.hpp>
#include <npuq/backends/cpu/elementwise.hpp>
#include <npuq/backends/cpu/float_recurrent.hpp>
#include <npuq/backends/cpu/indexing.hpp>
#include <npuq/backends/cpu/log_softmax.hpp>
#include <npuq/backends/cpu/lower_convolution.hpp>
#include <npuq/backends/cpu/lstm.hpp>
#include <npuq/backends/cpu/matmul.hpp>
#include <npuq/backends/cpu/pooling.hpp>
#include <npuq/backends/cpu/power.hpp>
#include <npuq/backends/cpu/reduction.hpp>
#include <npuq/backends/cpu/resize.hpp>
#include <npuq/backends/cpu/signal/channels.hpp>
#include <npuq/backends/cpu/signal/fourier.hpp>
#include <npuq/backends/cpu/signal/frames.hpp>
#include <npuq/backends/cpu/softmax.hpp>
#include <npuq/backends/cpu/streaming.hpp>
#include <npuq/backends/cpu/summing.hpp>
#include <npuq/backends/cpu/svdf.hpp>
#include <npuq/backends/cpu/unary.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace npuq::kernels {

/// Every built-in kernel, as a Hana sequence. A static model instantiates only those that its steps name.
using builtin = boost::hana::basic_tuple<
    along_axis<axis_requantizer<false>>, along_axis<axis_requantizer<true>>, along_axis<dequantizer>,
    along_axis<quantizer>, any_integers, bilinear, comparer, convolution, detector, divider, float_lstm,
    float_matrix_product, float_pairwise, float_svdf, index_marker, indexed_copy, l2_normalizer, log_softmax, lstm,
    masked_copy, matrix_product, pairwise<extremum>, pairwise<scaled_product>, pairwise<scaled_sum>, plain_arithmetic,
    pooling<false>, pooling<true>, power, real_extremum, reducer, rowwise<byte_lookup>, rowwise<caster>,
    rowwise<float_function>, rowwise<int16_lookup>, rowwise<requantizer>, rowwise<wide_requantizer>, run_divider,
    running_sum, shape_broadcaster, slice_updater, softmax, strided_copy, strided_fill, svdf, top_k,
    // These come last, since a static model searches the list from its start.
    auto_scale, channel_logarithms, channel_roots, filter_bank, fourier, frame_window, gain_control, noise_subtraction,
    overlap_add, sliding_frames, spectrum_energy>;

}  // namespace npuq::kernels

#pragma once

#include <npuq/ops/activations.hpp>
#include <npuq/ops/circular_buffer.hpp>
#include <npuq/ops/comparison.hpp>
#include <npuq/ops/control_flow.hpp>
#include <npuq/ops/conversion.hpp>
#include <npuq/ops/convolution.hpp>
#include <npuq/ops/detection.hpp>
#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/gathering.hpp>
#include <npuq/ops/generating.hpp>
#include <npuq/ops/indexing.hpp>
#include <npuq/ops/joining.hpp>
#include <npuq/ops/log_softmax.hpp>
#include <npuq/ops/logic.hpp>
#include <npuq/ops/lstm.hpp>
#include <npuq/ops/matmul.hpp>
#include <npuq/ops/padding.hpp>
#include <npuq/ops/pooling.hpp>
#include <npuq/ops/power.hpp>
#include <npuq/ops/precompiled.hpp>
#include <npuq/ops/reduction.hpp>
#include <npuq/ops/reordering.hpp>
#include <npuq/ops/reshaping.hpp>
#include <npuq/ops/resize.hpp>
#include <npuq/ops/scattering.hpp>
#include <npuq/ops/signal/channels.hpp>
#include <npuq/ops/signal/frames.hpp>
#include <npuq/ops/signal/spectrum.hpp>
#include <npuq/ops/slicing.hpp>
#include <npuq/ops/softmax.hpp>
#include <npuq/ops/summing.hpp>
#include <npuq/ops/svdf.hpp>
#include <npuq/ops/tosa/elementwise.hpp>
#include <npuq/ops/tosa/fused.hpp>
#include <npuq/ops/traits.hpp>
#include <npuq/ops/variables.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace npuq {

/// Every built-in operator, as a Hana sequence.
using builtin_operators = boost::hana::basic_tuple<
    op::abs, op::add, op::add_n, op::arg_max, op::arg_min, op::assign_variable, op::average_pool_2d, op::batch_matmul,
    op::batch_to_space_nd, op::broadcast_args, op::broadcast_to, op::cast, op::ceil, op::circular_buffer,
    op::concatenation, op::conv_2d, op::cos, op::cumsum, op::depth_to_space, op::depthwise_conv_2d, op::dequantize,
    op::detection_postprocess, op::div, op::dynamic_update_slice, op::elu, op::embedding_lookup, op::equal, op::exp,
    op::expand_dims, op::fill, op::floor, op::floor_div, op::floor_mod, op::fully_connected, op::gather, op::gather_nd,
    op::gelu, op::greater, op::greater_equal, op::hard_swish, op::if_else, op::l2_normalization, op::l2_pool_2d,
    op::leaky_relu, op::less, op::less_equal, op::log, op::log_softmax, op::logical_and, op::logical_not,
    op::logical_or, op::logistic, op::max_pool_2d, op::maximum, op::mean, op::minimum, op::mirror_pad, op::mul, op::neg,
    op::not_equal, op::one_hot, op::pack, op::pad, op::padv2, op::pow, op::precompiled, op::prelu, op::quantize,
    op::range, op::read_variable, op::reduce_all, op::reduce_any, op::reduce_max, op::reduce_min, op::reduce_prod,
    op::relu, op::relu6, op::relu_0_to_1, op::relu_n1_to_1, op::reshape, op::resize_bilinear,
    op::resize_nearest_neighbor, op::reverse_v2, op::round, op::rsqrt, op::scatter_nd, op::select, op::select_v2,
    op::shape_of, op::sign, op::sin, op::signal_delay, op::signal_energy, op::signal_fft_auto_scale,
    op::signal_filter_bank, op::signal_filter_bank_log, op::signal_filter_bank_spectral_subtraction,
    op::signal_filter_bank_square_root, op::signal_framer, op::signal_irfft, op::signal_overlap_add, op::signal_pcan,
    op::signal_rfft, op::signal_stacker, op::signal_window, op::slice, op::softmax, op::space_to_batch_nd,
    op::space_to_depth, op::split, op::split_v, op::sqrt, op::square, op::squared_difference, op::squeeze,
    op::strided_slice, op::sub, op::sum, op::svdf, op::tanh, op::tile, op::topk_v2, op::tosa_add, op::tosa_avg_pool2d,
    op::tosa_clamp, op::tosa_conv2d, op::tosa_depthwise_conv2d, op::tosa_elementwise, op::tosa_identity,
    op::tosa_matmul, op::tosa_mul, op::tosa_reduce_sum, op::tosa_rescale, op::tosa_resize, op::tosa_sub, op::tosa_table,
    op::tosa_transpose_conv2d, op::transpose, op::transpose_conv, op::unidirectional_sequence_lstm, op::unpack,
    op::while_loop, op::zeros_like>;

}  // namespace npuq

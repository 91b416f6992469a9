#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/readers/tflite/index_options.hpp>
#include <npuq/readers/tflite/move_options.hpp>
#include <npuq/readers/tflite/signal_options.hpp>
#include <npuq/readers/tflite/stored_operator.hpp>

// Each operator has a function `read(op, in)`, here or in a header beside this. It checks the version of `in`, the
// operator as the file stores it, and copies its options into `op`, which starts with its default attributes. npuq's
// operators take their data first, then any optional inputs, and last the constant inputs that become attributes. Where
// the file has another order, `read` also reorders the inputs.
//
// Some options are accepted and never read, since they make no difference here: how float inputs would be quantized,
// and types and counts that the tensors show anyway.
namespace npuq::tflite {

/// The newest version of each operator for which there is nothing to read but its version, and 0 for any other.
template <class Op>
inline constexpr int newest_version = 0;

// clang-format off
template <> inline constexpr int newest_version<op::add_n> = 1;
template <> inline constexpr int newest_version<op::batch_to_space_nd> = 4;
template <> inline constexpr int newest_version<op::broadcast_args> = 1;
template <> inline constexpr int newest_version<op::broadcast_to> = 3;
template <> inline constexpr int newest_version<op::dequantize> = 6;
template <> inline constexpr int newest_version<op::dynamic_update_slice> = 4;
template <> inline constexpr int newest_version<op::expand_dims> = 1;
template <> inline constexpr int newest_version<op::gather_nd> = 5;
template <> inline constexpr int newest_version<op::log_softmax> = 2;
template <> inline constexpr int newest_version<op::logical_not> = 1;
template <> inline constexpr int newest_version<op::pad> = 5;
template <> inline constexpr int newest_version<op::pow> = 1;
template <> inline constexpr int newest_version<op::prelu> = 1;
template <> inline constexpr int newest_version<op::quantize> = 3;
template <> inline constexpr int newest_version<op::range> = 2;
template <> inline constexpr int newest_version<op::read_variable> = 1;
template <> inline constexpr int newest_version<op::reverse_v2> = 3;
template <> inline constexpr int newest_version<op::slice> = 6;
template <> inline constexpr int newest_version<op::space_to_batch_nd> = 4;
template <> inline constexpr int newest_version<op::tile> = 3;
template <> inline constexpr int newest_version<op::topk_v2> = 3;
template <> inline constexpr int newest_version<op::transpose> = 6;
template <> inline constexpr int newest_version<op::zeros_like> = 1;
template <bool Or> inline constexpr int newest_version<op::logical<Or>> = 1;
template <bool Less, bool Equal, bool Greater> inline constexpr int newest_version<op::comparison<Less, Equal, Greater>> = 5;
// clang-format on

template <class Op>
    requires(newest_version<Op> > 0)
constexpr void read(Op& /*op*/, stored_operator& in) {
    in.expect(newest_version<Op>);
}

/// A custom operator could have its name.
template <tosa_operator Op>
constexpr void read(Op& /*op*/, stored_operator& in) {
    in.fail("only a TOSA file can have it");
}

/// It leaves the file's numbers of the subgraphs in `called`, for the reader to replace.
template <calls_subgraphs Op>
constexpr void read(Op& op, stored_operator& in) {
    using field = schema::control_flow_options<std::same_as<Op, op::while_loop>>;
    in.expect(1, field::kind);
    op.called[0] = in.integer(field::first_subgraph_index);
    op.called[1] = in.integer(field::second_subgraph_index);
}

/// The schema's default for a dilation factor.
inline constexpr int no_dilation = 1;

constexpr void read(op::conv_2d& op, stored_operator& in) {
    using field = schema::conv_2d_options;
    in.expect(/*newest_version=*/8, field::kind);
    op.stride = in.height_and_width(field::stride_h, field::stride_w);
    op.dilation = in.height_and_width(field::dilation_h_factor, field::dilation_w_factor, no_dilation);
    op.padding = in.padding(field::padding);
    op.activation = in.activation(field::fused_activation_function);
}

constexpr void read(op::depthwise_conv_2d& op, stored_operator& in) {
    using field = schema::depthwise_conv_2d_options;
    in.expect(/*newest_version=*/7, field::kind);
    op.stride = in.height_and_width(field::stride_h, field::stride_w);
    op.dilation = in.height_and_width(field::dilation_h_factor, field::dilation_w_factor, no_dilation);
    op.padding = in.padding(field::padding);
    op.activation = in.activation(field::fused_activation_function);
}

constexpr void read(op::transpose_conv& op, stored_operator& in) {
    using field = schema::transpose_conv_options;
    namespace stored = schema::transpose_conv_inputs;
    in.expect(/*newest_version=*/5, field::kind);
    in.reorder_inputs({stored::input, stored::weights, stored::bias, stored::output_shape});
    op.stride = in.height_and_width(field::stride_h, field::stride_w);
    op.padding = in.padding(field::padding);
    op.activation = in.activation(field::fused_activation_function);
    op.sums_in_32_bits = in.type(field::quantized_bias_type) == element_type::int32;
}

constexpr void read(op::fully_connected& op, stored_operator& in) {
    using field = schema::fully_connected_options;
    in.expect(/*newest_version=*/13, field::kind);
    if (in.byte(field::weights_format) != schema::weights_format::plain) in.fail("shuffled weights are not supported");
    op.activation = in.activation(field::fused_activation_function);
    op.keep_dims = in.boolean(field::keep_num_dims);
    op.sums_in_32_bits = in.type(field::quantized_bias_type) == element_type::int32;
}

constexpr void read(op::batch_matmul& op, stored_operator& in) {
    using field = schema::batch_matmul_options;
    in.expect(/*newest_version=*/4, field::kind);
    op.adj_x = in.boolean(field::adj_x);
    op.adj_y = in.boolean(field::adj_y);
}

template <bool Average, bool OfSquares>
constexpr void read(op::pool_2d<Average, OfSquares>& op, stored_operator& in) {
    using field = schema::pool_2d_options;
    in.expect(/*newest_version=*/3, field::kind);
    op.size = in.height_and_width(field::filter_height, field::filter_width);
    op.stride = in.height_and_width(field::stride_h, field::stride_w);
    op.padding = in.padding(field::padding);
    op.activation = in.activation(field::fused_activation_function);
}

template <arithmetic What>
constexpr void read(op::binary<What>& op, stored_operator& in) {
    if constexpr (What == arithmetic::add || What == arithmetic::sub) {
        using field = std::conditional_t<What == arithmetic::add, schema::add_options, schema::sub_options>;
        in.expect(/*newest_version=*/5, field::kind);
        op.activation = in.activation(field::fused_activation_function);
        // The schema's default holds only where there is an options table.
        op.shifts_int16 = in.has_options() && in.boolean(field::pot_scale_int16, /*otherwise=*/true);
    } else if constexpr (What == arithmetic::mul) {
        in.expect(/*newest_version=*/7, schema::mul_options::kind);
        op.activation = in.activation(schema::mul_options::fused_activation_function);
    } else if constexpr (What == arithmetic::div) {
        in.expect(/*newest_version=*/2, schema::div_options::kind);
        op.activation = in.activation(schema::div_options::fused_activation_function);
    } else {
        in.expect(/*newest_version=*/4);
    }
}

template <curve Kind>
constexpr void read(op::unary<Kind>& op, stored_operator& in) {
    if constexpr (Kind == curve::leaky_relu) {
        in.expect(/*newest_version=*/2, schema::leaky_relu_options::kind);
        op.alpha = in.real(schema::leaky_relu_options::alpha);
    } else if constexpr (Kind == curve::gelu) {
        in.expect(/*newest_version=*/2, schema::gelu_options::kind);
        op.approximate = in.boolean(schema::gelu_options::approximate);
    } else {
        in.expect(/*newest_version=*/Kind == curve::abs ? 5 : 3);
    }
}

template <reduction Kind, bool OnBooleans>
constexpr void read(op::reduce<Kind, OnBooleans>& op, stored_operator& in) {
    if constexpr (op::reduce<Kind, OnBooleans>::finds_index) {
        using field = std::conditional_t<Kind == reduction::arg_max, schema::arg_max_options, schema::arg_min_options>;
        in.expect(/*newest_version=*/3, field::kind);
    } else {
        in.expect(/*newest_version=*/OnBooleans ? 1 : 3, schema::reducer_options::kind);
        op.keep_dims = in.boolean(schema::reducer_options::keep_dims);
    }
}

constexpr void read(op::l2_normalization& /*op*/, stored_operator& in) {
    using field = schema::l2_norm_options;
    in.expect(/*newest_version=*/2, field::kind);
    in.expect_no_activation(field::fused_activation_function);
}

constexpr void read(op::softmax& op, stored_operator& in) {
    using field = schema::softmax_options;
    in.expect(/*newest_version=*/3, field::kind);
    op.beta = in.real(field::beta);
}

template <bool Broadcasts>
constexpr void read(op::selection<Broadcasts>& /*op*/, stored_operator& in) {
    namespace stored = schema::select_inputs;
    in.expect(/*newest_version=*/4);
    in.reorder_inputs({stored::where_true, stored::where_false, stored::condition});
}

constexpr void read(op::cast& /*op*/, stored_operator& in) {
    in.expect(/*newest_version=*/7, schema::cast_options::kind);
}

template <bool Bilinear>
constexpr void read(op::resize<Bilinear>& op, stored_operator& in) {
    using field =
        std::conditional_t<Bilinear, schema::resize_bilinear_options, schema::resize_nearest_neighbor_options>;
    in.expect(/*newest_version=*/4, field::kind);
    op.align_corners = in.boolean(field::align_corners);
    op.half_pixel_centers = in.boolean(field::half_pixel_centers);
}

/// On integers, neither TFLite nor TFLite Micro applies the activation. The range of the output stands for a RELU.
constexpr void read(op::svdf& op, stored_operator& in) {
    using field = schema::svdf_options;
    namespace stored = schema::svdf_inputs;
    in.expect(/*newest_version=*/4, field::kind);
    in.reorder_inputs({stored::input, stored::weights_feature, stored::weights_time, stored::state, stored::bias});
    op.activation = in.activation(field::fused_activation_function);
    const bool real = in.inputs[0] != node::absent && in.g.tensors[in.inputs[0]].type == element_type::float32;
    if (!real && op.activation > activation::relu) in.fail("its fused activation is neither NONE nor RELU");
    op.rank = in.integer(field::rank);
}

constexpr void read(op::unidirectional_sequence_lstm& op, stored_operator& in) {
    using field = schema::unidirectional_sequence_lstm_options;
    namespace stored = schema::lstm_inputs;
    in.expect(/*newest_version=*/4, field::kind);
    if (in.byte(field::fused_activation_function) != schema::activation_function_type::tanh ||
        in.boolean(field::diagonal_recurrent_tensors))
        in.fail("only tanh cells with full recurrent weights are supported");
    for (const int unsupported :
         {stored::cell_to_input_weights, stored::cell_to_forget_weights, stored::cell_to_output_weights,
          stored::projection_weights, stored::projection_bias, stored::input_layer_norm, stored::forget_layer_norm,
          stored::cell_layer_norm, stored::output_layer_norm})
        if (unsupported < in.inputs.size() && in.inputs[unsupported] != node::absent)
            in.fail("peepholes, projection and layer normalization are not supported");
    in.reorder_inputs({stored::input, stored::input_to_input_weights, stored::input_to_forget_weights,
                       stored::input_to_cell_weights, stored::input_to_output_weights,
                       stored::recurrent_to_input_weights, stored::recurrent_to_forget_weights,
                       stored::recurrent_to_cell_weights, stored::recurrent_to_output_weights, stored::input_gate_bias,
                       stored::forget_gate_bias, stored::cell_gate_bias, stored::output_gate_bias, stored::output_state,
                       stored::cell_state});
    op.time_major = in.boolean(field::time_major);
    op.cell_clip = in.real(field::cell_clip);
    op.hidden = in.intermediate(schema::lstm_intermediates::hidden).first;
}

/// This is a custom operator, whose options are a FlexBuffers map.
constexpr void read(op::detection_postprocess& op, stored_operator& in) {
    // An integer option of a greater magnitude, or one that is not a number, becomes this so that it fits an int.
    constexpr int largest_integer = 1 << 30;
    in.expect(/*newest_version=*/1);
    // An option that the file leaves out is zero, except for `detections_per_class`, which keeps its default.
    op = {.max_detections = 0,
          .max_classes_per_detection = 0,
          .use_regular_nms = false,
          .nms_score_threshold = 0,
          .nms_iou_threshold = 0,
          .num_classes = 0,
          .y_scale = 0,
          .x_scale = 0,
          .h_scale = 0,
          .w_scale = 0};
    in.for_each_custom_option([&](byte_view key, double value) {
        // Stores the value in `field` if the key is `name`, and returns whether it is.
        const auto take = [&]<class T>(std::string_view name, T& field) {
            if (!key.spells(name)) return false;
            if constexpr (std::same_as<T, float>) field = real::to_float(value);
            else field = static_cast<int>(abs(value) <= largest_integer ? value : largest_integer);
            return true;
        };
        return take("max_detections", op.max_detections) ||
               take("max_classes_per_detection", op.max_classes_per_detection) ||
               take("detections_per_class", op.detections_per_class) ||
               take("use_regular_nms", op.use_regular_nms.value) ||
               take("nms_score_threshold", op.nms_score_threshold) || take("nms_iou_threshold", op.nms_iou_threshold) ||
               take("num_classes", op.num_classes) || take("y_scale", op.y_scale) || take("x_scale", op.x_scale) ||
               take("h_scale", op.h_scale) || take("w_scale", op.w_scale);
    });
    // Converters store no shapes for the outputs, or wrong ones.
    for (const int t : in.outputs) in.g.tensors[t].has_shape = false;
}

constexpr void read(op::precompiled& /*op*/, stored_operator& in) {
    in.expect(1);
    if (!in.custom_options().spells(schema::npu_options)) in.fail("its payload is not of the kind COP1");
    if (in.inputs.size() < 4 || in.inputs.contains(node::absent))
        in.fail("it needs a payload, constants, an arena and fast memory");
}

}  // namespace npuq::tflite

#pragma once

// What TFLite stores for each builtin operator: its options table, and the order of its inputs.
//
// An operator's options are one member of the schema's union `BuiltinOptions`. Each struct here stands for one member,
// and lists the fields under their names in the schema and in their order there, so that each name has the number of
// its field.
namespace npuq::tflite::schema {

/// The `union_type` of an operator that has no options table.
inline constexpr int no_options = 0;

/// Identifies an options table.
struct options_kind {
    int union_type = no_options;  ///< its number in `BuiltinOptions`
    int field_count = 0;          ///< how many fields npuq knows; a newer schema may have more
};

/// `IfOptions` has then_subgraph_index and else_subgraph_index, and `WhileOptions` has cond_subgraph_index and
/// body_subgraph_index.
template <bool While>
struct control_flow_options {
    enum : int { first_subgraph_index, second_subgraph_index, field_count };
    static constexpr options_kind kind{.union_type = While ? 93 : 92, .field_count = field_count};
};

// Operators that compute.

struct conv_2d_options {
    enum : int {
        padding,
        stride_w,
        stride_h,
        fused_activation_function,
        dilation_w_factor,
        dilation_h_factor,
        quantized_bias_type,
        field_count
    };
    static constexpr options_kind kind{.union_type = 1, .field_count = field_count};
};

struct depthwise_conv_2d_options {
    enum : int {
        padding,
        stride_w,
        stride_h,
        depth_multiplier,
        fused_activation_function,
        dilation_w_factor,
        dilation_h_factor,
        field_count
    };
    static constexpr options_kind kind{.union_type = 2, .field_count = field_count};
};

struct transpose_conv_options {
    enum : int { padding, stride_w, stride_h, fused_activation_function, quantized_bias_type, field_count };
    static constexpr options_kind kind{.union_type = 49, .field_count = field_count};
};

struct fully_connected_options {
    enum : int {
        fused_activation_function,
        weights_format,
        keep_num_dims,
        asymmetric_quantize_inputs,
        quantized_bias_type,
        field_count
    };
    static constexpr options_kind kind{.union_type = 8, .field_count = field_count};
};

struct batch_matmul_options {
    enum : int { adj_x, adj_y, asymmetric_quantize_inputs, field_count };
    static constexpr options_kind kind{.union_type = 101, .field_count = field_count};
};

struct pool_2d_options {
    enum : int { padding, stride_w, stride_h, filter_width, filter_height, fused_activation_function, field_count };
    static constexpr options_kind kind{.union_type = 5, .field_count = field_count};
};

struct svdf_options {
    enum : int { rank, fused_activation_function, asymmetric_quantize_inputs, field_count };
    static constexpr options_kind kind{.union_type = 6, .field_count = field_count};
};

struct unidirectional_sequence_lstm_options {
    enum : int {
        fused_activation_function,
        cell_clip,
        proj_clip,
        time_major,
        asymmetric_quantize_inputs,
        diagonal_recurrent_tensors,
        field_count
    };
    static constexpr options_kind kind{.union_type = 71, .field_count = field_count};
};

struct add_options {
    enum : int { fused_activation_function, pot_scale_int16, field_count };
    static constexpr options_kind kind{.union_type = 11, .field_count = field_count};
};

struct sub_options {
    enum : int { fused_activation_function, pot_scale_int16, field_count };
    static constexpr options_kind kind{.union_type = 28, .field_count = field_count};
};

struct mul_options {
    enum : int { fused_activation_function, field_count };
    static constexpr options_kind kind{.union_type = 21, .field_count = field_count};
};

struct div_options {
    enum : int { fused_activation_function, field_count };
    static constexpr options_kind kind{.union_type = 29, .field_count = field_count};
};

struct leaky_relu_options {
    enum : int { alpha, field_count };
    static constexpr options_kind kind{.union_type = 75, .field_count = field_count};
};

struct gelu_options {
    enum : int { approximate, field_count };
    static constexpr options_kind kind{.union_type = 116, .field_count = field_count};
};

struct reducer_options {
    enum : int { keep_dims, field_count };
    static constexpr options_kind kind{.union_type = 27, .field_count = field_count};
};

struct arg_max_options {
    enum : int { output_type, field_count };
    static constexpr options_kind kind{.union_type = 40, .field_count = field_count};
};

struct arg_min_options {
    enum : int { output_type, field_count };
    static constexpr options_kind kind{.union_type = 57, .field_count = field_count};
};

struct cumsum_options {
    enum : int { exclusive, reverse, field_count };
    static constexpr options_kind kind{.union_type = 102, .field_count = field_count};
};

struct l2_norm_options {
    enum : int { fused_activation_function, field_count };
    static constexpr options_kind kind{.union_type = 12, .field_count = field_count};
};

struct softmax_options {
    enum : int { beta, field_count };
    static constexpr options_kind kind{.union_type = 9, .field_count = field_count};
};

struct cast_options {
    enum : int { in_data_type, out_data_type, field_count };
    static constexpr options_kind kind{.union_type = 37, .field_count = field_count};
};

/// The first two fields are deprecated.
struct resize_bilinear_options {
    enum : int { new_height, new_width, align_corners, half_pixel_centers, field_count };
    static constexpr options_kind kind{.union_type = 15, .field_count = field_count};
};

struct resize_nearest_neighbor_options {
    enum : int { align_corners, half_pixel_centers, field_count };
    static constexpr options_kind kind{.union_type = 74, .field_count = field_count};
};

// Operators that move data or tell its shape.

struct shape_options {
    enum : int { out_type, field_count };
    static constexpr options_kind kind{.union_type = 55, .field_count = field_count};
};

struct reshape_options {
    enum : int { new_shape, field_count };
    static constexpr options_kind kind{.union_type = 17, .field_count = field_count};
};

struct squeeze_options {
    enum : int { squeeze_dims, field_count };
    static constexpr options_kind kind{.union_type = 30, .field_count = field_count};
};

struct concatenation_options {
    enum : int { axis, fused_activation_function, field_count };
    static constexpr options_kind kind{.union_type = 10, .field_count = field_count};
};

struct pack_options {
    enum : int { values_count, axis, field_count };
    static constexpr options_kind kind{.union_type = 59, .field_count = field_count};
};

struct unpack_options {
    enum : int { num, axis, field_count };
    static constexpr options_kind kind{.union_type = 64, .field_count = field_count};
};

struct split_options {
    enum : int { num_splits, field_count };
    static constexpr options_kind kind{.union_type = 35, .field_count = field_count};
};

struct split_v_options {
    enum : int { num_splits, field_count };
    static constexpr options_kind kind{.union_type = 79, .field_count = field_count};
};

struct strided_slice_options {
    enum : int { begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask, offset, field_count };
    static constexpr options_kind kind{.union_type = 32, .field_count = field_count};
};

struct gather_options {
    enum : int { axis, batch_dims, field_count };
    static constexpr options_kind kind{.union_type = 23, .field_count = field_count};
};

struct one_hot_options {
    enum : int { axis, field_count };
    static constexpr options_kind kind{.union_type = 61, .field_count = field_count};
};

struct mirror_pad_options {
    enum : int { mode, field_count };
    static constexpr options_kind kind{.union_type = 77, .field_count = field_count};
};

struct space_to_depth_options {
    enum : int { block_size, field_count };
    static constexpr options_kind kind{.union_type = 19, .field_count = field_count};
};

struct depth_to_space_options {
    enum : int { block_size, field_count };
    static constexpr options_kind kind{.union_type = 94, .field_count = field_count};
};

// clang-format off

// The values of options that are enumerations, where npuq has no enumeration with the same numbers.
namespace activation_function_type { enum : int { none, relu, relu_n1_to_1, relu6, tanh }; }
namespace weights_format { enum : int { plain, shuffled_4x16_int8 }; }  // the schema's DEFAULT is `plain`
namespace mirror_pad_mode { enum : int { reflect, symmetric }; }

// The order of the inputs in a file, for each operator whose inputs npuq puts in another order.
namespace assign_variable_inputs { enum : int { resource, value }; }
namespace embedding_lookup_inputs { enum : int { lookup, value }; }
namespace fill_inputs { enum : int { dims, value }; }
namespace one_hot_inputs { enum : int { indices, depth, on_value, off_value }; }
namespace padv2_inputs { enum : int { input, paddings, constant_values }; }
namespace scatter_nd_inputs { enum : int { indices, updates, shape }; }
namespace select_inputs { enum : int { condition, where_true, where_false }; }
namespace split_inputs { enum : int { axis, input }; }
namespace svdf_inputs { enum : int { input, weights_feature, weights_time, bias, state }; }
namespace transpose_conv_inputs { enum : int { output_shape, weights, input, bias }; }
namespace lstm_inputs {
enum : int {
    input,
    input_to_input_weights, input_to_forget_weights, input_to_cell_weights, input_to_output_weights,
    recurrent_to_input_weights, recurrent_to_forget_weights, recurrent_to_cell_weights, recurrent_to_output_weights,
    cell_to_input_weights, cell_to_forget_weights, cell_to_output_weights,  // the peepholes
    input_gate_bias, forget_gate_bias, cell_gate_bias, output_gate_bias,
    projection_weights, projection_bias,
    output_state, cell_state,
    input_layer_norm, forget_layer_norm, cell_layer_norm, output_layer_norm
};
}  // namespace lstm_inputs

// The order of an LSTM's `intermediates`, the tensors that only give the quantization of results inside it.
namespace lstm_intermediates { enum : int { input_gate, forget_gate, cell_gate, output_gate, hidden }; }

// clang-format on

}  // namespace npuq::tflite::schema

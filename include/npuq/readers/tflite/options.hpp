#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/readers/tflite/stored_operator.hpp>

// How each operator is read. Some options make no difference here and are only counted: how float inputs would be
// quantized, and types and counts that the tensors show anyway.
namespace npuq::tflite {

/// The newest version of each operator that has no options.
template <class Op>
inline constexpr int newest_version = 0;

// clang-format off
template <> inline constexpr int newest_version<op::assign_variable> = 1;
template <> inline constexpr int newest_version<op::batch_to_space_nd> = 4;
template <> inline constexpr int newest_version<op::broadcast_to> = 3;
template <> inline constexpr int newest_version<op::dequantize> = 6;
template <> inline constexpr int newest_version<op::expand_dims> = 1;
template <> inline constexpr int newest_version<op::gather_nd> = 5;
template <> inline constexpr int newest_version<op::pad> = 5;
template <> inline constexpr int newest_version<op::prelu> = 1;
template <> inline constexpr int newest_version<op::quantize> = 3;
template <> inline constexpr int newest_version<op::read_variable> = 1;
template <> inline constexpr int newest_version<op::reverse_v2> = 3;
template <> inline constexpr int newest_version<op::slice> = 6;
template <> inline constexpr int newest_version<op::space_to_batch_nd> = 4;
template <> inline constexpr int newest_version<op::tile> = 3;
template <> inline constexpr int newest_version<op::transpose> = 6;
template <bool Less, bool Equal, bool Greater> inline constexpr int newest_version<op::comparison<Less, Equal, Greater>> = 5;
// clang-format on

template <class Op>
    requires(newest_version<Op> > 0)
constexpr void read(Op& /*op*/, stored_operator& in) {
    in.expect(newest_version<Op>);
    if constexpr (std::same_as<Op, op::assign_variable>) in.reorder_inputs({1, 0});
}

constexpr void read(op::conv_2d& op, stored_operator& in) {
    in.expect(8, 1, 7);
    op = {in.pair(1), in.pair(4, 1), in.padding(0), in.activation(3)};
}

constexpr void read(op::depthwise_conv_2d& op, stored_operator& in) {
    in.expect(7, 2, 7);
    op = {in.pair(1), in.pair(5, 1), in.padding(0), in.activation(4)};
}

/// As in TFLite, the activation must be RELU, and only the range of the output applies it.
constexpr void read(op::svdf& op, stored_operator& in) {
    in.expect(4, 6, 3);
    in.reorder_inputs({0, 1, 2, 4, 3});
    if (in.activation(1) != activation::relu) in.fail("its fused activation is not RELU");
    op = {in.integer(0)};
}

constexpr void read(op::transpose_conv& op, stored_operator& in) {
    in.expect(5, 49, 5);
    in.reorder_inputs({2, 1, 3, 0});
    op = {{}, in.pair(1), in.padding(0), in.activation(3), in.type(4) == element_type::int32};
}

constexpr void read(op::fully_connected& op, stored_operator& in) {
    in.expect(13, 8, 5);
    if (in.boolean(1)) in.fail("shuffled weights are not supported");
    op = {in.activation(0), in.boolean(2), in.type(4) == element_type::int32};
}

constexpr void read(op::batch_matmul& op, stored_operator& in) {
    in.expect(4, 101, 3);
    op = {in.boolean(0), in.boolean(1)};
}

template <bool Average>
constexpr void read(op::pool_2d<Average>& op, stored_operator& in) {
    in.expect(3, 5, 6);
    op = {in.pair(3), in.pair(1), in.padding(0), in.activation(5)};
}

template <arithmetic What>
constexpr void read(op::binary<What>& op, stored_operator& in) {
    if (What == arithmetic::add || What == arithmetic::sub) in.expect(5, What == arithmetic::add ? 11 : 28, 2);
    else if (What == arithmetic::mul) in.expect(7, 21, 1);
    else if (What == arithmetic::div) in.expect(2, 29, 1);
    else return in.expect(4);
    op = {in.activation(0), What <= arithmetic::sub && in.has_options() && in.byte(1, 1) != 0};
}

template <curve Kind>
constexpr void read(op::unary<Kind>& op, stored_operator& in) {
    if (Kind == curve::leaky_relu) in.expect(2, 75, 1), op.alpha = in.real(0);
    else if (Kind == curve::gelu) in.expect(2, 116, 1), op.approximate = in.boolean(0);
    else in.expect(Kind == curve::abs ? 5 : 3);
}

template <reduction Kind>
constexpr void read(op::reduce<Kind>& op, stored_operator& in) {
    if (op.finds_index) in.expect(3, Kind == reduction::arg_max ? 40 : 57, 1);
    else in.expect(3, 27, 1), op.keep_dims = in.boolean(0);
}

constexpr void read(op::l2_normalization& /*op*/, stored_operator& in) {
    in.expect(2, 12, 1);
    in.activation(0, activation::none);
}

constexpr void read(op::softmax& op, stored_operator& in) {
    in.expect(3, 9, 1);
    op = {in.real(0)};
}

template <bool Broadcasts>
constexpr void read(op::selection<Broadcasts>& /*op*/, stored_operator& in) {
    in.expect(4);
    in.reorder_inputs({1, 2, 0});
}

constexpr void read(op::cast& /*op*/, stored_operator& in) { in.expect(7, 37, 2); }
constexpr void read(op::shape_of& /*op*/, stored_operator& in) { in.expect(1, 55, 1); }

constexpr void read(op::fill& /*op*/, stored_operator& in) {
    in.expect(4);
    in.reorder_inputs({1, 0});
}

constexpr void read(op::reshape& op, stored_operator& in) {
    in.expect(1, 17, 1);
    op = {in.extents(0)};
}

constexpr void read(op::squeeze& op, stored_operator& in) {
    in.expect(2, 30, 1);
    op = {in.extents(0)};
}

template <bool NewAxis>
constexpr void read(op::joining<NewAxis>& op, stored_operator& in) {
    in.expect(4, NewAxis ? 59 : 10, 2);
    op = {in.integer(NewAxis ? 1 : 0)};
    if (!NewAxis) in.activation(1, activation::none);
}

template <bool Even>
constexpr void read(op::split_along<Even>& /*op*/, stored_operator& in) {
    in.expect(Even ? 4 : 2, Even ? 35 : 79, 1);
    if (Even) in.reorder_inputs({1, 0});
    if (in.integer(0) != in.outputs.size())
        in.fail("it splits in ", in.integer(0), " and has ", in.outputs.size(), " outputs");
}

constexpr void read(op::unpack& op, stored_operator& in) {
    in.expect(4, 64, 2);
    op = {in.integer(1)};
}

constexpr void read(op::strided_slice& op, stored_operator& in) {
    in.expect(8, 32, 6);
    op = {{}, {}, {}, in.integer(0), in.integer(1), in.integer(2), in.integer(3), in.integer(4), in.boolean(5)};
}

constexpr void read(op::gather& op, stored_operator& in) {
    in.expect(7, 23, 2);
    op = {in.integer(0), in.integer(1)};
}

constexpr void read(op::padv2& /*op*/, stored_operator& in) {
    in.expect(5);
    in.reorder_inputs({0, 2, 1});
}

constexpr void read(op::mirror_pad& op, stored_operator& in) {
    in.expect(3, 77, 1);
    op.symmetric = in.choice(0, 1, "mode") == 1;
}

template <bool ToDepth>
constexpr void read(op::depth_blocks<ToDepth>& op, stored_operator& in) {
    in.expect(2, ToDepth ? 19 : 94, 1);
    op = {in.integer(0)};
}

/// The bilinear form has two unused fields first.
template <bool Bilinear>
constexpr void read(op::resize<Bilinear>& op, stored_operator& in) {
    in.expect(4, Bilinear ? 15 : 74, Bilinear ? 4 : 2);
    op = {{}, in.boolean(Bilinear ? 2 : 0), in.boolean(Bilinear ? 3 : 1)};
}

constexpr void read(op::unidirectional_sequence_lstm& op, stored_operator& in) {
    constexpr int tanh = 4;
    in.expect(4, 71, 6);
    if (in.byte(0) != tanh || in.boolean(5)) in.fail("only tanh cells with full recurrent weights are supported");
    for (const int i : {9, 10, 11, 16, 17, 20, 21, 22, 23})
        if (i < in.inputs.size() && in.inputs[i] != node::absent)
            in.fail("peepholes, projection and layer normalization are not supported");
    in.reorder_inputs({0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14, 15, 18, 19});
    op = {in.boolean(3), in.real(1), in.intermediate(4).first};
}

constexpr void read(op::detection_postprocess& op, stored_operator& in) {
    in.expect(1);
    op = {0, 0, op.detections_per_class, false, 0, 0, 0, 0, 0, 0, 0};
    in.for_each_custom_option([&](byte_view key, double value) {
        const auto take = [&]<class T>(std::string_view name, T& field) {
            if (!key.spells(name)) return false;
            if constexpr (std::same_as<T, float>) field = real::to_float(value);
            else field = static_cast<int>(abs(value) <= 1 << 30 ? value : 1 << 30);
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
    // Converters store no shapes for these, or wrong ones.
    for (const int t : in.outputs) in.g.tensors[t].has_shape = false;
}

/// Inputs 2 and 3 stand for the arena and the fast memory.
constexpr void read(op::precompiled& op, stored_operator& in) {
    in.expect(1);
    if (!in.custom_options().spells(schema::npu_options)) in.fail("its payload is not of the kind COP1");
    if (in.inputs.size() < 4 || in.inputs.contains(node::absent))
        return in.fail("it needs a payload, constants, an arena and fast memory");
    const tensor_info &arena = in.g.tensors[in.inputs[2]], &fast = in.g.tensors[in.inputs[3]];
    op = {arena.planned_offset, min(arena.elements(), limits::tensor_bytes),
          min(fast.elements(), limits::tensor_bytes)};
    in.inputs.erase(2, 2);
}

}  // namespace npuq::tflite

#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/readers/tflite/stored_operator.hpp>

#include <type_traits>

// The `read` functions of the operators that move data or tell its shape. options.hpp says what such a function does.
namespace npuq::tflite {

constexpr void read(op::assign_variable& /*op*/, stored_operator& in) {
    namespace stored = schema::assign_variable_inputs;
    in.expect(/*newest_version=*/1);
    in.reorder_inputs({stored::value, stored::resource});
}

constexpr void read(op::shape_of& /*op*/, stored_operator& in) {
    in.expect(/*newest_version=*/1, schema::shape_options::kind);
}

constexpr void read(op::fill& /*op*/, stored_operator& in) {
    namespace stored = schema::fill_inputs;
    in.expect(/*newest_version=*/4);
    in.permute_inputs({stored::value, stored::dims});
}

constexpr void read(op::reshape& op, stored_operator& in) {
    using field = schema::reshape_options;
    in.expect(/*newest_version=*/1, field::kind);
    op.shape = in.extents(field::new_shape);
}

constexpr void read(op::squeeze& op, stored_operator& in) {
    using field = schema::squeeze_options;
    in.expect(/*newest_version=*/2, field::kind);
    op.axes = in.extents(field::squeeze_dims);
}

constexpr void read(op::concatenation& op, stored_operator& in) {
    using field = schema::concatenation_options;
    in.expect(/*newest_version=*/4, field::kind);
    op.axis = in.integer(field::axis);
    in.expect_no_activation(field::fused_activation_function);
}

constexpr void read(op::pack& op, stored_operator& in) {
    using field = schema::pack_options;
    in.expect(/*newest_version=*/4, field::kind);
    op.axis = in.integer(field::axis);
}

constexpr void read(op::unpack& op, stored_operator& in) {
    using field = schema::unpack_options;
    in.expect(/*newest_version=*/4, field::kind);
    op.axis = in.integer(field::axis);
}

/// Fails unless SPLIT or SPLIT_V has an output for each of its parts.
constexpr void expect_parts(stored_operator& in, int parts) {
    if (parts != in.outputs.size()) in.fail("it splits in ", parts, " and has ", in.outputs.size(), " outputs");
}

constexpr void read(op::split& /*op*/, stored_operator& in) {
    using field = schema::split_options;
    namespace stored = schema::split_inputs;
    in.expect(/*newest_version=*/4, field::kind);
    in.permute_inputs({stored::input, stored::axis});
    expect_parts(in, in.integer(field::num_splits));
}

constexpr void read(op::split_v& /*op*/, stored_operator& in) {
    using field = schema::split_v_options;
    in.expect(/*newest_version=*/2, field::kind);
    expect_parts(in, in.integer(field::num_splits));
}

constexpr void read(op::strided_slice& op, stored_operator& in) {
    using field = schema::strided_slice_options;
    in.expect(/*newest_version=*/8, field::kind);
    op.begin_mask = in.integer(field::begin_mask);
    op.end_mask = in.integer(field::end_mask);
    op.ellipsis_mask = in.integer(field::ellipsis_mask);
    op.new_axis_mask = in.integer(field::new_axis_mask);
    op.shrink_axis_mask = in.integer(field::shrink_axis_mask);
    op.end_is_offset = in.boolean(field::offset);
}

constexpr void read(op::gather& op, stored_operator& in) {
    using field = schema::gather_options;
    in.expect(/*newest_version=*/7, field::kind);
    op.axis = in.integer(field::axis);
    op.batch_dims = in.integer(field::batch_dims);
}

constexpr void read(op::scatter_nd& /*op*/, stored_operator& in) {
    namespace stored = schema::scatter_nd_inputs;
    in.expect(/*newest_version=*/1);
    in.reorder_inputs({stored::updates, stored::indices, stored::shape});
}

constexpr void read(op::padv2& /*op*/, stored_operator& in) {
    namespace stored = schema::padv2_inputs;
    in.expect(/*newest_version=*/5);
    in.permute_inputs({stored::input, stored::constant_values, stored::paddings});
}

constexpr void read(op::mirror_pad& op, stored_operator& in) {
    using field = schema::mirror_pad_options;
    namespace mode = schema::mirror_pad_mode;
    in.expect(/*newest_version=*/3, field::kind);
    op.symmetric = in.choice(field::mode, /*last=*/mode::symmetric, "mode") == mode::symmetric;
}

template <bool ToDepth>
constexpr void read(op::depth_blocks<ToDepth>& op, stored_operator& in) {
    using field = std::conditional_t<ToDepth, schema::space_to_depth_options, schema::depth_to_space_options>;
    in.expect(/*newest_version=*/2, field::kind);
    op.block = in.integer(field::block_size);
}

}  // namespace npuq::tflite

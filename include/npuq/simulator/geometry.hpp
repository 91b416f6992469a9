#pragma once

#include <npuq/simulator/feature_map.hpp>

namespace npuq::simulation {

/// How a kernel's window moves along the height or the width.
struct window_axis {
    int dilated_size = 1;  ///< from the kernel's first element to its last
    int stride = 1;
    int dilation = 1;
    int pad_before = 0;
    int pad_after = 0;

    constexpr int kernel_size() const { return (dilated_size - 1) / dilation + 1; }

    /// How much of the padded IFM the windows of this many outputs cover.
    constexpr int span(int outputs) const { return (outputs - 1) * stride + dilated_size; }
    constexpr int unpadded_span(int outputs) const { return span(outputs) - pad_before - pad_after; }
};

/// Doubles the IFM's height and width, by repeating each pixel or by putting zeros between them.
enum class upscaling : int { none, nearest, zeros };

/// What the operations of both generations have in common: which part of the IFM gives which part of the OFM.
struct kernel_geometry {
    feature_map ifm, ofm;
    window_axis rows, columns;
    upscaling upscale = upscaling::none;
    bool part_kernel = false;  ///< the order of the weights; otherwise depth-first
    volume block;              ///< the part of the OFM that is computed at once

    constexpr bool padded() const {
        return rows.pad_before + rows.pad_after + columns.pad_before + columns.pad_after > 0;
    }
    constexpr int upscale_factor() const { return upscale == upscaling::none ? 1 : 2; }

    /// A tap is one position of the kernel.
    constexpr int taps() const { return rows.kernel_size() * columns.kernel_size(); }

    /// The IFM pixels along one axis that the NPU holds for `outputs` of a block. Large kernels run in sub-kernels.
    constexpr int ifm_block_side(const window_axis& axis, int outputs) const {
        const int side = (outputs - 1) * axis.stride + min(axis.dilated_size, ethosu::sub_kernel_size);
        return divide_up(side + (upscale == upscaling::nearest ? 1 : 0), upscale_factor());
    }

    constexpr volume block_counts() const {
        return {divide_up(ofm.shape.height, block.height), divide_up(ofm.shape.width, block.width),
                divide_up(ofm.shape.depth, block.depth)};
    }
};

template <class Code>
constexpr volume read_ofm_shape(const basic_register_file<Code>& registers) {
    return {registers.count(Code::ofm_height_m1), registers.count(Code::ofm_width_m1),
            registers.count(Code::ofm_depth_m1)};
}

template <class Code>
constexpr volume read_block(const basic_register_file<Code>& registers) {
    return {registers.count(Code::ofm_blk_height_m1), registers.count(Code::ofm_blk_width_m1),
            registers.count(Code::ofm_blk_depth_m1)};
}

/// Both generations lay KERNEL_STRIDE out alike. Only a convolution has a choice of weight order.
template <class Code>
constexpr void read_window(kernel_geometry& k, const basic_register_file<Code>& registers, bool is_convolution) {
    namespace bits = ethosu::kernel_stride;
    const int stride = registers.parameter(Code::kernel_stride);
    constexpr interval leading_padding{0, 127}, trailing_padding{0, 128};
    k.rows = {.dilated_size = registers.count(Code::kernel_height_m1),
              .stride = 1 + bits::y_low.of(stride) + 2 * bits::y_high.of(stride),
              .dilation = 1 + bits::dilate_y.of(stride),
              .pad_before = registers.parameter(Code::ifm_pad_top, leading_padding),
              .pad_after = registers.parameter(Code::ifm_pad_bottom, trailing_padding)};
    k.columns = {.dilated_size = registers.count(Code::kernel_width_m1),
                 .stride = 1 + bits::x_low.of(stride) + 2 * bits::x_high.of(stride),
                 .dilation = 1 + bits::dilate_x.of(stride),
                 .pad_before = registers.parameter(Code::ifm_pad_left, leading_padding),
                 .pad_after = registers.parameter(Code::ifm_pad_right, trailing_padding)};
    k.part_kernel = is_convolution && bits::part_kernel.of(stride) != 0;
    expect(bits::small_sub_kernels.of(stride) == 0, hazard::registers, "4x4 sub-kernels are not simulated");
    for (const window_axis& axis : {k.rows, k.columns}) {
        expect(axis.stride <= 3, hazard::registers, "the stride is ", axis.stride, ", above 3");
        expect((axis.dilated_size - 1) % axis.dilation == 0, hazard::registers,
               "a kernel dilated by 2 has an odd size, not ", axis.dilated_size);
    }
    expect(i64{k.rows.dilated_size} * k.columns.dilated_size <= 65536, hazard::registers,
           "the kernel has more than 65536 elements");
}

constexpr void check_padding(const kernel_geometry& k) {
    for (const window_axis& axis : {k.rows, k.columns})
        expect(max(axis.pad_before, axis.pad_after) < axis.dilated_size, hazard::registers,
               "the padding must be smaller than the kernel's side of ", axis.dilated_size, ", but it is ",
               axis.pad_before, " and ", axis.pad_after);
    expect(k.rows.unpadded_span(k.ofm.shape.height) > 0 && k.columns.unpadded_span(k.ofm.shape.width) > 0,
           hazard::registers, "the padding leaves no input to read");
}

/// For an average pool in which the NPU divides by the number of pixels itself.
constexpr void check_divided_window(const kernel_geometry& k) {
    const int side = max(k.rows.dilated_size, k.columns.dilated_size);
    expect(side <= 8, hazard::registers,
           "an average pool that divides by itself is at most 8x8, and this has a side of ", side);
}

/// The registers do not hold the IFM's height and width: they follow from the OFM, window and padding.
constexpr volume implied_ifm_shape(const kernel_geometry& k, int depth) {
    const auto along = [&](const window_axis& axis, int outputs) {
        const int size = max(axis.unpadded_span(outputs), 1);
        return divide_up(size, k.upscale_factor());
    };
    return {along(k.rows, k.ofm.shape.height), along(k.columns, k.ofm.shape.width), depth};
}

/// Where a stream of weights or of scale records lies.
template <class Code>
constexpr extent read_stream(const basic_register_file<Code>& registers, Code region, Code base, Code length) {
    const i64 bytes = registers.data(length);
    if (bytes == 0) return {};
    const i64 begin = registers.address(base);
    expect(bytes % alignment_bytes == 0, hazard::alignment, name_of(length), " is ", bytes, ", not a multiple of 16");
    return {registers.parameter(region, region_numbers), begin, begin + bytes};
}

}  // namespace npuq::simulation

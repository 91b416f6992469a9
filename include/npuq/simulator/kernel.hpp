#pragma once

#include <npuq/base/small_list.hpp>
#include <npuq/simulator/feature_map.hpp>

namespace npuq::simulation {

using ethosu::elementwise_mode;
using ethosu::pooling_mode;

/// A lookup table (LUT) for 8-bit values has an entry for each. One for 16-bit values has 512 pairs of a base and a
/// slope.
inline constexpr int direct_lut_entries = 256;
inline constexpr int interpolated_lut_bytes = 2048;

/// How a kernel's window moves along the height or the width.
struct window_axis {
    int dilated_size = 1;  ///< from the kernel's first element to its last
    int stride = 1;
    int dilation = 1;
    int pad_before = 0;
    int pad_after = 0;

    int kernel_size() const { return (dilated_size - 1) / dilation + 1; }

    /// How much of the padded IFM the windows of this many outputs cover.
    int span(int outputs) const { return (outputs - 1) * stride + dilated_size; }
};

/// The weights and scale records of one core.
struct core_streams {
    extent weights, scales;
};

/// One convolution, pooling or elementwise operation, as the registers describe it when it starts.
struct kernel {
    code what = code::conv;
    int mode = 0;
    feature_map ifm, ofm;
    feature_map ifm2;  ///< of a binary operation; only its format, when it is a scalar
    bool reads_ifm2 = false;
    int scalar = 0;
    bool reversed = false;  ///< IFM2 is the first operand
    window_axis rows, columns;
    ethosu::upscale_mode upscale = ethosu::upscale_mode::none;
    bool part_kernel = false;  ///< the order of the weights; otherwise depth-first
    volume block;              ///< the part of the OFM that is computed at once
    int function = 0;          ///< none, tanh or sigmoid
    int lut_slot = -1;         ///< negative without a LUT
    int activation_range = 0;
    small_list<core_streams, 2> cores;

    bool is(pooling_mode m) const { return what == code::pool && mode == static_cast<int>(m); }
    bool is(elementwise_mode m) const { return what == code::elementwise && mode == static_cast<int>(m); }
    bool is_unary() const {
        return is(elementwise_mode::leaky_relu) || is(elementwise_mode::abs) || is(elementwise_mode::clz);
    }
    bool has_weights() const { return what == code::conv || what == code::depthwise; }
    bool sums_depth() const { return what == code::conv || is(pooling_mode::reduce_sum); }

    bool padded() const { return rows.pad_before + rows.pad_after + columns.pad_before + columns.pad_after > 0; }
    int upscale_factor() const { return upscale == ethosu::upscale_mode::none ? 1 : 2; }

    /// The channels of the IFM that a convolution reads at once, if it has as many.
    int slice_depth() const { return part_kernel || ifm.element_bytes == 2 ? 16 : 32; }

    /// The channels of the IFM that one job reads, in whole words of 8 bytes.
    int ifm_block_depth() const {
        if (!sums_depth()) return block.depth;
        return round_up(min(ifm.shape.depth, slice_depth()), ifm.element_bytes == 2 ? 4 : 8);
    }

    /// The width of the values that are clamped and then index the LUT.
    int activation_bytes() const {
        if (activation_range == ethosu::activation_word::output_range) return ofm.element_bytes;
        return activation_range == ethosu::activation_word::int16_range ? 2 : 1;
    }

    int lut_bytes() const {
        return activation_bytes() == 2 ? interpolated_lut_bytes : direct_lut_entries * ofm.element_bytes;
    }
};

inline void read_window(kernel& k, const register_file& registers) {
    namespace bits = ethosu::kernel_stride;
    const int stride = registers.parameter(code::kernel_stride);
    constexpr interval leading_padding{0, 127}, trailing_padding{0, 128};
    k.rows = {.dilated_size = registers.count(code::kernel_height_m1),
              .stride = 1 + bits::y_low.of(stride) + 2 * bits::y_high.of(stride),
              .dilation = 1 + bits::dilate_y.of(stride),
              .pad_before = registers.parameter(code::ifm_pad_top, leading_padding),
              .pad_after = registers.parameter(code::ifm_pad_bottom, trailing_padding)};
    k.columns = {.dilated_size = registers.count(code::kernel_width_m1),
                 .stride = 1 + bits::x_low.of(stride) + 2 * bits::x_high.of(stride),
                 .dilation = 1 + bits::dilate_x.of(stride),
                 .pad_before = registers.parameter(code::ifm_pad_left, leading_padding),
                 .pad_after = registers.parameter(code::ifm_pad_right, trailing_padding)};
    k.part_kernel = k.what == code::conv && bits::part_kernel.of(stride) != 0;
    expect(bits::small_sub_kernels.of(stride) == 0, hazard::registers, "4x4 sub-kernels are not simulated");
    for (const window_axis& axis : {k.rows, k.columns}) {
        expect(axis.stride <= 3, hazard::registers, "the stride is ", axis.stride, ", above 3");
        expect((axis.dilated_size - 1) % axis.dilation == 0, hazard::registers,
               "a kernel dilated by 2 has an odd size, not ", axis.dilated_size);
        expect(max(axis.pad_before, axis.pad_after) < axis.dilated_size, hazard::registers,
               "the padding must be smaller than the kernel's side of ", axis.dilated_size, ", but it is ",
               axis.pad_before, " and ", axis.pad_after);
        expect(!k.is(pooling_mode::average) || !k.padded() || axis.dilated_size <= 8, hazard::registers,
               "a padded average pool is at most 8x8, and this has a side of ", axis.dilated_size);
    }
    expect(i64{k.rows.dilated_size} * k.columns.dilated_size <= 65536, hazard::registers,
           "the kernel has more than 65536 elements");
}

/// The registers do not hold the IFM's height and width: they follow from the OFM, window and padding.
inline volume implied_ifm_shape(const kernel& k, int depth) {
    const auto along = [&](const window_axis& axis, int outputs) {
        const int size = axis.span(outputs) - axis.pad_before - axis.pad_after;
        expect(size > 0, hazard::registers, "the padding leaves no input to read");
        return divide_up(size, k.upscale_factor());
    };
    return {along(k.rows, k.ofm.shape.height), along(k.columns, k.ofm.shape.width), depth};
}

inline void read_ifm2(kernel& k, const register_file& registers) {
    namespace bits = ethosu::broadcast;
    const int broadcast = registers.parameter(code::ifm2_broadcast);
    k.reversed = bits::reversed.of(broadcast) != 0;
    if (bits::scalar.of(broadcast) != 0) {
        k.ifm2 = read_format(registers, ethosu::port::ifm2);
        k.scalar = registers.sample(code::ifm2_scalar, k.ifm2.is_signed) - k.ifm2.zero_point;
    } else {
        const volume& full = k.ofm.shape;
        k.reads_ifm2 = true;
        k.ifm2 = read_map(
            registers, ethosu::port::ifm2,
            {bits::height.of(broadcast) != 0 ? 1 : full.height, bits::width.of(broadcast) != 0 ? 1 : full.width,
             bits::depth.of(broadcast) != 0 ? 1 : full.depth});
    }
    expect(k.ifm2.element_bytes == k.ifm.element_bytes, hazard::registers, "the operands differ in precision");
}

inline void read_activation(kernel& k, const register_file& registers) {
    namespace bits = ethosu::activation_word;
    const int function = bits::function.of(registers.parameter(code::activation));
    k.activation_range = bits::range.of(registers.parameter(code::activation));
    if (function == bits::none) return;
    if (function == bits::tanh || function == bits::sigmoid) {
        expect(k.ofm.element_bytes == 2, hazard::registers, "tanh and sigmoid are simulated only for 16-bit output");
        k.function = function;
        return;
    }
    k.lut_slot = function - bits::first_table;
    expect(k.lut_slot >= 0 && k.lut_slot < 8, hazard::registers, "activation function ", function, " is not simulated");
    expect(k.activation_bytes() < 4, hazard::lut, "32-bit values cannot index a table");
}

inline extent read_stream(const register_file& registers, code region, code base, code length) {
    const i64 bytes = registers.data(length);
    if (bytes == 0) return {};
    const i64 begin = registers.address(base);
    expect(bytes % alignment_bytes == 0, hazard::alignment, name_of(length), " is ", bytes, ", not a multiple of 16");
    return {registers.parameter(region, region_numbers), begin, begin + bytes};
}

inline void read_streams(kernel& k, const register_file& registers, const ethosu::hardware& npu) {
    const bool scales = ethosu::precision::global_scale.of(registers.parameter(code::ofm_precision)) == 0;
    for (int core = 0; core < npu.cores; ++core) {
        core_streams streams;
        const bool first = core == 0;
        expect(first || (registers.is_set(code::weight1_length) && registers.is_set(code::scale1_length)),
               hazard::cores, "the second core needs both of its lengths set, to 0 if it is idle");
        streams.weights = read_stream(registers, code::weight_region, first ? code::weight_base : code::weight1_base,
                                      first ? code::weight_length : code::weight1_length);
        if (scales)
            streams.scales = read_stream(registers, code::scale_region, first ? code::scale_base : code::scale1_base,
                                         first ? code::scale_length : code::scale1_length);
        expect(streams.weights.begin % alignment_bytes == 0, hazard::alignment, "the weights start at ",
               streams.weights.begin, ", not on a 16-byte boundary");
        expect(streams.scales.size() < 1 << 20, hazard::weights, "the scale length does not fit in 20 bits");
        const bool idle = core >= k.ofm.shape.depth;
        expect(first || (idle ? streams.weights.size() + streams.scales.size() == 0 : streams.weights.size() > 0),
               hazard::cores,
               idle ? "the second core is idle, so its lengths must be 0" : "the second core has no weights");
        k.cores.add(streams);
    }
}

inline kernel read_kernel(const command& start, const register_file& registers, const ethosu::hardware& npu) {
    kernel k;
    k.what = start.what;
    k.mode = start.parameter;
    const int last_mode = k.what == code::elementwise ? static_cast<int>(elementwise_mode::shl)
                          : k.what == code::pool      ? static_cast<int>(pooling_mode::reduce_sum)
                                                      : 0;
    expect(k.mode <= last_mode, hazard::registers, "unknown mode ", k.mode);
    k.ofm = read_map(registers, ethosu::port::ofm,
                     {registers.count(code::ofm_height_m1), registers.count(code::ofm_width_m1),
                      registers.count(code::ofm_depth_m1)});
    k.block = {registers.count(code::ofm_blk_height_m1), registers.count(code::ofm_blk_width_m1),
               registers.count(code::ofm_blk_depth_m1)};
    k.upscale = static_cast<ethosu::upscale_mode>(
        registers.parameter(code::ifm_upscale, {0, k.what == code::elementwise ? 0 : 2}));
    if (k.what != code::elementwise) read_window(k, registers);
    const int depth = k.sums_depth() ? registers.count(code::ifm_depth_m1) : k.ofm.shape.depth;
    expect(registers.count(code::ifm_depth_m1) >= depth, hazard::registers,
           "the input is shallower than the output, and only the second operand can be broadcast");
    k.ifm = read_map(registers, ethosu::port::ifm, implied_ifm_shape(k, depth));
    if (k.what == code::elementwise && !k.is_unary()) read_ifm2(k, registers);
    expect(k.ifm.element_bytes < 4 || k.what == code::elementwise || k.is(pooling_mode::reduce_sum), hazard::registers,
           "only elementwise operations and REDUCE_SUM take 32-bit input");
    const bool keeps_type = k.ifm.element_bytes == k.ofm.element_bytes && k.ifm.is_signed == k.ofm.is_signed;
    expect(k.what != code::pool || k.rows.dilated_size * k.columns.dilated_size == 1 || keeps_type, hazard::registers,
           "a pool with a window must keep its type, but its input and output differ");
    read_activation(k, registers);
    if (k.has_weights()) read_streams(k, registers, npu);
    return k;
}

}  // namespace npuq::simulation

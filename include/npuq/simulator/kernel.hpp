#pragma once

#include <npuq/base/small_list.hpp>
#include <npuq/simulator/feature_map.hpp>

namespace npuq::simulation {

using ethosu::elementwise_mode;
using ethosu::pooling_mode;

/// How a kernel's window moves along the height or the width.
struct window_axis {
    int size = 1;  ///< dilated
    int stride = 1;
    int dilation = 1;
    int before = 0, after = 0;  ///< padding

    int kernel_size() const { return (size - 1) / dilation + 1; }
    int span(int outputs) const { return (outputs - 1) * stride + size; }
};

/// The weights and scale records of one core.
struct core_streams {
    extent weights, scales;
};

/// One convolution, pooling or elementwise operation, as the registers describe it when it starts.
struct kernel {
    code what = code::conv;
    int mode = 0;
    feature_map input, output;
    feature_map second;  ///< of a binary operation; only its format, when it is a scalar
    bool reads_second = false;
    int scalar = 0;
    bool reversed = false;
    window_axis rows, columns;
    ethosu::upscale_mode upscale = ethosu::upscale_mode::none;
    bool part_kernel = false;
    volume block;
    int function = 0;  ///< none, tanh or sigmoid
    int table_slot = -1;
    int activation_range = 0;
    small_list<core_streams, 2> cores;

    bool is(pooling_mode m) const { return what == code::pool && mode == static_cast<int>(m); }
    bool is(elementwise_mode m) const { return what == code::elementwise && mode == static_cast<int>(m); }
    bool is_unary() const {
        return is(elementwise_mode::leaky_relu) || is(elementwise_mode::abs) || is(elementwise_mode::clz);
    }
    bool has_weights() const { return what == code::conv || what == code::depthwise; }
    bool sums_depth() const { return what == code::conv || is(pooling_mode::reduce_sum); }

    bool padded() const { return rows.before + rows.after + columns.before + columns.after > 0; }
    int upscale_factor() const { return upscale == ethosu::upscale_mode::none ? 1 : 2; }

    /// The channels of the input that one job reads.
    int input_block_depth() const {
        if (!sums_depth()) return block.depth;
        if (input.element_bytes == 2) return round_up(min(input.shape.depth, 16), 4);
        return round_up(min(input.shape.depth, part_kernel ? 16 : 32), 8);
    }

    /// The width of the values that are clamped and then index the table.
    int activation_bytes() const {
        if (activation_range == ethosu::activation_word::output_range) return output.element_bytes;
        return activation_range == ethosu::activation_word::int16_range ? 2 : 1;
    }

    int table_bytes() const { return activation_bytes() == 2 ? 2048 : 256 * output.element_bytes; }
};

inline void read_window(kernel& k, const register_file& registers) {
    namespace bits = ethosu::kernel_stride;
    const int stride = registers.parameter(code::kernel_stride);
    k.rows = {registers.count(code::kernel_height_m1), 1 + bits::y_low.of(stride) + 2 * bits::y_high.of(stride),
              1 + bits::dilate_y.of(stride), registers.parameter(code::ifm_pad_top, {0, 127}),
              registers.parameter(code::ifm_pad_bottom, {0, 128})};
    k.columns = {registers.count(code::kernel_width_m1), 1 + bits::x_low.of(stride) + 2 * bits::x_high.of(stride),
                 1 + bits::dilate_x.of(stride), registers.parameter(code::ifm_pad_left, {0, 127}),
                 registers.parameter(code::ifm_pad_right, {0, 128})};
    k.part_kernel = k.what == code::conv && bits::part_kernel.of(stride) != 0;
    expect(bits::small_sub_kernels.of(stride) == 0, hazard::registers, "4x4 sub-kernels are not simulated");
    for (const window_axis& axis : {k.rows, k.columns}) {
        expect(axis.stride <= 3, hazard::registers, "the stride is ", axis.stride, ", above 3");
        expect((axis.size - 1) % axis.dilation == 0, hazard::registers, "a kernel dilated by 2 has an odd size, not ",
               axis.size);
        expect(max(axis.before, axis.after) < axis.size, hazard::registers,
               "the padding must be smaller than the kernel's side of ", axis.size, ", but it is ", axis.before,
               " and ", axis.after);
        expect(!k.is(pooling_mode::average) || !k.padded() || axis.size <= 8, hazard::registers,
               "a padded average pool is at most 8x8, and this has a side of ", axis.size);
    }
    expect(i64{k.rows.size} * k.columns.size <= 65536, hazard::registers, "the kernel has more than 65536 elements");
}

/// The registers do not hold the input's height and width: they follow from the output, window and padding.
inline volume implied_input(const kernel& k, int depth) {
    const auto along = [&](const window_axis& axis, int outputs) {
        const int size = axis.span(outputs) - axis.before - axis.after;
        expect(size > 0, hazard::registers, "the padding leaves no input to read");
        return divide_up(size, k.upscale_factor());
    };
    return {along(k.rows, k.output.shape.height), along(k.columns, k.output.shape.width), depth};
}

inline void read_second_operand(kernel& k, const register_file& registers) {
    namespace bits = ethosu::broadcast;
    const int broadcast = registers.parameter(code::ifm2_broadcast);
    k.reversed = bits::reversed.of(broadcast) != 0;
    if (bits::scalar.of(broadcast) != 0) {
        k.second = read_format(registers, ethosu::port::ifm2);
        k.scalar = registers.sample(code::ifm2_scalar, k.second.is_signed) - k.second.zero_point;
    } else {
        const volume& full = k.output.shape;
        k.reads_second = true;
        k.second = read_map(
            registers, ethosu::port::ifm2,
            {bits::height.of(broadcast) != 0 ? 1 : full.height, bits::width.of(broadcast) != 0 ? 1 : full.width,
             bits::depth.of(broadcast) != 0 ? 1 : full.depth});
    }
    expect(k.second.element_bytes == k.input.element_bytes, hazard::registers, "the operands differ in precision");
}

inline void read_activation(kernel& k, const register_file& registers) {
    namespace bits = ethosu::activation_word;
    const int function = bits::function.of(registers.parameter(code::activation));
    k.activation_range = bits::range.of(registers.parameter(code::activation));
    if (function == bits::none) return;
    if (function == bits::tanh || function == bits::sigmoid) {
        expect(k.output.element_bytes == 2, hazard::registers, "tanh and sigmoid are simulated only for 16-bit output");
        k.function = function;
        return;
    }
    k.table_slot = function - bits::first_table;
    expect(k.table_slot >= 0 && k.table_slot < 8, hazard::registers, "activation function ", function,
           " is not simulated");
    expect(k.activation_bytes() < 4, hazard::table, "32-bit values cannot index a table");
}

inline extent read_stream(const register_file& registers, code region, code base, code length) {
    const i64 bytes = registers.data(length);
    if (bytes == 0) return {};
    const i64 begin = registers.address(base);
    expect(bytes % 16 == 0, hazard::alignment, name_of(length), " is ", bytes, ", not a multiple of 16");
    return {registers.parameter(region, {0, 7}), begin, begin + bytes};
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
        expect(streams.weights.begin % 16 == 0, hazard::alignment, "the weights start at ", streams.weights.begin,
               ", not on a 16-byte boundary");
        expect(streams.scales.size() < 1 << 20, hazard::weights, "the scale length does not fit in 20 bits");
        const bool idle = core >= k.output.shape.depth;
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
    expect(k.mode <= (k.what == code::elementwise ? 9
                      : k.what == code::pool      ? 2
                                                  : 0),
           hazard::registers, "unknown mode ", k.mode);
    k.output = read_map(registers, ethosu::port::ofm,
                        {registers.count(code::ofm_height_m1), registers.count(code::ofm_width_m1),
                         registers.count(code::ofm_depth_m1)});
    k.block = {registers.count(code::ofm_blk_height_m1), registers.count(code::ofm_blk_width_m1),
               registers.count(code::ofm_blk_depth_m1)};
    k.upscale = static_cast<ethosu::upscale_mode>(
        registers.parameter(code::ifm_upscale, {0, k.what == code::elementwise ? 0 : 2}));
    if (k.what != code::elementwise) read_window(k, registers);
    const int depth = k.sums_depth() ? registers.count(code::ifm_depth_m1) : k.output.shape.depth;
    expect(registers.count(code::ifm_depth_m1) >= depth, hazard::registers,
           "the input is shallower than the output, and only the second operand can be broadcast");
    k.input = read_map(registers, ethosu::port::ifm, implied_input(k, depth));
    if (k.what == code::elementwise && !k.is_unary()) read_second_operand(k, registers);
    expect(k.input.element_bytes < 4 || k.what == code::elementwise || k.is(pooling_mode::reduce_sum),
           hazard::registers, "only elementwise operations and REDUCE_SUM take 32-bit input");
    const bool keeps_type = k.input.element_bytes == k.output.element_bytes && k.input.is_signed == k.output.is_signed;
    expect(k.what != code::pool || k.rows.size * k.columns.size == 1 || keeps_type, hazard::registers,
           "a pool with a window must keep its type, but its input and output differ");
    read_activation(k, registers);
    if (k.has_weights()) read_streams(k, registers, npu);
    return k;
}

}  // namespace npuq::simulation

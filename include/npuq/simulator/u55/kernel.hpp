#pragma once

#include <npuq/base/small_list.hpp>
#include <npuq/simulator/geometry.hpp>
#include <npuq/simulator/lut.hpp>

namespace npuq::simulation {

using ethosu::elementwise_mode;
using ethosu::pooling_mode;

/// The weights and scale records of one core.
struct core_streams {
    extent weights, scales;
};

/// One convolution, pooling or elementwise operation, as the registers describe it when it starts.
struct kernel : kernel_geometry {
    code what = code::conv;
    int mode = 0;

    feature_map ifm2;  ///< of a binary operation; only its format, when it is a scalar
    bool reads_ifm2 = false;
    int scalar = 0;
    bool reversed = false;  ///< IFM2 is the first operand
    int function = 0;       ///< none, tanh or sigmoid
    int lut_slot = -1;      ///< negative without a LUT
    int activation_range = 0;
    small_list<core_streams, 2> cores;

    constexpr bool is(pooling_mode m) const { return what == code::pool && mode == static_cast<int>(m); }
    constexpr bool is(elementwise_mode m) const { return what == code::elementwise && mode == static_cast<int>(m); }
    constexpr bool is_unary() const {
        return is(elementwise_mode::leaky_relu) || is(elementwise_mode::abs) || is(elementwise_mode::clz);
    }
    constexpr bool has_weights() const { return what == code::conv || what == code::depthwise; }
    constexpr bool sums_depth() const { return what == code::conv || is(pooling_mode::reduce_sum); }

    /// The channels of the IFM that a convolution reads at once, if it has as many.
    constexpr int slice_depth() const { return part_kernel || ifm.element_bytes == 2 ? 16 : 32; }

    /// The channels of the IFM that one job reads, in whole words of 8 bytes.
    constexpr int ifm_block_depth() const {
        if (!sums_depth()) return block.depth;
        return round_up(min(ifm.shape.depth, slice_depth()), ifm.element_bytes == 2 ? 4 : 8);
    }

    /// The width of the values that are clamped and then index the LUT.
    constexpr int activation_bytes() const {
        if (activation_range == ethosu::activation_word::output_range) return ofm.element_bytes;
        return activation_range == ethosu::activation_word::int16_range ? 2 : 1;
    }

    constexpr int lut_bytes() const {
        return activation_bytes() == 2 ? interpolated_lut_bytes : direct_lut_entries * ofm.element_bytes;
    }
};

/// The type and zero point of a port, which a scalar operand has too.
constexpr feature_map read_format(const register_file& registers, ethosu::port port) {
    using namespace ethosu;
    const bool is_ofm = port == port::ofm;
    const int bits = registers.parameter(is_ofm ? code::ofm_precision : at_port(code::ifm_precision, port));
    const int size = (is_ofm ? precision::output_size : precision::input_size).of(bits);
    expect(size <= 2 && precision::bricks.of(bits) <= 1, hazard::registers, "a precision register holds ", bits);
    feature_map map;
    map.element_bytes = 1 << size;
    map.is_signed = precision::is_signed.of(bits) != 0;
    map.nhcwb16 = precision::bricks.of(bits) != 0;
    map.zero_point =
        registers.sample(is_ofm ? code::ofm_zero_point : at_port(code::ifm_zero_point, port), map.is_signed);
    if (!is_ofm && map.element_bytes == 4) map.zero_point = 0;
    return map;
}

constexpr feature_map read_map(const register_file& registers, ethosu::port port, volume shape) {
    return read_tiles(registers, port, read_format(registers, port), shape);
}

constexpr void read_ifm2(kernel& k, const register_file& registers) {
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

constexpr void read_activation(kernel& k, const register_file& registers) {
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

constexpr void read_streams(kernel& k, const register_file& registers, const ethosu::hardware& npu) {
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

constexpr kernel read_kernel(const command& start, const register_file& registers, const ethosu::hardware& npu) {
    kernel k;
    k.what = start.what;
    k.mode = start.parameter;
    const int last_mode = k.what == code::elementwise ? static_cast<int>(elementwise_mode::shl)
                          : k.what == code::pool      ? static_cast<int>(pooling_mode::reduce_sum)
                                                      : 0;
    expect(k.mode <= last_mode, hazard::registers, "unknown mode ", k.mode);
    k.ofm = read_map(registers, ethosu::port::ofm, read_ofm_shape(registers));
    k.block = read_block(registers);
    k.upscale =
        static_cast<upscaling>(registers.parameter(code::ifm_upscale, {0, k.what == code::elementwise ? 0 : 2}));
    if (k.what != code::elementwise) read_window(k, registers, k.what == code::conv);
    check_padding(k);
    if (k.is(pooling_mode::average) && k.padded()) check_divided_window(k);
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

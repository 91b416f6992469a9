#pragma once

#include <npuq/simulator/u85/kernel.hpp>

#include <algorithm>

namespace npuq::simulation::u85 {

/// Zero points are for 8-bit values, and for unsigned 16-bit ones, which 32768 makes signed.
inline constexpr int uint16_zero_point = 32768;

/// The type, zero point and storage of a port.
constexpr feature_map read_format(const register_file& registers, isa::port port, placement& at) {
    namespace bits = isa::precision;
    const bool is_ofm = port == isa::port::ofm;
    const int word = registers.parameter(is_ofm ? code::ofm_precision : at_port(code::ifm_precision, port));
    expect(bits::nhcwb16.of(word) <= 1, hazard::registers, "a precision register holds ", word);
    at.storage = static_cast<storage_mode>(bits::storage.of(word));
    expect(at.storage != storage_mode::tile3x1, hazard::registers, "three tiles in a column are not simulated");
    feature_map map;
    map.element_bytes = 1 << (is_ofm ? bits::ofm_size : bits::ifm_size).of(word);
    map.is_signed = bits::is_signed.of(word) != 0;
    map.nhcwb16 = bits::nhcwb16.of(word) != 0;
    const code zero_point = is_ofm ? code::ofm_zero_point : at_port(code::ifm_zero_point, port);
    map.zero_point = registers.sample(zero_point, map.is_signed);
    const bool is_uint16 = map.element_bytes == 2 && !map.is_signed;
    const interval allowed = is_ofm || map.element_bytes == 1 ? interval{-128, 255} : interval{0, 0};
    expect(allowed.contains(map.zero_point) || (is_uint16 && map.zero_point == uint16_zero_point), hazard::registers,
           name_of(zero_point), " is ", map.zero_point, ", which ", 8 * map.element_bytes, "-bit values cannot have");
    return map;
}

/// Gives a feature map its shape, and its tiles or its chain buffer.
constexpr feature_map locate(const register_file& registers, isa::port port, const placement& at, feature_map map,
                             volume shape) {
    if (at.in_memory()) return read_tiles(registers, port, map, shape);
    expect(shape.elements() <= max_elements, hazard::memory, "a feature map has ", shape.elements(), " elements");
    map.shape = shape;
    if (at.chained()) map.region = registers.parameter(at_port(code::ifm_region, port));
    return map;
}

/// An input of any operation but an elementwise one.
constexpr feature_map read_input(const register_file& registers, isa::port port, volume shape, placement& at) {
    const feature_map type = read_format(registers, port, at);
    expect(!at.chained(), hazard::chains, "only elementwise operations read a chain buffer");
    expect(at.in_memory(), hazard::registers, "only elementwise operations take a scalar");
    return locate(registers, port, at, type, shape);
}

/// An operand of an elementwise operation.
constexpr feature_map read_operand(const register_file& registers, isa::port port, volume full, placement& at) {
    namespace bits = isa::broadcast;
    const int word =
        registers.parameter(port == isa::port::ifm ? code::ifm_broadcast : code::ifm2_broadcast, {0, bits::scalar(1)});
    const feature_map type = read_format(registers, port, at);
    at.is_scalar = bits::scalar.of(word) != 0;
    expect(at.is_scalar == (at.storage == storage_mode::none), hazard::registers,
           "a scalar, and nothing else, is an operand without storage");
    expect(type.element_bytes <= 4, hazard::registers, "elementwise operations take at most 32 bits");
    if (at.is_scalar) {
        at.scalar = static_cast<int>(i64{static_cast<i32>(registers.data(code::op_scalar))} - type.zero_point);
        return type;
    }
    const auto along = [&](ethosu::field axis, int extent) { return axis.of(word) != 0 ? 1 : extent; };
    return locate(registers, port, at, type,
                  {along(bits::height, full.height), along(bits::width, full.width), along(bits::depth, full.depth)});
}

constexpr scaling read_scaling(const register_file& registers, code which) {
    using enum rounding::rule;
    constexpr rounding::rule by_code[] = {twice, half_up, twice_up, half_away, toward_zero, down};
    const int word = registers.parameter(which);
    const int mode = isa::scale::round_mode.of(word);
    const int first_bit = 31 - isa::scale::dbl_rnd.of(word);
    expect(mode < std::ssize(by_code) && first_bit > 0, hazard::registers, name_of(which), " has an unknown rounding");
    return {.factor = {.scale = registers.data(which), .shift = isa::scale::shift.of(word)},
            .round = {.how = by_code[mode], .first_bit = first_bit}};
}

constexpr void read_ofm(kernel& k, const register_file& registers) {
    const int word = registers.parameter(code::ofm_precision);
    const int order = isa::precision::transpose.of(word);
    expect(order <= static_cast<int>(isa::transposition::wch) || order >= static_cast<int>(isa::transposition::chw),
           hazard::registers, "unknown transposition ", order);
    k.layout = {.transpose = static_cast<isa::transposition>(order),
                .reverse = static_cast<isa::reversal>(isa::precision::reverse.of(word))};
    k.ofm = read_format(registers, isa::port::ofm, k.ofm_at);
    k.ofm.shape = read_ofm_shape(registers);
    k.stored_ofm = locate(registers, isa::port::ofm, k.ofm_at, k.ofm, k.layout.transposed(k.ofm.shape));
    k.block = read_block(registers);
    k.ofm_scale = read_scaling(registers, code::ofm_scale);
    if (isa::precision::global_scale.of(word) != 0 || !k.has_output()) return;
    expect(k.uses_accumulators() && !k.weights_from_ifm2(), hazard::registers, "this operation needs a global scale");
    k.scales = read_stream(registers, code::scale_region, code::scale_base, code::scale_length);
    expect(k.scales.size() > 0, hazard::weights, "the scale stream is empty");
    expect(k.scales.begin % alignment_bytes == 0, hazard::alignment, "the scales start at ", k.scales.begin,
           ", not on a 16-byte boundary");
}

constexpr void read_accumulators(kernel& k, const register_file& registers, const isa::hardware& npu) {
    namespace bits = isa::acc_format;
    const int word = registers.parameter(code::acc_format);
    const auto name = static_cast<isa::micro_block_code>(bits::micro_block.of(word));
    const auto* const found = std::find_if(npu.micro_blocks.begin(), npu.micro_blocks.end(),
                                           [&](const isa::micro_block& m) { return m.name == name; });
    expect(found != npu.micro_blocks.end(), hazard::block_shape, npu.name, " has no micro-block of code ",
           bits::micro_block.of(word));
    k.micro_block = *found;
    k.short_slices = found->for_pools && npu.macs <= 256;
    expect(bits::format.of(word) <= 1 && bits::input.of(word) <= 2, hazard::registers, "acc_format holds ", word);
    k.accumulator_bits = bits::format.of(word) == static_cast<int>(isa::accumulator_format::int48) ? 48 : 32;
    if (k.uses_accumulators()) k.accumulators_from = static_cast<accumulator_input>(bits::input.of(word));
    const bool disabled = k.uses_accumulators() && bits::output_disabled.of(word) != 0;
    expect(disabled != k.has_output(), hazard::kept_accumulators,
           "the OFM has no storage if, and only if, the accumulators' output is disabled");
    if (k.accumulators_from != accumulator_input::ifm2) return;
    expect(!k.weights_from_ifm2(), hazard::registers, "IFM2 cannot hold both the weights and the accumulators");
    k.ifm2 = read_input(registers, isa::port::ifm2, k.ofm.shape, k.ifm2_at);
    expect(k.ifm2.element_bytes == (k.accumulator_bits == 32 ? 4 : 8), hazard::registers,
           "IFM2 must have 32 bits for 32-bit accumulators, and 64 for 48-bit ones");
}

constexpr void read_activation(kernel& k, const register_file& registers) {
    namespace bits = isa::activation;
    const int word = registers.parameter(code::activation);
    k.function = static_cast<activation_function>(bits::function.of(word));
    k.clamps = bits::no_clamp.of(word) == 0;
    const lut_type type = type_of(k.function);
    if (type.index_bytes == 0) return;
    const int begin = bits::table.of(word) * type.bytes();
    k.lut = {.region = isa::lut_region, .begin = begin, .end = begin + type.bytes()};
    expect(k.lut.end <= isa::lut_memory_bytes, hazard::lut, "table ", bits::table.of(word), " of ", type.bytes(),
           " bytes lies beyond the 2048 that there are");
    expect(type.result_bytes == k.ofm.element_bytes && type.is_signed == k.ofm.is_signed, hazard::lut,
           "the table's results are not of the OFM's type");
}

constexpr void read_weight_streams(kernel& k, const register_file& registers, const isa::hardware& npu) {
    constexpr code bases[] = {code::weight_base, code::weight1_base, code::weight2_base, code::weight3_base};
    constexpr code lengths[] = {code::weight_length, code::weight1_length, code::weight2_length, code::weight3_length};
    const int word = registers.parameter(code::weight_format);
    k.fast_weights = isa::weight_format::fast.of(word) != 0;
    k.sparse_weights = isa::weight_format::sparse.of(word) != 0;
    expect(word == 0 || (k.what == code::conv && !k.weights_from_ifm2()), hazard::weights,
           "only a convolution with a weight stream has fast or sparse weights");
    if (k.weights_from_ifm2()) return;
    for (int decoder = 0; decoder < npu.decoders; ++decoder) {
        const bool idle = k.fast_weights && decoder > 0;
        expect(decoder == 0 || registers.is_set(lengths[decoder]), hazard::cores, name_of(lengths[decoder]),
               " has not been set");
        const extent stream = read_stream(registers, code::weight_region, bases[decoder], lengths[decoder]);
        expect(idle == (stream.size() == 0), hazard::cores, "decoder ", decoder,
               idle ? " is idle in the fast format, so its length must be 0" : " has no weights");
        expect(stream.begin % alignment_bytes == 0, hazard::alignment, "the weights start at ", stream.begin,
               ", not on a 16-byte boundary");
        if (!idle) k.weights.add(stream);
    }
}

/// For convolutions and pools.
constexpr void read_window_inputs(kernel& k, const register_file& registers, const isa::hardware& npu) {
    if (k.is(pooling_mode::none)) {
        expect(k.accumulators_from != accumulator_input::reset, hazard::kept_accumulators,
               "pool NONE passes on accumulators that are kept or come from IFM2");
        k.ifm = read_format(registers, isa::port::ifm, k.ifm_at);
        k.ifm_at = {};  // It has a type, which limits the micro-block, but it is not read.
        return;
    }
    read_window(k, registers, k.what == code::conv);
    // Vela splits large and transposed convolutions, and large pools, into parts that have the padding of the whole.
    if (!k.has_weights() && k.has_output() && k.accumulators_from == accumulator_input::reset) check_padding(k);
    if (k.is(pooling_mode::average)) check_divided_window(k);
    const int depth = k.sums_depth() ? registers.count(code::ifm_depth_m1) : k.ofm.shape.depth;
    expect(registers.count(code::ifm_depth_m1) >= depth, hazard::registers, "the IFM is shallower than the OFM");
    k.ifm = read_input(registers, isa::port::ifm, implied_ifm_shape(k, depth), k.ifm_at);
    const bool takes_32_bits = k.is(pooling_mode::reduce_sum) || k.is(pooling_mode::max) || k.is(pooling_mode::min);
    expect(k.ifm.element_bytes <= (takes_32_bits ? 4 : 2), hazard::registers, "it cannot take ",
           8 * k.ifm.element_bytes, "-bit input");
    if (k.has_weights()) read_weight_streams(k, registers, npu);
    if (!k.weights_from_ifm2()) return;
    k.ifm2 =
        read_input(registers, isa::port::ifm2, {.height = 1, .width = k.ofm.shape.depth, .depth = depth}, k.ifm2_at);
    expect(k.taps() == 1 && !k.part_kernel && k.ifm2.element_bytes == k.ifm.element_bytes, hazard::registers,
           "weights from IFM2 are 1x1, depth-first, and as wide as the IFM's values");
}

constexpr void read_operands(kernel& k, const register_file& registers) {
    expect(name_of_mode(static_cast<elementwise_mode>(k.mode)) != "?", hazard::registers, "unknown mode ", k.mode);
    k.ifm = read_operand(registers, isa::port::ifm, k.ofm.shape, k.ifm_at);
    k.ifm_scale = read_scaling(registers, code::ifm_scale);
    if (!k.is_unary() || k.is(elementwise_mode::leaky_relu)) k.ifm2_scale = read_scaling(registers, code::ifm2_scale);
    if (k.is_unary()) return;
    k.ifm2 = read_operand(registers, isa::port::ifm2, k.ofm.shape, k.ifm2_at);
    expect(!k.ifm_at.is_scalar || !k.ifm2_at.is_scalar, hazard::registers, "only one operand can be the scalar");
    expect(k.ifm2.element_bytes == k.ifm.element_bytes, hazard::registers, "the operands differ in precision");
}

constexpr resize_axis read_resize_axis(const register_file& registers, code scale_n_m1, code step, code offset) {
    using namespace isa::resize_step;
    const int n = registers.count(scale_n_m1);
    const int whole = registers.parameter(step);
    const u32 remainders = registers.data(step);
    expect(one_mod.of(remainders) < n && block_mod.of(remainders) < n, hazard::resize, "the remainders of ",
           name_of(step), " must be below n, which is ", n);
    return {.n = n,
            .d = one_int.of(whole) * n + one_mod.of(remainders),
            .offset = signed_offset(registers.parameter(offset)),
            .block_step = block_int.of(whole) * n + block_mod.of(remainders)};
}

/// The kernel's size registers hold the IFM's height and width.
constexpr void read_resize(kernel& k, const register_file& registers) {
    expect(k.is(isa::resize_mode::bilinear) || k.is(isa::resize_mode::nearest), hazard::registers, "resize mode ",
           k.mode, " is not simulated");
    k.resize_rows = read_resize_axis(registers, code::resize_y_scale_n_m1, code::resize_y_step, code::resize_y_offset);
    k.resize_columns =
        read_resize_axis(registers, code::resize_x_scale_n_m1, code::resize_x_step, code::resize_x_offset);
    k.ifm = read_input(
        registers, isa::port::ifm,
        {registers.count(code::kernel_height_m1), registers.count(code::kernel_width_m1), k.ofm.shape.depth}, k.ifm_at);
    expect(k.ifm.element_bytes <= 4, hazard::registers, "it cannot take 64-bit input");
    expect(registers.parameter(code::ifm2_zero_point) == 0, hazard::resize, "ifm2_zero_point must be 0");
}

/// The operation that `start` begins. Throws a `fault` if the registers do not describe one.
constexpr kernel read_kernel(const command& start, const register_file& registers, const isa::hardware& npu) {
    kernel k;
    k.what = start.what;
    k.mode = start.parameter;
    read_ofm(k, registers);
    read_accumulators(k, registers, npu);
    k.upscale =
        static_cast<upscaling>(registers.parameter(code::ifm_upscale, {0, k.what == code::elementwise ? 0 : 2}));
    if (k.what == code::elementwise) read_operands(k, registers);
    else if (k.what == code::resize) read_resize(k, registers);
    else read_window_inputs(k, registers, npu);
    read_activation(k, registers);
    k.block_dependency = registers.parameter(code::blockdep);
    return k;
}

}  // namespace npuq::simulation::u85

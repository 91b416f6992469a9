#pragma once

#include <npuq/quant/tables.hpp>
#include <npuq/simulator/output_stage.hpp>
#include <npuq/simulator/u55/kernel.hpp>

namespace npuq::simulation {

/// The rounding that a precision register names.
inline rounding read_rounding(int precision) {
    using enum rounding::rule;
    constexpr rounding::rule by_code[] = {twice, down, half_up};
    const int mode = ethosu::precision::rounding.of(precision);
    expect(mode < std::ssize(by_code), hazard::registers, "unknown rounding mode");
    return {by_code[mode]};
}

/// With two cores, the channels alternate between their streams.
inline channel_scale read_scale_record(const kernel& k, const memory& from, int channel) {
    constexpr int bias_top = 4, scale = 5, shift = 9;  // bytes into a record, which starts with a 40-bit bias
    const byte_view records = from.read(k.cores[channel % k.cores.size()].scales);
    const int at = channel / k.cores.size() * ethosu::scale_record_bytes;
    expect(at + ethosu::scale_record_bytes <= records.size, hazard::weights, "the scale stream ends before channel ",
           channel);
    expect(records.data[at + shift] < 64, hazard::weights, "the shift of channel ", channel, " has more than 6 bits");
    return {.bias = i64{records.load<i8>(at + bias_top)} << 32 | records.load<u32>(at),
            .scale = records.load<u32>(at + scale),
            .shift = records.data[at + shift]};
}

inline channel_scale read_global_scale(const kernel& k, const register_file& registers) {
    const bool shift_only = k.what == code::elementwise && (k.ifm.element_bytes == 4 || k.ofm.element_bytes == 4);
    return {.scale = shift_only ? 1 : registers.data(code::ofm_scale),
            .shift = registers.parameter(code::ofm_scale, {0, 63})};
}

inline output_steps read_output_steps(const kernel& k, const register_file& registers, const memory& from,
                                      byte_view lut) {
    const int precision = registers.parameter(code::ofm_precision);
    const bool global = ethosu::precision::global_scale.of(precision) != 0;
    output_steps steps{.round = read_rounding(precision)};
    steps.scales.resize(k.ofm.shape.depth, global ? read_global_scale(k, registers) : channel_scale{});
    for (int c = 0; !global && k.has_weights() && c < k.ofm.shape.depth; ++c)
        steps.scales[c] = read_scale_record(k, from, c);
    if (k.function != ethosu::activation_word::none)
        steps.curve = [is_tanh = k.function == ethosu::activation_word::tanh](i64 x) {
            static const list<int> sigmoid = sigmoid_table();
            return squash(sigmoid.begin(), is_tanh, x);
        };
    if (k.activation_bytes() == 4) return steps;  // 32-bit results have no zero point and are not clamped
    const bool is_signed = k.activation_range == ethosu::activation_word::output_range
                               ? k.ofm.is_signed
                               : k.activation_range != ethosu::activation_word::uint8_range;
    const interval type = values_of(k.activation_bytes(), is_signed);
    steps.zero_point = k.ofm.zero_point;
    steps.limits = read_clamp(registers, type);
    // Interpolation gives 16 bits, whatever the OFM's type.
    steps.lut = {.bytes = lut,
                 .lowest = static_cast<int>(type.low),
                 .result_bytes = k.activation_bytes() == 2 ? 2 : k.ofm.element_bytes};
    return steps;
}

}  // namespace npuq::simulation

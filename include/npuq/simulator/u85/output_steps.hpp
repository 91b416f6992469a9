#pragma once

#include <npuq/simulator/output_stage.hpp>
#include <npuq/simulator/u85/kernel.hpp>

namespace npuq::simulation::u85 {

/// The accumulator decides a record's layout: a 32-bit bias and a 31-bit multiplier, or a 48-bit bias and a 15-bit one.
/// A 6-bit shift and a zero byte follow.
inline channel_scale read_scale_record(byte_view record, int accumulator_bits, int channel) {
    constexpr int shift_at = 8;
    const int scale_at = accumulator_bits / 8;
    const bool wide = accumulator_bits == 48;
    const channel_scale s{.bias = wide ? i64{record.load<i16>(4)} << 32 | record.load<u32>(0) : record.load<i32>(0),
                          .scale = wide ? record.load<i16>(scale_at) : record.load<i32>(scale_at),
                          .shift = record.load<u16>(shift_at)};
    expect(s.scale >= 0 && s.shift < 64, hazard::weights, "the scale record of channel ", channel,
           " has reserved bits set");
    return s;
}

inline list<channel_scale> read_scales(const kernel& k, const memory& from) {
    list<channel_scale> scales(k.ofm.shape.depth, k.ofm_scale.factor);
    if (k.is(elementwise_mode::mul) && k.ifm.element_bytes == 4) scales[0].scale = 1;
    if (k.scales.size() == 0) return scales;
    const byte_view records = from.read(k.scales);
    const int count = round_up(scales.size(), max(k.micro_block.shape.depth, isa::accumulator_depth_granule));
    expect(records.size >= count * ethosu::scale_record_bytes, hazard::weights, "the scale stream has ", records.size,
           " bytes, too few for ", count, " records");
    for (int c = 0; c < scales.size(); ++c)
        scales[c] = read_scale_record(records.slice(c * ethosu::scale_record_bytes, ethosu::scale_record_bytes),
                                      k.accumulator_bits, c);
    return scales;
}

/// The 16-bit tanh or sigmoid of `x / 12288`, in Q0.15. For both, the LUT holds 65536 sigmoid(i / 24) - 32768 for i
/// from -256 on. The rounding and the limits are those that give TFLite's results.
inline i64 interpolate_curve(const lookup_table& lut, bool is_tanh, i64 x) {
    constexpr int middle = 256;
    const int fraction_bits = is_tanh ? 8 : 9;
    const int step = 1 << fraction_bits;
    const int from_first = static_cast<int>(clamp(x + middle * step, 0, 2 * middle * step - 1));
    const int pair = from_first / step;
    const i64 curve = i64{lut.base(pair)} * step + lut.slope(pair) * (from_first % step);
    const rounding half_away{rounding::rule::half_away};
    if (is_tanh) return shift_down(curve, fraction_bits, half_away);
    constexpr int one_half = 1 << 14;
    return clamp(one_half + shift_down(curve, fraction_bits + 1, half_away), 1, 2 * one_half - 1);
}

inline output_steps read_output_steps(const kernel& k, const register_file& registers, const memory& from,
                                      const lut_memory& luts) {
    output_steps steps{.scales = read_scales(k, from), .round = k.ofm_scale.round, .zero_point = k.ofm.zero_point};
    const lut_type type = type_of(k.function);
    if (type.index_bytes == 0) {
        // The limits have 16 bits, so they are also the widest to which a 32-bit OFM can be clamped.
        if (k.clamps) steps.limits = read_clamp(registers, values_of(min(k.ofm.element_bytes, 2), k.ofm.is_signed));
        return steps;
    }
    const int offset = static_cast<int>(k.lut.begin);
    expect(luts.is_loaded(offset, type.bytes()), hazard::lut, "bytes ", k.lut.begin, " to ", k.lut.end,
           " of the table memory were never loaded");
    const interval indices = values_of(type.index_bytes, type.is_signed);
    const lookup_table lut{.bytes = luts.view(offset, type.bytes()),
                           .lowest = static_cast<int>(indices.low),
                           .result_bytes = type.result_bytes};
    steps.limits = k.clamps ? read_clamp(registers, indices) : indices;
    const bool is_tanh = k.function == activation_function::tanh;
    if (is_tanh || k.function == activation_function::sigmoid)
        steps.curve = [=](i64 x) { return interpolate_curve(lut, is_tanh, x); };
    else steps.lut = lut;
    return steps;
}

}  // namespace npuq::simulation::u85

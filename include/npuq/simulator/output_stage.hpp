#pragma once

#include <npuq/quant/tables.hpp>
#include <npuq/simulator/kernel.hpp>

#include <limits>

namespace npuq::simulation {

using ethosu::rounding_mode;

/// What rounding adds before a shift. Rounding twice is TFLite's: half up at bit 31, then half away from zero.
template <class Integer>
constexpr Integer nudge(bool negative, int shift, rounding_mode mode) {
    if (shift == 0 || mode == rounding_mode::truncate) return 0;
    return (Integer{1} << (shift - 1)) + (mode != rounding_mode::twice || shift <= 31 ? 0
                                          : negative                                  ? -(1 << 30)
                                                                                      : 1 << 30);
}

template <class Integer>
constexpr Integer shift_down(Integer value, int shift, rounding_mode mode) {
    return (value + nudge<Integer>(value < 0, shift, mode)) >> shift;
}

/// `shift_down` of a product that 64 bits do not hold, such as a 40-bit accumulator times a 32-bit scale. Results
/// saturate at 2^40.
constexpr i64 scale_down(i64 value, i64 scale, int shift, rounding_mode mode) {
    constexpr i64 far = i64{1} << 40;
    constexpr int split = 16, widest = 46;
    const i64 extra = mode == rounding_mode::truncate || shift <= widest
                          ? 0
                          : (i64{1} << min(shift - split - 1, 61)) - (i64{1} << (widest - split - 1));
    const i64 most = i64{1} << (61 - bits_in(static_cast<u64>(scale)));
    const i64 upper = clamp(value >> split, -most, most) * scale + extra;
    const i64 lower = (value & 0xffff) * scale + nudge<i64>(value < 0 && scale > 0, min(shift, widest), mode);
    return clamp(shift < split ? (clamp(upper, -far, far) << (split - shift)) + (lower >> shift)
                               : (upper + (lower >> split)) >> min(shift - split, 62),
                 -far, far);
}

struct channel_scale {
    i64 bias = 0;
    i64 scale = 1;
    int shift = 0;
};

/// Turns accumulators into output values: bias, scale, zero point, clamp, table.
class output_stage {
  public:
    output_stage(const kernel& k, const register_file& registers, const memory& from, byte_view table)
        : table_(table), table_entry_bytes_(k.output.element_bytes), function_(k.function) {
        namespace bits = ethosu::precision;
        const int precision = registers.parameter(code::ofm_precision);
        expect(bits::rounding.of(precision) <= 2, hazard::registers, "unknown rounding mode");
        rounding = static_cast<rounding_mode>(bits::rounding.of(precision));
        scales_.resize(k.output.shape.depth);
        if (k.has_weights() && bits::global_scale.of(precision) == 0) read_records(k, from);
        else if (bits::global_scale.of(precision) != 0) read_global_scale(k, registers);

        if (k.what != code::elementwise) make_columns();

        if (k.activation_bytes() == 4) return;  // 32-bit results have no zero point and are not clamped
        const int width = 8 * k.activation_bytes();
        const bool is_signed = k.activation_range == ethosu::activation_word::output_range
                                   ? k.output.is_signed
                                   : k.activation_range != ethosu::activation_word::uint8_range;
        lowest_ = is_signed ? -(1 << (width - 1)) : 0;
        zero_point_ = k.output.zero_point;
        const auto within_type = [&](code c) {
            return clamp(registers.sample(c, is_signed), lowest_, lowest_ + (1 << width) - 1);
        };
        limits_ = {within_type(code::activation_min), within_type(code::activation_max)};
    }

    i32 operator()(i64 accumulator, int channel) const {
        const channel_scale& s = scales_[channel];
        const i64 sum = accumulator + s.bias;
        if (s.shift < 62 && sum > -(1 << 29) && sum < 1 << 29)
            return finish(shift_down(sum * s.scale, s.shift, rounding));
        return finish(scale_down(sum, s.scale, s.shift, rounding));
    }

    /// The same for all channels of a pixel. `largest` bounds the magnitudes of the accumulators.
    template <class Sum>
    void operator()(const Sum* accumulators, i64 largest, i32* results) const {
        const int depth = scales_.size();
        if (largest + largest_bias_ >= 1 << 29 || largest_shift_ >= 62 || function_ != 0) {
            for (int c = 0; c < depth; ++c) results[c] = (*this)(accumulators[c], c);
            return;
        }
        for_each_index(depth, [=, fields = columns_.begin(), zero = zero_point_, limits = limits_](int c) {
            const i64 product = (accumulators[c] + fields[c]) * fields[depth + c];
            const i64 added = fields[3 * depth + c] - (product >> 63 & fields[4 * depth + c]);
            results[c] = static_cast<i32>(
                min(max(((product + added) >> fields[2 * depth + c]) + zero, limits.low), limits.high));
        });
        for (int c = 0; table_.size > 0 && c < depth; ++c) results[c] = look_up(results[c]);
    }

    /// For a value that is already scaled.
    i32 finish(i64 value) const {
        if (function_ != 0) {
            static const list<int> sigmoid = sigmoid_table();
            value = squash(sigmoid.begin(), function_ == ethosu::activation_word::tanh, value);
        }
        const auto clamped = static_cast<i32>(clamp(value + zero_point_, limits_.low, limits_.high));
        return table_.size == 0 ? clamped : look_up(clamped);
    }

    rounding_mode rounding;

  private:
    i32 look_up(i32 clamped) const {
        const int index = clamped - lowest_;
        if (table_.size < 2048) {
            if (table_entry_bytes_ == 1) return table_.data[index];
            return table_entry_bytes_ == 2 ? table_.element<i16>(index) : table_.element<i32>(index);
        }
        const int base = table_.element<i16>(index / 128 * 2), slope = table_.element<i16>(index / 128 * 2 + 1);
        return clamp(base + ((slope * (index % 128) + 64) >> 7), -32768, 32767);
    }

    /// A column of each: bias, scale, shift, what rounding adds, and how much less it adds below zero.
    void make_columns() {
        const int depth = scales_.size();
        columns_.resize(5 * depth);
        for (int c = 0; c < depth; ++c) {
            const channel_scale& s = scales_[c];
            const i64 above = nudge<i64>(false, min(s.shift, 62), rounding),
                      below = nudge<i64>(true, min(s.shift, 62), rounding);
            for (int column = 0; const i64 value : {s.bias, s.scale, i64{s.shift}, above, above - below})
                columns_[column++ * depth + c] = value;
            largest_bias_ = max(largest_bias_, abs(s.bias)), largest_shift_ = max(largest_shift_, s.shift);
        }
    }

    /// With two cores, the channels alternate between their streams.
    void read_records(const kernel& k, const memory& from) {
        for (int channel = 0; channel < scales_.size(); ++channel) {
            const byte_view records = from.read(k.cores[channel % k.cores.size()].scales);
            const int at = channel / k.cores.size() * ethosu::scale_record_bytes;
            expect(at + ethosu::scale_record_bytes <= records.size, hazard::weights,
                   "the scale stream ends before channel ", channel);
            scales_[channel] = {i64{records.load<i8>(at + 4)} << 32 | records.load<u32>(at), records.load<u32>(at + 5),
                                records.data[at + 9]};
            expect(scales_[channel].shift < 64, hazard::weights, "the shift of channel ", channel,
                   " has more than 6 bits");
        }
    }

    void read_global_scale(const kernel& k, const register_file& registers) {
        const bool shift_only =
            k.what == code::elementwise && (k.input.element_bytes == 4 || k.output.element_bytes == 4);
        const channel_scale global{0, shift_only ? 1 : registers.data(code::ofm_scale),
                                   registers.parameter(code::ofm_scale, {0, 63})};
        for (channel_scale& s : scales_) s = global;
    }

    list<channel_scale> scales_;
    list<i64> columns_;
    i64 largest_bias_ = 0;
    int largest_shift_ = 0;
    byte_view table_;
    int table_entry_bytes_, function_;
    int zero_point_ = 0;
    int lowest_ = 0;
    interval limits_{std::numeric_limits<i32>::min(), std::numeric_limits<i32>::max()};
};

}  // namespace npuq::simulation

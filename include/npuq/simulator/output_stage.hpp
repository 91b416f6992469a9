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

/// Turns accumulators into output values: bias, scale, zero point, clamp, LUT.
class output_stage {
  public:
    output_stage(const kernel& k, const register_file& registers, const memory& from, byte_view lut)
        : lut_(lut), lut_entry_bytes_(k.ofm.element_bytes), function_(k.function) {
        namespace bits = ethosu::precision;
        const int precision = registers.parameter(code::ofm_precision);
        expect(bits::rounding.of(precision) <= 2, hazard::registers, "unknown rounding mode");
        rounding = static_cast<rounding_mode>(bits::rounding.of(precision));
        scales_.resize(k.ofm.shape.depth);
        if (k.has_weights() && bits::global_scale.of(precision) == 0) read_records(k, from);
        else if (bits::global_scale.of(precision) != 0) read_global_scale(k, registers);

        if (k.what != code::elementwise) make_columns();

        if (k.activation_bytes() == 4) return;  // 32-bit results have no zero point and are not clamped
        const int width = 8 * k.activation_bytes();
        const bool is_signed = k.activation_range == ethosu::activation_word::output_range
                                   ? k.ofm.is_signed
                                   : k.activation_range != ethosu::activation_word::uint8_range;
        lowest_ = is_signed ? -(1 << (width - 1)) : 0;
        zero_point_ = k.ofm.zero_point;
        const auto within_type = [&](code c) {
            return clamp(registers.sample(c, is_signed), lowest_, lowest_ + (1 << width) - 1);
        };
        limits_ = {within_type(code::activation_min), within_type(code::activation_max)};
    }

    i32 operator()(i64 accumulator, int channel) const {
        const channel_scale& s = scales_[channel];
        const i64 sum = accumulator + s.bias;
        if (s.shift < short_shift && sum > -short_sum && sum < short_sum)
            return finish(shift_down(sum * s.scale, s.shift, rounding));
        return finish(scale_down(sum, s.scale, s.shift, rounding));
    }

    /// The same for all channels of a pixel. `largest` bounds the absolute values of the accumulators.
    template <class Sum>
    void operator()(const Sum* accumulators, i64 largest, i32* results) const {
        const int depth = scales_.size();
        if (largest + largest_bias_ >= short_sum || largest_shift_ >= short_shift || function_ != 0) {
            for (int c = 0; c < depth; ++c) results[c] = (*this)(accumulators[c], c);
            return;
        }
        for_each_index(depth, [=, bias = biases_.begin(), scale = multipliers_.begin(), shift = shifts_.begin(),
                               nudge = nudges_.begin(), less = negative_nudges_.begin(), zero = zero_point_,
                               limits = limits_](int c) {
            const i64 product = (accumulators[c] + bias[c]) * scale[c];
            const i64 added = nudge[c] - (product >> 63 & less[c]);
            results[c] = static_cast<i32>(min(max(((product + added) >> shift[c]) + zero, limits.low), limits.high));
        });
        for (int c = 0; lut_.size > 0 && c < depth; ++c) results[c] = look_up(results[c]);
    }

    /// For a value that is already scaled.
    i32 finish(i64 value) const {
        if (function_ != 0) {
            static const list<int> sigmoid = sigmoid_table();
            value = squash(sigmoid.begin(), function_ == ethosu::activation_word::tanh, value);
        }
        const auto clamped = static_cast<i32>(clamp(value + zero_point_, limits_.low, limits_.high));
        return lut_.size == 0 ? clamped : look_up(clamped);
    }

    rounding_mode rounding;

  private:
    /// Below these, a sum times a 32-bit scale, with what rounding adds, fits in 64 bits.
    static constexpr int short_sum = 1 << 29, short_shift = 62;

    i32 look_up(i32 clamped) const {
        const int index = clamped - lowest_;
        if (lut_.size < interpolated_lut_bytes) {
            if (lut_entry_bytes_ == 1) return lut_.data[index];
            return lut_entry_bytes_ == 2 ? lut_.element<i16>(index) : lut_.element<i32>(index);
        }
        const int base = lut_.element<i16>(index / 128 * 2), slope = lut_.element<i16>(index / 128 * 2 + 1);
        return clamp(base + ((slope * (index % 128) + 64) >> 7), -32768, 32767);
    }

    /// The vectorised loop wants each field of the scales in an array of its own.
    void make_columns() {
        for (const channel_scale& s : scales_) {
            const i64 above_zero = nudge<i64>(false, min(s.shift, short_shift), rounding);
            const i64 below_zero = nudge<i64>(true, min(s.shift, short_shift), rounding);
            biases_.add(s.bias);
            multipliers_.add(s.scale);
            shifts_.add(s.shift);
            nudges_.add(above_zero);
            negative_nudges_.add(above_zero - below_zero);
            largest_bias_ = max(largest_bias_, abs(s.bias));
            largest_shift_ = max(largest_shift_, s.shift);
        }
    }

    /// With two cores, the channels alternate between their streams.
    void read_records(const kernel& k, const memory& from) {
        for (int channel = 0; channel < scales_.size(); ++channel) {
            const byte_view records = from.read(k.cores[channel % k.cores.size()].scales);
            const int at = channel / k.cores.size() * ethosu::scale_record_bytes;
            expect(at + ethosu::scale_record_bytes <= records.size, hazard::weights,
                   "the scale stream ends before channel ", channel);
            constexpr int bias_top = 4, scale = 5, shift = 9;  // bytes into a record, which starts with a 40-bit bias
            scales_[channel] = {.bias = i64{records.load<i8>(at + bias_top)} << 32 | records.load<u32>(at),
                                .scale = records.load<u32>(at + scale),
                                .shift = records.data[at + shift]};
            expect(scales_[channel].shift < 64, hazard::weights, "the shift of channel ", channel,
                   " has more than 6 bits");
        }
    }

    void read_global_scale(const kernel& k, const register_file& registers) {
        const bool shift_only = k.what == code::elementwise && (k.ifm.element_bytes == 4 || k.ofm.element_bytes == 4);
        const channel_scale global{.scale = shift_only ? 1 : registers.data(code::ofm_scale),
                                   .shift = registers.parameter(code::ofm_scale, {0, 63})};
        for (channel_scale& s : scales_) s = global;
    }

    list<channel_scale> scales_;
    list<i64> biases_, multipliers_, shifts_;
    list<i64> nudges_, negative_nudges_;  ///< what rounding adds, and how much less it adds below zero
    i64 largest_bias_ = 0;
    int largest_shift_ = 0;
    byte_view lut_;
    int lut_entry_bytes_, function_;
    int zero_point_ = 0;
    int lowest_ = 0;
    interval limits_{std::numeric_limits<i32>::min(), std::numeric_limits<i32>::max()};
};

}  // namespace npuq::simulation

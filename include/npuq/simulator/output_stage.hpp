#pragma once

#include <npuq/simulator/feature_map.hpp>
#include <npuq/simulator/lut.hpp>
#include <npuq/simulator/rounding.hpp>

#include <functional>
#include <limits>
#include <utility>

namespace npuq::simulation {

/// The steps from an accumulator to an OFM value, in their order.
struct output_steps {
    list<channel_scale> scales{};  ///< one for each OFM channel
    rounding round{};
    std::function<i64(i64)> curve{};  ///< the 16-bit sigmoid or tanh, or empty
    int zero_point = 0;
    interval limits{std::numeric_limits<i32>::min(), std::numeric_limits<i32>::max()};
    lookup_table lut{};
};

/// Turns accumulators into OFM values.
class output_stage {
  public:
    explicit output_stage(output_steps steps) : steps_(std::move(steps)) { make_columns(); }

    const output_steps& steps() const { return steps_; }

    i32 operator()(i64 accumulator, int channel) const {
        return finish(steps_.scales[channel].apply(accumulator, steps_.round));
    }

    /// The same for all channels of a pixel. `largest` bounds the absolute values of the accumulators.
    template <class Sum>
    void operator()(const Sum* accumulators, i64 largest, i32* results) const {
        const int depth = steps_.scales.size();
        if (largest + largest_bias_ >= channel_scale::short_sum || largest_shift_ >= channel_scale::short_shift ||
            steps_.curve) {
            for (int c = 0; c < depth; ++c) results[c] = (*this)(accumulators[c], c);
            return;
        }
        for_each_index(depth, [=, bias = biases_.begin(), scale = multipliers_.begin(), shift = shifts_.begin(),
                               nudge = nudges_.begin(), less = negative_nudges_.begin(), zero = steps_.zero_point,
                               limits = steps_.limits](int c) {
            const i64 product = (accumulators[c] + bias[c]) * scale[c];
            const i64 added = nudge[c] - (product >> 63 & less[c]);
            results[c] = static_cast<i32>(min(max(((product + added) >> shift[c]) + zero, limits.low), limits.high));
        });
        for (int c = 0; steps_.lut.bytes.size > 0 && c < depth; ++c) results[c] = steps_.lut(results[c]);
    }

    /// For a value that is already scaled.
    i32 finish(i64 value) const {
        if (steps_.curve) value = steps_.curve(value);
        const auto clamped = static_cast<i32>(clamp(value + steps_.zero_point, steps_.limits.low, steps_.limits.high));
        return steps_.lut.bytes.size == 0 ? clamped : steps_.lut(clamped);
    }

  private:
    /// The vectorised loop wants each field of the scales in an array of its own.
    void make_columns() {
        for (const channel_scale& s : steps_.scales) {
            const i64 above_zero = nudge<i64>(false, min(s.shift, channel_scale::short_shift), steps_.round);
            const i64 below_zero = nudge<i64>(true, min(s.shift, channel_scale::short_shift), steps_.round);
            biases_.add(s.bias);
            multipliers_.add(s.scale);
            shifts_.add(s.shift);
            nudges_.add(above_zero);
            negative_nudges_.add(above_zero - below_zero);
            largest_bias_ = max(largest_bias_, abs(s.bias));
            largest_shift_ = max(largest_shift_, s.shift);
        }
    }

    output_steps steps_;
    list<i64> biases_, multipliers_, shifts_;
    list<i64> nudges_, negative_nudges_;  ///< what rounding adds, and how much less it adds below zero
    i64 largest_bias_ = 0;
    int largest_shift_ = 0;
};

/// The values of an 8- or 16-bit type.
constexpr interval values_of(int bytes, bool is_signed) {
    const int count = 1 << (8 * bytes);
    return is_signed ? interval{-count / 2, count / 2 - 1} : interval{0, count - 1};
}

/// ACTIVATION_MIN to ACTIVATION_MAX, within the type that they clamp.
template <class Code>
interval read_clamp(const basic_register_file<Code>& registers, interval type) {
    const auto read = [&](Code c) { return clamp(i64{registers.sample(c, type.low < 0)}, type.low, type.high); };
    return {read(Code::activation_min), read(Code::activation_max)};
}

}  // namespace npuq::simulation

#pragma once

#include <npuq/cpu/kernel.hpp>
#include <npuq/quant/multiplier.hpp>
#include <npuq/quant/scaling.hpp>

namespace npuq::kernels {

template <simd::instruction_set Isa>
using words = typename Isa::words;

template <simd::instruction_set Isa>
words<Isa> splat(i32 value) {
    return words<Isa>{} + value;
}

template <simd::instruction_set Isa>
words<Isa> load_words(const void* from) {
    words<Isa> result;
    __builtin_memcpy(&result, from, sizeof result);
    return result;
}

template <simd::instruction_set Isa>
words<Isa> lesser(words<Isa> a, words<Isa> b) {
    return a < b ? a : b;
}

template <simd::instruction_set Isa>
words<Isa> greater(words<Isa> a, words<Isa> b) {
    return a > b ? a : b;
}

/// Shifts in zeros.
template <simd::instruction_set Isa>
words<Isa> shift_down(words<Isa> value, auto count) {
    using unsigned_words = typename Isa::unsigned_words;
    return reinterpret_cast<words<Isa>>(reinterpret_cast<unsigned_words>(value) >>
                                        reinterpret_cast<unsigned_words>(words<Isa>{} + count));
}

/// npuq::rescale for a vector, with a multiplier for each lane.
template <simd::instruction_set Isa>
class rescaler {
    using vector = words<Isa>;

  public:
    /// `shift` is that of the multiplier less 31. It is negative for a factor of 1 or more, if `grows` says so.
    rescaler(vector value, vector shift, bool grows)
        : value_(value),
          down_(grows ? greater<Isa>(shift, vector{}) : shift),
          up_(down_ - shift),
          half_(shift_down<Isa>(splat<Isa>(1) << down_, 1)),
          grows_(grows) {}

    explicit rescaler(multiplier m) : rescaler(splat<Isa>(m.value), splat<Isa>(m.shift - 31), m.shift < 31) {}

    /// Rounding the magnitude as unsigned takes halves away from zero, and cannot overflow.
    vector operator()(vector x) const {
        const vector high = multiply(x), size = round(high < 0 ? -high : high);
        return high < 0 ? -size : size;
    }

    /// The same with negative results as zero, which is less work.
    vector rectified(vector x) const { return round(greater<Isa>(multiply(x), vector{})); }

  private:
    vector multiply(vector x) const {
        if (grows_) {
            const vector most = splat<Isa>(0x7fffffff) >> up_;
            x = greater<Isa>(lesser<Isa>(x, most), -most) << up_;
        }
        return Isa::high_multiply(x, value_);
    }

    vector round(vector size) const {
        using unsigned_words = typename Isa::unsigned_words;
        return shift_down<Isa>(
            reinterpret_cast<vector>(reinterpret_cast<unsigned_words>(size) + reinterpret_cast<unsigned_words>(half_)),
            down_);
    }

    vector value_, down_, up_, half_;
    bool grows_;
};

/// The end of every quantized kernel: the clamp and the zero point.
struct output_range {
    int zero_point = 0;
    clamp_range range;

    template <simd::instruction_set Isa>
    words<Isa> finish(words<Isa> sum, const rescaler<Isa>& scale) const {
        words<Isa> value = range.low >= zero_point ? scale.rectified(sum) : scale(sum);
        if (range.low != zero_point) value = greater<Isa>(value, splat<Isa>(range.low - zero_point));
        return lesser<Isa>(value, splat<Isa>(range.high - zero_point)) + zero_point;
    }

    constexpr int finish(i64 scaled) const {
        return static_cast<int>(clamp(scaled + zero_point, range.low, range.high));
    }
};

}  // namespace npuq::kernels

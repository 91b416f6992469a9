#pragma once

#include <npuq/simulator/output_stage.hpp>
#include <npuq/simulator/weight_matrix.hpp>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

namespace npuq::simulation {

/// The IFM of a convolution or a pool as its windows see it: upscaled, and with padding all around.
class padded_ifm {
  public:
    padded_ifm(const kernel_geometry& k, const memory& from)
        : k_(k),
          rows_(k.rows.kernel_size()),
          columns_(k.columns.kernel_size()),
          values_(k.ifm.load(from)),
          zeros_(k.ifm.shape.depth) {}

    /// Calls `visit(tap, channels)` for each tap of one output's window that is not in the padding.
    void for_each_tap(int y, int x, auto visit) const {
        for (int row = 0; row < rows_; ++row) {
            const int at_y = position(k_.rows, y, row, k_.ofm.shape.height);
            for (int column = 0; at_y >= 0 && column < columns_; ++column) {
                const int at_x = position(k_.columns, x, column, k_.ofm.shape.width);
                if (at_x >= 0) visit(row * columns_ + column, pixel(at_y, at_x));
            }
        }
    }

    /// At least the absolute value of every element, and at most twice the largest.
    i64 abs_bound() const {
        i32 bits[16]{};  // of every magnitude, less one if it is negative
        const i32* values = values_.begin();
        for (int first = 0; first < values_.size(); first += 16)
            for_each_index(min(values_.size() - first, 16),
                           [&bits, from = values + first](int i) { bits[i] |= from[i] ^ from[i] >> 31; });
        return i64{std::accumulate(bits, bits + 16, 0, std::bit_or{})} + 1;
    }

  private:
    /// Negative in the padding.
    static int position(const window_axis& axis, int output, int tap, int outputs) {
        const int padded = output * axis.stride + tap * axis.dilation;
        return padded < axis.span(outputs) - axis.pad_after ? padded - axis.pad_before : -1;
    }

    const i32* pixel(int y, int x) const {
        if (k_.upscale == upscaling::none) return &values_[k_.ifm.index(y, x, 0)];
        if (k_.upscale == upscaling::zeros && (y | x) % 2 != 0) return zeros_.begin();
        return &values_[k_.ifm.index(y / 2, x / 2, 0)];
    }

    const kernel_geometry& k_;
    int rows_, columns_;  ///< of taps
    list<i32> values_, zeros_;
};

/// Adds `window` times four rows of weights to four sums. The fixed inner length lets compilers vectorise it at -O2.
template <class Sum, class Value>
void multiply_four_rows(const Value* window, const i16* rows, int length, Sum* sums) {
    const i16 *first = rows, *second = first + length, *third = second + length, *fourth = third + length;
    Sum a = 0, b = 0, c = 0, d = 0;
    for (int i = 0; i < (length & -weight_matrix::row_multiple); ++i) {
        const Sum value = window[i];
        a += value * first[i];
        b += value * second[i];
        c += value * third[i];
        d += value * fourth[i];
    }
    sums[0] += a;
    sums[1] += b;
    sums[2] += c;
    sums[3] += d;
}

/// Where the sums of an operation start, and where they go.
struct accumulators {
    int bits = 32;
    const list<i64>* initial = nullptr;   ///< one for each OFM element, or null
    list<i64>* kept = nullptr;            ///< receives them, if they are wanted
    const output_stage* stage = nullptr;  ///< without it the operation has no results
};

/// Runs `accumulate(y, x, sums)` for every OFM pixel, and passes the sums through the output stage. They begin as
/// `start`, unless the accumulators have initial values.
template <class Sum>
list<i32> for_each_window(const kernel_geometry& k, const accumulators& into, auto accumulate, Sum start = 0) {
    const volume& shape = k.ofm.shape;
    list<i32> result(into.stage == nullptr ? 0 : static_cast<int>(shape.elements()));
    list<Sum> storage(round_up(shape.depth, weight_matrix::row_multiple));
    Sum* const sums = storage.begin();
    if (into.kept != nullptr) into.kept->resize(static_cast<int>(shape.elements()));
    for (int y = 0; y < shape.height; ++y)
        for (int x = 0; x < shape.width; ++x) {
            const int first = k.ofm.index(y, x, 0);
            if (into.initial == nullptr) std::fill_n(sums, shape.depth, start);
            else
                std::transform(&(*into.initial)[first], &(*into.initial)[first] + shape.depth, sums,
                               [](i64 value) { return static_cast<Sum>(value); });
            accumulate(y, x, sums);
            Sum bits = 0;
            for (int c = 0; c < (storage.size() & -weight_matrix::row_multiple); ++c)
                bits |= sums[c] ^ sums[c] >> (8 * sizeof(Sum) - 1);
            expect(i64{bits} >> (into.bits - 1) == 0, hazard::buffers, "a sum overflows its ", into.bits,
                   "-bit accumulator");
            if (into.kept != nullptr) std::copy_n(sums, shape.depth, &(*into.kept)[first]);
            if (into.stage != nullptr) (*into.stage)(sums, i64{bits} + 1, &result[first]);
        }
    return result;
}

template <class Sum, class Value>
list<i32> convolve(const kernel_geometry& k, const padded_ifm& input, const weight_matrix& weights,
                   const accumulators& into) {
    const int depth = k.ifm.shape.depth, length = weights.row_length();
    if (weights.depthwise()) {
        return for_each_window<Sum>(k, into, [&](int y, int x, Sum* sums) {
            input.for_each_tap(y, x, [&](int tap, const i32* pixel) {
                for_each_index(depth, [=, row = weights.row(tap)](int c) { sums[c] += Sum{pixel[c]} * row[c]; });
            });
        });
    }
    list<Value> window(length);
    return for_each_window<Sum>(k, into, [&](int y, int x, Sum* sums) {
        if (k.padded()) std::fill(window.begin(), window.end(), 0);
        input.for_each_tap(y, x, [&](int tap, const i32* pixel) {
            for_each_index(depth, [=, part = &window[tap * depth]](int c) { part[c] = static_cast<Value>(pixel[c]); });
        });
        for (int c = 0; c < k.ofm.shape.depth; c += weight_matrix::rows_at_once)
            multiply_four_rows<Sum>(window.begin(), weights.row(c), length, sums + c);
    });
}

inline list<i32> convolve(const kernel_geometry& k, const memory& from, const weight_matrix& weights,
                          const accumulators& into) {
    const padded_ifm input{k, from};
    const i64 largest = input.abs_bound();
    const bool narrow = into.initial == nullptr && largest <= std::numeric_limits<i16>::max() &&
                        largest * weights.max_abs_sum() <= std::numeric_limits<i32>::max();
    return narrow ? convolve<i32, i16>(k, input, weights, into) : convolve<i64, i32>(k, input, weights, into);
}

/// What a pool makes of a window. `average` divides by the number of pixels that are not padding, and `sum_of_channels`
/// adds all channels into the first.
enum class reduction : int { max, min, sum, average, sum_of_channels };

inline list<i32> pool(const kernel_geometry& k, const memory& from, reduction kind, const accumulators& into) {
    const padded_ifm input{k, from};
    const int depth = k.ifm.shape.depth;
    const bool is_partial = into.initial != nullptr || into.stage == nullptr;
    const i64 start = kind == reduction::max   ? std::numeric_limits<i32>::min()
                      : kind == reduction::min ? std::numeric_limits<i32>::max()
                                               : 0;
    return for_each_window<i64>(k, into, [&](int y, int x, i64* sums) {
        int count = 0;
        input.for_each_tap(y, x, [&](int, const i32* pixel) {
            ++count;
            for (int c = 0; c < depth; ++c) {
                if (kind == reduction::max) sums[c] = max(sums[c], pixel[c]);
                else if (kind == reduction::min) sums[c] = min(sums[c], pixel[c]);
                else sums[kind == reduction::sum_of_channels ? 0 : c] += pixel[c];
            }
        });
        expect(count > 0 || (is_partial && kind != reduction::average), hazard::registers,
               "a window lies wholly in the padding");
        if (kind == reduction::average)
            for (int c = 0; c < depth; ++c) sums[c] = (sums[c] + (sums[c] < 0 ? -count : count) / 2) / count;
    }, start);
}

}  // namespace npuq::simulation

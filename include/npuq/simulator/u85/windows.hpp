#pragma once

#include <npuq/simulator/u85/kernel.hpp>
#include <npuq/simulator/windows.hpp>

#include <algorithm>
#include <limits>

namespace npuq::simulation::u85 {

/// RESIZE and ARGMAX give their results at this bit, so that OFM_SCALE's shift is at least as much.
inline constexpr int result_bit = 16;

/// Bilinear interpolation weighs four pixels by whole numbers that add up to the product of both axes' n.
inline list<i32> resize(const kernel& k, const memory& from, const output_stage& stage) {
    const list<i32> values = k.ifm.load(from);
    const auto pixel = [&](int y, int x) {
        return &values[k.ifm.index(clamp(y, 0, k.ifm.shape.height - 1), clamp(x, 0, k.ifm.shape.width - 1), 0)];
    };
    const bool nearest = k.is(isa::resize_mode::nearest);
    struct blend {
        int pixel;
        i64 own, next;  ///< the weights of that pixel and of the one after it
    };
    const auto blend_of = [&](const resize_axis& axis, int output) {
        const int fraction = axis.fraction(output);
        if (nearest) return blend{.pixel = axis.pixel(output) + (2 * fraction >= axis.n ? 1 : 0), .own = 1, .next = 0};
        return blend{.pixel = axis.pixel(output), .own = axis.n - fraction, .next = fraction};
    };
    list<i32> result(static_cast<int>(k.ofm.shape.elements()));
    for (int y = 0; y < k.ofm.shape.height; ++y)
        for (int x = 0; x < k.ofm.shape.width; ++x) {
            const blend row = blend_of(k.resize_rows, y), column = blend_of(k.resize_columns, x);
            const auto across = [&](int at_y) {
                return [=, left = pixel(at_y, column.pixel), right = pixel(at_y, column.pixel + 1)](int c) {
                    return left[c] * column.own + right[c] * column.next;
                };
            };
            const auto upper = across(row.pixel), lower = across(row.pixel + 1);
            for (int c = 0; c < k.ofm.shape.depth; ++c) {
                const i64 sum = clamp(upper(c) * row.own + lower(c) * row.next, -scaled_limit / 4, scaled_limit / 4);
                result[k.ofm.index(y, x, c)] = stage(sum << result_bit, c);
            }
        }
    return result;
}

/// The position in the window of the first largest value, above that value's low bits.
inline list<i32> arg_max(const kernel& k, const memory& from, const accumulators& into) {
    const padded_ifm input{k, from};
    const int depth = k.ofm.shape.depth, width = k.columns.kernel_size();
    list<i32> best(depth);
    return for_each_window<i64>(k, into, [&](int y, int x, i64* sums) {
        std::fill(best.begin(), best.end(), std::numeric_limits<i32>::min());
        input.for_each_tap(y, x, [&](int tap, const i32* pixel) {
            const i64 position = k.is(pooling_mode::argmax_x) ? tap % width : tap / width;
            for (int c = 0; c < depth; ++c) {
                if (pixel[c] <= best[c]) continue;
                best[c] = pixel[c];
                sums[c] = position << result_bit | static_cast<u16>(pixel[c]);
            }
        });
    });
}

inline list<i32> run_pool(const kernel& k, const memory& from, const accumulators& into) {
    const bool can_continue =
        !k.is(pooling_mode::average) && !k.is(pooling_mode::argmax_x) && !k.is(pooling_mode::argmax_y);
    expect(can_continue || into.initial == nullptr, hazard::kept_accumulators,
           "AVERAGE and ARGMAX are simulated only with accumulators that are reset");
    switch (static_cast<pooling_mode>(k.mode)) {
    case pooling_mode::max: return pool(k, from, reduction::max, into);
    case pooling_mode::min: return pool(k, from, reduction::min, into);
    case pooling_mode::average: return pool(k, from, reduction::average, into);
    case pooling_mode::sum: return pool(k, from, reduction::sum, into);
    case pooling_mode::reduce_sum: return pool(k, from, reduction::sum_of_channels, into);
    case pooling_mode::argmax_x:
    case pooling_mode::argmax_y: return arg_max(k, from, into);
    case pooling_mode::none: break;
    }
    return for_each_window<i64>(k, into, [](int, int, i64*) {});
}

/// Writes the values that were computed to where the OFM's transposition or reversal puts them.
template <class Value>
void store_ofm(const kernel& k, const memory& to, const list<Value>& values) {
    if (k.layout.is_plain()) return k.stored_ofm.store(to, values);
    const volume& shape = k.ofm.shape;
    list<Value> moved(values.size());
    for (int y = 0; y < shape.height; ++y)
        for (int x = 0; x < shape.width; ++x)
            for (int c = 0; c < shape.depth; ++c) {
                const volume at = k.layout.stored({{y, x, c}, {y + 1, x + 1, c + 1}}, shape).begin;
                moved[k.stored_ofm.index(at.height, at.width, at.depth)] = values[k.ofm.index(y, x, c)];
            }
    k.stored_ofm.store(to, moved);
}

}  // namespace npuq::simulation::u85

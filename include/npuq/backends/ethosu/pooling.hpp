#pragma once

#include <npuq/backends/ethosu/window_parts.hpp>

namespace npuq::ethosu {

/// Slightly above 1/count, so that rounding halves up takes them away from zero as TFLite does. Nothing else moves
/// across a half while sum x count stays below 2^30.
constexpr scale_register reciprocal_of(int count) {
    const int bits = bits_in(static_cast<u64>(count - 1));
    return {static_cast<u32>(((u64{1} << (31 + bits)) + (u64{1} << bits)) / static_cast<u64>(count)), 31 + bits};
}

/// With padding the NPU divides by itself, in a way that Arm does not specify. So the exact form gives each window at
/// the border an operation of its own.
constexpr void lower(const integer::pool& pool, const call& /*c*/, const lowering& to) {
    const window& w = pool.geometry;
    const bool npu_pads =
        !pool.average || (pool.inexact && max(w.rows.kernel_size, w.columns.kernel_size) <= sub_kernel_size);
    operation op = pooling(pool.average ? pooling_mode::average : pooling_mode::max);
    op.range = pool.range;
    op.rounding = rounding_mode::natural;
    op.lut = to.lut;
    for_each_part(
        w, npu_pads, to.input().with_zero_point(0), to.output().with_zero_point(0),
        [&](const window_axis& rows, const window_axis& columns, const feature_map& from, const feature_map& into) {
        op.rows = rows;
        op.columns = columns;
        const bool scales = pool.average && !rows.padded() && !columns.padded();
        op.output_scale = scales ? reciprocal_of(rows.kernel_size * columns.kernel_size) : scale_register{};
        to.add(op, from, into);
    });
}

}  // namespace npuq::ethosu

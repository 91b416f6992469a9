#pragma once

#include <npuq/backends/ethosu/common_rules.hpp>
#include <npuq/ops/pooling.hpp>

namespace npuq::ethosu {

namespace rules {

inline constexpr rule int16_average{
    "int16_average", "an int16 average must be over at most {high} pixels", [](const call& c, interval limit) {
    const int taps = window_of<op::average_pool_2d>(c).kernel_area();
    return unless(c.input().type != element_type::int16 || limit.contains(taps), "it is over ", taps);
}, {1, 32768}};

}  // namespace rules

constexpr auto support_rules(const op::max_pool_2d& /*op*/) { return rules::windowed<op::max_pool_2d, 256, 65536>(); }
constexpr auto support_rules(const op::average_pool_2d& /*op*/) {
    return rule_list(rules::windowed<op::average_pool_2d, 256, 65536>(), rules::int16_average);
}

/// Slightly above 1/count, so that rounding halves up takes them away from zero as TFLite does. Nothing else moves
/// across a half while sum x count stays below 2^30.
constexpr scale_register reciprocal_of(int count) {
    const int bits = bits_in(static_cast<u64>(count - 1));
    return {static_cast<u32>(((u64{1} << (31 + bits)) + (u64{1} << bits)) / static_cast<u64>(count)), 31 + bits};
}

/// With padding the NPU divides by itself, in a way that Arm does not specify. So the exact form gives each window at
/// the border an operation of its own.
template <bool Average>
constexpr void lower(const op::pool_2d<Average>& pool, const call& c, const lowering& to) {
    const window w = pool.geometry(c);
    const bool padding =
        !Average || (to.inexact && w.rows.kernel_size <= sub_kernel_size && w.columns.kernel_size <= sub_kernel_size);
    operation op = pooling(Average ? pooling_mode::average : pooling_mode::max);
    op.range = pool.range(c);
    op.rounding = rounding_mode::natural;
    for_each_part(
        w, padding, to.input().with_zero_point(0), to.output().with_zero_point(0),
        [&](const window_axis& rows, const window_axis& columns, const feature_map& from, const feature_map& into) {
        op.rows = rows, op.columns = columns;
        op.output_scale = Average && !rows.padded() && !columns.padded()
                              ? reciprocal_of(rows.kernel_size * columns.kernel_size)
                              : scale_register{};
        to.add(op, from, into);
    });
}

}  // namespace npuq::ethosu

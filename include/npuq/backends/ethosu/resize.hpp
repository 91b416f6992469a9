#pragma once

#include <npuq/backends/ethosu/convolution.hpp>
#include <npuq/ops/resize.hpp>

namespace npuq::ethosu {

/// 0 unless outputs lie at 1, 2, 4 or 8 even places between inputs.
constexpr int factor_of(const resize_axis& axis) {
    if (axis.output == 1 && axis.input == 1) return 1;
    for (const int factor : {1, 2, 4, 8})
        if (axis.outputs() == factor * axis.inputs()) return factor;
    return 0;
}

constexpr auto support_rules(const op::resize_bilinear& /*op*/) {
    return rule_list(
        rules::data_types<1>, rules::depth,
        rule{"resize_factor", "each axis must grow by a factor of 1, 2, 4 or 8", [](const call& c, interval) {
        const auto op = c.as<op::resize_bilinear>();
        return unless(op.only_moves(c) || factor_of(op.rows(c)) * factor_of(op.columns(c)) > 0, "it goes from ",
                      c.input().shape, " to ", c.output().shape);
    }});
}

/// The image with each edge repeated once.
constexpr operand with_repeated_edges(const lowering& to, const operand& in) {
    const int height = in.shape[1], width = in.shape[2];
    const operand padded = to.plan.temporary(in.type, in.shape.with(1, height + 2).with(2, width + 2)),
                  rows = padded.slice(1, 1, height);
    copy(to, in, rows.slice(2, 1, width));
    copy(to, in.slice(2, 0, 1), rows.slice(2, 0, 1));
    copy(to, in.slice(2, width - 1, 1), rows.slice(2, width + 1, 1));
    copy(to, rows.slice(1, 0, 1), padded.slice(1, 0, 1));
    copy(to, rows.slice(1, height - 1, 1), padded.slice(1, height + 1, 1));
    return padded;
}

/// With such factors all weights are small integers over a power of two, so the outputs at each place between the
/// inputs are exactly a 2x2 depthwise convolution.
constexpr void lower(const op::resize_bilinear& op, const call& c, const lowering& to) {
    struct phase {
        int start, near, far, outputs;

        static constexpr phase of(const resize_axis& axis, int index) {
            const int factor = factor_of(axis), whole = axis.half_pixel_centers ? 2 * factor : factor;
            const int at = axis.half_pixel_centers ? 2 * index + 1 - factor : index, far = at < 0 ? at + whole : at;
            return {at < 0 ? 0 : 1, whole - far, far, divide_up(axis.output - index, factor)};
        }
    };
    const operand padded = with_repeated_edges(to, to.input()), out = to.output().with_zero_point(0);
    const int depth = out.shape[3], down = factor_of(op.rows(c)), across = factor_of(op.columns(c));
    for (int i = 0; i < down * across; ++i) {
        const phase y = phase::of(op.rows(c), i / across), x = phase::of(op.columns(c), i % across);
        const weighted_sum sum{
            {out.shape[0], {y.outputs + 1, y.outputs, 2}, {x.outputs + 1, x.outputs, 2}},
            depth,
            depth,
            {depth, 2, 2, 1, 0, 2, 1, 1, 0, true},
            {.precision = channel_scaling::product::given,
             .rounds_once = true,
             .given = just_above(1.0 / ((y.near + y.far) * (x.near + x.far)))},
            to.plan.g.keep(list<int>{y.near * x.near, y.near * x.far, y.far * x.near, y.far * x.far}, 1),
            {},
            {},
            {-32768, 32767}};
        convolve(to, sum, padded.slice(1, y.start, y.outputs + 1).slice(2, x.start, x.outputs + 1),
                 out.slice(1, i / across, y.outputs, down).slice(2, i % across, x.outputs, across));
    }
}

}  // namespace npuq::ethosu

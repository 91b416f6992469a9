#pragma once

#include <npuq/backends/ethosu/window_parts.hpp>
#include <npuq/ops/common_rules.hpp>

namespace npuq::ethosu::rules {

template <int Inputs>
inline constexpr rule data_types{"npu_types", "the data must be int8, uint8 or int16", [](const call& c, interval) {
    return npuq::rules::for_activations(
        c, Inputs, [](const tensor_info& t) { return unless(is_quantized(t.type), " is ", name_of(t.type)); });
}};

template <class Op>
constexpr window window_of(const call& c) {
    if constexpr (requires(Op op) { op.geometry(c); }) return c.as<Op>().geometry(c);
    else return c.as<Op>().as_sum(c).geometry;
}

template <class Op>
inline constexpr rule window_parts{
    "window_parts",
    "the batch, strides above 3 and dilations above 2 must split the operator into at most {high} parts",
    [](const call& c, interval limit) {
    const window w = window_of<Op>(c);
    const i64 parts = i64{w.batches} * parts_of(w.rows).size() * parts_of(w.columns).size();
    return unless(limit.contains(parts), "it takes ", parts);
},
    {1, 4096}};

template <class Op>
inline constexpr rule padding{
    "padding",
    "the padding must be at most {high} before and one more after, and every window must reach the input",
    [](const call& c, interval limit) {
    const window w = window_of<Op>(c);
    for (const window_axis& whole : {w.rows, w.columns})
        for (const axis_part& part : parts_of(whole)) {
            if (part.axis.input < 1) return format("output ", part.output_first, " of an axis reads only padding");
            if (part.axis.before > limit.high || part.axis.after() > limit.high + 1)
                return format("the padding is ", part.axis.before, " before and ", part.axis.after(), " after");
        }
    return text{};
},
    {0, 127}};

/// The window as the NPU's registers hold it, where large dilations have become address strides.
constexpr int reach_on_npu(const window_axis& axis) {
    return (axis.kernel_size - 1) * (axis.dilation % 2 == 0 ? 2 : 1) + 1;
}

template <class Op, int Most>
inline constexpr rule window_height{
    "window_height", "the window must be at most {high} high", [](const call& c, interval limit) {
    const int height = reach_on_npu(window_of<Op>(c).rows);
    return unless(limit.contains(height), "it is ", height);
}, {1, Most}};

template <class Op, int Most>
inline constexpr rule window_area{
    "window_area", "the window must cover at most {high} pixels", [](const call& c, interval limit) {
    const window w = window_of<Op>(c);
    const i64 area = i64{reach_on_npu(w.rows)} * reach_on_npu(w.columns);
    return unless(limit.contains(area), "it covers ", area);
}, {1, Most}};

inline constexpr rule depth{
    "depth", "the input and the output must have at most {high} channels", [](const call& c, interval limit) {
    const int deepest = max(c.input().shape.from_end(1), c.output().shape.from_end(1));
    return unless(limit.contains(deepest), "one has ", deepest);
}, {1, largest_extent}};

template <class Op, int Height, int Area>
constexpr auto windowed() {
    return rule_list(data_types<1>, depth, window_height<Op, Height>, window_area<Op, Area>, padding<Op>,
                     window_parts<Op>);
}

}  // namespace npuq::ethosu::rules

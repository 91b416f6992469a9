#pragma once

#include <npuq/backends/ethosu/window_parts.hpp>
#include <npuq/ops/all.hpp>

// Support rules that several operators have. Each generation lists which apply to an operator.
namespace npuq::ethosu::rules {

template <int Inputs>
inline constexpr rule data_types{"npu_types", "the data must be int8, uint8 or int16", [](const call& c, interval) {
    return npuq::rules::for_activations(
        c, Inputs, [](const tensor_info& t) { return unless(is_quantized(t.type), " is ", name_of(t.type)); });
}};

/// A layer's sums may also leave it as int32, as they can in TOSA.
inline constexpr rule layer_types{"npu_types", "the data must be int8, uint8 or int16",
                                  [](const call& c, interval limits) {
    const bool widens = is_quantized(c.input().type) && c.output().type == element_type::int32;
    return widens ? text{} : data_types<1>.check(c, limits);
}};

template <windowed_operator Op>
constexpr window window_of(const call& c) {
    return c.as<Op>().geometry(c);
}

template <an_operator Op>
inline constexpr rule window_parts{
    "window_parts",
    "the batch, strides above 3 and dilations above 2 must split the operator into at most {high} parts",
    [](const call& c, interval limit) {
    const window w = window_of<Op>(c);
    const i64 parts = i64{w.batches} * parts_of(w.rows).size() * parts_of(w.columns).size();
    return unless(limit.contains(parts), "it takes ", parts);
},
    {1, 4096}};

template <an_operator Op>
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
constexpr int dilated_size_on_npu(const window_axis& axis) {
    return (axis.kernel_size - 1) * (axis.dilation % 2 == 0 ? 2 : 1) + 1;
}

template <an_operator Op, int Most>
inline constexpr rule window_height{
    "window_height", "the window must be at most {high} high", [](const call& c, interval limit) {
    const int height = dilated_size_on_npu(window_of<Op>(c).rows);
    return unless(limit.contains(height), "it is ", height);
}, {1, Most}};

template <an_operator Op, int Most>
inline constexpr rule window_area{
    "window_area", "the window must cover at most {high} pixels", [](const call& c, interval limit) {
    const window w = window_of<Op>(c);
    const i64 area = i64{dilated_size_on_npu(w.rows)} * dilated_size_on_npu(w.columns);
    return unless(limit.contains(area), "it covers ", area);
}, {1, Most}};

inline constexpr rule depth{
    "depth", "the input and the output must have at most {high} channels", [](const call& c, interval limit) {
    const int deepest = max(c.input().shape.from_end(1), c.output().shape.from_end(1));
    return unless(limit.contains(deepest), "one has ", deepest);
}, {1, largest_extent}};

template <an_operator Op, int Height, int Area>
constexpr auto windowed() {
    return rule_list(layer_types, depth, window_height<Op, Height>, window_area<Op, Area>, padding<Op>,
                     window_parts<Op>);
}

/// Of the weights of one output channel.
constexpr i64 absolute_sum(const filter& f, const indexed_weights auto values, int channel) {
    i64 total = 0;
    for (int tap = 0; tap < f.kernel_area(); ++tap)
        for (int i = 0,
                 at = f.offset + channel * f.channel_step + tap / f.width * f.row_step + tap % f.width * f.column_step;
             i < f.depth; ++i, at += f.depth_step) {
            const int weight = f.is_unsigned ? values[at] - f.zero_point : static_cast<i8>(values[at]);
            total += weight < 0 ? -weight : weight;
        }
    return total;
}

template <weighted_operator Op>
inline constexpr rule weight_sum{"weight_sum",
                                 "the absolute weights of an output channel must add up to at most {high}",
                                 [](const call& c, interval limit) {
    const filter f = c.as<Op>().as_convolution(c).weights;
    const byte_view bytes = c.g.bytes(c.input(1).data);
    if (i64{255} * f.kernel_area() * f.depth <= limit.high || bytes.size == 0 || !is_quantized(c.input().type))
        return text{};
    for (int channel = 0; channel < f.channels; ++channel) {
        const i64 total = f.with_values(bytes, [&](auto values) { return absolute_sum(f, values, channel); });
        if (total > limit.high) return format("those of channel ", channel, " add up to ", total);
    }
    return text{};
},
                                 {0, largest_weight_sum}};

inline constexpr rule bias_size{
    "npu_bias_size", "each bias must fit in {high} bits", npuq::rules::bias_bits_within, {0, 40}};

inline constexpr rule row_length{
    "row_length", "a row must have at most {high} inputs and as many outputs", [](const call& c, interval limit) {
    const shape& w = c.input(1).shape;
    return unless(limit.contains(w[0]) && limit.contains(w[1]), "the weights are ", w);
}, {1, largest_extent}};

template <an_operator Op>
inline constexpr rule arithmetic_types{"npu_types",
                                       "the data must be int8, uint8 or int16, or int32 without a fused activation",
                                       [](const call& c, interval limits) {
    const bool plain = c.input().type == element_type::int32 && c.as<Op>().activation == activation::none;
    return plain ? text{} : data_types<2>.check(c, limits);
}};

inline constexpr rule same_scaling{"same_scaling", "both inputs must have the scale and zero point of the output",
                                   [](const call& c, interval) {
    for (const int i : {0, 1})
        if (!scale_equally(c.input(i), c.output()))
            return format("input ", i, " is ", c.input(i), " and the output is ", c.output());
    return text{};
}};

template <an_operator Op, int Most>
inline constexpr rule reduced_length{"reduced_length",
                                     Most > largest_extent
                                         ? "each result must come from at most {high} values, or 65536 of int16"
                                         : "each result must come from at most {high} values",
                                     [](const call& c, interval limit) {
    const int length = c.as<Op>().form(c).length;
    return unless(limit.contains(length) && (c.input().type != element_type::int16 || length <= largest_extent),
                  "each comes from ", length);
},
                                     {1, Most}};

inline constexpr rule byte_input{"npu_types", "the data must be int8 or uint8", [](const call& c, interval) {
    return unless(c.input().type == element_type::int8 || c.input().type == element_type::uint8, "the input is ",
                  name_of(c.input().type));
}};

inline constexpr rule byte_output{"npu_types", "the data must be int8 or uint8", [](const call& c, interval) {
    return unless(is_quantized(c.output().type) && bytes_of(c.output().type) == 1, "the output is ",
                  name_of(c.output().type));
}};

inline constexpr rule summed_types{"npu_types", "the data must be int8 or int32", [](const call& c, interval) {
    return unless(c.input().type == element_type::int8 || c.input().type == element_type::int32, "the input is ",
                  name_of(c.input().type));
}};

template <int Most>
inline constexpr rule last_axis{
    "last_axis", "the last axis must have at most {high} values", [](const call& c, interval limit) {
    return unless(limit.contains(c.input().shape.from_end(1)), "it has ", c.input().shape.from_end(1));
}, {1, Most}};

/// For the operators that work in int32 temporaries as large as their data.
inline constexpr rule wide_temporaries{
    "elements", "the input and the output must have at most {high} elements", [](const call& c, interval limit) {
    const int elements = max(c.input().elements(), c.output().elements());
    return unless(limit.contains(elements), "one has ", elements);
}, {1, 1 << 20}};

template <an_operator Op>
inline constexpr rule constant_indices{"constant_indices", "the indices must be constant", [](const call& c, interval) {
    return unless(c.input(Op::indices_input).is_constant, "they are computed");
}};

template <int Most>
inline constexpr rule int16_average{
    "int16_average", "an int16 average must be over at most {high} pixels", [](const call& c, interval limit) {
    const int area = window_of<op::average_pool_2d>(c).kernel_area();
    return unless(c.input().type != element_type::int16 || limit.contains(area), "it is over ", area);
}, {1, Most}};

inline constexpr rule matmul_depth{
    "matmul_depth", "each result must sum at most {high} products", [](const call& c, interval limit) {
    const int products = c.as<op::batch_matmul>().depth(c);
    return unless(limit.contains(products), "it sums ", products);
}, {1, 32768}};

inline constexpr rule runs_on_npu{"runs_on_npu", "the NPU must be able to run it",
                                  [](const call&, interval) { return format("the NPU has no form of this operator"); }};

inline constexpr rule exact_on_npu{"exact_on_npu", "its result must be exact", [](const call& c, interval) {
    return unless(c.n.inexact || !is_quantized(c.input().type), "the NPU's form of it can differ in the last bits");
}};

}  // namespace npuq::ethosu::rules

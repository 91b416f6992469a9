#pragma once

#include <npuq/ops/activations.hpp>
#include <npuq/ops/conversion.hpp>
#include <npuq/ops/convolution.hpp>
#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/pooling.hpp>
#include <npuq/ops/reduction.hpp>
#include <npuq/ops/resize.hpp>

// The source operators that stand for patterns of a TOSA file. TOSA has no scales: it spells out each multiplier and
// its rounding. So most of these are one of TFLite's operators with those as attributes, and every 8- and 16-bit tensor
// between them has the scale 1. Only the TOSA reader makes them.
namespace npuq::op {

/// What a RESCALE does to a whole tensor.
struct tosa_scaling {
    multiplier factor{};
    flag rounds_once{};
};

/// A layer with weights, and the RESCALE after it. Inputs: data, weights, bias, and the listed multipliers.
template <weighted_operator Layer>
struct tosa_layer : Layer {
    using supported_like = Layer;
    static constexpr signature takes{.inputs = {4, 4}, .types = {element_type::int8, element_type::int16}};
    static constexpr auto rules() {
        return rule_list(rules::symmetric_int16<1>, rules::constant_weights, rules::weight_type, rules::bias_type,
                         rules::bias_size);
    }

    flag rounds_once{};

    constexpr integer::convolution as_convolution(const call& c) const {
        integer::convolution layer = Layer::as_convolution(c);
        layer.scaling.precision = channel_scaling::product::listed;
        layer.scaling.rounds_once = rounds_once;
        if (!is_quantized(c.output().type)) layer.range = no_clamp;
        return layer;
    }

    constexpr void legalize(const call& c, legalizer& to) const { to.replace_with(as_convolution(c)); }
};

struct tosa_conv2d : tosa_layer<conv_2d> {
    static constexpr std::string_view name = "TOSA_CONV2D";
};

struct tosa_depthwise_conv2d : tosa_layer<depthwise_conv_2d> {
    static constexpr std::string_view name = "TOSA_DEPTHWISE_CONV2D";
};

struct tosa_transpose_conv2d : tosa_layer<transpose_conv> {
    static constexpr std::string_view name = "TOSA_TRANSPOSE_CONV2D";

    pair_2d cropped{0};  ///< the rows and columns of the full result that lie before the output

    constexpr void legalize(const call& c, legalizer& to) const {
        const integer::convolution whole = as_convolution(c);
        to.replace_with(integer::transposed_convolution{whole.weights, whole.scaling, whole.range, stride, cropped});
    }
};

/// The sum or the difference of two widened operands, and the RESCALE that narrows it.
template <arithmetic What>
struct tosa_sum : binary<What> {
    using supported_like = binary<What>;
    static constexpr std::string_view name = What == arithmetic::add ? "TOSA_ADD" : "TOSA_SUB";

    sum_scaling scales{};

    constexpr void legalize(const call& c, legalizer& to) const {
        to.replace_with(integer::add{What, scales, range_after(activation::none, c.output().type, {})});
    }
};

using tosa_add = tosa_sum<arithmetic::add>;
using tosa_sub = tosa_sum<arithmetic::sub>;

struct tosa_mul : mul {
    using supported_like = mul;
    static constexpr std::string_view name = "TOSA_MUL";

    tosa_scaling by{};

    constexpr void legalize(const call& c, legalizer& to) const {
        to.replace_with(
            integer::multiply{by.factor, range_after(activation::none, c.output().type, {}), by.rounds_once});
    }
};

struct tosa_reduce_sum : sum {
    using supported_like = sum;
    static constexpr std::string_view name = "TOSA_REDUCE_SUM";

    tosa_scaling by{};

    constexpr void legalize(const call& c, legalizer& to) const {
        integer::reduce total = form(c);
        total.factor = by.factor;
        total.rounds_once = by.rounds_once;
        to.replace_with(total);
    }
};

struct tosa_matmul : batch_matmul {
    using supported_like = batch_matmul;
    static constexpr std::string_view name = "TOSA_MATMUL";

    tosa_scaling by{};

    constexpr void legalize(const call& c, legalizer& to) const { legalize_with(by.factor, by.rounds_once, c, to); }
};

/// Its offsets need not be the zero points that its tensors have elsewhere.
struct tosa_avg_pool2d : average_pool_2d {
    using supported_like = average_pool_2d;
    static constexpr std::string_view name = "TOSA_AVG_POOL2D";

    /// Past the limit, TOSA's reciprocal no longer gives the nearest integer.
    static constexpr auto rules() {
        return rule_list(rules::one_type<1>, rule{"int16_average",
                                                  "an int16 average must be over at most {high} pixels",
                                                  [](const call& c, interval limit) {
            const int area = c.as<average_pool_2d>().geometry(c).kernel_area();
            return unless(limit.contains(c.input().type == element_type::int16 ? area : area / 128), "it is over ",
                          area);
        },
                                                  {0, 16384}});
    }

    int input_offset = 0, output_offset = 0;

    constexpr void legalize(const call& c, legalizer& to) const {
        to.replace_with(integer::pool{.geometry = geometry(c),
                                      .average = true,
                                      .range = range_after(activation::none, c.output().type, {}),
                                      .input_offset = input_offset,
                                      .output_offset = output_offset});
    }
};

/// What the operators on one tensor that keep its shape have in common.
struct tosa_unary {
    using supported_like = relu;
    static constexpr signature takes{.types = all_types};

    static constexpr inferred infer(const call& c) { return c.input().shape; }
};

/// Between any two of int8, int16 and int32, with one multiplier.
struct tosa_rescale : tosa_unary {
    using supported_like = quantize;
    static constexpr std::string_view name = "TOSA_RESCALE";

    tosa_scaling by{};

    constexpr void legalize(const call& c, legalizer& to) const {
        if (!is_quantized(c.input().type) || !is_quantized(c.output().type))
            return to.replace_with(integer::wide_rescale{by.factor, by.rounds_once});
        to.replace_with(
            integer::rescale{by.factor, by.factor, range_after(activation::none, c.output().type, {}), by.rounds_once});
    }
};

struct tosa_clamp : tosa_unary {
    static constexpr std::string_view name = "TOSA_CLAMP";

    clamp_range range{};

    constexpr void legalize(const call& /*c*/, legalizer& to) const {
        to.replace_with(integer::rescale{.range = range});
    }
};

/// A LUT from int8 to int8, or from int16 to int16.
struct tosa_table : tosa_unary {
    static constexpr std::string_view name = "TOSA_TABLE";

    pool_range entries{};

    constexpr void legalize(const call& /*c*/, legalizer& to) const { to.replace_with(integer::lookup{entries}); }
};

/// Hands the stored numbers to a tensor that has another scaling, or none.
struct tosa_identity {
    static constexpr std::string_view name = "TOSA_IDENTITY";
    static constexpr signature takes{.types = all_types};

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    static constexpr void move(const call& /*c*/, moves& m) {
        m.gather(m.in[0]);
        m.all.back().input = transfer::as_stored;
    }
};

/// Where the outputs of TOSA's RESIZE lie along one axis: output i is at `(i * step + offset) / unit` of the input.
struct tosa_resize_axis {
    int input = 1, output = 1;
    int unit = 1, step = 1, offset = 0;

    /// The inputs on both sides of an output, and its distance from the first in parts of `unit`.
    struct neighbours {
        int before, after, distance;
    };

    constexpr neighbours around(int index) const {
        const i64 position = i64{index} * step + offset, distance = (position % unit + unit) % unit;
        const i64 before = (position - distance) / unit;
        return {static_cast<int>(clamp(before, 0, input - 1)), static_cast<int>(clamp(before + 1, 0, input - 1)),
                static_cast<int>(distance)};
    }

    constexpr int nearest(int index) const {
        const neighbours near = around(index);
        return 2 * near.distance >= unit ? near.after : near.before;
    }
};

/// RESIZE in the mode NEAREST.
struct tosa_resize {
    static constexpr std::string_view name = "TOSA_RESIZE";
    static constexpr signature takes = moves_one_input;

    tosa_resize_axis rows{}, columns{};

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (in.rank() != 4 || in[1] != rows.input || in[2] != columns.input)
            return format("the input is ", in, " and needs a fixed height and width");
        return shape{in[0], rows.output, columns.output, in[3]};
    }

    constexpr void move(const call& /*c*/, moves& m) const { pick_nearest(m, rows, columns); }
};

}  // namespace npuq::op

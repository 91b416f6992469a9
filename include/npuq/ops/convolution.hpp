#pragma once

#include <npuq/ops/matmul.hpp>
#include <npuq/ops/parameters.hpp>
#include <npuq/ops/weighted.hpp>

namespace npuq::op {

/// Inputs: an image; weights as [output depth, height, width, input depth of one group]; perhaps a bias.
struct conv_2d {
    static constexpr std::string_view name = "CONV_2D";
    static constexpr signature takes{.inputs = {2, 3}, .types = real_types};
    static constexpr auto rules() { return rules::weighted<0>(); }
    static constexpr auto float_rules() { return rules::float_layer(); }

    pair_2d stride{};
    pair_2d dilation{};
    npuq::padding padding = padding::same;
    npuq::activation activation = activation::none;
    borders zeros{};

    constexpr inferred infer(const call& c) const {
        const shape in = zeros.around(c.input().shape), &w = c.input(1).shape;
        if (w.rank() != 4) return format("the weights are ", w, " and need rank 4");
        if (in.from_end(1) % w[3] != 0 || w[0] % (in.from_end(1) / w[3]) != 0)
            return format("the weights ", w, " do not divide the depth of the input ", in, " into groups");
        if (const text misfit = bias_misfit(c, w[0]); !misfit.empty()) return misfit;
        return infer_window(in, {w[1], w[2]}, stride, dilation, padding, w[0]);
    }

    constexpr window geometry(const call& c) const {
        const shape& w = c.input(1).shape;
        return window::over(zeros.around(c.input().shape), {w[1], w[2]}, stride, dilation, padding).within(zeros);
    }

    static constexpr bool can_pad(const call& /*c*/) { return true; }

    constexpr integer::convolution as_convolution(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape;
        return convolution_of(c, geometry(c), in[3] / w[3], filter::dense(w[0], w[1], w[2], w[3]), activation);
    }

    constexpr void legalize(const call& c, legalizer& to) const { to.replace_with(as_convolution(c)); }
};

/// Inputs: an image; weights as [1, height, width, output depth], a multiple of the input's depth; perhaps a bias.
struct depthwise_conv_2d {
    static constexpr std::string_view name = "DEPTHWISE_CONV_2D";
    static constexpr signature takes{.inputs = {2, 3}, .types = real_types};
    static constexpr auto rules() { return rules::weighted<3>(); }
    static constexpr auto float_rules() { return rules::float_layer(); }

    pair_2d stride{};
    pair_2d dilation{};
    npuq::padding padding = padding::same;
    npuq::activation activation = activation::none;
    borders zeros{};

    constexpr inferred infer(const call& c) const {
        const shape in = zeros.around(c.input().shape), &w = c.input(1).shape;
        if (w.rank() != 4 || w[0] != 1 || w[3] % in.from_end(1) != 0)
            return format("the weights are ", w, " and need to be [1, height, width, a multiple of ", in.from_end(1),
                          ']');
        if (const text misfit = bias_misfit(c, w[3]); !misfit.empty()) return misfit;
        return infer_window(in, {w[1], w[2]}, stride, dilation, padding, w[3]);
    }

    constexpr window geometry(const call& c) const {
        const shape& w = c.input(1).shape;
        return window::over(zeros.around(c.input().shape), {w[1], w[2]}, stride, dilation, padding).within(zeros);
    }

    static constexpr bool can_pad(const call& /*c*/) { return true; }

    constexpr integer::convolution as_convolution(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape;
        const filter weights{.channels = w[3],
                             .height = w[1],
                             .width = w[2],
                             .channel_step = 1,
                             .row_step = w[2] * w[3],
                             .column_step = w[3],
                             .depth_step = 1};
        return convolution_of(c, geometry(c), in[3], weights, activation);
    }

    constexpr void legalize(const call& c, legalizer& to) const { to.replace_with(as_convolution(c)); }
};

/// Inputs: rows of any shape; weights as [outputs, row length]; perhaps a bias.
struct fully_connected {
    static constexpr std::string_view name = "FULLY_CONNECTED";
    static constexpr signature takes{.inputs = {2, 3}, .types = real_types};
    static constexpr auto rules() { return rules::weighted<0>(); }
    static constexpr auto float_rules() { return rules::float_layer(); }
    using may_become = batch_matmul;  ///< if its weights are computed

    npuq::activation activation = activation::none;
    flag keep_dims{};
    flag sums_in_32_bits{};  ///< of int16 data without a bias, which otherwise take 64

    constexpr inferred infer(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape;
        if (w.rank() != 2) return format("the weights are ", w, " and need rank 2");
        if (keep_dims ? in.rank() == 0 || in.back() != w[1] : in.elements() % w[1] != 0)
            return format("the input ", in, " does not consist of rows of ", w[1]);
        if (const text misfit = bias_misfit(c, w[0]); !misfit.empty()) return misfit;
        return keep_dims ? in.with(in.rank() - 1, w[0]) : shape{in.elements() / w[1], w[0]};
    }

    constexpr integer::convolution as_convolution(const call& c) const {
        const shape& w = c.input(1).shape;
        integer::convolution layer = convolution_of(c, integer::convolution::over_rows(c.input().elements() / w[1]), 1,
                                                    filter::matrix(w[0], w[1]), activation, sums_in_32_bits);
        if (!c.input(1).quant.per_axis()) layer.scaling.precision = channel_scaling::product::in_float;
        return layer;
    }

    constexpr void legalize(const call& c, legalizer& to) const { to.replace_with(as_convolution(c)); }
};

/// The gradient of a convolution. Inputs: an image; weights as for conv_2d; perhaps a bias.
struct transpose_conv {
    static constexpr std::string_view name = "TRANSPOSE_CONV";
    static constexpr signature takes{.inputs = {2, 3}, .types = real_types};
    static constexpr auto rules() { return rules::weighted<0>(); }
    static constexpr auto float_rules() { return rules::float_layer(); }

    pair_2d size{};  ///< of the output
    pair_2d stride{};
    npuq::padding padding = padding::same;
    npuq::activation activation = activation::none;
    flag sums_in_32_bits{};  ///< as for fully_connected

    /// As in TFLite Micro, an output whose shape is fixed needs no constant that repeats it.
    constexpr void bind(parameter_reader& read) {
        constexpr int shape_input = 3;
        const call& c = read.site();
        const bool is_computed = c.has_input(shape_input) && !c.input(shape_input).is_constant;
        const shape output = is_computed && c.output().has_shape && c.output().shape.rank() == 4
                                 ? c.output().shape
                                 : read.extents(shape_input, "output shape", 4);
        size = {output[1], output[2]};
    }

    constexpr inferred infer(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape;
        if (in.rank() != 4 || w.rank() != 4 || in[3] != w[3])
            return format("the input ", in, " and the weights ", w, " need rank 4 and one depth");
        if (const text misfit = bias_misfit(c, w[0]); !misfit.empty()) return misfit;
        const shape out{in[0], size.height, size.width, w[0]};
        // As in TFLite, the output may have any size: it crops the full result, or has only the bias past its end.
        inferred forward = infer_window(out, {w[1], w[2]}, stride, {}, padding::same, w[3]);
        if (!forward.problem.empty()) return forward;
        return out;
    }

    /// Only the kernel's size, since each phase of the output has a geometry of its own.
    static constexpr window geometry(const call& c) {
        const shape& w = c.input(1).shape;
        return {c.input().shape[0], {.kernel_size = w[1]}, {.kernel_size = w[2]}};
    }

    constexpr integer::convolution as_convolution(const call& c) const {
        const shape& w = c.input(1).shape;
        return convolution_of(c, geometry(c), 1, filter::dense(w[0], w[1], w[2], w[3]), activation, sums_in_32_bits);
    }

    constexpr void legalize(const call& c, legalizer& to) const {
        const integer::convolution whole = as_convolution(c);
        const window forward =
            window::over(c.output().shape, {whole.weights.height, whole.weights.width}, stride, {}, padding);
        to.replace_with(integer::transposed_convolution{.weights = whole.weights,
                                                        .scaling = whole.scaling,
                                                        .range = whole.range,
                                                        .stride = stride,
                                                        .padding = {forward.rows.before, forward.columns.before}});
    }
};

}  // namespace npuq::op

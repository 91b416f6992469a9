#pragma once

#include <npuq/ops/parameters.hpp>
#include <npuq/ops/weighted_sum.hpp>

namespace npuq::op {

/// Inputs: an image; weights as [output depth, height, width, input depth of one group]; perhaps a bias.
struct conv_2d {
    static constexpr std::string_view name = "CONV_2D";
    static constexpr signature takes{.inputs = {2, 3}};
    static constexpr auto rules() { return rules::weighted<0>(); }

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

    constexpr weighted_sum as_sum(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape, step = w.strides();
        return weighted_sum::of(c,
                                window::over(zeros.around(in), {w[1], w[2]}, stride, dilation, padding).within(zeros),
                                in[3] / w[3], {w[0], w[1], w[2], w[3], step[0], step[1], step[2], 1}, activation);
    }
};

/// Inputs: an image; weights as [1, height, width, output depth], a multiple of the input's depth; perhaps a bias.
struct depthwise_conv_2d {
    static constexpr std::string_view name = "DEPTHWISE_CONV_2D";
    static constexpr signature takes{.inputs = {2, 3}};
    static constexpr auto rules() { return rules::weighted<3>(); }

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

    constexpr weighted_sum as_sum(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape;
        return weighted_sum::of(c,
                                window::over(zeros.around(in), {w[1], w[2]}, stride, dilation, padding).within(zeros),
                                in[3], {w[3], w[1], w[2], 1, 1, w[2] * w[3], w[3], 1}, activation);
    }
};

/// Inputs: rows of any shape; weights as [outputs, row length]; perhaps a bias.
struct fully_connected {
    static constexpr std::string_view name = "FULLY_CONNECTED";
    static constexpr signature takes{.inputs = {2, 3}};
    static constexpr auto rules() { return rules::weighted<0>(); }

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

    constexpr weighted_sum as_sum(const call& c) const {
        const shape& w = c.input(1).shape;
        const int rows = c.input().elements() / w[1];
        weighted_sum sum = weighted_sum::of(c, {1, {}, {rows, rows}}, 1, {w[0], 1, 1, w[1], w[1], 0, 0, 1}, activation,
                                            sums_in_32_bits);
        if (!c.input(1).quant.per_axis()) sum.scaling.precision = channel_scaling::product::in_float;
        return sum;
    }
};

/// The gradient of a convolution. Inputs: an image; weights as for conv_2d; perhaps a bias.
struct transpose_conv {
    static constexpr std::string_view name = "TRANSPOSE_CONV";
    static constexpr signature takes{.inputs = {2, 3}};
    static constexpr auto rules() { return rules::weighted<0>(); }

    pair_2d size{};  ///< of the output
    pair_2d stride{};
    npuq::padding padding = padding::same;
    npuq::activation activation = activation::none;
    flag sums_in_32_bits{};  ///< as for fully_connected

    constexpr void bind(parameter_reader& read) {
        const shape output = read.extents(3, "output shape", 4);
        size = {output[1], output[2]};
    }

    constexpr inferred infer(const call& c) const {
        const shape &in = c.input().shape, &w = c.input(1).shape;
        if (in.rank() != 4 || w.rank() != 4 || in[3] != w[3])
            return format("the input ", in, " and the weights ", w, " need rank 4 and one depth");
        if (const text misfit = bias_misfit(c, w[0]); !misfit.empty()) return misfit;
        const shape out{in[0], size.height, size.width, w[0]};
        inferred forward = infer_window(out, {w[1], w[2]}, stride, {}, padding, w[3]);
        if (!forward.problem.empty()) return forward;
        if (forward.shapes[0] != in)
            return format("a convolution of the output ", out, " would not give the input ", in);
        return out;
    }

    /// The outputs at one remainder of the stride, along one axis, are a convolution with some of the taps reversed.
    struct phase {
        window_axis axis;  ///< it has no taps if only the bias reaches these outputs
        int last_tap;

        static constexpr phase of(int remainder, int input, int output, int taps, int stride, npuq::padding mode) {
            const int shifted = remainder + window_axis::sliding(output, taps, stride, 1, mode).before;
            const int count = divide_up(taps - shifted % stride, stride);
            return {{input, divide_up(output - remainder, stride), count, 1, 1, count - 1 - shifted / stride},
                    shifted % stride + (count - 1) * stride};
        }
    };

    /// With the whole filter and no geometry.
    constexpr weighted_sum as_sum(const call& c) const {
        const shape &w = c.input(1).shape, step = w.strides();
        return weighted_sum::of(c, {c.input().shape[0], {.kernel_size = w[1]}, {.kernel_size = w[2]}}, 1,
                                {w[0], w[1], w[2], w[3], step[0], step[1], step[2], 1}, activation, sums_in_32_bits);
    }
};

}  // namespace npuq::op

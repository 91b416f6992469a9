#pragma once

#include <npuq/readers/tosa/arithmetic.hpp>
#include <npuq/readers/tosa/builder.hpp>

namespace npuq::tosa {

/// Translates the operators that slide a window over an image.
template <class Operators>
class window_translator {
  public:
    constexpr window_translator(block<Operators>& file, node_builder<Operators>& to) : file_(file), to_(to) {}

    /// A CONV2D, DEPTHWISE_CONV2D or TRANSPOSE_CONV2D, whose sums go through `r` into `output`.
    constexpr void add_convolution(const operation& o, const rescaling& r, int output) {
        const std::optional<layer> operands = layer_of(o, 4);
        if (!operands) return;
        layer l = *operands;
        const shape stride = file_.numbers(o, schema::convolution::stride, 2, sizes, "stride");
        if (o.what == code::transpose_conv2d) return add_transposed(o, l, {stride[0], stride[1]}, r, output);
        const shape pad = file_.numbers(o, schema::convolution::pad, 4, paddings, "padding"),
                    dilation = file_.numbers(o, schema::convolution::dilation, 2, sizes, "dilation");
        const op::conv_2d form{{stride[0], stride[1]},
                               {dilation[0], dilation[1]},
                               padding::valid,
                               activation::none,
                               {pad[0], pad[1], pad[2], pad[3]}};
        if (o.what == code::conv2d) return add_layer(op::tosa_conv2d{{form}}, l, r, output);
        l.weights = to_.reshaped(l.weights, {1, l.kernel.height, l.kernel.width, l.channels});
        add_layer(op::tosa_depthwise_conv2d{{{form.stride, form.dilation, form.padding, form.activation, form.zeros}}},
                  l, r, output);
    }

    /// The same with nothing after it.
    constexpr void add_plain_convolution(const operation& o) { add_convolution(o, unscaled(o), o.output); }

    /// A CONV3D is the sum of a CONV2D for each slice of its kernel, in which the depths of the output are batches.
    constexpr void add_volume_convolution(const operation& o) {
        constexpr int deepest_kernel = 256;
        const std::optional<layer> whole = layer_of(o, 5);
        const shape pad = file_.numbers(o, schema::convolution::pad, 6, paddings, "padding"),
                    stride = file_.numbers(o, schema::convolution::stride, 3, sizes, "stride"),
                    dilation = file_.numbers(o, schema::convolution::dilation, 3, sizes, "dilation");
        if (!whole) return;
        const shape in = file_.tensor(whole->data).shape, kernel = file_.tensor(whole->weights).shape;
        const i64 reach = i64{extent_of(in, 1)} + pad[0] + pad[1] - i64{kernel[1] - 1} * dilation[0];
        if (kernel[1] > deepest_kernel || in.rank() != 5 || reach < 1 || reach > sizes.high)
            return file_.fail(o, "its kernel must be at most 256 deep and fit its input, but they are ", kernel,
                              " and ", in);
        const int padded = to_.apply(op::pad{{0, pad[0], 0, 0, 0}, {0, pad[1], 0, 0, 0}}, {whole->data},
                                     {.output = whole->input_zero_point, .shared = true});
        const op::conv_2d form{{stride[1], stride[2]},
                               {dilation[1], dilation[2]},
                               padding::valid,
                               activation::none,
                               {pad[2], pad[3], pad[4], pad[5]}};
        const element_type sums = file_.type_of(o.output);
        int total = node::absent;
        for (int i = 0; i < kernel[1]; ++i) {
            const int first = i * dilation[0];
            const op::strided_slice planes{
                {0, first}, {extent_of(in, 0), first + static_cast<int>(reach)}, {1, stride[0]}};
            layer part = *whole;
            part.data = to_.reshaped(to_.apply(planes, {padded}), {-1, in[2], in[3], in[4]});
            part.weights = to_.reshaped(to_.apply(op::slice{{0, i, 0, 0, 0}, {-1, 1, -1, -1, -1}}, {whole->weights}),
                                        kernel.without(1));
            if (i > 0) part.bias = to_.constant(sums, {part.channels}, list<int>(part.channels));
            const int products = to_.temporary(sums);
            add_layer(op::tosa_conv2d{{form}}, part, unscaled(o), products);
            total = i == 0 ? products : to_.apply(op::add{}, {total, products});
        }
        to_.finish_with_reshape(total, o.output);
    }

    constexpr void add_pool(const operation& o) {
        const shape kernel = file_.numbers(o, schema::pool::kernel, 2, sizes, "kernel"),
                    stride = file_.numbers(o, schema::pool::stride, 2, sizes, "stride"),
                    pad = file_.numbers(o, schema::pool::pad, 4, paddings, "padding");
        if (max(pad[0], pad[1]) >= kernel[0] || max(pad[2], pad[3]) >= kernel[1])
            file_.fail(o, "its padding ", pad, " must be smaller than its kernel ", kernel);
        const pair_2d size{kernel[0], kernel[1]}, step{stride[0], stride[1]};
        const borders around{pad[0], pad[1], pad[2], pad[3]};
        if (o.what == code::max_pool2d) {
            to_.add(op::max_pool_2d{size, step, padding::valid, activation::none, around}, {o.inputs[0]}, o.output,
                    shared_zero_point);
            return;
        }
        const int input_offset = file_.zero_point(o, 1, o.inputs[0]), output_offset = file_.zero_point(o, 2, o.output);
        to_.add(
            op::tosa_avg_pool2d{{size, step, padding::valid, activation::none, around}, input_offset, output_offset},
            {o.inputs[0]}, o.output);
    }

    constexpr void add_resize(const operation& o) {
        constexpr int largest_side = 16384, finest_unit = 2048;  // TOSA's own limits
        const list<int> scale = file_.shape_values(o, 1, 4, "scale"), offset = file_.shape_values(o, 2, 2, "offset"),
                        border = file_.shape_values(o, 3, 2, "border");
        op::tosa_resize_axis axes[2];
        for (int i = 0; i < 2; ++i) {
            const int input = extent_of(file_.tensor(o.inputs[0]).shape, 1 + i), unit = scale[2 * i],
                      step = scale[2 * i + 1];
            const i64 output = step < 1 ? 0 : (i64{input - 1} * unit - offset[i] + border[i]) / step + 1;
            if (!interval{1, finest_unit}.contains(unit) || !interval{1, largest_side}.contains(output))
                return file_.fail(o, "its scale, offset and border must be within TOSA's limits");
            axes[i] = {input, static_cast<int>(output), unit, step, offset[i]};
        }
        const u32 mode = file_.attributes(o).template get<u32>(schema::first::field);
        if (mode == schema::resize_mode::nearest) {
            to_.add(op::tosa_resize{axes[0], axes[1]}, {o.inputs[0]}, o.output, shared_zero_point);
        } else if (mode == schema::resize_mode::bilinear) {
            const int rows = interpolated(to_.widened_by(o.inputs[0], 0), 1, axes[0]);
            to_.finish_with_reshape(interpolated(rows, 2, axes[1]), o.output);
        } else {
            file_.fail(o, "its mode must be NEAREST or BILINEAR");
        }
    }

  private:
    static constexpr interval sizes{1, 1 << 16}, paddings{0, 1 << 16};

    struct layer {
        int data, weights, bias;
        int input_zero_point, weight_zero_point;
        int channels;
        pair_2d kernel;
    };

    /// For int48, the multiplier must be short.
    constexpr rescaling unscaled(const operation& o) const {
        return {.factors = {file_.type_of(o.inputs[0]) == element_type::int16 ? multiplier{2, 1} : multiplier{}}};
    }

    constexpr std::optional<layer> layer_of(const operation& o, int rank) {
        enum : int { data, weights, bias, input_zero_point, weight_zero_point };
        const shape kernel = file_.tensor(o.inputs[weights]).shape;
        const element_type sums = accumulator_of(file_.type_of(o.inputs[data]));
        if (file_.type_of(o.output) != sums || file_.type_of(o.inputs[bias]) != sums)
            file_.fail(o, "its bias and its output must be int32 for int8 data, and int48 for int16");
        const bool depthwise = o.what == code::depthwise_conv2d;
        const int channels = kernel.rank() != rank ? 0 : depthwise ? kernel.product(2, 4) : kernel[0];
        if (kernel.contains(-1) || !sizes.contains(channels))
            file_.fail(o, "its weights must have rank ", rank, " and at most 65536 output channels, but are ", kernel);
        const int height_axis = depthwise ? 0 : rank - 3;
        layer l{o.inputs[data],
                o.inputs[weights],
                o.inputs[bias],
                file_.zero_point(o, input_zero_point, o.inputs[data]),
                file_.zero_point(o, weight_zero_point, o.inputs[weights]),
                channels,
                {kernel[height_axis], kernel[height_axis + 1]}};
        if (!file_.sound()) return {};
        if (file_.tensor(l.bias).elements() != channels) l.bias = to_.apply(op::broadcast_to{{channels}}, {l.bias});
        return l;
    }

    /// Gives an image a border of its zero point.
    constexpr int padded(const layer& l, const borders& by) {
        return to_.apply(op::pad{{0, by.top, by.left, 0}, {0, by.bottom, by.right, 0}}, {l.data},
                         {.output = l.input_zero_point, .shared = true});
    }

    /// A one-dimensional convolution that pads one side more is a PAD, a RESHAPE that adds the height, and a CONV2D.
    /// This gives the window that padding instead.
    constexpr void take_padding(layer& l, borders& zeros) {
        const operation& reshape = file_.producer(l.data);
        if (reshape.what != code::reshape) return;
        const operation& pad = file_.producer(reshape.inputs[0]);
        const shape line = file_.tensor(reshape.inputs[0]).shape;
        if (pad.what != code::pad || line.rank() != 3 || line.contains(-1) ||
            file_.tensor(l.data).shape != line.inserted(1, 1))
            return;
        const shape unpadded = file_.tensor(pad.inputs[0]).shape;
        const list<int> sides = file_.shape_values(pad, 1, 6, "padding");
        const int before = sides[2], after = sides[3];
        if (!paddings.contains(before) || !paddings.contains(after) ||
            unpadded != line.with(1, line[1] - before - after) ||
            file_.scalar(pad, 2, file_.type_of(l.data), "value") != l.input_zero_point)
            return;
        l.data = to_.reshaped(pad.inputs[0], unpadded.inserted(1, 1));
        zeros.left += before;
        zeros.right += after;
    }

    template <an_operator Op>
    constexpr void add_layer(Op op, layer l, const rescaling& r, int output) {
        if constexpr (requires { op.zeros; }) {
            // A window's own padding must be smaller than it, so that each output reads some input.
            take_padding(l, op.zeros);
            const auto fits = [](int before, int after, int size, int dilation) {
                return max(before, after) <= min(i64{size - 1} * dilation, borders::largest);
            };
            if (!fits(op.zeros.top, op.zeros.bottom, l.kernel.height, op.dilation.height) ||
                !fits(op.zeros.left, op.zeros.right, l.kernel.width, op.dilation.width))
                l.data = padded(l, std::exchange(op.zeros, {}));
        }
        op.rounds_once = r.rounds_once;
        list<int> pairs;
        pairs.reserve(2 * l.channels);
        for (int channel = 0; channel < l.channels; ++channel) {
            const multiplier m = r.factors[channel % r.factors.size()];
            pairs.add(m.value);
            pairs.add(m.shift);
        }
        const int multipliers = to_.constant(element_type::int32, {l.channels, 2}, pairs);
        to_.add(op, {l.data, l.weights, l.bias, multipliers}, output,
                {.inputs = {l.input_zero_point, l.weight_zero_point}, .output = r.output_zero_point});
    }

    /// Outputs that lie before the full result come from rows and columns of padding before the input.
    constexpr void add_transposed(const operation& o, layer l, pair_2d stride, const rescaling& r, int output) {
        const shape more = file_.numbers(o, schema::convolution::pad, 4, {-sizes.high, sizes.high}, "padding");
        const shape in = file_.tensor(l.data).shape;
        if (more[0] <= -l.kernel.height || more[2] <= -l.kernel.width)
            return file_.fail(o, "its padding ", more, " must crop less than its kernel");
        const auto size = [&](int axis, int step, int kernel_size) {
            return static_cast<int>(
                min(i64{extent_of(in, axis) - 1} * step + kernel_size + more[2 * axis - 2] + more[2 * axis - 1],
                    limits::file_bytes));
        };
        const borders added{.top = divide_up(max(more[0], 0), stride.height),
                            .left = divide_up(max(more[2], 0), stride.width)};
        if (added.top + added.left > 0) l.data = padded(l, added);
        const op::transpose_conv form{{size(1, stride.height, l.kernel.height), size(2, stride.width, l.kernel.width)},
                                      stride};
        add_layer(op::tosa_transpose_conv2d{{form},
                                            {added.top * stride.height - more[0], added.left * stride.width - more[2]}},
                  l, r, output);
    }

    /// Each output along an axis is the sum of its two neighbours, times their shares of the unit.
    constexpr int interpolated(int image, int axis, const op::tosa_resize_axis& along) {
        const auto weighted = [&](bool takes_later) {
            list<int> places, shares;
            for (int i = 0; i < along.output; ++i) {
                const auto [before, after, distance] = along.around(i);
                places.add(takes_later ? after : before);
                shares.add(takes_later ? distance : along.unit - distance);
            }
            const int indices = to_.constant(element_type::int32, {along.output}, places);
            const int factors = to_.constant(file_.type_of(image), shape{1, 1, 1, 1}.with(axis, along.output), shares);
            return to_.apply(op::mul{}, {to_.apply(op::gather{axis}, {image, indices}), factors});
        };
        const int earlier = weighted(false), later = weighted(true);
        return to_.apply(op::add{}, {earlier, later});
    }

    block<Operators>& file_;
    node_builder<Operators>& to_;
};

}  // namespace npuq::tosa

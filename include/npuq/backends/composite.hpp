#pragma once

#include <npuq/plan/backend.hpp>

// Integer operators that come down to convolutions, on any back end whose context says that it `convolves`. It then has
// `convolve(context, bound_convolution, input image, output image)`.
namespace npuq::integer {

template <class T>
concept convolving_context = plan::backend_context<T> && T::convolves;

constexpr void lower(const convolution& op, const call& c, const convolving_context auto& to) {
    if (op.takes_views(c)) return convolve(to, bound_convolution::of(op, c), to.input(), to.output());
    convolve(to, bound_convolution::of(op, c), to.input().reshaped(op.input_shape()),
             to.output().reshaped(op.output_shape()));
}

/// A window that starts inside the image has no padding before it, and a later first input.
constexpr operand from_first_read(const operand& image, int axis, window_axis& along) {
    const int skipped = max(-along.before, 0);
    along.input -= skipped;
    along.before += skipped;
    return image.slice(axis, skipped, along.input);
}

/// Each phase of the output is one convolution.
constexpr void lower(const transposed_convolution& op, const call& c, const convolving_context auto& to) {
    using phase = transposed_convolution::phase;
    constexpr int height_axis = 1, width_axis = 2;
    const shape &in = to.input().shape, &out = to.output().shape;
    const bound_convolution whole = bound_convolution::of({.geometry = {in[0], {}, {}},
                                                           .input_depth = in.back(),
                                                           .weights = op.weights,
                                                           .scaling = op.scaling,
                                                           .range = op.range},
                                                          c);
    for (int row = 0; row < min(op.stride.height, out[height_axis]); ++row)
        for (int column = 0; column < min(op.stride.width, out[width_axis]); ++column) {
            phase y = phase::of(row, in[height_axis], out[height_axis], op.weights.height, op.stride.height,
                                op.padding.height);
            phase x =
                phase::of(column, in[width_axis], out[width_axis], op.weights.width, op.stride.width, op.padding.width);
            bound_convolution part = whole;
            filter& f = part.weights;
            if (!y.reads_input() || !x.reads_input()) {
                // Only the bias reaches these outputs, so they get a 1x1 kernel of zeros.
                y = {{.input = min(in[height_axis], y.axis.output), .output = y.axis.output}, 0};
                x = {{.input = min(in[width_axis], x.axis.output), .output = x.axis.output}, 0};
                if (to.input().type == element_type::float32) {
                    // Zero times infinity is not zero, so floats keep their weights and read only padding instead.
                    y.axis.before = y.axis.output;
                } else {
                    part.weight_bytes = to.plan.g.keep(list<int>(f.depth, f.zero_point), 1);
                    f.storage = weight_storage::plain;
                    f.channel_step = 0;
                }
            }
            f.offset = y.last_weight * f.row_step + x.last_weight * f.column_step;
            f.height = y.axis.kernel_size;
            f.width = x.axis.kernel_size;
            f.row_step *= -op.stride.height;
            f.column_step *= -op.stride.width;
            const operand image = from_first_read(from_first_read(to.input(), height_axis, y.axis), width_axis, x.axis);
            part.geometry.rows = y.axis;
            part.geometry.columns = x.axis;
            convolve(to, part, image,
                     to.output()
                         .slice(height_axis, row, y.axis.output, op.stride.height)
                         .slice(width_axis, column, x.axis.output, op.stride.width));
        }
}

/// Each matrix of weights is one fully connected layer. If there is only one, the rows of all batches share it.
constexpr void lower(const weighted_matmul& op, const call& c, const convolving_context auto& to) {
    const tensor_info& weights = c.input(1);
    const operand& out = to.output();
    const operand rows = made_dense(to, op.product.as_rows(to.input(), 0));
    const operand columns = op.product.as_rows({{}, weights.type, weights.shape, weights.shape.strides()}, 1);
    const int depth = rows.shape.back(), channels = out.shape.back();
    const bool one_matrix = weights.elements() == depth * channels;
    const int count = one_matrix ? out.shape.elements() / channels : out.shape.from_end(2);

    const auto batch_of = [](const operand& x) { return x.pick(x.shape.rank() - 1, 0).pick(x.shape.rank() - 2, 0); };
    const auto image_at = [&](const operand& x, int offset, int length) {
        const shape extents{1, 1, count, length};
        return operand{x.at + offset * bytes_of(x.type), x.type, extents, extents.strides(), x.zero_point};
    };
    const nest batches = broadcast_nest(batch_of(out), batch_of(rows), batch_of(columns));
    batches.for_each_outer(one_matrix ? 0 : batches.extents.rank(), [&](nest::offsets at) {
        const convolution layer{.geometry = convolution::over_rows(count),
                                .input_depth = depth,
                                .weights = {.channels = channels,
                                            .depth = depth,
                                            .channel_step = columns.strides.from_end(2),
                                            .depth_step = columns.strides.back(),
                                            .offset = at.second},
                                .scaling = channel_scaling::by(op.product.factor, op.product.rounds_once),
                                .range = op.range};
        convolve(to, bound_convolution::of(layer, c), image_at(rows, at.first, depth),
                 image_at(out, at.output, channels));
    });
}

}  // namespace npuq::integer

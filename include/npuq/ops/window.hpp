#pragma once

#include <npuq/ir/window_axis.hpp>
#include <npuq/ops/operator.hpp>

namespace npuq {

/// Two numbers of a window: along the height, then along the width. One number stands for both.
struct pair_2d {
    int height = 1;
    int width = 1;

    constexpr pair_2d() = default;
    constexpr pair_2d(int both) : height(both), width(both) {}
    constexpr pair_2d(int along_height, int along_width) : height(along_height), width(along_width) {}

    friend constexpr bool operator==(pair_2d, pair_2d) = default;
};

/// Real zeros around an image, before its window pads as its mode says.
struct borders {
    static constexpr int largest = 63;  ///< NPUs hold a window's padding in a few bits

    int top = 0, bottom = 0, left = 0, right = 0;

    constexpr shape around(const shape& image) const {
        return image.rank() == 4 ? shape{image[0], image[1] + top + bottom, image[2] + left + right, image[3]} : image;
    }
};

/// A window over images in batch, height, width, depth order.
struct window {
    int batches = 1;
    window_axis rows, columns;

    static constexpr window over(const shape& image, pair_2d size, pair_2d stride, pair_2d dilation, padding mode) {
        return {image[0], window_axis::sliding(image[1], size.height, stride.height, dilation.height, mode),
                window_axis::sliding(image[2], size.width, stride.width, dilation.width, mode)};
    }

    /// Of a window over an image with these borders: the same over the image alone.
    constexpr window within(const borders& zeros) const {
        window w = *this;
        w.rows.input -= zeros.top + zeros.bottom;
        w.rows.before += zeros.top;
        w.columns.input -= zeros.left + zeros.right;
        w.columns.before += zeros.left;
        return w;
    }

    constexpr bool padded() const { return rows.padded() || columns.padded(); }
    NPUQ_PER_ISA constexpr int kernel_area() const { return rows.kernel_size * columns.kernel_size; }
};

constexpr text print(const window& w) {
    return format("kernel ", w.rows.kernel_size, 'x', w.columns.kernel_size, ", stride ", w.rows.stride, 'x',
                  w.columns.stride, ", dilation ", w.rows.dilation, 'x', w.columns.dilation, ", padding ",
                  w.rows.before, '+', w.rows.after(), 'x', w.columns.before, '+', w.columns.after());
}

/// The type relation that convolutions and pools share.
constexpr inferred infer_window(const shape& image, pair_2d size, pair_2d stride, pair_2d dilation, padding mode,
                                int depth) {
    constexpr interval sane{1, 1 << 16};
    if (image.rank() != 4) return format("the input is ", image, " and needs rank 4");
    for (const int value : {size.height, size.width, stride.height, stride.width, dilation.height, dilation.width})
        if (!sane.contains(value))
            return format("a window's size, stride or dilation is ", value, ", outside 1 to ", sane.high);
    const i64 tall = i64{size.height - 1} * dilation.height + 1, wide = i64{size.width - 1} * dilation.width + 1;
    if (max(tall, wide) > sane.high || tall * wide > 1 << 24)
        return format("the window spans ", tall, 'x', wide, ", too much");
    const window w = window::over(image, size, stride, dilation, mode);
    if (w.rows.output < 1 || w.columns.output < 1)
        return format("the window spans ", tall, 'x', wide, ", more than the input ", image);
    return shape{w.batches, w.rows.output, w.columns.output, depth};
}

}  // namespace npuq

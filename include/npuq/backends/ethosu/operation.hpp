#pragma once

#include <npuq/backends/ethosu/hardware.hpp>
#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/ops/window.hpp>
#include <npuq/plan/draft.hpp>

namespace npuq::ethosu {

inline constexpr int largest_extent = 1 << 16;

/// Height x width x depth elements in a buffer. Channels are adjacent, unless it is in bricks.
struct feature_map {
    address at{};
    element_type type = element_type::int8;
    volume shape{};
    int stride_y = 0, stride_x = 0;  ///< bytes
    int zero_point = 0;
    int stride_c = 0;  ///< from brick to brick; 0 if it is not in bricks

    int ring_rows = 0;  ///< if it wraps round the end of a buffer of that many rows

    constexpr int rows_before_wrap() const { return ring_rows == 0 ? shape.height : ring_rows - at.offset / stride_y; }
    constexpr bool exists() const { return at.exists(); }
    constexpr bool bricks() const { return stride_c != 0; }

    static constexpr feature_map dense(address at, element_type type, volume shape, int zero_point = 0) {
        const int pixel = shape.depth * bytes_of(type);
        return {at, type, shape, shape.width * pixel, pixel, zero_point};
    }

    /// The last three axes of an operand.
    static constexpr feature_map of(const operand& from) {
        const npuq::shape &extents = from.shape, &strides = from.strides;
        feature_map map =
            dense(from.at, from.type, {extents.from_end(3), extents.from_end(2), extents.from_end(1)}, from.zero_point);
        if (extents.rank() >= 2) map.stride_x = strides.from_end(2) * bytes_of(from.type);
        map.stride_y = extents.rank() >= 3 ? strides.from_end(3) * bytes_of(from.type) : map.shape.width * map.stride_x;
        return map;
    }

    constexpr feature_map rows(int first, int count, int step = 1) const {
        feature_map part = *this;
        part.at.offset += first * stride_y, part.shape.height = count, part.stride_y *= count == 1 ? 1 : step;
        return part;
    }

    constexpr feature_map columns(int first, int count, int step = 1) const {
        feature_map part = *this;
        part.at.offset += first * stride_x, part.shape.width = count, part.stride_x *= count == 1 ? 1 : step;
        return part;
    }

    /// In bricks, `first` is a multiple of 16.
    constexpr feature_map channels(int first, int count) const {
        feature_map part = *this;
        part.at.offset += bricks() ? first / brick_depth * stride_c : first * bytes_of(type), part.shape.depth = count;
        return part;
    }

    /// From its lowest byte to its highest, within its buffer.
    constexpr interval bytes() const {
        if (ring_rows > 0) return {0, i64{ring_rows} * stride_y - 1};
        const int down = (shape.height - 1) * stride_y, across = (shape.width - 1) * stride_x, last = shape.depth - 1;
        const int pixel = bricks() ? last / brick_depth * stride_c + (last % brick_depth + 1) * bytes_of(type)
                                   : shape.depth * bytes_of(type);
        return {at.offset + (down < 0 ? down : 0) + (across < 0 ? across : 0),
                at.offset + (down > 0 ? down : 0) + (across > 0 ? across : 0) + pixel - 1};
    }

    /// Whether each coordinate has the same address in both.
    constexpr bool coincides(const feature_map& other) const {
        return at == other.at && shape == other.shape && stride_y == other.stride_y && stride_x == other.stride_x &&
               stride_c == other.stride_c && bytes_of(type) == bytes_of(other.type);
    }
};

/// A factor as the scale registers hold it.
struct scale_register {
    u32 value = 1;
    int shift = 0;
};

/// The constant buffers of an operation with weights, one after another: for each busy core, scales and then weights.
struct weight_streams {
    int first = -1;
    int cores = 0;
    address copy{};  ///< where a transfer has put them all, if the operation reads them there

    constexpr bool exists() const { return first >= 0; }
};

/// One kernel, or one transfer, of the NPU.
struct operation {
    code what = code::elementwise;
    int mode = 0;
    int node = 0;
    feature_map input{}, output{};  ///< a transfer has only their places, or else a table
    feature_map second{};           ///< only its type and zero point, if it is a scalar
    bool has_scalar = false;
    int scalar = 0;
    bool reversed = false;  ///< the second input is the first operand

    window_axis rows{}, columns{};
    upscale_mode upscale = upscale_mode::none;

    operand_scaling scaling = operand_scaling::both;
    scale_register first_scale{}, second_scale{}, output_scale{};
    rounding_mode rounding = rounding_mode::twice;
    clamp_range range{-32768, 32767};
    address table{};
    int function = activation_word::none;  ///< or the 16-bit tanh or sigmoid

    weight_streams weights{};
    bool part_kernel = false;
    volume block{};
    int transfer_bytes = 0;

    constexpr bool is(pooling_mode m) const { return what == code::pool && mode == static_cast<int>(m); }
    constexpr bool is(elementwise_mode m) const { return what == code::elementwise && mode == static_cast<int>(m); }
    constexpr bool is_transfer() const { return what == code::dma_start; }
    constexpr bool sums_depth() const { return what == code::conv || is(pooling_mode::reduce_sum); }

    constexpr bool wide_accumulators() const {
        return input.type == element_type::int16 && !is(pooling_mode::max) && !is(pooling_mode::average);
    }

    /// 8-bit results index 256 entries of the output's size; 16-bit results, 512 pairs of a base and a slope.
    constexpr int table_bytes() const {
        return output.type == element_type::int16 ? 2048 : 256 * bytes_of(output.type);
    }
};

}  // namespace npuq::ethosu

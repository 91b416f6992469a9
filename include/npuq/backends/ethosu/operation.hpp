#pragma once

#include <npuq/backends/ethosu/hardware.hpp>
#include <npuq/backends/ethosu/modes.hpp>
#include <npuq/ops/integer/convolution.hpp>
#include <npuq/plan/chunk.hpp>
#include <npuq/plan/task.hpp>

// An operation is one task of an Ethos-U. It reads an input feature map (IFM) and perhaps a second (IFM2), and writes
// an output feature map (OFM), one block at a time. Its last steps are the output stage: a scale, a clamp and perhaps a
// LUT. A feature map is NHWC, or NHCWB16, where each row holds bricks of 16 channels for all its pixels in turn.
namespace npuq::ethosu {

/// Of any axis of a feature map.
inline constexpr int largest_extent = 1 << 16;

/// Height x width x depth elements in a buffer.
struct feature_map {
    address at{};
    element_type type = element_type::int8;
    volume shape{};
    int stride_y = 0, stride_x = 0;  ///< bytes
    int zero_point = 0;
    int stride_c = 0;      ///< from brick to brick; 0 for NHWC
    int rolling_rows = 0;  ///< if it wraps round the end of a rolling buffer of that many rows

    constexpr int rows_before_wrap() const {
        return rolling_rows == 0 ? shape.height : rolling_rows - at.offset / stride_y;
    }
    constexpr bool exists() const { return at.buffer >= 0; }
    constexpr bool is_nhcwb16() const { return stride_c != 0; }

    /// The last three axes of an operand.
    static constexpr feature_map of(const operand& from) {
        const npuq::shape &extents = from.shape, &strides = from.strides;
        const volume size{extents.from_end(3), extents.from_end(2), extents.from_end(1)};
        const int element = bytes_of(from.type),
                  pixel = (extents.rank() >= 2 ? strides.from_end(2) : size.depth) * element;
        return {.at = from.at,
                .type = from.type,
                .shape = size,
                .stride_y = extents.rank() >= 3 ? strides.from_end(3) * element : size.width * pixel,
                .stride_x = pixel,
                .zero_point = from.zero_point};
    }

    /// `count` rows from `first` on and `step` apart.
    constexpr feature_map rows(int first, int count, int step = 1) const {
        feature_map part = *this;
        part.at.offset += first * stride_y;
        part.shape.height = count;
        if (count > 1) part.stride_y *= step;
        return part;
    }

    constexpr feature_map columns(int first, int count, int step = 1) const {
        feature_map part = *this;
        part.at.offset += first * stride_x;
        part.shape.width = count;
        if (count > 1) part.stride_x *= step;
        return part;
    }

    /// In NHCWB16, `first` is a multiple of 16.
    constexpr feature_map channels(int first, int count) const {
        feature_map part = *this;
        part.at.offset += is_nhcwb16() ? first / brick_depth * stride_c : first * bytes_of(type);
        part.shape.depth = count;
        return part;
    }

    /// From its lowest byte to its highest, within its buffer.
    constexpr interval bytes() const {
        if (rolling_rows > 0) return {0, i64{rolling_rows} * stride_y - 1};
        const int down = (shape.height - 1) * stride_y, across = (shape.width - 1) * stride_x, last = shape.depth - 1;
        const int pixel = stride_c != 0 ? last / brick_depth * stride_c + (last % brick_depth + 1) * bytes_of(type)
                                        : shape.depth * bytes_of(type);
        return {at.offset + (down < 0 ? down : 0) + (across < 0 ? across : 0),
                at.offset + (down > 0 ? down : 0) + (across > 0 ? across : 0) + pixel - 1};
    }

    /// Whether each coordinate has the same offset in both, whichever their buffers are.
    constexpr bool has_layout_of(const feature_map& other) const {
        return at.offset == other.at.offset && stride_y == other.stride_y && stride_x == other.stride_x &&
               stride_c == other.stride_c && shape == other.shape && bytes_of(type) == bytes_of(other.type);
    }

    /// Whether each coordinate has the same address in both.
    constexpr bool coincides(const feature_map& other) const {
        return at.buffer == other.at.buffer && has_layout_of(other);
    }
};

/// A factor as the scale registers hold it.
struct scale_register {
    u32 value = 1;
    int shift = 0;
};

/// Only the Ethos-U85 has the last two. It also has convolutions whose weights are IFM2.
enum class operation_kind : int { convolution, depthwise, pool, elementwise, resize, gather };

/// The 16-bit functions that the output stage has built in.
enum class built_in_function : int { none, tanh, sigmoid };

/// The weights, biases and multipliers of some output channels, before they are encoded. The operations for the parts
/// of one layer share a set.
struct weight_set {
    filter weights{};
    channel_scaling scaling{};
    int first_channel = 0;  ///< among the layer's biases and scales
    plan::basic_sources<blob> from{};
    int owner = 0;  ///< the first operation that uses it, which is the largest, and so decides the order of the weights
};

/// An operation's weights. They are encoded in depth slices, so that one slice can be staged in SRAM while the one
/// before runs. Each slice is some adjacent constant buffers.
struct weight_streams {
    int set = -1;
    int first_buffer = -1;
    int slice_depth = 0;  ///< in output channels
    address copy{};       ///< where a DMA has put the one slice that a kernel reads, if one has
    bool sparse = false;  ///< on the Ethos-U85: each four input channels have two weights of zero
    bool fast = false;    ///< on the Ethos-U85: they are not compressed, and so are read faster

    constexpr bool exists() const { return set >= 0; }
};

struct operation {
    operation_kind kind = operation_kind::elementwise;
    int mode = 0;  ///< a pooling_mode or an elementwise_mode
    feature_map ifm{}, ofm{};
    feature_map ifm2{};  ///< only its type and zero point, if it is a scalar
    bool has_scalar = false;
    int scalar = 0;
    bool reversed = false;  ///< IFM2 is the first operand

    window_axis rows{}, columns{};
    upscale_mode upscale = upscale_mode::none;

    operand_scaling scaling = operand_scaling::both;
    scale_register first_scale{}, second_scale{}, output_scale{};
    rounding_mode rounding = rounding_mode::twice;
    bool operands_round_once = false;
    clamp_range range = no_clamp;
    address lut{};
    built_in_function function = built_in_function::none;

    // These are for the Ethos-U85 alone.
    bool has_48_bit_sums = false;
    bool feeds_only_next = false;  ///< nothing reads the OFM but the next operation, so the two may form a chain
    bool transposes = false;       ///< the computed width and depth change places; `ofm` is what is stored
    int headroom = 0;              ///< the operand scales round as if the operands were first shifted left by this

    // Its configuration, which is chosen with the schedule.
    weight_streams weights{};
    bool part_kernel = false;
    volume block{};

    constexpr bool is(pooling_mode m) const { return kind == operation_kind::pool && mode == static_cast<int>(m); }
    constexpr bool is(elementwise_mode m) const {
        return kind == operation_kind::elementwise && mode == static_cast<int>(m);
    }

    /// Whether each part of the OFM comes from the part of the IFM that `rows` and `columns` give.
    constexpr bool follows_window() const { return kind <= operation_kind::elementwise && !transposes; }
    constexpr bool sums_depth() const { return kind == operation_kind::convolution || is(pooling_mode::reduce_sum); }

    constexpr bool wide_accumulators() const {
        return ifm.type == element_type::int16 && !is(pooling_mode::max) && !is(pooling_mode::average);
    }

    /// 8-bit results index 256 entries of the output's size; 16-bit results, 512 pairs of a base and a slope.
    constexpr int lut_bytes() const { return ofm.type == element_type::int16 ? 2048 : 256 * bytes_of(ofm.type); }
};

}  // namespace npuq::ethosu

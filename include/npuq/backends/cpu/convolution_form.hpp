#pragma once

#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/window.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// How 32 bits of input meet their weights: as four bytes, as two 16-bit halves, or as one word. `long_halves` moves
/// its sums to 64 bits before they can overflow.
enum class dot_form : int { bytes, halves, long_halves, whole_words };

constexpr int values_in_lane(dot_form form) {
    return form == dot_form::bytes ? 4 : form == dot_form::whole_words ? 1 : 2;
}

/// What `long_halves` needs of each output channel. The other forms have three vectors: biases, multipliers, shifts.
struct long_channel {
    i64 bias;
    multiplier scale;
};

constexpr int channel_bytes(dot_form form) { return form == dot_form::long_halves ? sizeof(long_channel) : 12; }

/// How the taps of one window row lie in memory: `runs` of `steps` lanes.
struct row_layout {
    int runs, steps;
    int step_bytes, run_bytes, pixel_bytes, row_bytes;
    int pitch = 1;  ///< a depthwise row has a vector for every so many inputs
};

/// The parameters of a convolution, which may be grouped, depthwise or a fully connected layer.
///
/// Operands: input, output, weights, channels, ring, windows.
struct convolution_form {
    window geometry;
    int groups = 1;
    int depth = 1, channels = 1;  ///< of one group's input and output; for depthwise, of all
    element_type input_type = element_type::int8, output_type = element_type::int8;
    int input_zero_point = 0;
    int weight_zero_point = 0;  ///< of the packed weights, which are signed
    flag staged{}, striped{}, rounds_once{};
    factors known = factors::any;
    output_range output{};

    /// Sizes stop at the limit of the arena, so that a ring that is too large gets refused.
    constexpr row_layout layout(dot_form form, bool depthwise, int lanes) const {
        const window_axis& x = geometry.columns;
        const int per_lane = values_in_lane(form);
        const auto bytes = [](i64 count, int each) { return static_cast<int>(min(count * each, limits::arena_bytes)); };
        if (depthwise) {
            const int steps = divide_up(x.kernel_size, per_lane), step = per_lane * x.dilation, vector = 4 * lanes;
            const int pitch = x.dilation > 1 ? 1 : steps == 1 ? x.stride : common_divisor(x.stride, step);
            const i64 last = i64{x.output - 1} * x.stride + i64{steps - 1} * step;
            return {1,
                    steps,
                    bytes(step / pitch, vector),
                    0,
                    bytes(x.stride / pitch, vector),
                    bytes(last / pitch + 1, vector),
                    pitch};
        }
        const int pixel = bytes(depth, 4 / per_lane), runs = x.dilation == 1 ? 1 : x.kernel_size;
        return {runs,
                divide_up(x.kernel_size / runs * depth, per_lane),
                4,
                bytes(x.dilation, pixel),
                bytes(x.stride, pixel),
                staged ? round_up(bytes(x.span(x.output), pixel) + 3, 4) : bytes(x.input, pixel)};
    }

    /// The values of one run, and of a whole window.
    constexpr int run_length() const {
        return (geometry.columns.dilation == 1 ? geometry.columns.kernel_size : 1) * depth;
    }
    constexpr int window_length() const { return geometry.kernel_area() * depth; }

    /// What turns an input byte into the signedness that the dot product takes.
    constexpr int sign_flip(const simd::unit& unit) const {
        return unit.unsigned_inputs == (input_type == element_type::uint8) ? 0 : 0x80;
    }

    template <simd::instruction_set Isa>
    void store(const operands& memory, int at, words<Isa> values, int count) const {
        if (output_type == element_type::int8) Isa::store(memory.get<i8>(1) + at, values, count);
        else if (output_type == element_type::uint8) Isa::store(memory.get<u8>(1) + at, values, count);
        else Isa::store(memory.get<i16>(1) + at, values, count);
    }

    /// Of one vector of channels, which starts with their biases.
    template <simd::instruction_set Isa>
    rescaler<Isa> rescaler_at(const u8* channel) const {
        return {load_words<Isa>(channel + sizeof(words<Isa>)), load_words<Isa>(channel + 2 * sizeof(words<Isa>)),
                known};
    }

    /// The results of one vector of channels, from their 64-bit sums.
    template <simd::instruction_set Isa>
    words<Isa> finish_long(const i64* sums, const u8* channel, int count) const {
        words<Isa> result{};
        for (int lane = 0; lane < count; ++lane) {
            const auto& [bias, scale] = reinterpret_cast<const long_channel*>(channel)[lane];
            result[lane] =
                output.finish(rounds_once ? rescale_once(sums[lane] + bias, scale) : rescale(sums[lane] + bias, scale));
        }
        return result;
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

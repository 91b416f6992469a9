#pragma once

#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/window.hpp>

// The parameters that all the CPU's convolution kernels share, and the terms that they use. simd/unit.hpp defines
// vectors, lanes, halves and summing across.
//
// - The window of an output pixel is the input values that it depends on.
// - A run is a part of a window that is contiguous in memory: a whole row of the window, or one pixel of that row if
//   the columns are dilated.
// - A step is one dot product instruction's worth of a window.
// - A tile is the adjacent output pixels, and the output channels, whose sums are in registers together.
// - To stage an input row is to copy it into a rolling buffer, padded and converted for the dot product.
// - A stripe is the range of output rows that one call computes, when the layer is part of a cascade.
// - The channel parameters are the bias and the multiplier of each output channel.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// How the 32 bits of a lane of input meet their weights.
enum class dot_form : int {
    bytes,        ///< The lane holds four 8-bit values.
    halves,       ///< It holds two 16-bit values.
    long_halves,  ///< It holds two 16-bit values, and the sums move to 64 bits before they can overflow.
    whole_words,  ///< It holds one value.
    floats,       ///< It holds one float32, and so does a weight.
};

constexpr int values_in_lane(dot_form form) {
    return form == dot_form::bytes ? 4 : form >= dot_form::whole_words ? 1 : 2;
}

/// The parameters of one output channel in the form `long_halves`. The other forms have three vectors for each vector
/// of channels: the biases, the values of the multipliers, and their shifts. Floats have only the biases.
struct long_channel {
    i64 bias;
    multiplier scale;
};

/// The size of one output channel's parameters.
constexpr int channel_bytes(dot_form form) {
    if (form == dot_form::floats) return sizeof(float);
    return form == dot_form::long_halves ? sizeof(long_channel) : 3 * sizeof(i32);
}

/// The size of `count` things in scratch memory. It stops at the limit of the arena, so that too much gets refused.
constexpr int scratch_bytes(i64 count, int each) { return static_cast<int>(min(count * each, limits::arena_bytes)); }

/// What only `across_tiles` needs to know of a layer.
struct across_form {
    int pass_channels = 0;  ///< The channels of a depthwise convolution that are staged together.
    flag nudged{};          ///< The factors that shift are nudged, as across_output.hpp explains.
    flag fits_halves{};     ///< No output exceeds 16 bits before it saturates.
};

/// How an input row lies in the memory that the dot products read, whether it is staged or not.
struct row_layout {
    int runs;         ///< The runs in one row of a window.
    int steps;        ///< The steps in one run, each of which takes one lane of values for each output channel.
    int step_bytes;   ///< The distance from one step to the next.
    int run_bytes;    ///< The distance from one run to the next.
    int pixel_bytes;  ///< The distance from one output pixel's window to the next.
    int row_bytes;    ///< The distance from one input row to the next.
    int pitch = 1;    ///< A staged depthwise row has a vector for every so many input columns.
};

/// The parameters of a convolution, which may be grouped, depthwise or a fully connected layer.
struct convolution_form {
    /// The order of the kernel's operands. The last two are scratch memory.
    enum operand_index : int {
        input_operand,
        output_operand,
        weights_operand,
        channel_parameters_operand,
        rolling_buffer_operand,    ///< It is used only if the input is staged.
        gathered_windows_operand,  ///< It is present only if `across_tiles` gathers its windows.
    };
    /// Where `lane_tiles` multiplies bytes by `offset_weights`, the last place has the correction for each pixel of an
    /// output row.
    static constexpr operand_index corrections_operand = gathered_windows_operand;

    window geometry;
    int groups = 1;    ///< A depthwise convolution counts as one group.
    int depth = 1;     ///< The input channels of one group.
    int channels = 1;  ///< The output channels of one group.
    element_type input_type = element_type::int8;
    element_type output_type = element_type::int8;
    int input_zero_point = 0;
    int weight_zero_point = 0;     ///< That of the packed weights, which are always signed.
    flag offset_weights{};         ///< It is not zero. This stays a constant where layers share their code.
    flag staged{};                 ///< Input rows are staged, and not read where they are.
    flag striped{};                ///< A call computes one stripe, and the input and output may be rolling buffers.
    factors known = factors::any;  ///< What holds for the multipliers of all channels.
    output_range output{};
    int output_gap = 0;  ///< The elements between one output pixel and the next, if they are part of a larger tensor.
    across_form across{};

    /// The layout of the input rows for one variant of the kernel, with vectors of `lanes` lanes.
    constexpr row_layout layout(dot_form form, bool depthwise, int lanes) const {
        const window_axis& x = geometry.columns;
        const int per_lane = values_in_lane(form);
        if (depthwise) {
            const int steps = divide_up(x.kernel_size, per_lane);
            const int step_columns = per_lane * x.dilation;
            const int vector_bytes = 4 * lanes;
            // A vector is needed only for the columns at which some step of some window starts.
            // Since `per_lane` is a power of two, this gives its greatest common divisor with the stride, without a
            // loop.
            const int shared_columns = min(x.stride & -x.stride, per_lane);
            const int pitch = x.dilation > 1 ? 1 : steps == 1 ? x.stride : shared_columns;
            const i64 last_start = i64{x.output - 1} * x.stride + i64{steps - 1} * step_columns;
            return {.runs = 1,
                    .steps = steps,
                    .step_bytes = scratch_bytes(step_columns / pitch, vector_bytes),
                    .run_bytes = 0,
                    .pixel_bytes = scratch_bytes(x.stride / pitch, vector_bytes),
                    .row_bytes = scratch_bytes(last_start / pitch + 1, vector_bytes),
                    .pitch = pitch};
        }
        const int input_pixel_bytes = scratch_bytes(depth, 4 / per_lane);
        const int runs = x.dilation == 1 ? 1 : x.kernel_size;
        // The last step of a run reads a whole lane, so a staged row has three bytes to spare.
        return {.runs = runs,
                .steps = divide_up(x.kernel_size / runs * depth, per_lane),
                .step_bytes = 4,
                .run_bytes = scratch_bytes(x.dilation, input_pixel_bytes),
                .pixel_bytes = scratch_bytes(x.stride, input_pixel_bytes),
                .row_bytes = staged ? round_up(scratch_bytes(x.span(x.output), input_pixel_bytes) + 3, 4)
                                    : scratch_bytes(x.input, input_pixel_bytes)};
    }

    /// The distance from one output pixel to the next, in elements.
    constexpr int output_pitch() const { return channels * groups + output_gap; }

    /// The number of values in one run.
    constexpr int run_length() const {
        return (geometry.columns.dilation == 1 ? geometry.columns.kernel_size : 1) * depth;
    }

    /// The number of values in one window.
    constexpr int window_length() const { return geometry.kernel_area() * depth; }

    constexpr bool dilated() const { return geometry.rows.dilation > 1 || geometry.columns.dilation > 1; }

    /// Whether the dot products can take the input as it is, without reading past its end. Summing across also needs
    /// the values of a window in one row.
    constexpr bool can_read_in_place(dot_form form, const simd::unit& unit) const {
        if (form == dot_form::floats) return true;
        if (!unit.sums_across) return form == dot_form::bytes && run_length() % 4 == 0;
        return geometry.rows.kernel_size == 1 &&
               (form == dot_form::bytes || (input_type == element_type::int16 && input_zero_point == 0));
    }

    /// The mask whose exclusive or gives an input byte the signedness that the dot product takes.
    constexpr int sign_flip(const simd::unit& unit) const {
        return unit.unsigned_inputs == (input_type == element_type::uint8) ? 0 : 0x80;
    }

    /// Stores the first `count` lanes in the output, from element `index` on.
    template <simd::instruction_set Isa>
    void store(const operands& memory, int index, words<Isa> values, int count) const {
        if (output_type == element_type::int8) Isa::store(memory.get<i8>(output_operand) + index, values, count);
        else if (output_type == element_type::uint8) Isa::store(memory.get<u8>(output_operand) + index, values, count);
        else if (output_type == element_type::int16) Isa::store(memory.get<i16>(output_operand) + index, values, count);
        else store_packed<Isa>(memory.get<i32>(output_operand) + index, values, count);
    }

    /// The rescaler of one vector of channels, from their parameters.
    template <simd::instruction_set Isa>
    rescaler<Isa> rescaler_at(const u8* parameters) const {
        const words<Isa> values = load_words<Isa>(parameters + sizeof(words<Isa>));
        const words<Isa> shifts = load_words<Isa>(parameters + 2 * sizeof(words<Isa>));
        return {values, shifts, known};
    }

    /// Stores `count` channels from element `index` on, from their 64-bit sums and their `long_channel` parameters. An
    /// int64 output gets the sums with their biases, unscaled.
    template <simd::instruction_set Isa>
    void store_long(const operands& memory, int index, const i64* sums, const u8* parameters, int count) const {
        const auto* const own = reinterpret_cast<const long_channel*>(parameters);
        if (output_type == element_type::int64) {
            for (int lane = 0; lane < count; ++lane)
                memory.get<i64>(output_operand)[index + lane] = sums[lane] + own[lane].bias;
            return;
        }
        i32 results[unsigned{Isa::description.lanes}]{};
        for (int lane = 0; lane < count; ++lane)
            results[lane] = output.finish(sums[lane] + own[lane].bias, own[lane].scale);
        store<Isa>(memory, index, load_words<Isa>(results), count);
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

#pragma once

#include <npuq/ir/operand.hpp>
#include <npuq/ops/integer/clamp.hpp>
#include <npuq/ops/window.hpp>
#include <npuq/quant/real.hpp>

namespace npuq {

/// How weights are stored. Back ends work with signed bytes whose zero point is 0, and with unsigned bytes. So signed
/// weights that have a zero point count as unsigned: they and their zero point are 128 higher.
enum class weight_storage : int {
    plain,         ///< as the bytes that back ends work with
    signed_bytes,  ///< as int8, although they count as unsigned
    packed,        ///< as int4, two to a byte
};

/// Gives the plain byte of each weight. Weights are converted as they are read, so that no copy of them is ever made.
struct weight_reader {
    const u8* bytes = nullptr;
    bool packed = false;
    int flip = 0;  ///< the sign bit, if stored weights that are signed count as unsigned

    constexpr u8 operator[](int index) const {
        return static_cast<u8>((packed ? unpack_int4(bytes, index) : bytes[index]) ^ flip);
    }
};

/// Either a `weight_reader` or a pointer to plain weights.
template <class T>
concept indexed_weights = std::same_as<T, weight_reader> || std::same_as<T, const u8*>;

/// Where the weights of a convolution lie among their bytes. The weight for an output channel, a row and a column of
/// the kernel and an input channel is at `offset` plus each of those times its step.
struct filter {
    int channels = 1, height = 1, width = 1, depth = 1;
    int channel_step = 0, row_step = 0, column_step = 0, depth_step = 0;
    int offset = 0;
    flag is_unsigned{};
    int zero_point = 0;
    weight_storage storage = weight_storage::plain;

    /// Of dense weights in TFLite's order: output channel, height, width, input channel.
    static constexpr filter dense(int channels, int height, int width, int depth) {
        return {.channels = channels,
                .height = height,
                .width = width,
                .depth = depth,
                .channel_step = height * width * depth,
                .row_step = width * depth,
                .column_step = depth,
                .depth_step = 1};
    }

    /// Of a matrix with one dense row for each output channel.
    static constexpr filter matrix(int channels, int depth) {
        return {.channels = channels, .depth = depth, .channel_step = depth, .depth_step = 1};
    }

    constexpr int kernel_area() const { return height * width; }

    constexpr weight_reader reader(byte_view stored) const {
        return {stored.data, storage == weight_storage::packed,
                storage != weight_storage::plain && is_unsigned ? 0x80 : 0};
    }

    /// Calls `use` with `indexed_weights`. Plain ones come as a pointer, since a call for each weight is slow in
    /// constant evaluation.
    constexpr auto with_values(byte_view stored, auto use) const {
        return storage == weight_storage::plain ? use(stored.data) : use(reader(stored));
    }

    /// The output channels from `first` on, taking every `step`th.
    constexpr filter select(int first, int count, int step = 1) const {
        filter part = *this;
        part.channels = count;
        part.offset += first * channel_step;
        part.channel_step *= step;
        return part;
    }
};

/// How the sum of each output channel becomes an output value: a bias is added, and a multiplier applied. A layer can
/// have thousands of multipliers, so this holds their formula, and each is worked out when it is encoded.
struct channel_scaling {
    /// TFLite multiplies the scales of the input and the weights in double or in float, and the last bits differ.
    /// Other sources give one multiplier for all channels, or list a value and a shift for each, as int32.
    enum class product : int { in_double, in_float, given, listed };

    float input = 1, weight = 1, output = 1;  ///< scales
    product precision = product::in_double;
    flag rounds_once{};  ///< as TFLite does for 64-bit sums. For int16 data the multipliers then have 15 bits
    int bias_bytes = 4;
    multiplier given{};

    /// The same multiplier for every channel.
    static constexpr channel_scaling by(multiplier m, bool rounds_once = false) {
        return {.precision = product::given, .rounds_once = rounds_once, .given = m};
    }

    /// `scales` are the listed multipliers, or else the scales of the weights unless all channels share one.
    constexpr multiplier multiplier_of(int channel, byte_view scales) const {
        if (precision == product::given) return given;
        if (precision == product::listed)
            return {scales.element<i32>(2 * channel), scales.element<i32>(2 * channel + 1)};
        const float own = scales.size == 0 ? weight : scales.element<float>(channel);
        const multiplier m = to_multiplier(
            (precision == product::in_float ? double{real::to_float(double{input} * own)} : double{input} * own) /
            output);
        return rounds_once ? shorten(m) : m;
    }

    constexpr i64 bias_of(int channel, byte_view biases) const {
        if (biases.size == 0) return 0;
        return bias_bytes == 4 ? biases.load<i32>(4 * channel) : biases.load<i64>(8 * channel);
    }
};

/// A bound on the biases' magnitudes, from their top bytes alone.
constexpr i64 bias_bound(byte_view biases, int width) {
    int top = 0;
    for (int at = 0; at < biases.size; at += width) {
        const int high = width == 4 ? static_cast<i8>(biases.data[at + 3])
                                    : static_cast<int>(clamp(biases.load<i64>(at) >> 24, -(1 << 30), 1 << 30));
        if (high >= top) top = high + 1;
        else if (-high > top) top = -high;
    }
    return i64{top} << 24;
}

namespace integer {

/// A convolution, a depthwise convolution or a fully connected layer. Inputs: data, weights, and perhaps a bias and
/// listed multipliers. The data and the output may have any shapes that hold the elements of the images which
/// `geometry` describes.
struct convolution {
    static constexpr std::string_view name = "convolution";
    static constexpr bool has_weights_as_inputs = true;

    window geometry{};
    int input_depth = 1;
    int groups = 1;  ///< each output channel sees the input channels of its own group
    filter weights{};
    channel_scaling scaling{};
    clamp_range range = no_clamp;

    /// The geometry of a fully connected layer: one row of pixels, each of which is a row of the input.
    static constexpr window over_rows(int rows) { return {.rows = {}, .columns = {.input = rows, .output = rows}}; }

    constexpr bool depthwise() const { return groups > 1 && groups == input_depth && groups == weights.channels; }
    constexpr shape input_shape() const {
        return {geometry.batches, geometry.rows.input, geometry.columns.input, input_depth};
    }
    constexpr shape output_shape() const {
        return {geometry.batches, geometry.rows.output, geometry.columns.output, weights.channels};
    }

    constexpr bool takes_views(const call& c) const {
        return c.input().shape == input_shape() && c.output().shape == output_shape();
    }
    static constexpr bool takes_activation() { return true; }

    constexpr text print() const {
        return format(npuq::print(geometry), ", groups ", groups, ", rounds ",
                      scaling.rounds_once ? "once, " : "twice, ", npuq::print(range));
    }
};

/// A convolution with the bytes that it needs. Back ends lower this, and make others of their own.
struct bound_convolution : convolution {
    blob weight_bytes{}, biases{};
    blob scales{};  ///< the listed multipliers, or the scales of the weights if each channel has its own
    /// The tensors of the weights and the bias. Those of floats are read from there, since they may need converting.
    int weight_tensor = node::absent, bias_tensor = node::absent;

    static constexpr bound_convolution of(const convolution& attributes, const call& c) {
        const tensor_info& weights = c.input(1);
        return {attributes,
                weights.data,
                c.has_input(2) ? c.input(2).data : blob{},
                c.has_input(3)             ? c.input(3).data
                : weights.quant.per_axis() ? weights.quant.scales
                                           : blob{},
                c.n.inputs[1],
                c.has_input(2) ? c.n.inputs[2] : node::absent};
    }
};

/// The gradient of a convolution, with the same inputs.
struct transposed_convolution {
    static constexpr std::string_view name = "transposed_convolution";
    static constexpr bool has_weights_as_inputs = true;

    filter weights{};
    channel_scaling scaling{};
    clamp_range range = no_clamp;
    pair_2d stride{};
    pair_2d padding{0};  ///< before the output, of the convolution that leads from it to the input

    /// The outputs at one remainder of the stride, along one axis, are a convolution with every `stride`th weight, in
    /// reverse order.
    struct phase {
        window_axis axis;
        int last_weight;

        /// Otherwise only the bias reaches these outputs: the kernel is empty, or starts past the input's end.
        constexpr bool reads_input() const { return axis.kernel_size > 0 && axis.input + axis.before > 0; }

        static constexpr phase of(int remainder, int input, int output, int kernel_size, int stride, int padding) {
            const int shifted = remainder + padding, count = divide_up(kernel_size - shifted % stride, stride);
            return {{.input = input,
                     .output = divide_up(output - remainder, stride),
                     .kernel_size = count,
                     .before = count - 1 - shifted / stride},
                    shifted % stride + (count - 1) * stride};
        }
    };

    static constexpr bool takes_activation() { return true; }
};

/// Products of matrices over the last two axes, with broadcasting over the others.
struct matmul {
    static constexpr std::string_view name = "matmul";
    static constexpr bool takes_any_strides = true;

    flag first_transposed{}, second_transposed{};
    multiplier factor{};
    flag rounds_once{};  ///< as it must for int16

    /// An input as a batch of rows that are summed over: the rows of the first matrix, or the columns of the second.
    constexpr operand as_rows(const operand& in, int input) const {
        return (input == 0 ? first_transposed : flag{!second_transposed}) ? in.transposed() : in;
    }
};

/// A matmul whose second input is constant weights, so that each product is a fully connected layer.
struct weighted_matmul {
    static constexpr std::string_view name = "weighted_matmul";
    static constexpr bool takes_any_strides = true, has_weights_as_inputs = true;

    matmul product{};
    clamp_range range = no_clamp;

    static constexpr bool takes_activation() { return true; }
};

}  // namespace integer
}  // namespace npuq

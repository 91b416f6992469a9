#pragma once

#include <npuq/ops/conversion.hpp>
#include <npuq/ops/joining.hpp>
#include <npuq/quant/straight_line.hpp>

// Writes OpenCL C for one call of an operator, with its shapes and quantization as constants in the source.
//
// The kernel is named `run`. It takes the output, `out`, and then the inputs, `in0`, `in1` and so on. Each work item
// computes one vector of the output, which starts at element `i`. The width of a vector is its number of elements, and
// a width of 1 means a scalar.
namespace npuq::opencl {

/// The widest vector type of OpenCL C.
inline constexpr int max_width = 16;

/// The source of a kernel, and the size of its launch.
struct program {
    list<char> source;
    int items = 0;  ///< The number of work items.

    /// Appends the parts as one line. Each is formatted alone, so the line may be longer than a `text`.
    constexpr void line(const auto&... parts) {
        for (const text& part : {format(parts)...}) source.append(part.view());
        source.add('\n');
    }

    /// Defines an array in constant memory, aligned for the widest vector.
    constexpr void table(const text& name, std::string_view type, const list<int>& values) {
        line("__constant ", type, ' ', name, "[] __attribute__((aligned(64))) = {");
        for (const int value : values) line(value, ',');
        line("};");
    }
};

/// The name of a type or a function for vectors of `width` elements, such as `int4`.
constexpr text wide(std::string_view name, int width) { return width == 1 ? format(name) : format(name, width); }

constexpr std::string_view name_in_c(element_type type) {
    return type == element_type::int8    ? "char"
           : type == element_type::uint8 ? "uchar"
           : type == element_type::int16 ? "short"
           : type == element_type::int32 ? "int"
                                         : "float";
}

/// The vector at `address`, in an address space such as `__global`. Every vector is aligned, and devices move one far
/// faster through a pointer than through `vload` and `vstore`.
constexpr text element(std::string_view space, std::string_view type, int width, const text& address) {
    return format("*(", space, ' ', wide(type, width), "*)(", address, ')');
}

/// The expression that reads a vector of an input, from element `index` on.
constexpr text load(const call& c, int input, int width, const text& index) {
    return element("__global const", name_in_c(c.input(input).type), width, format("in", input, " + ", index));
}

/// The statement that writes `value` to the work item's vector of the output.
constexpr text store(const call& c, int width, const text& value) {
    return format(element("__global", name_in_c(c.output().type), width, format("out + i")), " = ", value, ';');
}

/// The expression that converts `value` to `type` with saturation.
constexpr text saturated(element_type type, int width, const text& value) {
    return format("convert_", wide(name_in_c(type), width), "_sat(", value, ')');
}

/// The largest width that divides `length`.
constexpr int widest_dividing(int length) { return min(length & -length, max_width); }

/// Writes the signature of the kernel and its opening brace.
constexpr void begin_kernel(program& out, const call& c) {
    out.line("__kernel void run(__global ", name_in_c(c.output().type), "* restrict out");
    for (int i = 0; i < c.input_count(); ++i)
        out.line("    , __global const ", name_in_c(c.input(i).type), "* restrict in", i);
    out.line(") {");
}

/// Defines the function `name(value)`, which maps one 8-bit type to another as `lut` does. Arithmetic suits a GPU
/// better than a LUT does, so it uses a straight line where one gives the same values.
constexpr void define_byte_map(program& out, const text& name, const list<int>& lut, const tensor_info& from,
                               const tensor_info& to, int width) {
    const std::optional<straight_line> line =
        straight_line::through(lut, from.type, from.quant.first, to.type, to.quant.first);
    const text ints = wide("int", width);
    const text result = wide(name_in_c(to.type), width);
    if (!line) out.table(format(name, "_table"), name_in_c(to.type), lut);
    out.line(result, ' ', name, '(', wide(name_in_c(from.type), width), " value) {");
    out.line("    const ", ints, " x = convert_", ints, "(value) - (", line ? 0 : range_of(from.type).low, ");");
    if (line) {
        const text offset =
            format("(x < ", from.zero_point(), " ? (", ints, ")(", line->below, ") : (", ints, ")(", line->above, "))");
        const text mapped = format("(x * ", line->slope, " + ", offset, ") >> ", line->bits);
        out.line("    return ", saturated(to.type, width, mapped), ';');
    } else {
        out.line("    return (", result, ")(");
        for (int i = 0; i < width; ++i) {
            const text component = width == 1 ? text{} : format(".s", "0123456789abcdef"[i]);
            out.line("        ", name, "_table[x", component, i + 1 < width ? "]," : "]);");
        }
    }
    out.line('}');
}

/// Defines the function `rescale(x, value, shift)` for numbers of up to 17 bits. It is npuq::rescale_once if
/// `rounds_once`, and otherwise npuq::rescale.
constexpr void define_rescale(program& out, int width, bool rounds_once) {
    const text ints = wide("int", width);
    const text longs = wide("long", width);
    out.line(longs, ' ', wide("rescale", width), '(', ints, " x, ", ints, " value, ", ints, " shift) {");
    out.line("    const ", longs, " one = 1, all = convert_", longs,
             "(shift), first = ", rounds_once ? "all" : "min(all, 31 * one)", ", rest = all - first;");
    out.line("    const ", longs, " high = (convert_", longs, "(x) * convert_", longs,
             "(value) + (one << first >> 1)) >> first;");
    out.line("    return (high + (one << rest >> 1) + ((high & -rest) >> 63)) >> rest;\n}");
}

/// The numbers that QUANTIZE and DEQUANTIZE need for each channel. In the source they are `p0` to `p3`. With per-axis
/// quantization, those are read from the arrays `column0` to `column3`.
struct conversion_parameters {
    enum index : int { input_zero_point, output_zero_point, factor, shift, count };

    /// One parameter of one channel. To or from float, the factor is the bits of the scale and the shift is unused.
    /// Otherwise the two are a multiplier.
    static constexpr int of(const call& c, int parameter, int channel) {
        const scaling from = c.input().quant[channel];
        const scaling to = c.output().quant[channel];
        if (parameter == input_zero_point) return from.zero_point;
        if (parameter == output_zero_point) return to.zero_point;
        if (c.input().type == element_type::float32) return static_cast<int>(std::bit_cast<i32>(to.scale));
        if (c.output().type == element_type::float32) return static_cast<int>(std::bit_cast<i32>(from.scale));
        const multiplier m = op::quantize::as_rescale(from, to, c.output().type).positive;
        return parameter == factor ? static_cast<int>(m.value) : m.shift;
    }
};

/// The expression that converts a vector of the input. It calls the function `map` if `maps_bytes`, and otherwise uses
/// the `conversion_parameters`.
constexpr text converted(const call& c, int width, bool maps_bytes) {
    const element_type to = c.output().type;
    const text input = load(c, 0, width, format('i'));
    const text ints = wide("int", width);
    const text scale = format("as_", wide("float", width), "(p2)");
    const text centred = format("convert_", ints, '(', input, ") - p0");
    if (c.input().type == element_type::float32)
        return saturated(to, width, format("add_sat(convert_", ints, "_sat(round(", input, " / ", scale, ")), p1)"));
    if (to == element_type::float32) return format("convert_", wide("float", width), '(', centred, ") * ", scale);
    if (maps_bytes) return format(wide("map", width), '(', input, ')');
    return saturated(to, width,
                     format(wide("rescale", width), '(', centred, ", p2, p3) + convert_", wide("long", width), "(p1)"));
}

/// The program for QUANTIZE or DEQUANTIZE. Each work item takes one vector, and the last one takes what is left,
/// element by element.
constexpr program conversion_program(const call& c) {
    const tensor_info& from = c.input();
    const tensor_info& to = c.output();
    const quantization& per_axis = from.quant.per_axis() ? from.quant : to.quant;
    const int elements = from.elements();
    const int channels = max(per_axis.count, 1);
    // A vector lies within one channel, unless the channels are the last axis: then each element is of the next one.
    const int channel_stride = channels > 1 ? from.shape.product(per_axis.axis + 1, from.shape.rank()) : max_width;
    const int vector_width = widest_dividing(channel_stride == 1 ? channels : channel_stride);
    const bool has_floats = from.type == element_type::float32 || to.type == element_type::float32;
    const bool maps_bytes = channels == 1 && bytes_of(from.type) == 1 && bytes_of(to.type) == 1;

    program out;
    out.line("#pragma OPENCL FP_CONTRACT OFF");
    for (int parameter = 0; channels > 1 && parameter < conversion_parameters::count; ++parameter) {
        list<int> values(channels);
        for (int channel = 0; channel < channels; ++channel)
            values[channel] = conversion_parameters::of(c, parameter, channel);
        out.table(format("column", parameter), "int", values);
    }
    list<int> widths{vector_width};
    if (elements % vector_width != 0) widths.add(1);
    for (const int width : widths) {
        if (maps_bytes) {
            const auto slopes = op::quantize::as_rescale(from.quant.first, to.quant.first, to.type);
            const auto requantize = [&](int q) { return slopes.apply(q - from.zero_point(), to.zero_point()); };
            define_byte_map(out, wide("map", width), byte_table(from.type, requantize), from, to, width);
        } else if (!has_floats) {
            define_rescale(out, width, /*rounds_once=*/false);
        }
    }

    begin_kernel(out, c);
    out.line("    uint i = get_global_id(0) * ", vector_width, ';');
    for (const int width : widths) {
        if (width == vector_width) out.line("    if (i + ", width, " <= ", elements, ") {");
        else out.line("    else for (; i < ", elements, "; ++i) {");
        for (int parameter = 0; parameter < conversion_parameters::count; ++parameter) {
            const text value = channels == 1
                                   ? format(conversion_parameters::of(c, parameter, 0))
                                   : element("__constant", "int", channel_stride == 1 ? width : 1,
                                             format("column", parameter, " + i / ", channel_stride, " % ", channels));
            out.line("        const ", wide("int", width), " p", parameter, " = ", value, ';');
        }
        out.line("        ", store(c, width, converted(c, width, maps_bytes)), "\n    }");
    }
    out.line('}');
    out.items = divide_up(elements, vector_width);
    return out;
}

/// The program for CONCATENATION. A row is all the elements from the joined axis inwards, so a row of the output is one
/// row of each input in turn. Each work item takes one vector of the output, from whichever input holds it.
constexpr program concatenation_program(const call& c) {
    using op::concatenation;
    const tensor_info& to = c.output();
    const int axis = to.shape.axis(c.as<concatenation>().axis);
    const int output_row = to.shape.product(axis, to.shape.rank());
    const auto input_row = [&](int i) { return c.input(i).shape.product(axis, to.shape.rank()); };
    int width = max_width;
    for (int i = 0; i < c.input_count(); ++i) width = min(width, widest_dividing(input_row(i)));

    program out;
    if (to.type == element_type::int16) define_rescale(out, width, /*rounds_once=*/true);
    for (int i = 0; i < c.input_count(); ++i)
        if (const auto change = change_between(c.input(i), to); change && bytes_of(to.type) == 1)
            define_byte_map(out, format("map", i), change->table(), c.input(i), to, width);
    begin_kernel(out, c);
    out.line("    const uint i = get_global_id(0) * ", width, ", row = i / ", output_row, ", at = i % ", output_row,
             ';');
    out.line("    if (i >= ", to.elements(), ") return;");
    int start = 0;  // of this input within a row of the output
    for (int i = 0; i < c.input_count(); ++i) {
        text value = load(c, i, width, format("row * ", input_row(i), " + (at - ", start, ')'));
        const std::optional<scaling_change> change = change_between(c.input(i), to);
        if (change && bytes_of(to.type) == 1) {
            value = format("map", i, '(', value, ')');
        } else if (change) {
            const multiplier m = change->factor();
            value = saturated(to.type, width,
                              format(wide("rescale", width), "(convert_", wide("int", width), '(', value, "), ",
                                     m.value, ", ", m.shift, ')'));
        }
        out.line(i == 0 ? "    " : "    else ", "if (at < ", start + input_row(i), ") ", store(c, width, value));
        start += input_row(i);
    }
    out.line('}');
    out.items = to.elements() / width;
    return out;
}

constexpr program program_for(const op::quantize& /*op*/, const call& c) { return conversion_program(c); }
constexpr program program_for(const op::dequantize& /*op*/, const call& c) { return conversion_program(c); }
constexpr program program_for(const op::concatenation& /*op*/, const call& c) { return concatenation_program(c); }

}  // namespace npuq::opencl

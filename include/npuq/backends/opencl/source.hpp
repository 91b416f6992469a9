#pragma once

#include <npuq/ops/conversion.hpp>
#include <npuq/ops/joining.hpp>
#include <npuq/quant/straight_line.hpp>

// Writes OpenCL C for one call of an operator. The kernel is named `run`, and takes the output and then the inputs.
namespace npuq::opencl {

struct program {
    list<char> source;
    int items = 0;  ///< of the launch

    constexpr void line(const auto&... parts) {
        for (const text& part : {format(parts)...}) source.append(part.view());
        source.add('\n');
    }

    constexpr void table(const text& name, std::string_view type, const list<int>& values) {
        line("__constant ", type, ' ', name, "[] __attribute__((aligned(64))) = {");
        for (const int value : values) line(value, ',');
        line("};");
    }
};

/// A type, or a function whose name holds one, for `width` elements.
constexpr text wide(std::string_view name, int width) { return width == 1 ? format(name) : format(name, width); }

constexpr std::string_view name_in_c(element_type type) {
    return type == element_type::int8    ? "char"
           : type == element_type::uint8 ? "uchar"
           : type == element_type::int16 ? "short"
                                         : "float";
}

/// Every vector is aligned, and devices move one far faster through a pointer than through `vload` and `vstore`.
constexpr text element(std::string_view space, std::string_view type, int width, const text& address) {
    return format("*(", space, ' ', wide(type, width), "*)(", address, ')');
}

constexpr text load(const call& c, int input, int width, const text& index) {
    return element("__global const", name_in_c(c.input(input).type), width, format("in", input, " + ", index));
}

constexpr text store(const call& c, int width, const text& value) {
    return format(element("__global", name_in_c(c.output().type), width, format("out + i")), " = ", value, ';');
}

constexpr text saturated(element_type type, int width, const text& value) {
    return format("convert_", wide(name_in_c(type), width), "_sat(", value, ')');
}

constexpr int widest_dividing(int length) { return min(length & -length, 16); }

constexpr void begin_kernel(program& out, const call& c) {
    out.line("__kernel void run(__global ", name_in_c(c.output().type), "* restrict out");
    for (int i = 0; i < c.input_count(); ++i)
        out.line("    , __global const ", name_in_c(c.input(i).type), "* restrict in", i);
    out.line(") {");
}

/// Defines `name(value)` for a map between 8-bit types. Arithmetic suits a GPU better than the table does.
constexpr void define_byte_map(program& out, const text& name, const list<int>& table, const tensor_info& from,
                               const tensor_info& to, int width) {
    const std::optional<straight_line> line =
        straight_line::through(table, from.type, from.quant.first, to.type, to.quant.first);
    const text ints = wide("int", width), result = wide(name_in_c(to.type), width);
    if (!line) out.table(format(name, "_table"), name_in_c(to.type), table);
    out.line(result, ' ', name, '(', wide(name_in_c(from.type), width), " value) {");
    out.line("    const ", ints, " x = convert_", ints, "(value) - (", line ? 0 : range_of(from.type).low, ");");
    if (line) {
        out.line("    return ",
                 saturated(to.type, width,
                           format("(x * ", line->slope, " + (x < ", from.zero_point(), " ? (", ints, ")(", line->below,
                                  ") : (", ints, ")(", line->above, "))) >> ", line->bits)),
                 ';');
    } else {
        out.line("    return (", result, ")(");
        for (int i = 0; i < width; ++i)
            out.line("        ", name, "_table[x", width == 1 ? text{} : format(".s", "0123456789abcdef"[i]),
                     i + 1 < width ? "]," : "]);");
    }
    out.line('}');
}

/// Defines `rescale(x, value, shift)`, which is npuq::rescale, or else rounds once, for numbers of up to 17 bits.
constexpr void define_rescale(program& out, int width, bool once) {
    const text ints = wide("int", width), longs = wide("long", width);
    out.line(longs, ' ', wide("rescale", width), '(', ints, " x, ", ints, " value, ", ints, " shift) {");
    out.line("    const ", longs, " one = 1, all = convert_", longs,
             "(shift), first = ", once ? "all" : "min(all, 31 * one)", ", rest = all - first;");
    out.line("    const ", longs, " high = (convert_", longs, "(x) * convert_", longs,
             "(value) + (one << first >> 1)) >> first;");
    out.line("    return (high + (one << rest >> 1) + ((high & -rest) >> 63)) >> rest;\n}");
}

/// QUANTIZE and DEQUANTIZE. Each work item takes one vector, and the last one what is left, element by element.
constexpr program conversion_program(const call& c) {
    const tensor_info &from = c.input(), &to = c.output();
    const quantization& axis = from.quant.per_axis() ? from.quant : to.quant;
    const int total = from.elements(), count = max(axis.count, 1),
              inner = count > 1 ? from.shape.product(axis.axis + 1, from.shape.rank()) : 16;
    const int width = widest_dividing(inner == 1 ? count : inner);
    const bool floats_in = from.type == element_type::float32, floats_out = to.type == element_type::float32;
    const bool maps_bytes = count == 1 && bytes_of(from.type) * bytes_of(to.type) == 1;

    program out;
    out.line("#pragma OPENCL FP_CONTRACT OFF");
    const auto column = [&](int which, int i) {
        const scaling a = from.quant[i], b = to.quant[i];
        if (which < 2) return which == 0 ? a.zero_point : b.zero_point;
        if (floats_in || floats_out) return static_cast<int>(std::bit_cast<i32>(floats_in ? b.scale : a.scale));
        const multiplier m = op::quantize::as_slopes(a, b, to.type).positive;
        return which == 2 ? static_cast<int>(m.value) : m.shift;
    };
    for (int which = 0; which < 4 && count > 1; ++which) {
        list<int> values(count);
        for (int i = 0; i < count; ++i) values[i] = column(which, i);
        out.table(format("column", which), "int", values);
    }
    list<int> widths{width};
    if (total % width != 0) widths.add(1);
    for (const int w : widths) {
        if (maps_bytes)
            define_byte_map(
                out, wide("map", w),
                byte_table(from.type, [&, line = op::quantize::as_slopes(c)](
                                          int q) { return line.apply(q - from.zero_point(), to.zero_point()); }),
                from, to, w);
        else if (!floats_in && !floats_out) define_rescale(out, w, false);
    }

    begin_kernel(out, c);
    out.line("    uint i = get_global_id(0) * ", width, ';');
    for (const int w : widths) {
        const text ints = wide("int", w), x = load(c, 0, w, format('i'));
        out.line(w == width ? format("    if (i + ", w, " <= ", total, ") {")
                            : format("    else for (; i < ", total, "; ++i) {"));
        for (int which = 0; which < 4; ++which)
            out.line("        const ", ints, " p", which, " = ",
                     count == 1 ? format(column(which, 0))
                                : element("__constant", "int", inner == 1 ? w : 1,
                                          format("column", which, " + i / ", inner, " % ", count)),
                     ';');
        const text scale = format("as_", wide("float", w), "(p2)"),
                   centred = format("convert_", ints, '(', x, ") - p0");
        text value = format(wide("map", w), '(', x, ')');
        if (floats_in)
            value = saturated(to.type, w, format("add_sat(convert_", ints, "_sat(round(", x, " / ", scale, ")), p1)"));
        else if (floats_out) value = format("convert_", wide("float", w), '(', centred, ") * ", scale);
        else if (!maps_bytes)
            value = saturated(
                to.type, w, format(wide("rescale", w), '(', centred, ", p2, p3) + convert_", wide("long", w), "(p1)"));
        out.line("        ", store(c, w, value), "\n    }");
    }
    out.line('}');
    out.items = divide_up(total, width);
    return out;
}

/// Each work item takes one vector of the output, from whichever input holds it.
constexpr program concatenation_program(const call& c) {
    using op::concatenation;
    const tensor_info& to = c.output();
    const int axis = to.shape.axis(c.as<concatenation>().axis), row = to.shape.product(axis, to.shape.rank());
    const auto length = [&](int i) { return c.input(i).shape.product(axis, to.shape.rank()); };
    int width = 16;
    for (int i = 0; i < c.input_count(); ++i) width = min(width, widest_dividing(length(i)));

    program out;
    if (to.type == element_type::int16) define_rescale(out, width, true);
    for (int i = 0; i < c.input_count(); ++i)
        if (const auto change = change_between(c.input(i), to); change && bytes_of(to.type) == 1)
            define_byte_map(out, format("map", i), change->table(), c.input(i), to, width);
    begin_kernel(out, c);
    out.line("    const uint i = get_global_id(0) * ", width, ", row = i / ", row, ", at = i % ", row, ';');
    out.line("    if (i >= ", to.elements(), ") return;");
    for (int i = 0, start = 0; i < c.input_count(); start += length(i++)) {
        text value = load(c, i, width, format("row * ", length(i), " + (at - ", start, ')'));
        const std::optional<scaling_change> change = change_between(c.input(i), to);
        if (change && bytes_of(to.type) == 1) {
            value = format("map", i, '(', value, ')');
        } else if (change) {
            const multiplier m = change->factor();
            value = saturated(to.type, width,
                              format(wide("rescale", width), "(convert_", wide("int", width), '(', value, "), ",
                                     m.value, ", ", m.shift, ')'));
        }
        out.line(i == 0 ? "    " : "    else ", "if (at < ", start + length(i), ") ", store(c, width, value));
    }
    out.line('}');
    out.items = to.elements() / width;
    return out;
}

}  // namespace npuq::opencl

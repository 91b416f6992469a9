#pragma once

#include <npuq/front/model.hpp>

#include <array>
#include <string_view>

// Only the C++ compiler knows a model's sizes, and in a cross build its output cannot run. So it leaves the macros of
// the model's header in the object file, as one line of text, and the build copies them from there.
//
// The line is `marker`, and then the macros with `line_end` after each. Since CMake reads it, it is printable ASCII
// without semicolons, square brackets or at signs.
namespace npuq::library {

/// A scale in C, or zero for one that is not valid. Nine significant digits give back the same float.
constexpr text float_literal(float scale) {
    constexpr double nine_digits = 1e8;
    if (!is_valid_scale(scale)) return format("0.0f");
    double scaled = scale;
    int exponent = 8;
    for (; scaled >= 10 * nine_digits - 0.5; ++exponent) scaled /= 10;
    for (; scaled < nine_digits - 0.05; --exponent) scaled *= 10;
    const text digits = format(round_half_away(scaled));
    return format(digits.chars[0], '.', digits.view().substr(1), 'e', exponent, 'f');
}

/// A name from a model stays text: any character that could mean something is written in octal.
constexpr list<char> string_literal(byte_view name) {
    list<char> quoted{'"'};
    for (int i = 0; i < name.size; ++i) {
        const int c = name.data[i];
        if ((c >= '.' && c <= ':') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_')
            quoted.add(static_cast<char>(c));
        else quoted.append(format('\\', c / 64, c / 8 % 8, c % 8).view());
    }
    quoted.add('"');
    return quoted;
}

class description_writer {
  public:
    static constexpr std::string_view marker = "\nnpuq constants:";
    static constexpr char line_end = '|';

    /// `prefix` starts the name of each macro.
    constexpr explicit description_writer(std::string_view prefix) : prefix_(prefix) { chars.append(marker); }

    /// Starts a macro, whose value `put` can continue.
    constexpr void define(std::string_view name, const text& value) {
        chars.add(line_end);
        put(format("#define ", prefix_, '_', port_, name, ' '));
        put(value);
    }

    constexpr void define(std::string_view name, std::size_t value) { define(name, format(value)); }

    /// `side` is INPUT or OUTPUT.
    constexpr void define_ports(std::string_view side, const front::frozen<plan::io_tensor>& ports) {
        port_ = {};
        chars.add(line_end);
        define(format(side, "_COUNT").view(), to_size(ports.size()));
        define(format("FOR_EACH_", side, "(X)").view(), text{});
        for (int i = 0; i < ports.size(); ++i) put(format(" X(", prefix_, '_', side, '_', i, ')'));
        for (int i = 0; i < ports.size(); ++i) {
            port_ = format(side, '_', i, '_');
            chars.add(line_end);
            define_port(ports[i].tensor);
        }
    }

    list<char> chars;

  private:
    constexpr void put(const text& words) { chars.append(words.view()); }

    constexpr void define_port(const tensor_info& t) {
        text type = format("NPUQ_"), extents;
        for (const char c : name_of(t.type)) type << (c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c);
        for (const int extent : t.shape) extents << (extents.empty() ? "" : ", ") << extent;
        const scaling only = t.quant.per_axis() ? scaling{} : t.quant.first;

        define("NAME", text{});
        chars.append(string_literal(t.alias.size > 0 ? t.alias : t.name));
        define("TYPE", type);
        define("ELEMENTS", to_size(t.elements()));
        define("BYTES", to_size(t.bytes()));
        define("RANK", to_size(t.shape.rank()));
        define("SHAPE", extents.empty() ? format(1) : extents);  // C has no empty initializer
        for (int axis = 0; axis < t.shape.rank(); ++axis) define(format("DIM_", axis).view(), to_size(t.shape[axis]));
        define("SCALE", float_literal(only.scale));
        define("ZERO_POINT", format('(', only.zero_point, ')'));
        if (t.quant.per_axis()) define_scalings(t.quant);
        define("TENSOR", format("npuq::tensor<"));
        put(element_of(t));
        put(extents.empty() ? format('>') : format(", ", extents, '>'));
    }

    constexpr void define_scalings(const quantization& all) {
        define("AXIS", format(all.axis));
        define("SCALES", text{});
        for (int i = 0; i < all.count; ++i) put(float_literal(all[i].scale) << ", ");
        define("ZERO_POINTS", text{});
        for (int i = 0; i < all.count; ++i) put(format(all[i].zero_point) << ", ");
    }

    /// The C++ type of an element, in terms of the port's macros.
    constexpr text element_of(const tensor_info& t) const {
        const text port = format(prefix_, '_', port_);
        text storage = format(t.type == element_type::float32 ? "float" : name_of(t.type));
        if (t.type != element_type::float32 && t.type != element_type::boolean) storage << "_t";
        if (t.quant.per_axis())
            return format("npuq::per_axis<", storage, ", ", port)
                   << "AXIS, std::array{" << port << "SCALES}, std::array{" << port << "ZERO_POINTS}>";
        if (!t.quant.known()) return storage;
        return format("npuq::quantized<", storage, ", ", port) << "SCALE, " << port << "ZERO_POINT>";
    }

    std::string_view prefix_;
    text port_;  ///< such as INPUT_0_, while the macros of a port are written
};

template <class Model>
constexpr list<char> description_of(std::string_view prefix) {
    using key = front::stand_in_for<typename Model::request>;
    description_writer out{prefix};
    out.define("ARENA_BYTES", max(Model::arena_bytes, 1));
    out.define("ARENA_ALIGNMENT", Model::arena_alignment);
    out.define("STATE_BYTES", Model::state_bytes);
    out.define("SRAM_BYTES", Model::sram_bytes);
    out.define("FLASH_BYTES", Model::flash_bytes);
    out.define("STEP_COUNT", Model::step_count);
    out.define("CPU_OPERATORS", Model::cpu_operators);
    out.define("CALLER_INPUTS", std::size_t{Model::caller_inputs});
    out.define_ports("INPUT", front::program<key>.inputs);
    out.define_ports("OUTPUT", front::program<key>.outputs);
    out.chars.append(list<char>{description_writer::line_end, '\n'});
    return std::move(out.chars);
}

template <class Model, port_name Prefix>
inline constexpr front::frozen<char> frozen_description = description_of<Model>(Prefix.view());

/// The line, in an array of just its size.
template <class Model, port_name Prefix>
consteval auto describe_for_header() {
    constexpr auto& all = frozen_description<Model, Prefix>;
    std::array<char, to_size(all.size())> exact{};
    for (const char* next = all.data(); char& c : exact) c = *next++;
    return exact;
}

}  // namespace npuq::library

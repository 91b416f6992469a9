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

class description_writer {
  public:
    static constexpr std::string_view marker = "\nnpuq constants:";
    static constexpr char line_end = '|';

    /// `prefix` starts the name of each macro.
    constexpr explicit description_writer(std::string_view prefix) : prefix_(prefix) { chars.append(marker); }

    /// Text of any length stays whole.
    constexpr void put(const auto&... parts) {
        const auto put_one = [&](const auto& part) {
            if constexpr (std::convertible_to<decltype(part), std::string_view>) chars.append(std::string_view{part});
            else chars.append(format(part).view());
        };
        (put_one(parts), ...);
    }

    constexpr void define(std::string_view name, const auto& value) {
        begin(name);
        put(value, line_end);
    }

    /// `side` is INPUT or OUTPUT.
    constexpr void define_ports(std::string_view side, const front::frozen<plan::io_tensor>& ports) {
        put(line_end);
        define(format(side, "_COUNT").view(), ports.size());
        begin(format("FOR_EACH_", side, "(X)").view());
        for (int i = 0; i < ports.size(); ++i) put(i == 0 ? "X(" : " X(", prefix_, '_', side, '_', i, ')');
        put(line_end);
        for (int i = 0; i < ports.size(); ++i) define_port(format(side, '_', i, '_').view(), ports[i].tensor);
    }

    list<char> chars;

  private:
    constexpr void begin(std::string_view name, std::string_view more = {}) {
        put("#define ", prefix_, '_', name, more, ' ');
    }

    constexpr void define_port(std::string_view port, const tensor_info& t) {
        const auto next = [&](std::string_view field) {
            put(line_end);
            begin(port, field);
        };
        next("NAME");
        put_name(t.alias.size > 0 ? t.alias : t.name);
        next("TYPE");
        put("NPUQ_");
        for (const char c : name_of(t.type)) chars.add(c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c);
        next("ELEMENTS"), put(t.elements());
        next("BYTES"), put(t.bytes());
        next("RANK"), put(t.shape.rank());
        next("SHAPE"), put(t.shape.rank() == 0 ? format(1) : extents_of(t.shape));
        for (int axis = 0; axis < t.shape.rank(); ++axis) next(format("DIM_", axis).view()), put(t.shape[axis]);
        const scaling only = t.quant.per_axis() ? scaling{} : t.quant.first;
        next("SCALE"), put(float_literal(only.scale));
        next("ZERO_POINT"), put('(', only.zero_point, ')');
        if (t.quant.per_axis()) {
            next("AXIS"), put(t.quant.axis);
            next("SCALES");
            for (int i = 0; i < t.quant.count; ++i) put(float_literal(t.quant[i].scale), ", ");
            next("ZERO_POINTS");
            for (int i = 0; i < t.quant.count; ++i) put(t.quant[i].zero_point, ", ");
        }
        next("TENSOR"), put_cpp_type(format(prefix_, '_', port), t);
        put(line_end);
    }

    static constexpr text extents_of(const shape& extents) {
        text words;
        for (const int extent : extents) words << (words.empty() ? "" : ", ") << extent;
        return words;
    }

    /// The macros of the tensor start with `port`.
    constexpr void put_cpp_type(const text& port, const tensor_info& t) {
        const text storage = t.type == element_type::boolean   ? format("bool")
                             : t.type == element_type::float32 ? format("float")
                                                               : format(name_of(t.type), "_t");
        put("npuq::tensor<");
        if (t.quant.per_axis())
            put("npuq::per_axis<", storage, ", ", port, "AXIS, std::array{", port, "SCALES}, std::array{", port,
                "ZERO_POINTS}>");
        else if (t.quant.known()) put("npuq::quantized<", storage, ", ", port, "SCALE, ", port, "ZERO_POINT>");
        else put(storage);
        put(t.shape.rank() == 0 ? "" : ", ", extents_of(t.shape), '>');
    }

    /// A name from a model stays text: any character that could mean something is written in octal.
    constexpr void put_name(byte_view name) {
        chars.add('"');
        for (int i = 0; i < name.size; ++i) {
            const int c = name.data[i];
            if ((c >= '.' && c <= ':') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_')
                chars.add(static_cast<char>(c));
            else put('\\', c / 64, c / 8 % 8, c % 8);
        }
        chars.add('"');
    }

    std::string_view prefix_;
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
    out.define("CALLER_INPUTS", Model::caller_inputs ? 1 : 0);
    out.define_ports("INPUT", front::program<key>.inputs);
    out.define_ports("OUTPUT", front::program<key>.outputs);
    out.chars.add('\n');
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

#pragma once

#include <npuq/base/text.hpp>
#include <npuq/simulator/commands.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

// Writes command streams as text. A driver payload is what the driver is given: a header, and then a command stream.
// A command has a 16-bit code and a 16-bit `parameter`, and some have a second word, `data`.
namespace npuq::simulation {

/// One command in words, such as "ifm_zero_point -128" or "elementwise add".
inline text describe(const command& c) {
    constexpr std::string_view pools[] = {"max", "average", "reduce_sum"};
    constexpr std::string_view functions[] = {"mul",        "add", "sub", "min", "max",
                                              "leaky_relu", "abs", "clz", "shr", "shl"};
    const std::string_view name = name_of(c.what);
    switch (c.what) {
    case code::conv:
    case code::depthwise:
    case code::dma_start: return format(name);
    case code::pool:
        return c.parameter < std::ssize(pools) ? format(name, ' ', pools[c.parameter]) : format(name, " ?");
    case code::elementwise:
        return c.parameter < std::ssize(functions) ? format(name, ' ', functions[c.parameter]) : format(name, " ?");
    case code::ofm_scale:
    case code::opa_scale: return format(name, ' ', c.data, " shift ", c.parameter);
    case code::ifm_zero_point:
    case code::ifm2_zero_point:
    case code::ofm_zero_point:
    case code::ifm2_scalar:
    case code::activation_min:
    case code::activation_max: return format(name, ' ', static_cast<i16>(c.parameter));
    default:
        // An address or a length has its low 32 bits in the second word, and any higher ones in the parameter.
        return has_second_word(c.what) ? format(name, ' ', i64{c.parameter} << 32 | c.data)
                                       : format(name, ' ', c.parameter);
    }
}

/// A line for each command of a driver payload, led by its byte offset; or the reason why it cannot be read.
/// `parse(payload)` and `in_words(command)` are those of one generation of NPU.
std::string list_commands(std::span<const std::byte> payload, auto parse, auto in_words) {
    std::string listing;
    try {
        for (const auto& c : parse(payload).commands) listing += format(c.offset, '\t', in_words(c), '\n').view();
    } catch (const fault& problem) {
        listing += format("error: ", problem.words, '\n').view();
    }
    return listing;
}

/// The listing of a payload for the Ethos-U55 or U65.
inline std::string disassemble(std::span<const std::byte> payload) {
    return list_commands(payload, parse_payload, describe);
}

}  // namespace npuq::simulation

#pragma once

#include <npuq/base/text.hpp>
#include <npuq/simulator/disassembler.hpp>
#include <npuq/simulator/u85/commands.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace npuq::simulation::u85 {

/// One command in words, such as "ifm_zero_point -128" or "elementwise add".
inline text describe(const command& c) {
    constexpr std::string_view pools[] = {"max", "average", "reduce_sum", "sum", "none", "min", "argmax_x", "argmax_y"};
    constexpr std::string_view resizes[] = {"bilinear", "replicate", "nearest"};
    const std::string_view name = name_of(c.what);
    switch (c.what) {
    case code::depthwise:
    case code::dma_start: return format(name);
    case code::conv: return c.parameter == 0 ? format(name) : format(name, " weights_ifm2");
    case code::pool: return format(name, ' ', c.parameter < std::ssize(pools) ? pools[c.parameter] : "?");
    case code::resize: return format(name, ' ', c.parameter < std::ssize(resizes) ? resizes[c.parameter] : "?");
    case code::elementwise: return format(name, ' ', name_of_mode(static_cast<isa::elementwise_mode>(c.parameter)));
    case code::ofm_scale:
    case code::ifm_scale:
    case code::ifm2_scale:
        return format(name, ' ', c.data, " shift ", isa::scale::shift.of(c.parameter), " dbl_rnd ",
                      isa::scale::dbl_rnd.of(c.parameter), " round_mode ", isa::scale::round_mode.of(c.parameter));
    case code::resize_x_step:
    case code::resize_y_step: {
        using namespace isa::resize_step;
        return format(name, ' ', one_int.of(c.parameter), " mod ", one_mod.of(c.data), " block ",
                      block_int.of(c.parameter), " mod ", block_mod.of(c.data));
    }
    case code::resize_x_offset:
    case code::resize_y_offset: return format(name, ' ', signed_offset(c.parameter));
    case code::op_scalar: return format(name, ' ', static_cast<i32>(c.data));
    case code::ifm_zero_point:
    case code::ifm2_zero_point:
    case code::ofm_zero_point:
    case code::activation_min:
    case code::activation_max: return format(name, ' ', static_cast<i16>(c.parameter));
    default:
        return has_second_word(c.what) ? format(name, ' ', i64{c.parameter} << 32 | c.data)
                                       : format(name, ' ', c.parameter);
    }
}

/// A line for each command of a driver payload, led by its byte offset; or the reason why it cannot be read.
inline std::string disassemble(std::span<const std::byte> payload) {
    return list_commands(payload, parse_payload, describe);
}

}  // namespace npuq::simulation::u85

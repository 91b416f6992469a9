#pragma once

#include <npuq/backends/ethosu/u85/hardware.hpp>
#include <npuq/backends/ethosu/u85/registers.hpp>
#include <npuq/simulator/register_file.hpp>

#include <cstddef>
#include <span>

namespace npuq::simulation::u85 {

/// The register layout and the configurations, which are all that the simulator shares with the compiler.
namespace isa = ethosu::u85;

using isa::code;
using command = basic_command<code>;
using parsed_payload = basic_payload<code>;
using register_file = basic_register_file<code>;

constexpr parsed_payload parse_bytes(byte_view payload) {
    return parse_payload_for<code>(payload, isa::architecture, "2.0, that of Ethos-U85");
}

inline parsed_payload parse_payload(std::span<const std::byte> payload) { return parse_bytes(view_of(payload)); }

/// "?" for a number that is no mode.
constexpr std::string_view name_of_mode(isa::elementwise_mode mode) {
    using enum isa::elementwise_mode;
    switch (mode) {
    case mul: return "mul";
    case add: return "add";
    case sub: return "sub";
    case min: return "min";
    case max: return "max";
    case leaky_relu: return "leaky_relu";
    case abs: return "abs";
    case clz: return "clz";
    case shr: return "shr";
    case shl: return "shl";
    case lsr: return "lsr";
    case div: return "div";
    case cmp_eq: return "cmp_eq";
    case cmp_ne: return "cmp_ne";
    case cmp_ge: return "cmp_ge";
    case cmp_gt: return "cmp_gt";
    case bit_and: return "and";
    case bit_or: return "or";
    case bit_xor: return "xor";
    case bit_not: return "not";
    case and_not: return "and_not";
    }
    return "?";
}

/// The bits of a command's parameter that have a meaning.
constexpr int defined_parameter_bits(code c) {
    using enum code;
    const auto all = [](auto... fields) { return (fields(-1) | ...); };
    const auto low = [](int count) { return (1 << count) - 1; };
    switch (c) {
    case depthwise:
    case dma_start:
    case weight_length:
    case weight1_length:
    case weight2_length:
    case weight3_length:
    case scale_length:
    case op_scalar:
    case dma_idx_max: return 0;
    case conv:
    case kernel_wait:
    case pmu_mask:
    case branch: return low(1);
    case resize:
    case dma_wait:
    case ifm_upscale: return low(2);
    case pool:
    case blockdep:
    case ifm_region:
    case ifm2_region:
    case ofm_region:
    case weight_region:
    case scale_region:
    case dma_idx_region: return low(3);
    case ifm_broadcast:
    case ifm2_broadcast: return low(4);
    case elementwise: return low(6);
    case ifm_pad_top:
    case ifm_pad_left:
    case ofm_blk_width_m1:
    case ofm_blk_height_m1: return low(7);
    case ifm_pad_right:
    case ifm_pad_bottom: return low(8);
    case ofm_blk_depth_m1: return low(10);
    case resize_x_scale_n_m1:
    case resize_y_scale_n_m1: return low(11);
    case resize_x_offset:
    case resize_y_offset: return all(isa::resize_offset);
    case resize_x_step:
    case resize_y_step: return all(isa::resize_step::one_int, isa::resize_step::block_int);
    case ifm_precision:
    case ifm2_precision:
        return all(isa::precision::is_signed, isa::precision::ifm_size, isa::precision::nhcwb16,
                   isa::precision::storage);
    case ofm_precision:
        return all(isa::precision::is_signed, isa::precision::ofm_size, isa::precision::nhcwb16,
                   isa::precision::global_scale, isa::precision::reverse, isa::precision::transpose,
                   isa::precision::storage);
    case kernel_stride: {
        using namespace isa::kernel_stride;
        return all(x_low, y_low, part_kernel, dilate_x, dilate_y, small_sub_kernels, x_high, y_high);
    }
    case acc_format:
        return all(isa::acc_format::format, isa::acc_format::input, isa::acc_format::output_disabled,
                   isa::acc_format::micro_block);
    case activation: return all(isa::activation::function, isa::activation::table, isa::activation::no_clamp);
    case weight_format: return all(isa::weight_format::fast, isa::weight_format::sparse);
    case dma_src_region:
        return all(isa::dma_region::region, isa::dma_region::internal, isa::dma_region::stride_mode,
                   isa::dma_region::indexed);
    case dma_dst_region: return all(isa::dma_region::region, isa::dma_region::internal, isa::dma_region::indexed);
    case ofm_scale: return all(isa::scale::shift, isa::scale::dbl_rnd, isa::scale::round_mode);
    case ifm_scale:
    case ifm2_scale: return all(isa::scale::shift, isa::scale::dbl_rnd, isa::scale::operand_round_mode);
    default: return has_second_word(c) ? low(8) : low(16);  // the top of a 40-bit address, or a plain number
    }
}

/// The same for its second word.
constexpr u32 defined_data_bits(code c) {
    using enum code;
    switch (c) {
    case ofm_scale:
    case ifm_scale:
    case ifm2_scale:
    case dma_idx_max: return (1U << 31) - 1;
    case scale_length: return (1U << 20) - 1;
    case resize_x_step:
    case resize_y_step: return static_cast<u32>(isa::resize_step::one_mod(-1) | isa::resize_step::block_mod(-1));
    default: return ~0U;
    }
}

constexpr bool has_reserved_bits(const command& c) {
    return (c.parameter & ~defined_parameter_bits(c.what)) != 0 || (c.data & ~defined_data_bits(c.what)) != 0;
}

/// The value of RESIZE_X_OFFSET or RESIZE_Y_OFFSET.
constexpr int signed_offset(int parameter) {
    constexpr int sign = 1 << (isa::resize_offset.width - 1);
    return (isa::resize_offset.of(parameter) ^ sign) - sign;
}

}  // namespace npuq::simulation::u85

#pragma once

#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/base/integer.hpp>

#include <string_view>

// The command set of the Ethos-U85, by Arm's names. A command is one word: its code, then a 16-bit parameter.
// Codes from 0x4000 take a second word. A suffix "m1" means that the register holds its value minus one.
// clang-format off
#define NPUQ_ETHOSU85_COMMANDS(X) \
    X(stop, 0x000) X(irq, 0x001) X(conv, 0x002) \
    X(depthwise, 0x003) X(pool, 0x005) X(elementwise, 0x006) \
    X(resize, 0x007) X(dma_start, 0x010) X(dma_wait, 0x011) \
    X(kernel_wait, 0x012) X(pmu_mask, 0x013) X(ifm_pad_top, 0x100) \
    X(ifm_pad_left, 0x101) X(ifm_pad_right, 0x102) X(ifm_pad_bottom, 0x103) \
    X(ifm_depth_m1, 0x104) X(ifm_precision, 0x105) X(ifm_upscale, 0x107) \
    X(ifm_broadcast, 0x108) X(ifm_zero_point, 0x109) X(ifm_width0_m1, 0x10a) \
    X(ifm_height0_m1, 0x10b) X(ifm_height1_m1, 0x10c) X(ifm_region, 0x10f) \
    X(ofm_width_m1, 0x111) X(ofm_height_m1, 0x112) X(ofm_depth_m1, 0x113) \
    X(ofm_precision, 0x114) X(ofm_blk_width_m1, 0x115) X(ofm_blk_height_m1, 0x116) \
    X(ofm_blk_depth_m1, 0x117) X(ofm_zero_point, 0x118) X(ofm_width0_m1, 0x11a) \
    X(ofm_height0_m1, 0x11b) X(ofm_height1_m1, 0x11c) X(ofm_region, 0x11f) \
    X(kernel_width_m1, 0x120) X(kernel_height_m1, 0x121) X(kernel_stride, 0x122) \
    X(acc_format, 0x124) X(activation, 0x125) X(activation_min, 0x126) \
    X(activation_max, 0x127) X(weight_region, 0x128) X(scale_region, 0x129) \
    X(resize_x_scale_n_m1, 0x12a) X(resize_y_scale_n_m1, 0x12b) X(resize_x_offset, 0x12c) \
    X(resize_y_offset, 0x12d) X(weight_format, 0x12e) X(blockdep, 0x12f) \
    X(dma_src_region, 0x130) X(dma_dst_region, 0x131) X(dma_size0, 0x132) \
    X(dma_size1, 0x133) X(dma_idx_region, 0x134) X(ifm2_broadcast, 0x180) \
    X(ifm2_precision, 0x185) X(ifm2_zero_point, 0x189) X(ifm2_width0_m1, 0x18a) \
    X(ifm2_height0_m1, 0x18b) X(ifm2_height1_m1, 0x18c) X(ifm2_region, 0x18f) \
    X(ifm_base0, 0x4000) X(ifm_base1, 0x4001) X(ifm_base2, 0x4002) \
    X(ifm_base3, 0x4003) X(ifm_stride_x, 0x4004) X(ifm_stride_y, 0x4005) \
    X(ifm_stride_c, 0x4006) X(ofm_base0, 0x4010) X(ofm_base1, 0x4011) \
    X(ofm_base2, 0x4012) X(ofm_base3, 0x4013) X(ofm_stride_x, 0x4014) \
    X(ofm_stride_y, 0x4015) X(ofm_stride_c, 0x4016) X(weight_base, 0x4020) \
    X(weight_length, 0x4021) X(scale_base, 0x4022) X(scale_length, 0x4023) \
    X(ofm_scale, 0x4024) X(ifm_scale, 0x4025) X(ifm2_scale, 0x4026) \
    X(op_scalar, 0x4027) X(dma_src, 0x4030) X(dma_dst, 0x4031) \
    X(dma_len, 0x4032) X(dma_src_stride0, 0x4033) X(dma_src_stride1, 0x4034) \
    X(dma_dst_stride0, 0x4035) X(dma_dst_stride1, 0x4036) X(dma_idx, 0x4037) \
    X(dma_idx_max, 0x4038) X(dma_idx_skip1, 0x4039) X(ifm2_base0, 0x4080) \
    X(ifm2_base1, 0x4081) X(ifm2_base2, 0x4082) X(ifm2_base3, 0x4083) \
    X(ifm2_stride_x, 0x4084) X(ifm2_stride_y, 0x4085) X(ifm2_stride_c, 0x4086) \
    X(weight1_base, 0x4090) X(weight1_length, 0x4091) X(weight2_base, 0x4092) \
    X(weight2_length, 0x4093) X(weight3_base, 0x4094) X(weight3_length, 0x4095) \
    X(resize_x_step, 0x4096) X(resize_y_step, 0x4097) X(branch, 0x4100)
// clang-format on

namespace npuq::ethosu::u85 {

enum class code : int {
#define NPUQ_ENUMERATOR(name, value) name = (value),
    NPUQ_ETHOSU85_COMMANDS(NPUQ_ENUMERATOR)
#undef NPUQ_ENUMERATOR
};

/// Empty for a code that is no command.
constexpr std::string_view name_of(code c) {
    switch (c) {
#define NPUQ_CASE(name, value) \
    case code::name: return #name;
        NPUQ_ETHOSU85_COMMANDS(NPUQ_CASE)
#undef NPUQ_CASE
    }
    return {};
}

constexpr bool has_second_word(code c) { return (static_cast<int>(c) & 0x4000) != 0; }
constexpr bool sets_register(code c) { return static_cast<int>(c) >= 0x100 && c != code::branch; }

/// Registers are numbered densely by this.
constexpr int slot_of(code c) { return static_cast<int>(c) & 0x1ff; }
inline constexpr int register_slots = 0x200;

/// Ports and KERNEL_STRIDE are as on the Ethos-U55. Here `at_port` also serves the precision and zero point of IFM2.
using ethosu::at_port, ethosu::port;
namespace kernel_stride = ethosu::kernel_stride;

/// IFM_PRECISION, IFM2_PRECISION and OFM_PRECISION. A size is the logarithm of an element's bytes.
namespace precision {
inline constexpr field is_signed{0, 1}, ifm_size{2, 2}, nhcwb16{6, 2}, storage{14, 2};
inline constexpr field ofm_size{1, 2}, global_scale{8, 1}, reverse{9, 2}, transpose{11, 3};
}  // namespace precision

namespace acc_format {
inline constexpr field format{0, 2}, input{4, 2}, output_disabled{6, 1}, micro_block{8, 3};
}

/// `table` counts in units of the LUT's own size.
namespace activation {
inline constexpr field function{0, 5}, table{5, 3}, no_clamp{12, 1};
}

/// IFM_BROADCAST and IFM2_BROADCAST. `scalar` stands alone, and takes the value from OP_SCALAR.
namespace broadcast {
inline constexpr field height{0, 1}, width{1, 1}, depth{2, 1}, scalar{3, 1};
}

/// The parameter of OFM_SCALE, IFM_SCALE and IFM2_SCALE. The second word is a 31-bit multiplier. Double rounding
/// rounds first at bit 31 - `dbl_rnd`. An operand has only the first two rounding modes.
namespace scale {
inline constexpr field shift{0, 6}, dbl_rnd{6, 5}, round_mode{13, 3}, operand_round_mode{13, 1};
}

namespace weight_format {
inline constexpr field fast{0, 1}, sparse{4, 1};
}

/// RESIZE_X_STEP and RESIZE_Y_STEP: the quotient and remainder of d / n, and of (block - 1) d / n.
namespace resize_step {
inline constexpr field one_int{0, 4}, block_int{4, 11};    // in the parameter
inline constexpr field one_mod{0, 11}, block_mod{16, 11};  // in the second word
}  // namespace resize_step
inline constexpr field resize_offset{0, 12};  ///< signed

/// DMA_SRC_REGION and DMA_DST_REGION. Only the source's holds the dimensions, less one.
namespace dma_region {
inline constexpr field region{0, 3}, internal{8, 1}, stride_mode{9, 2}, indexed{11, 1};
}

/// The parameter of CONV.
inline constexpr field weights_ifm2{0, 1};

/// The 32 bytes before weights in the fast format: where its fields start, in bits.
namespace fast_header {
inline constexpr int bytes = 32;
inline constexpr int raw = 0, two_bit_indices = 1, raw_offset = 104, palette = 112;
inline constexpr int palette_entries = 16, entry_bits = 9;
}  // namespace fast_header

enum class pooling_mode : int { max, average, reduce_sum, sum, none, min, argmax_x, argmax_y };
enum class resize_mode : int { bilinear, replicate, nearest };

/// Arm calls the logical operations AND, OR, XOR and NOT, which C++ reserves.
enum class elementwise_mode : int {
    mul = 0,
    add = 1,
    sub = 2,
    min = 3,
    max = 4,
    leaky_relu = 5,
    abs = 6,
    clz = 7,
    shr = 8,
    shl = 9,
    lsr = 10,
    div = 11,
    cmp_eq = 16,
    cmp_ne = 17,
    cmp_ge = 18,
    cmp_gt = 19,
    bit_and = 33,
    bit_or = 34,
    bit_xor = 35,
    bit_not = 36,
    and_not = 42,
};

enum class rounding_mode : int {
    double_symmetric,
    natural,
    double_asymmetric,
    symmetric,
    truncate_to_zero,
    truncate_to_lower
};
enum class upscale_mode : int { none, nearest, zeros };
enum class accumulator_format : int { int32, int48 };
enum class accumulator_input : int { reset, keep, ifm2 };
enum class micro_block_code : int { u1x1, u1x2, u1x4, u2x2, u2x4, u4x4 };

/// With `chained`, the REGION register holds the number of a chain buffer. `none` is a scalar, or no output.
enum class storage_mode : int { tile2x2, tile3x1, chained, none };

/// The axes of the computed OFM that become height, width and depth in memory.
enum class transposition : int { hwc = 0, whc = 1, hcw = 2, wch = 3, chw = 6, cwh = 7 };
enum class reversal : int { none, height, width, depth };

enum class activation_function : int {
    none = 0,
    lut_u8_u8 = 1,
    lut_s8_s8 = 4,
    lut_s8_s16 = 5,
    lut_s8_s32 = 7,
    lut_s16_s16 = 8,
    lut_s16_s32 = 9,
    tanh = 10,
    sigmoid = 11
};

/// DMA_DST_REGION for the memory that holds LUTs.
inline constexpr int lut_region = 0x103;

/// The id word of a payload: version 2.0.0 of the architecture, and product 7.
inline constexpr u32 architecture = 0x20007000;

/// These registers of IFM and IFM2, and OFM_PRECISION, must be set again for each operation of a chain, and for the
/// operation after one.
inline constexpr code input_registers_lost_in_chains[] = {
    code::ifm_precision, code::ifm_zero_point, code::ifm_region,    code::ifm_base0,      code::ifm_base1,
    code::ifm_base2,     code::ifm_base3,      code::ifm_width0_m1, code::ifm_height0_m1, code::ifm_height1_m1,
    code::ifm_stride_x,  code::ifm_stride_y,   code::ifm_stride_c};

constexpr bool is_lost_in_chains(code c) {
    for (const code lost : input_registers_lost_in_chains)
        if (c == lost || c == at_port(lost, port::ifm2)) return true;
    return c == code::ofm_precision;
}

}  // namespace npuq::ethosu::u85

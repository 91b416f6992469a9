#pragma once

#include <npuq/backends/ethosu/modes.hpp>
#include <npuq/backends/ethosu/payload.hpp>
#include <npuq/base/bytes.hpp>

#include <type_traits>

// The command set of Ethos-U55 and U65, by Arm's names. A command is one word: its code, then a 16-bit parameter.
// Codes from 0x4000 take a second word. A suffix "m1" means that the register holds its value minus one.
// clang-format off
#define NPUQ_ETHOSU_COMMANDS(X) \
    X(stop, 0x000) X(irq, 0x001) X(conv, 0x002) \
    X(depthwise, 0x003) X(pool, 0x005) X(elementwise, 0x006) \
    X(dma_start, 0x010) X(dma_wait, 0x011) X(kernel_wait, 0x012) \
    X(ifm_pad_top, 0x100) X(ifm_pad_left, 0x101) X(ifm_pad_right, 0x102) \
    X(ifm_pad_bottom, 0x103) X(ifm_depth_m1, 0x104) X(ifm_precision, 0x105) \
    X(ifm_upscale, 0x107) X(ifm_zero_point, 0x109) X(ifm_width0_m1, 0x10a) \
    X(ifm_height0_m1, 0x10b) X(ifm_height1_m1, 0x10c) X(ifm_ib_end, 0x10d) \
    X(ifm_region, 0x10f) X(ofm_width_m1, 0x111) X(ofm_height_m1, 0x112) \
    X(ofm_depth_m1, 0x113) X(ofm_precision, 0x114) X(ofm_blk_width_m1, 0x115) \
    X(ofm_blk_height_m1, 0x116) X(ofm_blk_depth_m1, 0x117) X(ofm_zero_point, 0x118) \
    X(ofm_width0_m1, 0x11a) X(ofm_height0_m1, 0x11b) X(ofm_height1_m1, 0x11c) \
    X(ofm_region, 0x11f) X(kernel_width_m1, 0x120) X(kernel_height_m1, 0x121) \
    X(kernel_stride, 0x122) X(parallel_mode, 0x123) X(acc_format, 0x124) \
    X(activation, 0x125) X(activation_min, 0x126) X(activation_max, 0x127) \
    X(weight_region, 0x128) X(scale_region, 0x129) X(ab_start, 0x12d) \
    X(blockdep, 0x12f) X(dma_src_region, 0x130) X(dma_dst_region, 0x131) \
    X(ifm2_broadcast, 0x180) X(ifm2_scalar, 0x181) X(ifm2_precision, 0x185) \
    X(ifm2_zero_point, 0x189) X(ifm2_width0_m1, 0x18a) X(ifm2_height0_m1, 0x18b) \
    X(ifm2_height1_m1, 0x18c) X(ifm2_ib_start, 0x18d) X(ifm2_region, 0x18f) \
    X(ifm_base0, 0x4000) X(ifm_base1, 0x4001) X(ifm_base2, 0x4002) \
    X(ifm_base3, 0x4003) X(ifm_stride_x, 0x4004) X(ifm_stride_y, 0x4005) \
    X(ifm_stride_c, 0x4006) X(ofm_base0, 0x4010) X(ofm_base1, 0x4011) \
    X(ofm_base2, 0x4012) X(ofm_base3, 0x4013) X(ofm_stride_x, 0x4014) \
    X(ofm_stride_y, 0x4015) X(ofm_stride_c, 0x4016) X(weight_base, 0x4020) \
    X(weight_length, 0x4021) X(scale_base, 0x4022) X(scale_length, 0x4023) \
    X(ofm_scale, 0x4024) X(opa_scale, 0x4025) X(opb_scale, 0x4026) \
    X(dma_src, 0x4030) X(dma_dst, 0x4031) X(dma_len, 0x4032) \
    X(ifm2_base0, 0x4080) X(ifm2_base1, 0x4081) X(ifm2_base2, 0x4082) \
    X(ifm2_base3, 0x4083) X(ifm2_stride_x, 0x4084) X(ifm2_stride_y, 0x4085) \
    X(ifm2_stride_c, 0x4086) X(weight1_base, 0x4090) X(weight1_length, 0x4091) \
    X(scale1_base, 0x4092) X(scale1_length, 0x4093)
// clang-format on

namespace npuq::ethosu {

enum class code : int {
#define NPUQ_ENUMERATOR(name, value) name = (value),
    NPUQ_ETHOSU_COMMANDS(NPUQ_ENUMERATOR)
#undef NPUQ_ENUMERATOR
};

constexpr bool has_second_word(code c) { return (static_cast<int>(c) & 0x4000) != 0; }
constexpr bool sets_register(code c) { return static_cast<int>(c) >= 0x100; }

/// Registers are numbered densely by this.
constexpr int slot_of(code c) { return static_cast<int>(c) & 0x1ff; }
inline constexpr int register_slots = 0x200;

/// The enumeration of one generation's commands.
template <class T>
concept command_code = std::is_enum_v<T> && requires { has_second_word(T::stop); };

/// The three feature maps have the same registers, at these distances from those of the first input.
enum class port : int { ifm = 0, ofm = 0x10, ifm2 = 0x80 };

/// For base, stride, tile and region registers. Precision and zero point break the pattern.
template <command_code Code>
constexpr Code at_port(Code ifm_register, port p, int tile = 0) {
    return static_cast<Code>(static_cast<int>(ifm_register) + static_cast<int>(p) + tile);
}

/// A range of bits in a parameter.
struct field {
    int shift;
    int width;

    constexpr int operator()(auto value) const { return (static_cast<int>(value) & ((1 << width) - 1)) << shift; }
    constexpr int of(i64 parameter) const { return static_cast<int>(parameter >> shift & ((1 << width) - 1)); }
};

/// The fields of the words in which a payload addresses the driver. A stream's length in words is split in two.
namespace driver_word {
inline constexpr field action{.shift = 0, .width = 8};
inline constexpr field length_high{.shift = 8, .width = 8};
inline constexpr field length_low{.shift = 16, .width = 16};
inline constexpr field major_and_minor_version{.shift = 20, .width = 12};

constexpr int stream_bytes(u32 word) { return 4 * (length_high.of(word) << 16 | length_low.of(word)); }
}  // namespace driver_word

namespace precision {
inline constexpr field is_signed{0, 1}, output_size{1, 2}, input_size{2, 2}, bricks{6, 2}, operand_scaling{8, 2},
    global_scale{8, 1}, rounding{14, 2};
}
namespace kernel_stride {
inline constexpr field x_low{0, 1}, y_low{1, 1}, part_kernel{2, 1}, dilate_x{3, 1}, dilate_y{4, 1},
    small_sub_kernels{5, 1}, x_high{6, 1}, y_high{9, 1};
}
namespace activation_word {
inline constexpr field function{0, 5}, range{12, 3};
inline constexpr int none = 0, tanh = 3, sigmoid = 4, first_table = 16;
inline constexpr int output_range = 0, uint8_range = 2, int8_range = 3, int16_range = 5;
}  // namespace activation_word
namespace broadcast {
inline constexpr field height{0, 1}, width{1, 1}, depth{2, 1}, reversed{6, 1}, scalar{7, 1};
}

}  // namespace npuq::ethosu

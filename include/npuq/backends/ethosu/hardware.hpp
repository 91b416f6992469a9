#pragma once

#include <npuq/base/integer.hpp>

#include <string_view>

namespace npuq::ethosu {

/// Height, width and depth of a feature map or a block.
struct volume {
    int height = 1;
    int width = 1;
    int depth = 1;

    constexpr i64 elements() const { return i64{height} * width * depth; }
    friend constexpr bool operator==(const volume&, const volume&) = default;
};

/// One configuration of the NPU. Sizes are for one core.
struct hardware {
    std::string_view name;
    int product = 0;  ///< 0 for Ethos-U55, 1 for Ethos-U65
    int macs = 0;
    int cores = 1;
    int banks = 0;  ///< of SHRAM, the NPU's internal memory
    volume micro_block{};
    int input_granule = 0;       ///< banks; for 8- and 16-bit input
    int wide_input_granule = 0;  ///< for 32-bit input
    int accumulator_granule = 0;
    int wide_accumulator_granule = 0;  ///< for 40-bit accumulators
    int dmas_in_flight = 1;

    constexpr int bus_bytes() const { return product == 0 ? 8 : 16; }

    /// With 16 banks the lookup tables have no room of their own, and operations without a table overwrite them.
    constexpr bool tables_share_banks() const { return banks == 16; }

    /// The word by which the driver recognises the configuration.
    constexpr u32 configuration_word() const {
        return static_cast<u32>((bits_in(static_cast<u64>(macs) * static_cast<u64>(cores)) - 1) | banks * cores << 8 |
                                product << 28);
    }

    /// Whether the driver would run a stream with this word. It ignores the size of SHRAM.
    constexpr bool accepts(u32 word) const { return ((word ^ configuration_word()) & ~u32{0xff00}) == 0; }
};

inline constexpr hardware configurations[] = {
    {"ethos-u55-32", 0, 32, 1, 16, {1, 1, 4}, 2, 4, 4, 4, 1},
    {"ethos-u55-64", 0, 64, 1, 16, {1, 1, 8}, 2, 4, 4, 8, 1},
    {"ethos-u55-128", 0, 128, 1, 24, {1, 2, 8}, 4, 8, 8, 12, 1},
    {"ethos-u55-256", 0, 256, 1, 48, {2, 2, 8}, 8, 16, 16, 20, 1},
    {"ethos-u65-256", 1, 256, 1, 48, {2, 2, 8}, 8, 16, 16, 20, 2},
    {"ethos-u65-512", 1, 256, 2, 48, {2, 2, 8}, 8, 16, 16, 20, 2},
};

inline constexpr int bank_bytes = 1024;
inline constexpr int output_banks = 2;  ///< the first banks of SHRAM
inline constexpr int table_banks = 2;   ///< the last
inline constexpr int table_slot_bytes = 256;
inline constexpr int kernels_in_flight = 2;
inline constexpr int largest_block_dependency = 3;
inline constexpr int sub_kernel_size = 8;  ///< larger kernels run in pieces of this height and width
inline constexpr int brick_depth = 16;
inline constexpr volume largest_block{32, 64, 128};
inline constexpr int largest_weight_sum = 127 * 65536;
inline constexpr int scale_record_bytes = 10;
inline constexpr int largest_stream_bytes = 1 << 24;

}  // namespace npuq::ethosu

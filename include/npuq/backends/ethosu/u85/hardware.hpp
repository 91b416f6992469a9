#pragma once

#include <npuq/backends/ethosu/hardware.hpp>
#include <npuq/backends/ethosu/u85/registers.hpp>
#include <npuq/base/integer.hpp>
#include <npuq/base/small_list.hpp>

#include <string_view>

namespace npuq::ethosu::u85 {

/// The part of the OFM that the multipliers work on at once.
struct micro_block {
    micro_block_code name = micro_block_code::u1x1;  ///< in ACC_FORMAT
    volume shape{};

    /// The IFM buffer is filled in whole units of height x width x bytes. These are the units for pixels of up to 16
    /// bytes, of up to 32, and of more.
    volume ifm_units[3]{};

    /// The one that is meant for depthwise convolutions and pools, where a configuration has such a one.
    bool for_pools = false;

    constexpr volume ifm_unit(int pixel_bytes) const {
        return ifm_units[pixel_bytes <= 16 ? 0 : pixel_bytes <= 32 ? 1 : 2];
    }
};

/// One configuration of the NPU. Its buffers are fixed: there is no SHRAM to divide.
struct hardware {
    static constexpr int product = 2;

    std::string_view name;
    int macs = 0;
    int decoders = 1;  ///< of weights in the standard format; each has a stream of its own
    int sram_ports = 2;
    int external_ports = 1;
    int ifm_buffer_bytes = 0;
    int accumulator_bytes = 0;
    int ofm_buffer_bytes = 0;
    int chain_buffer_bytes = 0;
    small_list<micro_block, 3> micro_blocks{};

    /// Of the ports to SRAM together. Each is 128 bits wide.
    constexpr int bus_bytes() const { return port_bytes * sram_ports; }
    static constexpr int port_bytes = 16;

    /// The word by which the driver recognises the configuration.
    constexpr u32 configuration_word() const {
        const auto log2 = [](int count) { return bits_in(static_cast<u64>(count)) - 1; };
        return static_cast<u32>(macs_field(log2(macs)) | version_field(1) | sram_ports_field(log2(sram_ports)) |
                                external_ports_field(log2(external_ports)) | decoders_field(log2(decoders)) |
                                product_field(product));
    }

    /// Whether the driver would run a stream with this word. It ignores the number of decoders.
    constexpr bool accepts(u32 word) const {
        return ((word ^ configuration_word()) & ~static_cast<u32>(decoders_field(-1))) == 0;
    }

    static constexpr field macs_field{0, 4}, version_field{4, 4}, sram_ports_field{8, 2}, external_ports_field{10, 1},
        decoders_field{12, 2}, product_field{28, 4};
};

// clang-format off
inline constexpr hardware configurations[] = {
    {.name = "ethos-u85-128", .macs = 128, .decoders = 1, .sram_ports = 2, .external_ports = 1,
     .ifm_buffer_bytes = 8192, .accumulator_bytes = 8192, .ofm_buffer_bytes = 2048, .chain_buffer_bytes = 768,
     .micro_blocks = {{micro_block_code::u1x2, {1, 2, 8}, {{1, 2, 16}, {1, 1, 32}, {1, 1, 32}}},
                      {micro_block_code::u1x1, {1, 1, 16}, {{1, 2, 16}, {1, 1, 32}, {1, 1, 32}}, true}}},
    {.name = "ethos-u85-256", .macs = 256, .decoders = 1, .sram_ports = 2, .external_ports = 1,
     .ifm_buffer_bytes = 16384, .accumulator_bytes = 16384, .ofm_buffer_bytes = 2048, .chain_buffer_bytes = 1536,
     .micro_blocks = {{micro_block_code::u2x2, {2, 2, 8}, {{2, 2, 16}, {1, 2, 32}, {1, 1, 64}}},
                      {micro_block_code::u1x4, {1, 4, 8}, {{1, 4, 16}, {1, 2, 32}, {1, 1, 64}}},
                      {micro_block_code::u1x2, {1, 2, 16}, {{2, 2, 16}, {1, 2, 32}, {1, 1, 64}}, true}}},
    {.name = "ethos-u85-512", .macs = 512, .decoders = 2, .sram_ports = 2, .external_ports = 1,
     .ifm_buffer_bytes = 16384, .accumulator_bytes = 32768, .ofm_buffer_bytes = 4096, .chain_buffer_bytes = 3072,
     .micro_blocks = {{micro_block_code::u2x2, {2, 2, 16}, {{2, 2, 16}, {1, 2, 32}, {1, 1, 64}}},
                      {micro_block_code::u1x4, {1, 4, 16}, {{1, 4, 16}, {1, 2, 32}, {1, 1, 64}}}}},
    {.name = "ethos-u85-1024", .macs = 1024, .decoders = 4, .sram_ports = 2, .external_ports = 2,
     .ifm_buffer_bytes = 16384, .accumulator_bytes = 65536, .ofm_buffer_bytes = 4096, .chain_buffer_bytes = 6144,
     .micro_blocks = {{micro_block_code::u2x2, {2, 2, 32}, {{2, 4, 16}, {2, 2, 32}, {1, 2, 64}}},
                      {micro_block_code::u1x4, {1, 4, 32}, {{2, 4, 16}, {1, 4, 32}, {1, 2, 64}}},
                      {micro_block_code::u2x4, {2, 4, 16}, {{2, 4, 16}, {2, 2, 32}, {1, 2, 64}}, true}}},
    {.name = "ethos-u85-2048", .macs = 2048, .decoders = 4, .sram_ports = 4, .external_ports = 2,
     .ifm_buffer_bytes = 32768, .accumulator_bytes = 131072, .ofm_buffer_bytes = 8192, .chain_buffer_bytes = 12288,
     .micro_blocks = {{micro_block_code::u2x2, {2, 2, 64}, {{4, 4, 16}, {2, 4, 32}, {2, 2, 64}}},
                      {micro_block_code::u1x4, {1, 4, 64}, {{4, 4, 16}, {2, 4, 32}, {1, 4, 64}}},
                      {micro_block_code::u4x4, {4, 4, 16}, {{4, 4, 16}, {2, 4, 32}, {2, 2, 64}}, true}}},
};
// clang-format on

/// The extents or coordinates of a computed OFM, in the order of memory.
constexpr volume transposed(volume v, transposition order) {
    using enum transposition;
    switch (order) {
    case hwc: break;
    case whc: return {v.width, v.height, v.depth};
    case hcw: return {v.height, v.depth, v.width};
    case wch: return {v.width, v.depth, v.height};
    case chw: return {v.depth, v.height, v.width};
    case cwh: return {v.depth, v.width, v.height};
    }
    return v;
}

inline constexpr int max_decoders = 4;
inline constexpr int lut_memory_bytes = 2048;
inline constexpr int dmas_in_flight = 4;
inline constexpr int largest_block_dependency = 7;
inline constexpr volume largest_block{128, 128, 1024};  ///< after transposition
inline constexpr int accumulator_depth_granule = 16;
inline constexpr int chain_buffer_slots = 6;  ///< a broadcast operand, or a row that RESIZE reads, must fit in one
inline constexpr int longest_chain = 4;
inline constexpr int chain_buffers = 3;
inline constexpr int max_chain_inputs = 3;  ///< from memory

/// Limits on the sum of one channel's absolute weights.
inline constexpr int largest_weight_sum = 127 * 65536;
inline constexpr int largest_weight_sum_for_16_bits = 2130706432;

}  // namespace npuq::ethosu::u85

#pragma once

#include <npuq/backends/ethosu/hardware.hpp>
#include <npuq/backends/ethosu/u85/hardware.hpp>

#include <array>

// An NPU index names one configuration of any generation. It counts through `ethosu::configurations`, which are those
// of the Ethos-U55 and U65, and then through `u85::configurations`.
namespace npuq::ethosu {

inline constexpr int first_u85 = std::ssize(configurations);
inline constexpr int npu_count = first_u85 + std::ssize(u85::configurations);

constexpr bool is_u85(int npu) { return npu >= first_u85; }

/// Returns `use(configuration)`, whose argument is an `ethosu::hardware` or a `u85::hardware`.
constexpr decltype(auto) with_configuration(int npu, auto&& use) {
    if (is_u85(npu)) return use(u85::configurations[npu - first_u85]);
    return use(configurations[npu]);
}

/// The same for an index that is known at compile time.
template <int Npu>
constexpr const auto& configuration_of() {
    if constexpr (is_u85(Npu)) return u85::configurations[Npu - first_u85];
    else return configurations[Npu];
}

/// As Vela spells it: "ethos-u55-128".
constexpr std::string_view npu_name(int npu) {
    return is_u85(npu) ? u85::configurations[npu - first_u85].name : configurations[npu].name;
}

/// In all its cores.
constexpr int multipliers_of(int npu) {
    return is_u85(npu) ? u85::configurations[npu - first_u85].macs
                       : configurations[npu].macs * configurations[npu].cores;
}

namespace payload {

/// The id word of the architecture follows the magic word, the first action and the configuration word.
constexpr bool is_for_u85(byte_view bytes) {
    constexpr int architecture_at = 12;
    constexpr field major_version{.shift = 28, .width = 4};
    return bytes.size >= architecture_at + 4 &&
           major_version.of(bytes.load<u32>(architecture_at)) == major_version.of(u85::architecture);
}

/// Whether the commands of a payload name the fast memory. The codes that this looks for are the same in both
/// generations, and those that only the Ethos-U85 has never stand in another's stream.
constexpr bool uses_fast_memory(byte_view bytes) {
    using enum u85::code;
    // The REGION register of a chained feature map holds no region, so those are judged when a kernel starts.
    struct feature_map {
        u85::code region_register, precision_register;
        bool names_fast = false, in_memory = true;
    };
    feature_map maps[] = {{ifm_region, ifm_precision}, {ifm2_region, ifm2_precision}, {ofm_region, ofm_precision}};
    const bool has_chains = is_for_u85(bytes);
    for (int at = header_bytes; at + 4 <= bytes.size; at += 4) {
        const auto what = static_cast<u85::code>(bytes.load<u16>(at));
        const int parameter = bytes.load<u16>(at + 2);
        const bool names_fast = u85::dma_region::region.of(parameter) == fast_region;
        for (const u85::code c : {weight_region, scale_region, dma_src_region, dma_dst_region, dma_idx_region})
            if (what == c && names_fast) return true;
        const bool starts_kernel = what >= conv && what <= resize;
        for (feature_map& map : maps) {
            if (what == map.region_register) map.names_fast = names_fast;
            if (what == map.precision_register && has_chains)
                map.in_memory = u85::precision::storage.of(parameter) < static_cast<int>(u85::storage_mode::chained);
            if (starts_kernel && map.names_fast && map.in_memory) return true;
        }
        if (has_second_word(what)) at += 4;
    }
    return false;
}

}  // namespace payload

}  // namespace npuq::ethosu

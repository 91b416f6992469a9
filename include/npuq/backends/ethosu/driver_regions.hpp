#pragma once

#include <npuq/backends/ethosu/payload.hpp>
#include <npuq/base/cache.hpp>
#include <npuq/base/device.hpp>

namespace npuq::ethosu {

/// A job's regions as Arm's driver takes them. The driver keeps pointers to both arrays until the job ends. It gives
/// every entry to the board's cache hooks: to one that cleans before the job, and to one that invalidates after it.
/// Invalidating drops all of a line, with whatever the CPU has written to a neighbour while the NPU ran.
struct region_table {
    std::uint64_t bases[job::most_regions];
    std::size_t sizes[job::most_regions];
    int count;

    /// Lists the regions, and cleans all that the NPU will read. It comes before any refusal, because a model calls its
    /// constants new only once.
    template <data_cache Cache>
    NPUQ_PER_ISA status prepare(const job& work) {
        constexpr std::uintptr_t npu_alignment = 16;
        if (work.new_constants) Cache::clean(work.payload);
        auto all_addresses = reinterpret_cast<std::uintptr_t>(work.payload.data());
        count = work.region_count();
        for (int i = 0; i < count; ++i) {
            const std::span<const std::byte> bytes = work.region(i);
            if (i != constant_region || work.new_constants) Cache::clean(bytes);
            // An empty region may have a null address, which tells the hooks to work on the whole cache.
            const auto address = reinterpret_cast<std::uintptr_t>(bytes.empty() ? work.arena.data() : bytes.data());
            bases[i] = address;
            sizes[i] = bytes.size();
            all_addresses |= address;
        }
        if (all_addresses % npu_alignment != 0) return status::not_started("a buffer must be aligned to 16 bytes");
        return {};
    }

    /// Leaves only the arena and the state, which own their lines and are all that the CPU reads back. The addresses
    /// change too, since a hook may round an empty range out to a line. So the NPU must have started.
    NPUQ_PER_ISA void keep_only_results() {
        for (int i = 0; i < count; ++i) {
            if (i == arena_region || i == state_region) continue;
            bases[i] = bases[arena_region];
            sizes[i] = 0;
        }
    }

    template <data_cache Cache>
    NPUQ_PER_ISA void invalidate_results() const {
        Cache::invalidate(region(arena_region));
        Cache::invalidate(region(state_region));
    }

    NPUQ_PER_ISA std::span<const std::byte> region(int index) const {
        const auto address = static_cast<std::uintptr_t>(bases[index]);
        return {reinterpret_cast<const std::byte*>(address), sizes[index]};  // NOLINT(*-int-to-ptr)
    }
};

/// The result when `ethosu_reserve_driver` has no NPU to give.
inline constexpr status no_driver = status::not_started("there is no NPU: call ethosu_init first");

}  // namespace npuq::ethosu

#pragma once

#include <npuq/backends/ethosu/driver_regions.hpp>

#include <ethosu_driver.h>

namespace npuq {

/// The smallest device for Arm's core driver. It waits its turn, runs a job and releases the NPU. It calls only
/// `ethosu_reserve_driver`, `ethosu_invoke_v3` and `ethosu_release_driver`, and reads no field of the driver.
template <data_cache Cache = native_cache>
class blocking_driver {
  public:
    status invoke(const job& work) const {
        ethosu::region_table table;
        if (const status result = table.prepare<Cache>(work); !result) return result;
        if (!keep_hooks_from_neighbours(table))
            return status::not_started("an input must own its 32-byte cache lines: align it, or use core_driver");

        ethosu_driver* const npu = ethosu_reserve_driver();
        if (npu == nullptr) return ethosu::no_driver;
        const int error = ethosu_invoke_v3(npu, work.payload.data(), static_cast<int>(work.payload.size()), table.bases,
                                           table.sizes, table.count, nullptr);
        ethosu_release_driver(npu);
        table.invalidate_results<Cache>();
        // The driver gives one code for a refusal and for a fault, so the state may have changed.
        return error == 0 ? status{} : status::failure("the job failed or was refused: see the driver's log");
    }

  private:
    /// One call shows the same table to both cache hooks. What `Cache` has cleaned is listed as empty, which covers no
    /// line if it starts on one. Without a `Cache` the hooks do the cleaning, so an input must end with a line too.
    static bool keep_hooks_from_neighbours(ethosu::region_table& table) {
        constexpr bool cleaned = !std::same_as<Cache, no_cache>;
        if (cleaned) table.sizes[ethosu::constant_region] = 0;
        for (int i = job::first_input_region; i < table.count; ++i) {
            if (cleaned) table.sizes[i] = 0;
            if ((table.bases[i] | table.sizes[i]) % cache_line_bytes != 0) return false;
        }
        return true;
    }
};

}  // namespace npuq

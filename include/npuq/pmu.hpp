#pragma once

#include <npuq/core_driver.hpp>

#include <pmu_ethosu.h>

#include <utility>

// Measures jobs with the NPU's performance monitoring unit (PMU), through Arm's core driver.
//
// The driver's header names the events of one product, which its macro ETHOSU55, ETHOSU65 or ETHOSU85 selects.
namespace npuq {

/// What the PMU has counted, summed over some jobs.
struct npu_counts {
    /// A beat is one transfer on a port: up to 8 bytes on the Ethos-U55, and up to 16 on the U65 and the U85.
    struct beats {
        u64 read = 0, written = 0;
    };

    u32 jobs = 0;
    u64 cycles = 0;  ///< of the NPU's clock, from when it became active until it was idle again
    beats sram;      ///< on AXI0, or on all SRAM ports of an Ethos-U85
    beats external;  ///< on AXI1, or on all its EXT ports
};

/// A `job_monitor` that sets the PMU up for each job, and adds up the counts of those that succeed.
class pmu {
  public:
    /// Returns the counts since the last call. No job of this device may end during the call.
    npu_counts take_counts() { return std::exchange(counts_, {}); }

    static void before_job(ethosu_driver& npu) {
        // This comes first, because it powers the NPU up, which resets it. The counters keep their values for as long
        // as the PMU holds the power.
        ETHOSU_PMU_Enable(&npu);
        ETHOSU_PMU_PMCCNTR_CFG_Set_Stop_Event(&npu, ETHOSU_PMU_NPU_IDLE);
        ETHOSU_PMU_PMCCNTR_CFG_Set_Start_Event(&npu, ETHOSU_PMU_NPU_ACTIVE);
        for (u32 counter = 0; counter < counters; ++counter) ETHOSU_PMU_Set_EVTYPER(&npu, counter, events[counter]);
        ETHOSU_PMU_CNTR_Enable(&npu, ETHOSU_PMU_CCNT_Msk | ((1U << counters) - 1));
        ETHOSU_PMU_CYCCNT_Reset(&npu);
        ETHOSU_PMU_EVCNTR_ALL_Reset(&npu);
    }

    /// After a failure the driver has reset the NPU, and the counters with it.
    void after_job(ethosu_driver& npu, bool succeeded) {
        if (succeeded) {
            ++counts_.jobs;
            counts_.cycles += ETHOSU_PMU_Get_CCNTR(&npu);
            counts_.sram.read += ETHOSU_PMU_Get_EVCNTR(&npu, sram_reads);
            counts_.sram.written += ETHOSU_PMU_Get_EVCNTR(&npu, sram_writes);
            counts_.external.read += ETHOSU_PMU_Get_EVCNTR(&npu, external_reads);
            counts_.external.written += ETHOSU_PMU_Get_EVCNTR(&npu, external_writes);
        }
        ETHOSU_PMU_Disable(&npu);
    }

  private:
    /// Every Ethos-U has at least four event counters.
    enum : u32 { sram_reads, sram_writes, external_reads, external_writes, counters };

    static constexpr ethosu_pmu_event_type events[counters] = {
#ifdef ETHOSU85
        ETHOSU_PMU_SRAM_RD_DATA_BEAT_RECEIVED, ETHOSU_PMU_SRAM_WR_DATA_BEAT_WRITTEN,
        ETHOSU_PMU_EXT_RD_DATA_BEAT_RECEIVED, ETHOSU_PMU_EXT_WR_DATA_BEAT_WRITTEN
#else
        ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED, ETHOSU_PMU_AXI0_WR_DATA_BEAT_WRITTEN,
        ETHOSU_PMU_AXI1_RD_DATA_BEAT_RECEIVED, ETHOSU_PMU_AXI1_WR_DATA_BEAT_WRITTEN
#endif
    };

    npu_counts counts_;
};

/// A `core_driver` that also has `take_counts()`.
template <npu_target Target, data_cache Cache = native_cache>
using counting_driver = core_driver<Target, Cache, pmu>;

}  // namespace npuq

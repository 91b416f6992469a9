#pragma once

// The part of the double that stands for the driver's interface to the performance monitoring unit (PMU).

#include "ethosu_driver.h"

#define ETHOSU_PMU_NCOUNTERS 4
#define ETHOSU_PMU_CCNT_Msk (1UL << 31)

extern "C" {

/// As in Arm's driver, the macro ETHOSU85 selects the names of the Ethos-U85.
enum ethosu_pmu_event_type {
    ETHOSU_PMU_NO_EVENT,
    ETHOSU_PMU_NPU_IDLE,
    ETHOSU_PMU_NPU_ACTIVE,
#ifdef ETHOSU85
    ETHOSU_PMU_SRAM_RD_DATA_BEAT_RECEIVED,
    ETHOSU_PMU_SRAM_WR_DATA_BEAT_WRITTEN,
    ETHOSU_PMU_EXT_RD_DATA_BEAT_RECEIVED,
    ETHOSU_PMU_EXT_WR_DATA_BEAT_WRITTEN,
#else
    ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED,
    ETHOSU_PMU_AXI0_WR_DATA_BEAT_WRITTEN,
    ETHOSU_PMU_AXI1_RD_DATA_BEAT_RECEIVED,
    ETHOSU_PMU_AXI1_WR_DATA_BEAT_WRITTEN,
#endif
};

void ETHOSU_PMU_Enable(ethosu_driver* drv);
void ETHOSU_PMU_Disable(ethosu_driver* drv);
void ETHOSU_PMU_Set_EVTYPER(ethosu_driver* drv, std::uint32_t num, ethosu_pmu_event_type type);
void ETHOSU_PMU_PMCCNTR_CFG_Set_Start_Event(ethosu_driver* drv, ethosu_pmu_event_type start_event);
void ETHOSU_PMU_PMCCNTR_CFG_Set_Stop_Event(ethosu_driver* drv, ethosu_pmu_event_type stop_event);
void ETHOSU_PMU_CYCCNT_Reset(ethosu_driver* drv);
void ETHOSU_PMU_EVCNTR_ALL_Reset(ethosu_driver* drv);
void ETHOSU_PMU_CNTR_Enable(ethosu_driver* drv, std::uint32_t mask);
std::uint64_t ETHOSU_PMU_Get_CCNTR(ethosu_driver* drv);
std::uint32_t ETHOSU_PMU_Get_EVCNTR(ethosu_driver* drv, std::uint32_t num);
}

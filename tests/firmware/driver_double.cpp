#include <ethosu_driver.h>
#include <pmu_ethosu.h>

#include <npuq/simulator/any_machine.hpp>

#include <atomic>

using namespace npuq;

#ifdef DRIVER_22_05
struct ethosu_device {
    volatile NPU_REG* reg;
};
#endif

namespace {

constexpr u32 end_reached = 1U << 5;

constinit NPU_REG u55_128{.configuration = 2};

#ifdef DRIVER_22_05
constexpr bool reset_succeeded = true;
constinit ethosu_device board_device{&u55_128};
constinit ethosu_driver board_driver{.dev = &board_device};
volatile NPU_REG& registers_of(const ethosu_driver* drv) { return *drv->dev->reg; }
#else
constexpr int reset_succeeded = 0;
constinit ethosu_driver board_driver{.dev = {&u55_128}};
volatile NPU_REG& registers_of(const ethosu_driver* drv) { return *drv->dev.reg; }
#endif

int npu_of(const ethosu_driver* drv) { return registers_of(drv).configuration; }

bool accepts(const ethosu_driver* drv, u32 word) {
    return ethosu::with_configuration(npu_of(drv), [&](const auto& npu) { return npu.accepts(word); });
}

void for_regions(const ethosu_driver* drv, void (*hook)(std::uintptr_t, std::size_t)) {
    for (int i = 0; hook != nullptr && i < drv->job.num_base_addr; ++i)
        hook(static_cast<std::uintptr_t>(drv->job.base_addr[i]), drv->job.base_addr_size[i]);
}

bool simulate(const ethosu_driver* drv) {
    const volatile NPU_REG& npu = registers_of(drv);
    const auto at = [&](u64 address, std::size_t size) {
        // NOLINTNEXTLINE(*-int-to-ptr)
        return std::span{reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address + npu.remapping)), size};
    };
    // The NPU knows no sizes, so a region that is listed as empty may be read all the same.
    constexpr std::size_t unknown_size = 1 << 24;
    const auto region = [&](int i) {
        if (i >= drv->job.num_base_addr) return std::span<std::byte>{};
        const bool read_only = i == ethosu::constant_region || i > ethosu::state_region;
        return at(npu.bases[i], read_only && npu.sizes[i] == 0 ? unknown_size : npu.sizes[i]);
    };
    const job work{.payload = at(reinterpret_cast<std::uintptr_t>(drv->job.custom_data_ptr),
                                 static_cast<std::size_t>(drv->job.custom_data_size)),
                   .constants = region(0),
                   .arena = region(1),
                   .fast_memory = region(2),
                   .state = region(3),
                   .inputs = {region(4), region(5), region(6), region(7)}};
    return static_cast<bool>(simulation::any_machine{npu_of(drv)}.invoke(work));
}

void clear_pmu(ethosu_driver* drv) {
    volatile NPU_REG& npu = registers_of(drv);
    npu.counts = false;
    npu.enabled_counters = 0;
    npu.start_event = 0;
    npu.stop_event = 0;
    for (volatile int& event : npu.events) event = 0;
    ETHOSU_PMU_CYCCNT_Reset(drv);
    ETHOSU_PMU_EVCNTR_ALL_Reset(drv);
}

/// A job has as many events of a kind as that kind's number. It takes a cycle for each byte of its payload, and the
/// driver's work around it takes more.
void count_job(const ethosu_driver* drv) {
    constexpr u64 idle_cycles = 5000;
    volatile NPU_REG& npu = registers_of(drv);
    if (!npu.counts) return;
    const bool only_active = npu.start_event == ETHOSU_PMU_NPU_ACTIVE && npu.stop_event == ETHOSU_PMU_NPU_IDLE;
    if ((npu.enabled_counters & ETHOSU_PMU_CCNT_Msk) != 0)
        npu.cycles = npu.cycles + static_cast<u64>(drv->job.custom_data_size) + (only_active ? 0 : idle_cycles);
    for (int i = 0; i < ETHOSU_PMU_NCOUNTERS; ++i)
        if ((npu.enabled_counters >> i & 1) != 0)
            npu.event_counts[i] = npu.event_counts[i] + static_cast<u32>(npu.events[i]);
}

void request_power(ethosu_driver* drv) {
    volatile NPU_REG& npu = registers_of(drv);
    if (npu.power_requests == 0) clear_pmu(drv);
    npu.power_requests = npu.power_requests + 1;
}

void release_power(ethosu_driver* drv) { registers_of(drv).power_requests = registers_of(drv).power_requests - 1; }

}  // namespace

constinit ethosu_driver* registered_drivers = &board_driver;

ethosu_driver* ethosu_reserve_driver() {
    while (registered_drivers != nullptr)
        for (ethosu_driver* drv = registered_drivers; drv != nullptr; drv = drv->next)
            if (!std::atomic_ref{drv->reserved}.exchange(true)) return drv;
    return nullptr;
}

void ethosu_release_driver(ethosu_driver* drv) {
    if (drv->job.state != ETHOSU_JOB_IDLE && ethosu_wait(drv, false) == 1) {
        registers_of(drv).power_requests = 0;
        ethosu_soft_reset(drv);
        drv->job.state = ETHOSU_JOB_IDLE;
    }
    std::atomic_ref{drv->reserved}.store(false);
}

void ethosu_get_hw_info(ethosu_driver* drv, ethosu_hw_info* hw) {
    ethosu::with_configuration(npu_of(drv), [&](const auto& npu) {
        constexpr u32 products[] = {4, 6, 7};
        *hw = {.version = {.product_major = products[npu.product],
                           .arch_major_rev = ethosu::is_u85(npu_of(drv)) ? 2U : 1U},
               .cfg = {.macs_per_cc = npu.configuration_word() & 15}};
    });
}

ethosu_reset_result ethosu_soft_reset(ethosu_driver* drv) {
    registers_of(drv).running = false;
    registers_of(drv).status = 0;
    registers_of(drv).position = 0;
    clear_pmu(drv);
    return reset_succeeded;
}

int ethosu_invoke_async(ethosu_driver* drv, const void* custom_data_ptr, int custom_data_size,
                        ethosu_base_address* base_addr, const std::size_t* base_addr_size, int num_base_addr,
                        void* /*user_arg*/) {
    volatile NPU_REG& npu = registers_of(drv);
    const byte_view payload{static_cast<const u8*>(custom_data_ptr), custom_data_size};
    if (drv->job.state != ETHOSU_JOB_IDLE || !accepts(drv, payload.load<u32>(8))) return -1;
    if (drv->fast_memory != 0) const_cast<u64&>(base_addr[ethosu::fast_region]) = drv->fast_memory;
    drv->job.custom_data_ptr = custom_data_ptr;
    drv->job.custom_data_size = custom_data_size;
    drv->job.base_addr = base_addr;
    drv->job.base_addr_size = base_addr_size;
    drv->job.num_base_addr = num_base_addr;
    for_regions(drv, npu.on_flush);
    if (npu.has_no_power) return -1;
    request_power(drv);
    for (int i = 0; i < num_base_addr; ++i) {
        npu.bases[i] = base_addr[i];
        npu.sizes[i] = base_addr_size[i];
    }
    npu.running = true;
    drv->job.state = ETHOSU_JOB_RUNNING;
    return 0;
}

void ethosu_irq_handler(ethosu_driver* drv) {
    volatile NPU_REG& npu = registers_of(drv);
    if (npu.running) count_job(drv);
    if (npu.running) npu.status = npu.next_status == 0 && simulate(drv) ? end_reached : npu.next_status;
    npu.running = false;
    npu.next_status = 0;
    drv->job.state = ETHOSU_JOB_DONE;
}

int ethosu_wait(ethosu_driver* drv, bool block) {
    volatile NPU_REG& npu = registers_of(drv);
    if (drv->job.state == ETHOSU_JOB_IDLE) return -2;
    if (drv->job.state == ETHOSU_JOB_RUNNING && !block) return 1;
    if (drv->job.state == ETHOSU_JOB_RUNNING && !npu.hangs) ethosu_irq_handler(drv);
    for_regions(drv, npu.on_invalidate);
    if (npu.on_end != nullptr) npu.on_end();
    const bool failed = npu.status != end_reached;
    release_power(drv);
    if (failed) ethosu_soft_reset(drv);
    npu.status = 0;
    npu.position = 0;
    drv->job.state = ETHOSU_JOB_IDLE;
    return failed ? -1 : 0;
}

int ethosu_invoke_v3(ethosu_driver* drv, const void* custom_data_ptr, int custom_data_size,
                     ethosu_base_address* base_addr, const std::size_t* base_addr_size, int num_base_addr,
                     void* user_arg) {
    const int error =
        ethosu_invoke_async(drv, custom_data_ptr, custom_data_size, base_addr, base_addr_size, num_base_addr, user_arg);
    return error == 0 ? ethosu_wait(drv, true) : -1;
}

void ETHOSU_PMU_Enable(ethosu_driver* drv) {
    request_power(drv);
    registers_of(drv).counts = true;
}

void ETHOSU_PMU_Disable(ethosu_driver* drv) {
    registers_of(drv).counts = false;
    release_power(drv);
}

void ETHOSU_PMU_Set_EVTYPER(ethosu_driver* drv, u32 num, ethosu_pmu_event_type type) {
    registers_of(drv).events[num] = type;
}

void ETHOSU_PMU_PMCCNTR_CFG_Set_Start_Event(ethosu_driver* drv, ethosu_pmu_event_type start_event) {
    registers_of(drv).start_event = start_event;
}

void ETHOSU_PMU_PMCCNTR_CFG_Set_Stop_Event(ethosu_driver* drv, ethosu_pmu_event_type stop_event) {
    registers_of(drv).stop_event = stop_event;
}

void ETHOSU_PMU_CYCCNT_Reset(ethosu_driver* drv) { registers_of(drv).cycles = 0; }

void ETHOSU_PMU_EVCNTR_ALL_Reset(ethosu_driver* drv) {
    for (volatile u32& count : registers_of(drv).event_counts) count = 0;
}

void ETHOSU_PMU_CNTR_Enable(ethosu_driver* drv, u32 mask) {
    registers_of(drv).enabled_counters = registers_of(drv).enabled_counters | mask;
}

u64 ETHOSU_PMU_Get_CCNTR(ethosu_driver* drv) { return registers_of(drv).cycles; }
u32 ETHOSU_PMU_Get_EVCNTR(ethosu_driver* drv, u32 num) { return registers_of(drv).event_counts[num]; }

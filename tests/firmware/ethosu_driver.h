#pragma once

// A double of Arm's core driver: the declarations that npuq uses, with the same names, types and order of arguments.
// driver_double.cpp runs its jobs on the simulator. With DRIVER_22_05, the declarations are those of that release.

#include <cstddef>
#include <cstdint>

extern "C" {

enum ethosu_job_state { ETHOSU_JOB_IDLE, ETHOSU_JOB_RUNNING, ETHOSU_JOB_DONE };

struct ethosu_hw_info {
    struct {
        std::uint32_t product_major, arch_major_rev;
    } version;
    struct {
        std::uint32_t macs_per_cc;
    } cfg;
};

/// The registers STATUS and QREAD, and what only the double has.
struct NPU_REG {
    std::uint32_t id = 0, status = 0, unused[4]{}, position = 0;
    int configuration = 0;          ///< an NPU index
    std::uint32_t next_status = 0;  ///< if it is not 0, the next job fails with it, at `position`
    bool hangs = false;
    bool has_no_power = false;    ///< the driver then refuses every job
    std::uint64_t remapping = 0;  ///< added to each address

    /// The hooks ethosu_inference_end, ethosu_flush_dcache and ethosu_invalidate_dcache.
    void (*on_end)() = nullptr;
    void (*on_flush)(std::uintptr_t address, std::size_t bytes) = nullptr;
    void (*on_invalidate)(std::uintptr_t address, std::size_t bytes) = nullptr;

    /// The PMU. A reset clears it, and the first request for power resets the NPU.
    int power_requests = 0;
    bool counts = false;
    std::uint32_t enabled_counters = 0, event_counts[4]{};
    int events[4]{}, start_event = 0, stop_event = 0;
    std::uint64_t cycles = 0;

    /// The NPU keeps the regions that it was started with.
    bool running = false;
    std::uint64_t bases[8]{};
    std::size_t sizes[8]{};
};

#ifdef DRIVER_22_05
struct ethosu_device;
using ethosu_device_member = ethosu_device*;
using ethosu_base_address = const std::uint64_t;
using ethosu_reset_result = bool;
#else
struct ethosu_device {
    volatile NPU_REG* reg;
};
using ethosu_device_member = ethosu_device;
using ethosu_base_address = std::uint64_t;
using ethosu_reset_result = int;
#endif

struct ethosu_driver {
    ethosu_device_member dev{};
    ethosu_driver* next = nullptr;
    struct {
        volatile ethosu_job_state state;
        const void* custom_data_ptr;
        int custom_data_size;
        const std::uint64_t* base_addr;
        const std::size_t* base_addr_size;
        int num_base_addr;
    } job{};
    std::uint64_t fast_memory = 0;
    std::size_t fast_memory_size = 0;
    bool reserved = false;
};

/// The real driver keeps this list to itself. It starts with one Ethos-U55-128.
extern ethosu_driver* registered_drivers;

ethosu_driver* ethosu_reserve_driver();
void ethosu_release_driver(ethosu_driver* drv);
void ethosu_get_hw_info(ethosu_driver* drv, ethosu_hw_info* hw);
int ethosu_invoke_v3(ethosu_driver* drv, const void* custom_data_ptr, int custom_data_size,
                     ethosu_base_address* base_addr, const std::size_t* base_addr_size, int num_base_addr,
                     void* user_arg);
int ethosu_invoke_async(ethosu_driver* drv, const void* custom_data_ptr, int custom_data_size,
                        ethosu_base_address* base_addr, const std::size_t* base_addr_size, int num_base_addr,
                        void* user_arg);
int ethosu_wait(ethosu_driver* drv, bool block);
ethosu_reset_result ethosu_soft_reset(ethosu_driver* drv);

/// In the double, this is when the job runs.
void ethosu_irq_handler(ethosu_driver* drv);
}

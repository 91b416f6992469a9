#pragma once

// A double of Arm's core driver: the declarations that npuq uses, with the same names, types and order of arguments.
// driver_double.cpp runs its jobs on the simulator.

#include <cstddef>
#include <cstdint>

extern "C" {

enum ethosu_job_state { ETHOSU_JOB_IDLE, ETHOSU_JOB_RUNNING, ETHOSU_JOB_DONE };
enum ethosu_job_result { ETHOSU_JOB_RESULT_OK, ETHOSU_JOB_RESULT_TIMEOUT, ETHOSU_JOB_RESULT_ERROR };

struct ethosu_hw_info {
    struct {
        std::uint32_t product_major;
    } version;
    struct {
        std::uint32_t macs_per_cc;
    } cfg;
};

/// The registers STATUS and QREAD, and what only the double has.
struct NPU_REG {
    std::uint32_t id, status, unused[4], position;
    int configuration;          ///< in npuq::ethosu::configurations
    std::uint32_t next_status;  ///< if it is not 0, the next job fails with it, at `position`
    bool hangs;
    std::uint64_t remapping;  ///< added to each address
    void (*on_end)();         ///< the hook ethosu_inference_end
};

struct ethosu_driver {
    struct {
        volatile NPU_REG* reg;
    } dev;
    struct {
        volatile ethosu_job_state state;
        volatile ethosu_job_result result;
        const void* custom_data_ptr;
        int custom_data_size;
        const std::uint64_t* base_addr;
        const std::size_t* base_addr_size;
        int num_base_addr;
    } job;
    std::uint64_t fast_memory;
    std::size_t fast_memory_size;
};

void ethosu_get_hw_info(ethosu_driver* drv, ethosu_hw_info* hw);
int ethosu_invoke_async(ethosu_driver* drv, const void* custom_data_ptr, int custom_data_size, std::uint64_t* base_addr,
                        const std::size_t* base_addr_size, int num_base_addr, void* user_arg);
int ethosu_wait(ethosu_driver* drv, bool block);

/// In the double, this is when the job runs.
void ethosu_irq_handler(ethosu_driver* drv);
}

#include <ethosu_driver.h>

#include <npuq/simulator/machine.hpp>

using namespace npuq;

namespace {

const ethosu::hardware& hardware_of(const ethosu_driver* drv) {
    return ethosu::configurations[drv->dev.reg->configuration];
}

NPU_REG u55_128{.id = 0,
                .status = 0,
                .unused = {},
                .position = 0,
                .configuration = 2,
                .next_status = 0,
                .hangs = false,
                .remapping = 0,
                .on_end = nullptr};

}  // namespace

/// What a board would define for the example.
extern "C" {
constinit ethosu_driver npu_driver{{&u55_128}, {}, 0, 0};
}

void ethosu_get_hw_info(ethosu_driver* drv, ethosu_hw_info* hw) {
    *hw = {{hardware_of(drv).product == 0 ? 4U : 6U}, {hardware_of(drv).configuration_word() & 15}};
}

int ethosu_invoke_async(ethosu_driver* drv, const void* custom_data_ptr, int custom_data_size, std::uint64_t* base_addr,
                        const std::size_t* base_addr_size, int num_base_addr, void* /*user_arg*/) {
    const byte_view payload{static_cast<const u8*>(custom_data_ptr), custom_data_size};
    if (drv->job.state != ETHOSU_JOB_IDLE || !hardware_of(drv).accepts(payload.load<u32>(8))) return -1;
    if (drv->fast_memory != 0) base_addr[2] = drv->fast_memory;
    drv->job.custom_data_ptr = custom_data_ptr, drv->job.custom_data_size = custom_data_size;
    drv->job.base_addr = base_addr, drv->job.base_addr_size = base_addr_size, drv->job.num_base_addr = num_base_addr;
    drv->job.state = ETHOSU_JOB_RUNNING;
    return 0;
}

void ethosu_irq_handler(ethosu_driver* drv) {
    volatile NPU_REG& npu = *drv->dev.reg;
    const auto at = [&](u64 address, std::size_t size) {
        // NOLINTNEXTLINE(*-int-to-ptr)
        return std::span{reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address + npu.remapping)), size};
    };
    const auto region = [&](int i) {
        return i < drv->job.num_base_addr ? at(drv->job.base_addr[i], drv->job.base_addr_size[i])
                                          : std::span<std::byte>{};
    };
    const job work{at(reinterpret_cast<std::uintptr_t>(drv->job.custom_data_ptr),
                      static_cast<std::size_t>(drv->job.custom_data_size)),
                   region(0),
                   region(1),
                   region(2),
                   region(3),
                   {region(4), region(5), region(6), region(7)}};
    const bool ran = npu.next_status == 0 && simulation::machine{hardware_of(drv)}.invoke(work);
    npu.status = ran ? 1U << 5 : npu.next_status;
    npu.next_status = 0;
    drv->job.result = ran ? ETHOSU_JOB_RESULT_OK : ETHOSU_JOB_RESULT_ERROR;
    drv->job.state = ETHOSU_JOB_DONE;
}

int ethosu_wait(ethosu_driver* drv, bool block) {
    if (drv->job.state == ETHOSU_JOB_IDLE) return -2;
    if (drv->job.state == ETHOSU_JOB_RUNNING && !block) return 1;
    if (drv->dev.reg->hangs) drv->job.result = ETHOSU_JOB_RESULT_TIMEOUT;
    else if (drv->job.state == ETHOSU_JOB_RUNNING) ethosu_irq_handler(drv);
    if (drv->dev.reg->on_end != nullptr) drv->dev.reg->on_end();
    const bool failed = drv->job.result != ETHOSU_JOB_RESULT_OK;
    drv->dev.reg->status = 0;  // the driver resets the NPU
    drv->job.state = ETHOSU_JOB_IDLE;
    drv->job.result = ETHOSU_JOB_RESULT_OK;
    return failed ? -1 : 0;
}

#pragma once

#include <npuq/library/types.h>
#include <npuq/base/device.hpp>
#include <npuq/base/step_hook.hpp>

// A model's library calls the application's device and hook as C functions, so that neither is compiled with the other.
namespace npuq::library {

/// The device that passes each job to a C function.
template <npuq_result (*Invoke)(const npuq_job*)>
struct c_device {
    NPUQ_PER_ISA status invoke(const job& work) const {
        npuq_job plain{.payload = work.payload.data(),
                       .payload_bytes = work.payload.size(),
                       .region_count = work.region_count(),
                       .bases = {},
                       .sizes = {},
                       .new_constants = work.new_constants,
                       .original = &work};
        for (int i = 0; i < plain.region_count; ++i) {
            plain.bases[i] = reinterpret_cast<std::uintptr_t>(work.region(i).data());
            plain.sizes[i] = work.region(i).size();
        }
        const npuq_result result = Invoke(&plain);
        if (result.failure == nullptr) return {};
        return result.started ? status::failure(result.failure) : status::not_started(result.failure);
    }
};

/// The body of such a function, for a device that is a C++ object.
NPUQ_PER_ISA npuq_result forward(const npuq_job* plain, device auto& npu) {
    const status result = npu.invoke(*static_cast<const job*>(plain->original));
    return {.failure = result ? nullptr : result.message(), .started = result.started()};
}

/// The hook that tells two C functions of each step.
template <void (*Before)(const npuq_step*), void (*After)(const npuq_step*)>
struct c_hook {
    NPUQ_PER_ISA static void before(const step_info& step) { tell(Before, step); }
    NPUQ_PER_ISA static void after(const step_info& step) { tell(After, step); }

  private:
    NPUQ_PER_ISA [[gnu::noinline]] static void tell(void (*listener)(const npuq_step*), const step_info& step) {
        const npuq_step plain{.index = step.index,
                              .operator_index = step.operator_index,
                              .name = step.name.data(),
                              .name_length = static_cast<int>(step.name.size()),
                              .on_npu = step.on_npu};
        listener(&plain);
    }
};

/// For such a function that passes the step on to a hook that is a C++ object.
NPUQ_PER_ISA inline step_info info_of(const npuq_step* step) {
    return {.index = step->index,
            .operator_index = step->operator_index,
            .name = {step->name, to_size(step->name_length)},
            .on_npu = step->on_npu};
}

}  // namespace npuq::library

#pragma once

#include <npuq/library/types.h>
#include <npuq/base/device.hpp>

// A model's library calls the application's device as a C function, so that neither is compiled with the other.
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

}  // namespace npuq::library

#pragma once

#include <npuq/base/device.hpp>
#include <npuq/cpu/kernel.hpp>

#include <cstddef>

// What running a step means, for static models and for those loaded at run time.
namespace npuq::front {

struct regions {
    std::byte* starts[plan::region_count];

    /// Nothing writes to the constants.
    static regions over(const void* image, std::byte* arena, int fast_start) {
        return {{static_cast<std::byte*>(const_cast<void*>(image)), arena, arena + fast_start}};
    }

    std::byte* at(plan::place place) const { return starts[place.buffer] + place.offset; }

    [[gnu::always_inline]] kernels::operands operands(
        const small_list<plan::place, plan::step::most_operands>& places) const {
        kernels::operands memory{};
#pragma GCC unroll 12
        for (int i = 0; i < places.size(); ++i) memory.pointers[i] = at(places[i]);
        return memory;
    }
};

inline job job_of(const plan::npu_call& call, const kernels::operands& memory) {
    using kernels::to_size;
    return {{memory.pointers[0], to_size(call.payload_bytes)},
            {memory.pointers[1], to_size(call.constant_bytes)},
            {memory.pointers[2], to_size(call.arena_bytes)},
            {memory.pointers[3], to_size(call.fast_bytes)}};
}

/// Refers to any device, so that a model's type does not depend on the board's.
class device_ref {
  public:
    template <device Device>
    constexpr explicit device_ref(Device& npu)
        : npu_(&npu), invoke_([](void* self, const job& work) { return static_cast<Device*>(self)->invoke(work); }) {}

    status invoke(const job& work) const { return invoke_(npu_, work); }

  private:
    void* npu_;
    status (*invoke_)(void*, const job&);
};

}  // namespace npuq::front

#pragma once

#include <npuq/backends/cpu/kernel.hpp>
#include <npuq/base/device.hpp>
#include <npuq/plan/branch.hpp>

#include <cstddef>

// What running a step means, for static models and for those loaded at run time.
namespace npuq::front {

/// `More` counts the buffers of the caller.
template <unsigned More = 0>
struct regions {
    std::byte* starts[plan::region_count + More];
    bool new_constants = true;

    /// Nothing writes to the constants.
    NPUQ_PER_ISA static regions over(const void* image, std::byte* arena, int fast_start, std::byte* state) {
        return {{static_cast<std::byte*>(const_cast<void*>(image)), arena, arena + fast_start, state}};
    }

    NPUQ_PER_ISA std::byte* at(address address) const { return starts[address.buffer] + address.offset; }
};

NPUQ_PER_ISA void restore(auto&& memory, const plan::initial_state& first) {
    if (first.constant.exists()) __builtin_memcpy(memory.at(first.at), memory.at(first.constant), to_size(first.bytes));
    else __builtin_memset(memory.at(first.at), first.filler, to_size(first.bytes));
}

NPUQ_PER_ISA [[gnu::always_inline]] inline job job_of(const plan::npu_call& call, const kernels::operands& memory,
                                                      bool new_constants) {
    const auto region = [&](int i) {
        return std::span{i <= plan::region_count || call.bytes[i] > 0 ? memory.pointers[i] : nullptr,
                         to_size(call.bytes[i])};
    };
    return {region(0),     region(1),     region(2), region(3), region(4), {region(5), region(6), region(7), region(8)},
            new_constants, call.from_vela};
}

/// Runs one step of a static model or of one that was compiled at run time. `Step` says where its operands are in
/// `memory`, and knows whether it may be of each kind, so that a static step instantiates only its own.
template <class Step>
NPUQ_PER_ISA [[gnu::always_inline]] inline status run_step(const Step& step, auto& memory, auto& npu) {
    if constexpr (Step::may_call_npu)
        if (step.calls_npu()) {
            // A job that never started leaves the state as it was, unless an earlier step has changed a part of it.
            status result = npu.invoke(step.job_in(memory));
            if (step.follows_state_write() && !result.started()) return status::failure(result.message());
            return result;
        }
    if constexpr (Step::may_call_kernel) return step.run_kernel_in(memory);
    else return {};
}

/// How far a run has come.
struct cursor {
    int next = 0;  ///< the position of a step
    int rounds_left = limits::loop_rounds;

    /// Runs a branch, which is the step before `next`. `condition` is its operand, or null if it has none.
    NPUQ_PER_ISA status follow(plan::branch b, const std::byte* condition) {
        if (condition != nullptr && *condition != std::byte{0}) return {};
        if (b.target < next && --rounds_left < 0) return endless_loop;
        next = b.target;
        return {};
    }

    static constexpr status endless_loop = status::failure("a WHILE did not end within the limit of rounds");
};

/// Refers to any device, so that a model's type does not depend on the board's.
class device_ref {
  public:
    template <device Device>
        requires(!std::same_as<Device, device_ref>)
    NPUQ_PER_ISA constexpr explicit device_ref(Device& npu)
        : npu_(&npu), invoke_([](void* self, const job& work) { return static_cast<Device*>(self)->invoke(work); }) {}

    NPUQ_PER_ISA status invoke(const job& work) const { return invoke_(npu_, work); }

  private:
    void* npu_;
    status (*invoke_)(void*, const job&);
};

}  // namespace npuq::front

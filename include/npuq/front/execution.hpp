#pragma once

#include <npuq/front/refusal.hpp>
#include <npuq/front/regions.hpp>
#include <npuq/front/static_program.hpp>

#include <boost/hana/at.hpp>

#include <initializer_list>
#include <utility>

// Runs the steps of a static program, each as a function of its own.
namespace npuq::front {

template <u32 Id, class... Kernels>
constexpr auto kernel_with(const boost::hana::basic_tuple<Kernels...>& kernels) {
    constexpr std::size_t index = [] {
        std::size_t before = 0;
        static_cast<void>(((Id != id_of<Kernels> && ++before > 0) && ...));
        return before;
    }();
    return boost::hana::at_c<index>(kernels);
}

/// Everything that the kernel calls is inlined here, where its parameters are constants. Steps that differ only in
/// their operands share one instantiation.
template <simd::instruction_set Isa, int Variant, auto Kernel>
[[gnu::flatten, gnu::noinline]] status run_kernel(const kernels::operands& memory) {
    return kernels::launch<Isa, Variant>(Kernel, memory);
}

/// Steps that differ in their zero points and clamps too.
template <simd::instruction_set Isa, int Variant, auto Kernel>
[[gnu::flatten, gnu::noinline]] status run_shared(const kernels::operands& memory,
                                                  const typename decltype(Kernel)::levels& levels) {
    return kernels::launch<Isa, Variant>(Kernel.with(levels), memory);
}

template <auto Value>
inline constexpr auto constant_value = Value;

template <class Request, int Index, class Regions>
[[gnu::always_inline]] inline kernels::operands operands_of(const Regions& memory) {
    using key = stand_in_for<Request>;
    constexpr auto places = step_of<key, Index>.operands;
    kernels::operands all;  // a kernel reads only its own
    [&]<int... I>(std::integer_sequence<int, I...>) {
        ((all.pointers[I] = memory.at(constant_value<places[I]>)), ...);
    }(std::make_integer_sequence<int, places.size()>{});
    if constexpr (constexpr plan::stripe rows = step_of<key, Index>.rows; rows.end > 0) all.rows = rows;
    return all;
}

template <class Request, int Index, class Regions>
[[gnu::flatten]] job job_at(const Regions& memory) {
    constexpr auto call = step_of<stand_in_for<Request>, Index>.parameters.template as<plan::npu_call>();
    return job_of(call, operands_of<Request, Index>(memory), memory.new_constants);
}

template <class Request, int Index, class Regions, class Device>
[[gnu::always_inline]] inline status run_step(const Regions& memory, const Device& npu) {
    using key = stand_in_for<Request>;
    if constexpr (step_of<key, Index>.calls_npu()) {
        constexpr bool follows_state_write = step_of<key, Index>.follows_state_write;
        return result_of_job(npu.invoke(job_at<Request, Index>(memory)), follows_state_write);
    } else {
        const kernels::operands pointers = operands_of<Request, Index>(memory);
        using kernel = decltype(kernel_with<step_of<key, Index>.kernel>(typename Request::target::kernels{}));
        using isa = typename Request::target::isa;
        constexpr int variant = step_of<key, Index>.variant;
        constexpr auto k = step_of<key, Index>.parameters.template as<kernel>();
        if constexpr (Request::settings.options.optimise == goal::size && requires { k.own_levels(); })
            return run_shared<isa, variant, k.with({})>(pointers, constant_value<k.own_levels()>);
        else return run_kernel<isa, variant, k>(pointers);
    }
}

/// Stops at the first failure.
template <class Request, class Regions, class Device>
status run_steps(const Regions& memory, const Device& npu) {
    status result;
    [&]<int... Index>(std::integer_sequence<int, Index...>) {
        // A list, since Clang limits the length of a fold.
        static_cast<void>(std::initializer_list<bool>{result && (result = run_step<Request, Index>(memory, npu))...});
    }(std::make_integer_sequence<int, program<stand_in_for<Request>>.steps.size()>{});
    return result;
}

struct no_device {};

}  // namespace npuq::front

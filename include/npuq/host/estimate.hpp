#pragma once

#include <npuq/backends/ethosu/u55/backend.hpp>
#include <npuq/simulator/commands.hpp>
#include <npuq/simulator/u55/kernel.hpp>

#include <cstddef>
#include <span>

// The cycle estimate of a payload, from its bytes alone, so that one measure serves for any compiler's streams.
namespace npuq {

namespace ethosu {

/// An NPU in its memory system.
struct system {
    hardware npu;
    memory_mode mode = memory_mode::shared_sram;
    memory_timings timings{};

    constexpr plan::memory_system memory() const { return u55::npu{npu}.memory_system(mode, timings); }
};

}  // namespace ethosu

namespace simulation {

inline ethosu::feature_map as_planned(const feature_map& map) {
    const element_type type = map.element_bytes == 1   ? element_type::int8
                              : map.element_bytes == 2 ? element_type::int16
                                                       : element_type::int32;
    return {{map.region},       type, map.shape, static_cast<int>(map.stride_y), static_cast<int>(map.stride_x), 0,
            map.nhcwb16 ? 1 : 0};
}

inline ethosu::kernel_cost cost_of(const kernel& k, const ethosu::system& system) {
    const auto axis = [](const window_axis& own, int input, int output) {
        return npuq::window_axis{input, output, own.kernel_size(), own.stride, own.dilation, own.pad_before};
    };
    const ethosu::operation op{.kind = k.what == code::conv        ? ethosu::operation_kind::convolution
                                       : k.what == code::depthwise ? ethosu::operation_kind::depthwise
                                       : k.what == code::pool      ? ethosu::operation_kind::pool
                                                                   : ethosu::operation_kind::elementwise,
                               .mode = k.mode,
                               .ifm = as_planned(k.ifm),
                               .ofm = as_planned(k.ofm),
                               .ifm2 = k.reads_ifm2 ? as_planned(k.ifm2) : ethosu::feature_map{},
                               .has_scalar = !k.reads_ifm2 && k.what == code::elementwise && !k.is_unary(),
                               .rows = axis(k.rows, k.ifm.shape.height, k.ofm.shape.height),
                               .columns = axis(k.columns, k.ifm.shape.width, k.ofm.shape.width),
                               .upscale = static_cast<ethosu::upscale_mode>(k.upscale),
                               .lut = k.lut_slot < 0 ? address{} : address{0},
                               .function = k.function == ethosu::activation_word::none
                                               ? ethosu::built_in_function::none
                                               : ethosu::built_in_function::tanh,
                               .part_kernel = k.part_kernel,
                               .block = k.block};
    const auto port = [&](int region) { return system.memory().port_of(static_cast<plan::region>(region)); };
    ethosu::traffic from{port(k.ifm.region), port(k.ifm2.region), port(k.ofm.region)};
    for (const core_streams& core : k.cores)
        from.weight_bytes += static_cast<int>(core.weights.size() + core.scales.size());
    if (k.has_weights()) from.weights = port(k.cores[0].weights.region);
    return ethosu::u55::npu{system.npu}.cost(op, from, system.memory());
}

}  // namespace simulation

/// Throws a simulation::fault if the payload is malformed. Calls `each_kernel(offset of its command, cycle of its
/// end)`.
i64 estimate_cycles(std::span<const std::byte> payload, const ethosu::system& system,
                    std::invocable<int, i64> auto each_kernel) {
    using ethosu::code;
    simulation::register_file registers;
    const plan::memory_system memory = system.memory();
    schedule::timeline time{memory};
    for (const simulation::command& c : simulation::parse_payload(payload).commands) {
        time.fetch(has_second_word(c.what) ? 8 : 4);
        if (sets_register(c.what)) registers.set(c);
        else if (c.what == code::dma_wait) time.wait_for_dmas(c.parameter);
        else if (c.what == code::kernel_wait) time.wait_for_kernels(c.parameter);
        else if (c.what == code::dma_start)
            time.start_dma(
                registers.address(code::dma_len),
                system.memory().port_of(static_cast<plan::region>(registers.parameter(code::dma_src_region))),
                registers.parameter(code::dma_dst_region) != ethosu::shram_region);
        else if (c.what != code::stop && c.what != code::irq) {
            time.start_kernel(cost_of(read_kernel(c, registers, system.npu), system),
                              registers.parameter(code::blockdep) > 0);
            each_kernel(c.offset, time.end_of_kernels());
        }
    }
    return time.finish();
}

inline i64 estimate_cycles(std::span<const std::byte> payload, const ethosu::system& system) {
    return estimate_cycles(payload, system, [](int, i64) {});
}

}  // namespace npuq

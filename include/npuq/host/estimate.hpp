#pragma once

#include <npuq/backends/ethosu/u55/backend.hpp>
#include <npuq/backends/ethosu/u85/backend.hpp>
#include <npuq/compiler/settings.hpp>
#include <npuq/simulator/commands.hpp>
#include <npuq/simulator/u55/kernel.hpp>
#include <npuq/simulator/u85/dma.hpp>
#include <npuq/simulator/u85/read_kernel.hpp>

#include <cstddef>
#include <optional>
#include <span>

// The cycle estimate of a payload, from its bytes alone, so that one measure serves for any compiler's streams. Each
// kernel is read back into the operation that the compiler would have, and priced by the compiler's cost function.
namespace npuq {

namespace ethosu {

/// An Ethos-U55 or U65 in its memory system.
struct system {
    hardware npu;
    memory_mode mode = memory_mode::shared_sram;
    memory_timings timings{};

    constexpr plan::memory_system memory() const { return u55::npu{npu}.memory_system(mode, timings); }
};

/// An Ethos-U85 in its memory system.
struct u85_system {
    u85::hardware npu;
    memory_mode mode = memory_mode::shared_sram;
    memory_timings timings{};

    constexpr plan::memory_system memory() const { return u85::npu{npu}.memory_system(mode, timings); }
};

}  // namespace ethosu

namespace simulation {

constexpr ethosu::feature_map as_planned(const feature_map& map, bool in_memory = true) {
    const element_type type = map.element_bytes == 1   ? element_type::int8
                              : map.element_bytes == 2 ? element_type::int16
                              : map.element_bytes == 4 ? element_type::int32
                                                       : element_type::int64;
    return {.at = in_memory ? address{map.region} : address{},
            .type = type,
            .shape = map.shape,
            .stride_y = static_cast<int>(map.stride_y),
            .stride_x = static_cast<int>(map.stride_x),
            .stride_c = map.nhcwb16 ? 1 : 0};
}

/// What the kernels of both generations have in common.
template <std::derived_from<kernel_geometry> Kernel>
constexpr ethosu::operation as_planned(const Kernel& k) {
    using enum ethosu::operation_kind;
    using code = decltype(k.what);
    const auto axis = [](const window_axis& own, int input, int output) {
        return npuq::window_axis{input, output, own.kernel_size(), own.stride, own.dilation, own.pad_before};
    };
    return {.kind = k.what == code::conv          ? convolution
                    : k.what == code::depthwise   ? depthwise
                    : k.what == code::pool        ? pool
                    : k.what == code::elementwise ? elementwise
                                                  : resize,
            .mode = k.mode,
            .ifm = as_planned(k.ifm),
            .ofm = as_planned(k.ofm),
            .rows = axis(k.rows, k.ifm.shape.height, k.ofm.shape.height),
            .columns = axis(k.columns, k.ifm.shape.width, k.ofm.shape.width),
            .upscale = static_cast<ethosu::upscale_mode>(k.upscale),
            .part_kernel = k.part_kernel,
            .block = k.block};
}

constexpr plan::port_index port_of(int region, const plan::memory_system& memory) {
    return memory.port_of(static_cast<plan::region>(region));
}

/// A DMA as a report needs it.
struct dma_transfer {
    int offset = 0;  ///< of its command
    i64 bytes = 0;
    int from_region = 0;
    i64 from_offset = 0;
    int to_region = 0;  ///< or ethosu::shram_region, for a LUT
};

/// A callback for each kernel that also wants to hear of each operation, cost and DMA. host/npu_work.hpp has one.
template <class T>
concept stream_listener = requires(T listener, const dma_transfer& dma) { listener.on_dma(dma); };

/// Prices the commands of an Ethos-U55 or U65.
struct u55_pricer {
    const ethosu::hardware& npu;
    const plan::memory_system& memory;

    static constexpr i64 dma_bytes(const register_file& registers) { return registers.address(code::dma_len); }

    template <class Listener>
    constexpr std::optional<plan::kernel_cost> cost_of(const command& c, const register_file& registers,
                                                       Listener& listener) const {
        const kernel k = read_kernel(c, registers, npu);
        ethosu::operation op = as_planned(k);
        if (k.reads_ifm2) op.ifm2 = as_planned(k.ifm2);
        op.has_scalar = !k.reads_ifm2 && k.what == code::elementwise && !k.is_unary();
        if (k.lut_slot >= 0) op.lut = {0};
        if (k.function != ethosu::activation_word::none) op.function = ethosu::built_in_function::tanh;
        ethosu::traffic from{port_of(k.ifm.region, memory), port_of(k.ifm2.region, memory),
                             port_of(k.ofm.region, memory)};
        for (const core_streams& core : k.cores)
            from.weight_bytes += static_cast<int>(core.weights.size() + core.scales.size());
        if (k.has_weights()) from.weights = port_of(k.cores[0].weights.region, memory);
        if constexpr (stream_listener<Listener>)
            listener.on_operation(op, from, [&](const ethosu::traffic& ports, const plan::memory_system& system) {
                return ethosu::u55::npu{npu}.cost(op, ports, system);
            });
        return ethosu::u55::npu{npu}.cost(op, from, memory);
    }
};

/// Prices the commands of an Ethos-U85.
struct u85_pricer {
    const ethosu::u85::hardware& npu;
    const plan::memory_system& memory;
    std::optional<ethosu::u85::kernel_load> open_chain{};

    static constexpr i64 dma_bytes(const u85::register_file& registers) { return u85::read_dma(registers).bytes(); }

    /// A chain is one kernel, which has no cost until its last operation.
    template <class Listener>
    constexpr std::optional<plan::kernel_cost> cost_of(const u85::command& c, const u85::register_file& registers,
                                                       Listener& listener) {
        const u85::kernel k = u85::read_kernel(c, registers, npu);
        ethosu::operation op = as_planned(k);
        op.ifm = as_planned(k.ifm, k.ifm_at.in_memory());
        op.ifm2 = as_planned(k.ifm2, k.ifm2_at.in_memory());
        op.ofm = as_planned(k.stored_ofm, k.ofm_at.in_memory());
        op.ofm.shape = k.ofm.shape;
        op.weights.sparse = k.sparse_weights;
        op.weights.fast = k.fast_weights;
        ethosu::traffic from{port_of(k.ifm.region, memory), port_of(k.ifm2.region, memory),
                             port_of(k.stored_ofm.region, memory)};
        // The compiler's IFM is never the operand that is broadcast.
        if (k.what == u85::code::elementwise && k.ifm.shape != k.ofm.shape) {
            std::swap(op.ifm, op.ifm2);
            std::swap(from.ifm, from.ifm2);
        }
        from.weight_bytes = static_cast<int>(k.scales.size());
        for (const extent& stream : k.weights) from.weight_bytes += static_cast<int>(stream.size());
        from.weights = port_of(k.weights.empty() ? k.scales.region : k.weights[0].region, memory);

        if constexpr (stream_listener<Listener>)
            listener.on_operation(op, from, [&](const ethosu::traffic& ports, const plan::memory_system& system) {
                return ethosu::u85::kernel_model{op, ports, npu, system}.load(k.block, k.micro_block.shape).transfers;
            });
        const auto load = ethosu::u85::kernel_model{op, from, npu, memory}.load(k.block, k.micro_block.shape);
        if (open_chain) open_chain->chain_with(load);
        else open_chain = load;
        if (k.ofm_at.chained()) return {};
        const plan::kernel_cost cost = open_chain->cost();
        open_chain.reset();
        return cost;
    }
};

template <class Code, class Pricer, std::invocable<int, i64> Listener>
constexpr i64 follow_in_time(const basic_payload<Code>& payload, Pricer pricer, Listener each_kernel) {
    basic_register_file<Code> registers;
    schedule::timeline time{pricer.memory};
    int kernel_offset = -1;  // of the first operation of a chain
    for (const basic_command<Code>& c : payload.commands) {
        time.fetch(has_second_word(c.what) ? 8 : 4);
        const bool is_operation = c.what >= Code::conv && c.what < Code::dma_start;
        if (sets_register(c.what)) registers.set(c);
        else if (c.what == Code::dma_wait) time.wait_for_dmas(c.parameter);
        else if (c.what == Code::kernel_wait) time.wait_for_kernels(c.parameter);
        else if (c.what == Code::dma_start) {
            const i64 bytes = pricer.dma_bytes(registers);
            const int from = ethosu::u85::dma_region::region.of(registers.parameter(Code::dma_src_region)),
                      to = registers.parameter(Code::dma_dst_region);
            time.start_dma(bytes, port_of(from, pricer.memory), to != ethosu::shram_region);
            if constexpr (stream_listener<Listener>)
                each_kernel.on_dma({c.offset, bytes, from, registers.address(Code::dma_src), to});
        } else if (is_operation) {
            if (kernel_offset < 0) kernel_offset = c.offset;
            const std::optional<plan::kernel_cost> cost = pricer.cost_of(c, registers, each_kernel);
            if (!cost) continue;
            if constexpr (stream_listener<Listener>) each_kernel.on_cost(*cost);
            time.start_kernel(*cost, registers.parameter(Code::blockdep) > 0);
            each_kernel(std::exchange(kernel_offset, -1), time.end_of_kernels());
        }
    }
    return time.finish();
}

}  // namespace simulation

/// The memories that the options describe, as the target's NPU sees them.
constexpr plan::memory_system memory_of(const compiler::settings& target) {
    const options& chosen = target.options;
    if (!ethosu::is_u85(target.npu)) return ethosu::system{target.hardware(), chosen.memory, chosen.timings}.memory();
    return ethosu::u85_system{ethosu::u85::configurations[target.npu - ethosu::first_u85], chosen.memory,
                              chosen.timings}
        .memory();
}

namespace simulation {

// These also work in constant evaluation, which cannot view the `std::byte`s of a payload.

constexpr i64 cycles_of(byte_view payload, const ethosu::system& system, std::invocable<int, i64> auto each_kernel) {
    const plan::memory_system memory = system.memory();
    return follow_in_time(parse_bytes(payload), u55_pricer{system.npu, memory}, each_kernel);
}

constexpr i64 cycles_of(byte_view payload, const ethosu::u85_system& system,
                        std::invocable<int, i64> auto each_kernel) {
    const plan::memory_system memory = system.memory();
    return follow_in_time(u85::parse_bytes(payload), u85_pricer{system.npu, memory}, each_kernel);
}

constexpr i64 cycles_of(byte_view payload, const compiler::settings& target,
                        std::invocable<int, i64> auto each_kernel) {
    return ethosu::with_configuration(target.npu, [&](const auto& npu) {
        return cycles_of(payload, {npu, target.options.memory, target.options.timings}, each_kernel);
    });
}

}  // namespace simulation

/// Throws a simulation::fault if the payload is malformed. Calls `each_kernel(offset of its command, cycle of its
/// end)`.
i64 estimate_cycles(std::span<const std::byte> payload, const ethosu::system& system,
                    std::invocable<int, i64> auto each_kernel) {
    return simulation::cycles_of(view_of(payload), system, each_kernel);
}

i64 estimate_cycles(std::span<const std::byte> payload, const ethosu::u85_system& system,
                    std::invocable<int, i64> auto each_kernel) {
    return simulation::cycles_of(view_of(payload), system, each_kernel);
}

/// For an NPU of either generation, and the memory that the options describe.
i64 estimate_cycles(std::span<const std::byte> payload, const compiler::settings& target,
                    std::invocable<int, i64> auto each_kernel) {
    return simulation::cycles_of(view_of(payload), target, each_kernel);
}

inline i64 estimate_cycles(std::span<const std::byte> payload, const ethosu::system& system) {
    return estimate_cycles(payload, system, [](int, i64) {});
}

inline i64 estimate_cycles(std::span<const std::byte> payload, const ethosu::u85_system& system) {
    return estimate_cycles(payload, system, [](int, i64) {});
}

}  // namespace npuq

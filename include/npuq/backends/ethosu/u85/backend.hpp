#pragma once

#include <npuq/backends/ethosu/backend.hpp>
#include <npuq/backends/ethosu/u85/blocks.hpp>
#include <npuq/backends/ethosu/u85/emitter.hpp>
#include <npuq/backends/ethosu/u85/logic.hpp>
#include <npuq/backends/ethosu/u85/rules.hpp>

namespace npuq::ethosu::u85 {

/// The generation of the Ethos-U85. Its back end is `ethosu::backend<u85::npu>`, which has no alias here, so that only
/// a model for this NPU instantiates it.
struct npu {
    using lowering = u85::lowering;

    hardware size{};
    bool prefers_fast_weights = false;

    /// The fast format takes more room, and gains only where one decoder is slower than the memory of the weights.
    static constexpr npu of(const hardware& size, const options& chosen) {
        const bool has_room = !chosen.saves_memory() && chosen.flash_limit == options{}.flash_limit;
        return {size, size.decoders == 1 && chosen.memory == memory_mode::sram_only && has_room};
    }

    static constexpr auto rules_for(const an_operator auto& op) { return u85::support_rules(op); }

    constexpr lowering context(ethosu::lowering shared) const {
        shared.restate = prefers_fast_weights ? restate_with_fast_weights : restate;
        return {std::move(shared)};
    }

    static constexpr void mark_chains(list<operation>& operations, const list<plan::buffer>& buffers,
                                      const list<bool>& shared) {
        mark_sole_readers(operations, buffers, shared);
    }

    constexpr plan::memory_system memory_system(memory_mode mode, const memory_timings& timings) const {
        const plan::memory_system given{
            .mode = mode, .timings = timings, .bus_bytes = size.bus_bytes(), .dmas_in_flight = dmas_in_flight};
        return given.resolved(memory_mode::shared_sram);
    }

    constexpr kernel_cost cost(const operation& op, const traffic& from, const plan::memory_system& memory) const {
        if (op.kind == operation_kind::gather) return {.compute = memory.cycles_for(op.ofm.shape.elements(), from.ifm)};
        if (op.transposes) {
            operation computed = op;
            computed.ofm.shape = computed_shape(op);
            computed.transposes = false;
            return cost(computed, from, memory);
        }
        return kernel_model{op, from, size, memory}.load(op.block, micro_block_of(op, op.block, size).shape).cost();
    }

    constexpr volume choose_block(const operation& op, const traffic& from, const plan::memory_system& memory,
                                  int fixed_depth) const {
        return u85::choose_block(op, from, size, memory, fixed_depth);
    }

    /// A block may exceed the OFM, and a smaller one might select another micro-block.
    static constexpr volume clipped_block(const operation& op) { return op.block; }

    /// A convolution feeds its multipliers a slice of 64 input channels for one tap, or, in part-kernel order, of 16
    /// for five taps. This says whether the second pads less, or the first leaves no room for any block.
    constexpr bool prefers_part_kernel(const operation& op) const {
        if (op.kind != operation_kind::convolution) return false;
        const filter weights{
            .height = op.rows.kernel_size, .width = op.columns.kernel_size, .depth = op.ifm.shape.depth};
        operation other = op;
        other.part_kernel = false;
        for (const micro_block& micro : size.micro_blocks)
            if (widest_block(other, micro, micro.shape.height, micro.shape.depth, 2, size) == 0) return true;
        const i64 depth_first = weight_order::of(other, weights, size).padded_channel();
        other.part_kernel = true;
        return weight_order::of(other, weights, size).padded_channel() < depth_first;
    }

    constexpr i64 padded_weight_count(const operation& op, const filter& weights) const {
        const weight_order order = weight_order::of(op, weights, size);
        return order.padded_channel() * round_up(weights.channels, order.micro_depth);
    }

    constexpr int buffers_per_slice() const { return 1 + size.decoders; }

    constexpr void add_weights(const operation& op, const weight_set& set, int first, int count,
                               plan::builder& plan) const {
        u85::add_weights(op, set, first, count, size, plan);
    }

    static constexpr ethosu::lut_slots lut_slots() { return ethosu::lut_slots{false}; }
    constexpr u85::emitter emitter(const list<plan::buffer>& buffers, list<u32>& commands) const {
        return {size, buffers, commands};
    }
};

}  // namespace npuq::ethosu::u85

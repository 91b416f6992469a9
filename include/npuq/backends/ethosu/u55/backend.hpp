#pragma once

#include <npuq/backends/ethosu/backend.hpp>
#include <npuq/backends/ethosu/u55/blocks.hpp>
#include <npuq/backends/ethosu/u55/emitter.hpp>
#include <npuq/backends/ethosu/u55/rules.hpp>
#include <npuq/backends/ethosu/u55/weights.hpp>

// Ethos-U55 and Ethos-U65 have the same commands, and so are one generation.
namespace npuq::ethosu::u55 {

struct npu {
    using lowering = ethosu::lowering;

    hardware size{};

    static constexpr auto rules_for(const an_operator auto& op) { return support_rules(op); }

    static constexpr lowering context(lowering shared) { return shared; }

    constexpr plan::memory_system memory_system(memory_mode mode, const memory_timings& timings) const {
        const plan::memory_system given{
            .mode = mode, .timings = timings, .bus_bytes = size.bus_bytes(), .dmas_in_flight = size.dmas_in_flight};
        return given.resolved(size.product == 0 ? memory_mode::shared_sram : memory_mode::dedicated_sram);
    }

    constexpr kernel_cost cost(const operation& op, const traffic& from, const plan::memory_system& memory) const {
        return kernel_model{op, from, size, memory}.cost(op.block);
    }

    constexpr volume choose_block(const operation& op, const traffic& from, const plan::memory_system& memory,
                                  int fixed_depth) const {
        return u55::choose_block(op, from, size, memory, fixed_depth);
    }

    constexpr volume clipped_block(const operation& op) const {
        const volume whole = whole_block(op.ofm.shape, size);
        return {min(op.block.height, whole.height), min(op.block.width, whole.width), min(op.block.depth, whole.depth)};
    }

    static constexpr bool prefers_part_kernel(const operation& op) { return u55::prefers_part_kernel(op); }

    constexpr i64 padded_weight_count(const operation& op, const filter& weights) const {
        return size.cores * weight_order::of(op, weights, size, 0).padded_count();
    }

    constexpr int buffers_per_slice() const { return 2 * size.cores; }

    constexpr void add_weights(const operation& op, const weight_set& set, int first, int count,
                               plan::builder& plan) const {
        u55::add_weights(op, set, first, count, size, plan);
    }

    constexpr ethosu::lut_slots lut_slots() const { return ethosu::lut_slots{size.tables_share_banks()}; }
    constexpr u55::emitter emitter(const list<plan::buffer>& buffers, list<u32>& commands) const {
        return {size, buffers, commands};
    }
};

using backend = ethosu::backend<npu>;

}  // namespace npuq::ethosu::u55

#pragma once

#include <npuq/backends/ethosu/lowering.hpp>
#include <npuq/backends/ethosu/traffic.hpp>

namespace npuq::ethosu {

/// One NPU of a generation of Ethos-U: all that its back end cannot share with the others. It also has
/// `rules_for(op)`, the support rules of a source operator.
template <class T>
concept generation =
    requires(const T npu, const operation& op, const traffic& from, const plan::memory_system& memory,
             const weight_set& set, plan::builder& plan, const list<plan::buffer>& buffers, list<u32>& commands) {
        requires std::derived_from<typename T::lowering, lowering>;
        { npu.context(std::declval<lowering>()) } -> std::same_as<typename T::lowering>;
        { npu.memory_system(memory_mode{}, memory_timings{}) } -> std::same_as<plan::memory_system>;

        // Its one cost function, and the block that minimizes it. The last argument fixes the block's depth, unless it
        // is 0.
        { npu.cost(op, from, memory) } -> std::same_as<kernel_cost>;
        { npu.choose_block(op, from, memory, 0) } -> std::same_as<volume>;

        { npu.clipped_block(op) } -> std::same_as<volume>;  // for a smaller part than the block was chosen for

        // The order of weights, how many there are with its padding, and the encoders for a depth slice of some
        // channels.
        { npu.prefers_part_kernel(op) } -> std::same_as<bool>;
        { npu.padded_weight_count(op, set.weights) } -> std::same_as<i64>;
        { npu.buffers_per_slice() } -> std::same_as<int>;
        npu.add_weights(op, set, 0, 1, plan);

        // What follows the LUTs in the NPU's own memory, and what writes the commands.
        { npu.lut_slots().use(op).is_new } -> std::convertible_to<bool>;
        npu.emitter(buffers, commands).emit(op);
    };

/// One that can run several adjacent kernels as a chain. Its emitter has `start_chain(kernels, count)`, which says how
/// many of them do.
template <class T>
concept chaining_generation =
    generation<T> && requires(const T npu, list<operation>& operations, const list<plan::buffer>& buffers,
                              const list<bool>& shared) { npu.mark_chains(operations, buffers, shared); };

}  // namespace npuq::ethosu

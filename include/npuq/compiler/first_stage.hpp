#pragma once

#include <npuq/compiler/dead_channels.hpp>
#include <npuq/compiler/lower.hpp>
#include <npuq/compiler/rewrites.hpp>

// The passes from a graph to a lowered model, in their order.
namespace npuq::compiler {

/// Checks and rewrites a graph, and says where each node runs. `found` holds what was wrong with its source, and gets
/// the rest.
template <class Operators, class Rules>
constexpr list<bool> check(graph& g, const settings& target, violations& found) {
    for (const memory_timing& memory : {target.options.timings.sram, target.options.timings.external})
        if (!(memory.bytes_per_cycle >= 0.001F) || !interval{1, 4096}.contains(memory.burst_bytes) ||
            !interval{0, 100000}.contains(memory.latency))
            found.add(
                {"timings", format("the timings of each memory must give at least 0.001 bytes in a cycle, in bursts "
                                   "of 1 to 4096, after 0 "
                                   "to 100000 cycles")});
    if (target.has_npu() && target.options.caller_inputs && g.inputs.size() > job::most_regions - plan::region_count)
        found.add({"caller_inputs", format("with caller_inputs, an NPU model must have at most 4 inputs"),
                   format("it has ", g.inputs.size(), ": leave the option out")});
    if (found.empty()) found = validate<Operators>(g);
    if (!found.empty()) return {};
    violations ignored;
    rewrite(g, target.saves_memory(),
            target.interpreted && alters_interpreted(g, partition<Operators, Rules>(g, target, ignored)));
    return partition<Operators, Rules>(g, target, found);
}

/// It takes the graph's pool.
template <class Operators>
constexpr lowered lower_checked(graph& g, const list<bool>& on_npu, const settings& target) {
    if (!target.interpreted || !alters_interpreted(g, on_npu)) channel_pruner<Operators>{g}.run();
    return lowerer<Operators>{g, on_npu, target}.run();
}

template <class Operators, class Rules>
constexpr lowered check_and_lower(graph g, violations found, const settings& target) {
    const list<bool> on_npu = check<Operators, Rules>(g, target, found);
    if (!found.empty()) return {std::move(found)};
    return lower_checked<Operators>(g, on_npu, target);
}

}  // namespace npuq::compiler

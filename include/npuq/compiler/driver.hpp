#pragma once

#include <npuq/compiler/lower.hpp>
#include <npuq/compiler/partition.hpp>
#include <npuq/compiler/schedule.hpp>
#include <npuq/ops/validate.hpp>
#include <npuq/passes/drop_float_edges.hpp>
#include <npuq/passes/pipeline.hpp>
#include <npuq/passes/scale_edges.hpp>
#include <npuq/passes/tabulate_floats.hpp>
#include <npuq/passes/unroll_loops.hpp>

namespace npuq::compiler {

constexpr void check_options(const options& chosen, int inputs, bool has_npu, violations& found) {
    for (const memory_timing& memory : {chosen.timings.sram, chosen.timings.external})
        if (!(memory.bytes_per_cycle >= 0.001F) || !interval{1, 4096}.contains(memory.burst_bytes) ||
            !interval{0, 100000}.contains(memory.latency))
            found.add({"timings", format("the timings of each memory must give at least 0.001 bytes in a cycle, in "
                                         "bursts of 1 to 4096, after 0 to 100000 cycles")});
    if (has_npu && chosen.caller_inputs && inputs > job::most_regions - plan::region_count)
        found.add({"caller_inputs", format("with caller_inputs, an NPU model must have at most 4 inputs"),
                   format("it has ", inputs, ": leave the option out")});
}

/// The stages from a graph that has been read to a scheduled program, in their order. `compile` runs them all, and the
/// drivers in vela/ run some with steps of their own between. After `check`, go on only if nothing is `found`.
template <class Operators, class UserRules, set_of_backends Backends, class Observer = no_observer>
struct driver {
    using operators = Operators;

    graph& g;
    Backends& backends;
    const options& chosen;
    violations& found;
    Observer observer{};
    int cpu_operators = 0;

    /// Completes the types of the graph, and checks what every target asks of it.
    constexpr void validate() {
        check_options(chosen, g.inputs.size(), backends.preferred > 0, found);
        if (found.empty()) passes::scale_edges(g, g.inputs, chosen.input_scales, "input", found);
        if (found.empty()) passes::scale_edges(g, g.outputs, chosen.output_scales, "output", found);
        if (found.empty()) found = npuq::validate<Operators>(g);
        if constexpr (has_operator<Operators, op::while_loop>)
            if (found.empty() && backends.preferred > 0 && passes::unroll_loops<Operators>(g))
                found = npuq::validate<Operators>(g);
        locate_in_subgraphs(g, found);
    }

    /// The model's interface is settled first, since a conversion that is dropped needs no back end.
    constexpr void partition() {
        if (chosen.integer_edges) passes::drop_float_edges(g);
        for_each_graph(g,
                       [&](graph& each) { compiler::partition<Operators, UserRules>(each, backends, chosen, found); });
        locate_in_subgraphs(g, found);
        observer.after_pass("partition", g);
    }

    /// Validates the graph, and gives each node that it needs a back end.
    constexpr void check() {
        validate();
        if (!found.empty()) return;
        for_each_graph(g, passes::drop_unused);
        passes::tabulate_floats(Operators{}, g);
        partition();
    }

    constexpr void run_source_passes() {
        passes::for_each_source_pass<Operators>(chosen.saves_memory(),
                                                [&](std::string_view name, auto pass) { run_pass(name, pass); });
        cpu_operators = 0;
        for_each_graph(g, [&](const graph& each) { cpu_operators += count_cpu_operators(each); });
    }

    constexpr void run_integer_passes() {
        list<bool> fuses_luts;
        for (int position = 0; position < backends.size(); ++position)
            fuses_luts.add(backends.traits(position).fuses_luts);
        passes::for_each_integer_pass<Operators>(fuses_luts,
                                                 [&](std::string_view name, auto pass) { run_pass(name, pass); });
    }

    /// The one pass that lowering cannot do without.
    constexpr void legalize() { run_pass("legalize", passes::legalize<Operators>); }

    /// A builder in which the inputs, and perhaps the outputs, that the caller owns are regions of their own.
    constexpr plan::builder make_builder(bool caller_buffers = false) const {
        plan::builder plan{g};
        list<int> callers;
        if (caller_buffers || chosen.caller_inputs) callers.append(g.inputs);
        if (caller_buffers) callers.append(g.outputs);
        for (int region = plan::region_count; const int t : callers)
            plan.place_at(t, plan.add_buffer(static_cast<plan::region>(region++), g.tensors[t].bytes()));
        return plan;
    }

    /// The back ends keep the works of the result's tasks.
    constexpr scheduled_program lower_and_schedule(plan::builder& plan) {
        lowerer<Operators, Backends>{plan, backends, found}.run();
        if (!found.empty()) return {found};
        scheduled_program result = scheduler<Backends>{plan, backends, chosen}.run(observer);
        result.size.cpu_operators = cpu_operators;
        return result;
    }

    constexpr scheduled_program compile(bool caller_buffers = false) {
        check();
        if (!found.empty()) return {found};
        run_source_passes();
        run_integer_passes();
        plan::builder plan = make_builder(caller_buffers);
        return lower_and_schedule(plan);
    }

  private:
    constexpr void run_pass(std::string_view name, auto pass) {
        for_each_graph(g, pass);
        observer.after_pass(name, g);
    }
};

}  // namespace npuq::compiler

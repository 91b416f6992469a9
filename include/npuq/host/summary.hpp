#pragma once

#include <npuq/front/model.hpp>
#include <npuq/host/compilation.hpp>
#include <npuq/host/estimate.hpp>
#include <npuq/host/floor.hpp>

#include <iomanip>
#include <map>
#include <sstream>
#include <string>

namespace npuq {

/// What the compiler made of a model.
struct summary {
    struct layer {
        int index = 0;  ///< of its operator in the model
        std::string type, output;
        std::string place{}, reason{};  ///< "npu", "cpu", or "none" if nothing is left of it to run
        i64 estimated_cycles = 0;       ///< of the NPU
        i64 constant_bytes = 0;
        cycle_floor floor{};
    };

    /// A buffer of the arena, and the positions in `timeline` during which it holds data.
    struct block {
        std::string name;
        i64 offset = 0, bytes = 0;
        int first = 0, last = 0;
    };

    std::string target, cpp;  ///< `cpp` is what follows the source in `npuq::model<...>`
    plan::statistics size;
    i64 estimated_cycles = 0;
    cycle_floor floor{};  ///< the sums over the layers
    /// Layers compute one after another, but their constants can be fetched ahead. So this is the larger of the floor
    /// of the flash, and the sum of whichever of the multipliers and the output stage is slower in each layer.
    i64 floor_cycles = 0;
    std::vector<layer> layers{};
    std::vector<block> arena{};
    std::vector<int> timeline{};  ///< the operator of each piece of work, in their order
};

namespace host {

inline std::string string_of(byte_view name) { return {name.data, name.data + name.size}; }

/// "ethos-u55-128" is `npuq::ethos_u55<128>`.
inline std::string cpp_name_of_npu(std::string_view name) {
    const std::size_t first = name.find('-'), last = name.rfind('-');
    return "npuq::ethos_" + std::string{name.substr(first + 1, last - first - 1)} + '<' +
           std::string{name.substr(last + 1)} + '>';
}

/// The target and the options as C++. `on_cpu` has the operators that need `allow_cpu`.
inline std::string as_cpp(const compiler::settings& target, const std::vector<std::string>& on_cpu) {
    const options &chosen = target.options, usual;
    std::ostringstream fields, all;
    fields.imbue(std::locale::classic());
    all.imbue(std::locale::classic());
    const auto timing = [&](const memory_timing& t) {
        fields << '{' << t.bytes_per_cycle << ", " << t.burst_bytes << ", " << t.latency << '}';
    };
    if (chosen.optimise == goal::size) fields << ", .optimise = npuq::goal::size";
    if (chosen.sram_limit != usual.sram_limit) fields << ", .sram_limit = " << chosen.sram_limit;
    if (chosen.flash_limit != usual.flash_limit) fields << ", .flash_limit = " << chosen.flash_limit;
    if (chosen.memory != usual.memory)
        fields << ", .memory = npuq::memory_mode::"
               << (chosen.memory == memory_mode::sram_only     ? "sram_only"
                   : chosen.memory == memory_mode::shared_sram ? "shared_sram"
                                                               : "dedicated_sram");
    if (chosen.timings != usual.timings) {
        fields << ", .timings = {";
        timing(chosen.timings.sram);
        fields << ", ";
        timing(chosen.timings.external);
        fields << '}';
    }
    if (chosen.keep_inputs) fields << ", .keep_inputs = true";
    if (chosen.caller_inputs) fields << ", .caller_inputs = true";
    if (chosen.integer_edges) fields << ", .integer_edges = true";
    for (const std::string& name : on_cpu)
        fields << (&name == on_cpu.data() ? ", .allow_cpu = {" : ", ") << name
               << (&name == &on_cpu.back() ? "{}}" : "{}");
    if (chosen.allow_inexact.everything) fields << ", .allow_inexact = npuq::every_operator";
    const auto scales = [&](const char* name, const edge_scales& given) {
        for (const scaling& each : given)
            fields << (&each == given.begin() ? name : ", ") << '{' << std::scientific << std::setprecision(8)
                   << each.scale << "F, " << each.zero_point << (&each == &given.back() ? "}}" : "}");
    };
    scales(", .input_scales = {", chosen.input_scales);
    scales(", .output_scales = {", chosen.output_scales);
    if (!target.has_npu()) all << "npuq::cpu";
    else all << cpp_name_of_npu(target.name());
    if (!fields.str().empty()) all << ", {" << fields.str().substr(2) << '}';
    return all.str();
}

/// Each kernel gets the time from the end of the one before it to its own end.
inline void add_cycles(const compilation& compiled, std::map<int, summary::layer>& layers, i64& total) {
    const list<plan::step>& steps = compiled.program.steps;
    for (int position = 0; position < steps.size(); ++position) {
        const plan::step& s = steps[position];
        if (!s.calls_npu()) continue;
        const i64 times = plan::repetitions(steps, position);
        i64 before = 0;
        summary::layer* last = &layers[s.node];
        const i64 cycles = estimate_cycles(compiled.payload_of(s), compiled.target, [&](int offset, i64 end) {
            const int marked = plan::operator_at(compiled.program.marks,
                                                 s.operands[0].offset + ethosu::payload::header_bytes + offset);
            last = &layers[marked < 0 ? s.node : marked];
            last->estimated_cycles += times * (end - std::exchange(before, end));
            last->place = "npu";
        });
        last->estimated_cycles += times * (cycles - before);
        total += times * cycles;
    }
}

inline i64 estimated_cycles(const compilation& compiled) {
    std::map<int, summary::layer> layers;
    i64 total = 0;
    add_cycles(compiled, layers, total);
    return total;
}

/// `g` holds the integer operators. Those that Vela has compiled are not among them, and count only their constants.
inline void add_floors(graph& g, const compiler::settings& target, std::map<int, summary::layer>& layers,
                       summary& whole) {
    const plan::memory_system memory = memory_of(target);
    for_each_node(g, [&](const node& n) {
        if (n.backend == 0) return;
        const cycle_floor own = floor_of({g, n}, ethosu::multipliers_of(target.npu));
        layers[n.index].floor.multipliers += own.multipliers;
        layers[n.index].floor.output_stage += own.output_stage;
    });
    i64 computing = 0;
    for (auto& [index, layer] : layers) {
        if (layer.place != "npu") continue;
        layer.floor.flash = memory.cycles_for(layer.constant_bytes, plan::external_port);
        whole.floor.multipliers += layer.floor.multipliers;
        whole.floor.output_stage += layer.floor.output_stage;
        whole.floor.flash += layer.floor.flash;
        computing += layer.floor.computing();
    }
    whole.floor_cycles = max(computing, whole.floor.flash);
}

inline std::string why_on_cpu(const compiler::settings& target, const violations& broken) {
    if (!target.has_npu()) return "the target has no NPU";
    if (broken.empty()) return "Vela left it there";
    std::string reason;
    for (const violation& v : broken)
        reason += (reason.empty() ? "" : "; ") + std::string{format(v.requirement, ", but ", v.seen).view()};
    return reason;
}

/// `g` is the graph as it was read, and `compiled` what was made of it for a target with these operators and rules.
template <npuq::target Target = cpu>
summary summarize(graph g, const compilation& compiled) {
    const compiler::settings& target = compiled.target;
    const plan::program& program = compiled.program;
    std::map<int, summary::layer> layers;
    for_each_node(g, [&](const node& n) {
        layers[n.index] = {n.index, std::string{n.name},
                           n.outputs.empty() ? "" : string_of(g.tensors[n.outputs[0]].name), "none",
                           "folded into a constant or another layer, or not needed"};
    });
    violations ignored;
    session_for<Target> checker{g, ignored, target};
    front::check(checker.driver);
    std::vector<std::string> on_cpu;
    for_each_graph(g, [&](const graph& /*entered*/) {
        const list<bool> expected = compiler::expected_on_cpu(g);
        for (int i = 0; i < g.nodes.size(); ++i) {
            const node& n = g.nodes[i];
            violations broken;
            visit(typename session_for<Target>::operators{}, n, [&](const auto& op) {
                compiler::check_support<typename Target::user_rules>(op, {g, n}, checker.backends, broken);
            });
            layers[n.index].reason = n.backend > 0 || n.is<op::precompiled>()   ? "it meets every rule"
                                     : target.has_npu() && is_bookkeeping(g, n) ? "it only steers a loop or a branch"
                                                                                : why_on_cpu(target, broken);
            if (const std::string name{cpp_name(n.name).view()};
                !broken.empty() && !expected[i] && std::ranges::count(on_cpu, name) == 0)
                on_cpu.push_back(name);
        }
    });

    summary result{std::string{target.name()}, as_cpp(target, on_cpu), program.size};
    add_cycles(compiled, layers, result.estimated_cycles);
    for (const plan::step& s : program.steps)
        if (!s.calls_npu()) layers[s.node].place = "cpu";
    for_each_node(g, [&](const node& n) {
        if (summary::layer& own = layers[n.index]; own.place == "none")
            own.reason = "a view of its input, or a part of another layer";
    });
    for (const plan::buffer& b : program.buffers)
        if (b.where == plan::region::constants && layers.contains(b.node)) layers[b.node].constant_bytes += b.bytes;
    if (target.has_npu()) {
        if (ignored.empty() && !vela::is_compiled(g)) checker.driver.run_integer_passes();
        add_floors(g, target, layers, result);
    }
    for (const auto& [index, layer] : layers) result.layers.push_back(layer);
    for (const plan::allocation& a : program.arena) {
        const byte_view name = a.buffer < 0 ? byte_view{} : program.buffers[a.buffer].name;
        result.arena.push_back({name.size > 0  ? string_of(name)
                                : a.buffer < 0 ? "a copy of weights"
                                               : "an unnamed buffer",
                                a.offset, a.bytes, a.live.first, a.live.last});
    }
    result.timeline.assign(program.timeline.begin(), program.timeline.end());
    return result;
}

}  // namespace host

/// Of a static model, which it compiles again while the program runs.
template <static_model Model>
summary summarize() {
    using request = typename Model::request;
    violations found;
    const graph g = request::read(found);
    return host::summarize<typename request::target>(
        g, host::compile<typename request::target>(g, request::settings, found));
}

}  // namespace npuq

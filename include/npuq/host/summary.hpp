#pragma once

#include <npuq/front/model.hpp>
#include <npuq/host/arena_use.hpp>
#include <npuq/host/cpu_estimate.hpp>
#include <npuq/host/joined_layers.hpp>
#include <npuq/host/npu_work.hpp>

#include <iomanip>
#include <sstream>

// Gathers the figures of a compiled model into a `summary`.
namespace npuq {
namespace host {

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

inline summary::tensor describe_edge(const plan::io_tensor& io) {
    const tensor_info& t = io.tensor;
    summary::tensor edge{string_of(t.name), std::string{name_of(t.type)}, {t.shape.begin(), t.shape.end()}, t.bytes()};
    if (t.quant.count == 1) edge.scaling = t.quant.first;
    return edge;
}

/// `g` holds the integer operators. Those that Vela has compiled are not among them, and count only their constants.
inline void add_floors(graph& g, const compiler::settings& target, layer_map& layers, summary& whole) {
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

/// Says for each layer why it runs where it does, and returns the operators that need `allow_cpu`.
template <npuq::target Target>
std::vector<std::string> add_reasons(graph& g, session_for<Target>& checker, layer_map& layers) {
    const compiler::settings& target = checker.target;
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
    return on_cpu;
}

/// Leads a checked graph to the integer operators that were lowered. Returns for each layer the elements of its weights
/// before dead channels were dropped.
template <npuq::target Target>
std::map<int, i64> run_passes(graph& g, session_for<Target>& checker) {
    std::map<int, i64> weights;
    for_each_node(g, [&](const node& n) {
        if (const call c{g, n}; c.has_input(1)) weights[n.index] = c.input(1).elements();
    });
    checker.driver.run_integer_passes();
    return weights;
}

/// Adds the multiply-adds of each layer, and the instructions of those on the CPU.
inline void add_arithmetic(graph& g, const std::map<int, i64>& all_weights, layer_map& layers) {
    for_each_node(g, [&](const node& n) {
        const call c{g, n};
        summary::layer& layer = layers[n.index];
        const i64 macs = layer.runs * macs_in(c);
        layer.macs += macs;
        if (n.is<integer::convolution>() && all_weights.contains(n.index) && c.has_input(1)) {
            const i64 kept = c.input(1).elements(), dropped = all_weights.at(n.index) - kept;
            const i64 skipped = kept > 0 && dropped > 0 ? macs / kept * dropped : 0;
            layer.macs += skipped;
            layer.skipped_macs += skipped;
        }
        if (layer.place == "cpu") layer.cpu_instructions += layer.runs * estimate_instructions(c);
    });
}

/// `g` is the graph as it was read, and `compiled` what was made of it for a target with these operators and rules.
template <npuq::target Target = cpu>
summary summarize(graph g, const compilation& compiled) {
    const compiler::settings& target = compiled.target;
    const plan::program& program = compiled.program;
    layer_map layers;
    for_each_node(g, [&](const node& n) {
        layers[n.index] = {n.index, std::string{n.name},
                           n.outputs.empty() ? "" : string_of(g.tensors[n.outputs[0]].name), "none"};
    });
    const source_layers sources{g};
    violations ignored;
    session_for<Target> checker{g, ignored, target};
    front::check(checker.driver);
    sources.add_shapes(g, layers);
    const std::vector<std::string> on_cpu = add_reasons<Target>(g, checker, layers);

    summary result{std::string{target.name()}, as_cpp(target, on_cpu), program.size};
    if (target.has_npu()) {
        result.multipliers = ethosu::multipliers_of(target.npu);
        result.memory = memory_of(target).mode;
    }
    for (const plan::io_tensor& io : program.inputs) result.inputs.push_back(describe_edge(io));
    for (const plan::io_tensor& io : program.outputs) result.outputs.push_back(describe_edge(io));
    result.estimated_cycles = add_npu_work(compiled, layers);
    for (int position = 0; position < program.steps.size(); ++position) {
        if (program.steps[position].calls_npu()) continue;
        summary::layer& layer = layers[program.steps[position].node];
        layer.place = "cpu";
        layer.runs = plan::repetitions(program.steps, position);
    }
    for (const plan::buffer& b : program.buffers)
        if (b.where == plan::region::constants && layers.contains(b.node)) layers[b.node].constant_bytes += b.bytes;

    const bool lowered = ignored.empty() && !vela::is_compiled(g);
    const std::map<int, i64> all_weights = lowered ? run_passes<Target>(g, checker) : std::map<int, i64>{};
    if (target.has_npu()) add_floors(g, target, layers, result);
    if (ignored.empty()) {
        if (!lowered) checker.driver.legalize();
        add_arithmetic(g, all_weights, layers);
    }
    sources.explain_idle_layers(g, program, layers);
    add_arena(program, layers, result);
    for (const auto& [index, layer] : layers) {
        result.layers.push_back(layer);
        result.macs += layer.macs;
        result.skipped_macs += layer.skipped_macs;
        if (layer.place == "npu") result.npu_macs += layer.macs - layer.skipped_macs;
        result.cpu_instructions += layer.cpu_instructions;
        result.sram_traffic += layer.sram_traffic;
        result.external_traffic += layer.external_traffic;
    }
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

// What to compile for. The command line says so, unless Vela has compiled the file already.
#include "target.hpp"

#include "refusal.hpp"
#include "vela_config.hpp"

#include <npuq/compiler/settings.hpp>
#include <npuq/ops/precompiled.hpp>
#include <npuq/simulator/commands.hpp>
#include <npuq/simulator/u85/commands.hpp>

#include <iostream>

namespace run {
namespace {

constexpr int no_npu = npuq::compiler::settings::no_npu;

/// The NPU that Vela compiled the file for, if it did.
std::optional<int> npu_of(const npuq::graph& g) {
    for (const npuq::node& n : g.nodes) {
        if (!n.is<npuq::op::precompiled>() || !npuq::call{g, n}.has_input(0)) continue;
        const npuq::byte_view payload = g.bytes(g.tensors[n.inputs[0]].data);
        const auto bytes = std::as_bytes(std::span{payload.data, npuq::to_size(payload.size)});
        const auto configuration = npuq::ethosu::payload::is_for_u85(payload)
                                       ? npuq::simulation::u85::parse_payload(bytes).configuration
                                       : npuq::simulation::parse_payload(bytes).configuration;
        if (!configuration) return {};
        for (int npu = 0; npu < npuq::ethosu::npu_count; ++npu)
            if (npuq::ethosu::with_configuration(npu, [&](const auto& size) { return size.accepts(*configuration); }))
                return npu;
        throw refusal{"Vela compiled the file for an NPU that is no Ethos-U55, U65 or U85 that npuq knows"};
    }
    return {};
}

}  // namespace

int choose_target(arguments& args, const npuq::graph& g) {
    const std::optional<int> from_vela = npu_of(g);
    const int npu = from_vela.value_or(args.npu.value_or(no_npu));
    if (from_vela) args.options.allow_cpu = npuq::every_operator;
    if (args.npu.value_or(npu) != npu)
        std::cerr << "npuq-run: Vela compiled this file for " << npuq::ethosu::npu_name(npu)
                  << ", so that is the target\n";
    if (args.uses_vela_config()) {
        if (npu == no_npu) throw refusal{"Vela's configuration is for an NPU: pass --accelerator-config"};
        apply_vela_config(args, npu);
    }
    args.options.sram_limit = args.sram_limit.value_or(args.options.sram_limit);
    return npu;
}

}  // namespace run

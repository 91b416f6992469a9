// The reader and the compiler. A model that they accept must run, and give the same bytes on the CPU and on an NPU.
// The first byte chooses the target and the options, and the rest is the file.
#include "../kernels/backend.hpp"

#include <npuq/front/regions.hpp>
#include <npuq/simulator/any_machine.hpp>
#include <npuq/vela_file.hpp>

#include <cstdio>
#include <cstdlib>

using namespace npuq;

namespace {

constexpr int most_elements = 1 << 14;

/// A few bytes can describe minutes of valid work, and those would only slow the search.
bool is_small(graph g) {
    // A file from Vela can run although it is no valid graph of source operators.
    const auto is_large = [&](int tensor) { return g.tensors[tensor].elements() >= most_elements; };
    if (vela::is_compiled(g) && std::ranges::any_of(g.inputs, is_large)) return false;
    if (!validate<builtin_operators>(g).empty()) return true;
    i64 work = 0;
    for_each_node(g, [&](const node& n) {
        for (const int out : n.outputs) {
            i64 each = n.is<op::max_pool_2d>() || n.is<op::average_pool_2d>()
                           ? n.attributes.as<op::max_pool_2d>().geometry({g, n}).kernel_area()
                           : 1;
            for (const int in : n.inputs) each += in == node::absent ? 0 : g.tensors[in].elements() / 64;
            work += each * g.tensors[out].elements() * (g.in_subgraph ? 8 : 1);
        }
    });
    return work < 1 << 19 &&
           std::ranges::all_of(g.tensors, [](const tensor_info& t) { return t.elements() < most_elements; });
}

void require(bool holds, const char* what) {
    if (!holds) std::fputs(what, stderr), std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    if (size == 0) return 0;
    const std::span file = std::as_bytes(std::span{data + 1, size - 1});
    violations found;
    const graph g = host::read(file, found);
    if (!found.empty() || !is_small(g)) return 0;

    const int npu = data[0] % ethosu::npu_count;
    const options chosen{.optimise = (data[0] & 0x80) != 0 ? goal::size : goal::speed, .allow_cpu = every_operator};
    test::bytes inputs;
    for (const int t : g.inputs)
        for (int i = 0; i < min(g.tensors[t].elements(), most_elements) * bytes_of(g.tensors[t].type); ++i)
            inputs.push_back(file[static_cast<std::size_t>(i) * 7 % file.size()]);
    simulation::any_machine machine{npu};
    const test::outcome on_npu =
        test::run_with(test::portable, g, npu, chosen, {[&](const job& work) { return machine.invoke(work); }}, inputs);
    if (vela::is_compiled(g)) return 0;
    const test::outcome on_cpu = test::run_with(test::portable, g, compiler::settings::no_npu, chosen, {}, inputs);
    require(on_npu.refusals.empty() == on_cpu.refusals.empty(), "only one target refuses the model");
    if (on_cpu.failure == front::cursor::endless_loop.message()) return 0;  // an NPU's unrolled loops do not count
    // An Ethos-U85 gives 0 for a quotient by zero, and its simulator has its own words for an index out of range.
    if (ethosu::is_u85(npu) && on_cpu.failure == "an integer is divided by zero") return 0;
    if (on_cpu.failure.starts_with("an index of") && on_npu.failure.find("an index is") != std::string::npos) return 0;
    require(on_npu.failure == on_cpu.failure, on_npu.failure.c_str());
    require(!on_cpu.failure.empty() || on_npu.outputs == on_cpu.outputs, "the targets differ");
    if ((data[0] & 0x40) != 0) to_vela_file(file, npu, chosen);
    return 0;
}

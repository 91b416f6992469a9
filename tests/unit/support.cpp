#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "support.hpp"

#include <npuq/simulator/any_machine.hpp>

namespace test {

int net::tensor(kind k, const shape& extents) {
    tensor_info t;
    t.type = k.type, t.shape = extents, t.has_shape = !extents.empty();
    if (k.scale != 0) t.quant = quantization::per_tensor({k.scale, k.zero_point});
    return g.tensors.add(t);
}

int net::input(kind k, const shape& extents) { return g.inputs[g.inputs.add(tensor(k, extents))]; }

int net::random(kind k, const shape& extents, i64 low, i64 high) {
    std::mt19937_64 generator{static_cast<u64>(g.tensors.size())};
    std::vector<i64> values(static_cast<std::size_t>(extents.elements()));
    for (i64& value : values) value = std::uniform_int_distribution<i64>{low, high}(generator);
    return constant(k, extents, values);
}

template <class T>
byte_view net::keep(const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const u8*>(values.data());
    const std::vector<u8>& stored = storage_.emplace_back(first, first + values.size() * sizeof(T));
    return {stored.data(), static_cast<int>(stored.size())};
}

int net::per_axis(int index, int axis, const std::vector<float>& scales, const std::vector<i64>& zero_points) {
    const scaling first{scales[0], zero_points.empty() ? 0 : static_cast<int>(zero_points[0])};
    g.tensors[index].quant = {static_cast<int>(scales.size()), first, axis, {keep(scales)}, keep(zero_points)};
    return index;
}

bytes net::some_inputs(int runs) const {
    std::mt19937 generator{static_cast<u32>(g.tensors.size())};
    bytes all;
    for (int i = 0; i < runs; ++i)
        for (const int t : g.inputs)
            for (int at = 0; at < g.tensors[t].bytes(); ++at) all.push_back(static_cast<std::byte>(generator()));
    return all;
}

outcome run(const net& model, int npu, const options& chosen, const bytes& inputs) {
    simulation::any_machine machine{max(npu, 0)};
    return run_with(portable, model.g, npu, chosen, {[&](const job& work) { return machine.invoke(work); }}, inputs);
}

namespace {

std::string words_of(const violations& found) {
    return describe(found, "\n", [](const auto&...) { return "allow it"; }).data();
}

std::vector<std::pair<std::string, host::kernel_set>> vector_backends() {
    std::vector<std::pair<std::string, host::kernel_set>> all;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && &avx2 != nullptr) all.emplace_back("AVX2", avx2);
    if (__builtin_cpu_supports("avxvnni") && &avx_vnni != nullptr) all.emplace_back("AVX-VNNI", avx_vnni);
    if (__builtin_cpu_supports("avx512vnni") && &avx512 != nullptr) all.emplace_back("AVX-512", avx512);
    if (__builtin_cpu_supports("avx512vbmi2") && &avx512_vbmi != nullptr) all.emplace_back("AVX-512 VBMI", avx512_vbmi);
#endif
    return all;
}

}  // namespace

bytes run_everywhere(const net& model, bytes inputs, const options& chosen) {
    if (inputs.empty()) inputs = model.some_inputs();
    const outcome wanted = run(model, no_npu, chosen, inputs);
    const auto compare = [&](const std::string& where, const outcome& got) {
        INFO(where);
        REQUIRE(words_of(got.refusals) == std::string{});
        REQUIRE(got.failure == std::string{});
        REQUIRE(!got.outputs.empty());
        CHECK(got.outputs == wanted.outputs);
    };
    compare("portable", wanted);
    for (const auto& [name, set] : vector_backends()) compare(name, run_with(set, model.g, no_npu, chosen, {}, inputs));
    for (int npu = 0; npu < ethosu::npu_count; ++npu)
        compare(std::string{ethosu::npu_name(npu)}, run(model, npu, chosen, inputs));
    return wanted.outputs;
}

names broken(const net& model, int npu, const options& chosen) {
    names rules;
    for (const violation& v : run(model, npu, chosen).refusals) rules.emplace_back(v.rule);
    return rules;
}

std::string refusal(const net& model, int npu, const options& chosen) {
    return words_of(run(model, npu, chosen).refusals);
}

}  // namespace test

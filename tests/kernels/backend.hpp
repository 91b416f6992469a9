#pragma once

#include <npuq/base/device.hpp>
#include <npuq/compiler/link.hpp>
#include <npuq/host/dispatcher.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace test {

using bytes = std::vector<std::byte>;

/// Any device behind one type, so that each set of kernels is compiled once.
struct any_device {
    std::function<npuq::status(const npuq::job&)> invoke;
};

struct outcome {
    npuq::violations refusals;
    npuq::plan::statistics size;
    std::string failure;
    bytes outputs;
};

/// A fuzzer finds many loops that never end.
inline constexpr int most_rounds = 64;

/// Compiles a graph, and runs it for each whole set of inputs in `inputs`.
outcome run_with(const npuq::host::kernel_set& set, const npuq::graph& g, int npu, const npuq::options& chosen,
                 any_device device, const bytes& inputs);

extern const npuq::host::kernel_set portable;

/// A build may leave these out.
[[gnu::weak]] extern const npuq::host::kernel_set avx2, avx_vnni, avx512, avx512_vbmi;

/// Any access just past its end stops the program.
std::span<std::byte> memory_before_a_fault();

}  // namespace test

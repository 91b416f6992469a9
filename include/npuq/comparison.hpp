#pragma once

#include <npuq/runtime.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

namespace npuq {

/// Where two targets first give different results.
struct difference {
    int operator_index = 0;
    std::string_view operator_name;
    text tensor;
    int differing = 0, elements = 0;
    double largest = 0;  ///< in stored units
};

/// One graph compiled for two targets, with the result of every operator kept. No result is then fused away or
/// overwritten, so this finds differences in arithmetic, such as those of inexact forms, or of a device from the
/// reference.
template <target Cpu = cpu>
class comparison {
  public:
    /// The targets are NPU indices (see `npu_index`), or none. `kernels` may come from another source file.
    comparison(graph g, int first_npu, int second_npu, const options& chosen = {},
               const host::kernel_set& kernels = host::kernels_of<Cpu>)
        : g_(with_all_outputs(std::move(g))),
          first(g_, first_npu, unlimited(chosen), kernels),
          second(g_, second_npu, unlimited(chosen), kernels) {}

    /// After both have run. Nothing if either was refused.
    std::optional<difference> first_difference() {
        if (!first.refusals().empty() || !second.refusals().empty()) return {};
        for (int output = 0; const node& n : g_.nodes)
            for (const int t : n.outputs) {
                difference found{n.index, n.name, name_tensor(g_, t), 0,
                                 first.program().outputs[output].tensor.elements()};
                const byte_view a = view_of(first.output(output)), b = view_of(second.output(output));
                with_storage(first.program().outputs[output++].tensor.type, [&]<class T>(T) {
                    for (int i = 0, size = sizeof(T); i < found.elements; ++i) {
                        if (a.slice(i * size, size) == b.slice(i * size, size)) continue;
                        ++found.differing;
                        found.largest = max(found.largest, std::abs(static_cast<double>(a.element<T>(i)) -
                                                                    static_cast<double>(b.element<T>(i))));
                    }
                });
                if (found.differing > 0) return found;
            }
        return {};
    }

  private:
    static graph with_all_outputs(graph g) {
        if (validate<typename Cpu::operators>(g).empty()) passes::drop_unused(g);
        g.outputs.clear();
        for (const node& n : g.nodes) g.outputs.append(n.outputs);
        return g;
    }

    static options unlimited(const options& chosen) {
        return {.allow_cpu = chosen.allow_cpu, .allow_inexact = chosen.allow_inexact};
    }

    graph g_;

  public:
    /// Fill the inputs of both, and run each on its device.
    runtime_model<Cpu> first, second;
};

}  // namespace npuq

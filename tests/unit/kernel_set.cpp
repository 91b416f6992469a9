// Built once for each instruction set, under the name KERNEL_SET.
#include "backend.hpp"

#include <npuq/runtime.hpp>

#include <algorithm>

#ifndef KERNEL_SET
#define KERNEL_SET portable
#endif

test::outcome test::KERNEL_SET(const npuq::graph& g, int npu, const npuq::options& chosen, any_device device,
                               const bytes& inputs) {
    npuq::runtime_model<> net{g, npu, chosen};
    outcome result{net.refusals(), net.size(), {}, {}};
    for (auto next = inputs.begin(); next != inputs.end() && result.refusals.empty() && result.failure.empty();) {
        for (int i = 0; i < net.input_count(); ++i) {
            std::copy_n(next, net.input(i).size(), net.input(i).begin());
            next += std::ssize(net.input(i));
        }
        if (const npuq::status ran = net.run(device); !ran) result.failure = ran.message();
        for (int i = 0; i < net.output_count(); ++i)
            result.outputs.insert(result.outputs.end(), net.output(i).begin(), net.output(i).end());
    }
    return result;
}

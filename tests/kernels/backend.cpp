
#include "backend.hpp"

#include <npuq/runtime.hpp>

#include <algorithm>
#include <cstring>

namespace {

using namespace npuq;

/// Runs each step once for each of its buffers, with that one ending where memory ends.
void run_at_the_edge(const host::kernel_set& set, const graph& g, const options& chosen, const test::bytes& inputs) {
    graph lowered = g;
    violations found;
    host::session_for<cpu> session{lowered, found, {cpu::npu, set.unit, chosen}};
    compiler::scheduled_program model = session.driver.compile();
    const host::encoded_constants constants{model};
    list<plan::buffer>& buffers = model.program.buffers;
    std::vector<u64> image(static_cast<std::size_t>(plan::place_constants(buffers, constants.chunks(), 8)) / 8);
    plan::join_constants(buffers, constants.chunks(), image.data());
    std::vector<test::bytes> contents;
    for (const plan::buffer& b : buffers) {
        test::bytes& own = contents.emplace_back(b.bytes);
        if (b.where == plan::region::constants)
            std::copy_n(reinterpret_cast<const std::byte*>(image.data()) + b.offset, b.bytes, own.begin());
    }
    const auto content = [&](address at) -> test::bytes& { return contents[to_size(at.buffer)]; };
    for (auto next = inputs.begin(); const plan::io_tensor& p : model.program.inputs)
        std::copy_n(std::exchange(next, next + p.tensor.bytes()), p.tensor.bytes(),
                    content(p.at).begin() + p.at.offset);

    const std::span<std::byte> room = test::memory_before_a_fault();
    for (const kernels::kernel_call& call : boost::hana::at_c<0>(session.backends.all).works)
        for (const plan::step& s = call.step; const address moved : s.operands) {
            test::bytes& own = content(moved);
            if (own.size() > room.size()) continue;
            const std::span<std::byte> last = room.last(own.size());
            std::ranges::copy(own, last.begin());
            kernels::operands memory{{}, s.rows};
            for (int i = 0; const address at : s.operands)
                memory.pointers[i++] = (at.buffer == moved.buffer ? last.data() : content(at).data()) + at.offset;
            static_cast<void>(set.run(s, memory));  // it knows no branch, so each step runs once
            std::ranges::copy(last, own.begin());
        }
}

}  // namespace

test::outcome test::run_with(const host::kernel_set& set, const graph& g, int npu, const options& chosen,
                             any_device device, const bytes& inputs) {
    runtime_model<> net{g, npu, chosen, set};
    outcome result{net.refusals(), net.size(), {}, {}};
    if (npu == cpu::npu && result.refusals.empty() && !inputs.empty()) run_at_the_edge(set, g, chosen, inputs);
    for (auto next = inputs.begin(); next != inputs.end() && result.refusals.empty() && result.failure.empty();) {
        for (int i = 0; i < net.input_count(); ++i) {
            std::copy_n(next, net.input(i).size(), net.input(i).begin());
            next += std::ssize(net.input(i));
        }
        if (const status ran = net.run(device, most_rounds); !ran) result.failure = ran.message();
        for (int i = 0; i < net.output_count(); ++i)
            result.outputs.insert(result.outputs.end(), net.output(i).begin(), net.output(i).end());
    }
    return result;
}

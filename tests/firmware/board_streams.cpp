// Compiles the networks of the board check for every NPU at run time, which gives the streams of a static build at a
// fraction of its cost. It runs each on the simulator and on the CPU, and prints any fault and the stream.
#include "../../examples/board_check/checks.hpp"
#include "../kernels/backend.hpp"

#include <npuq/simulator.hpp>

#include <cstdio>

namespace {

using namespace npuq;

test::bytes random_inputs(const graph& g) {
    test::bytes all;
    board::random_numbers numbers;
    for (const int index : g.inputs)
        with_storage(g.tensors[index].type, [&]<class T>(T) {
            if constexpr (std::signed_integral<T> || sizeof(T) == 1)
                for (int i = 0; i < g.tensors[index].elements(); ++i)
                    for (const std::byte part : bits_as<std::array<std::byte, sizeof(T)>>(numbers.next<T>()))
                        all.push_back(part);
        });
    return all;
}

void print(int npu, const char* name, const char* modes, const graph& g, const options& chosen) {
    simulation::any_machine simulator{npu};
    std::string listing;
    test::bytes payloads;
    const auto simulate = [&](const job& work) {
        listing += disassemble(work.payload);
        payloads.insert(payloads.end(), work.payload.begin(), work.payload.end());
        return simulator.invoke(work);
    };
    const test::bytes inputs = random_inputs(g);
    const test::outcome got = test::run_with(test::portable, g, npu, chosen, {simulate}, inputs);
    const test::outcome wanted = test::run_with(test::portable, g, cpu::npu, {}, {}, inputs);
    const message refusal = describe(got.refusals, "; ", [](auto&&...) { return ""; });
    std::string faults = got.failure + wanted.failure + refusal.data();
    if (got.outputs != wanted.outputs) faults += "the results differ";
    std::printf("#%d\t%s\t%s\t%s\t", npu, name, modes, faults.c_str());
    for (const std::byte part : payloads) std::printf("%02x", static_cast<unsigned>(part));
    std::printf("\t%s", listing.c_str());
}

template <class... Checks>
void print_all(int npu, const std::tuple<Checks...>& checks) {
    violations found;
    (print(npu, std::get<Checks>(checks).name, std::get<Checks>(checks).modes_for(npu), Checks::network.build(found),
           Checks::options_for(npu)),
     ...);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): an exception fails the test
    for (int npu = 0; npu < ethosu::npu_count; ++npu) {
        if (ethosu::is_u85(npu)) print_all(npu, board::checks<true>);
        else print_all(npu, board::checks<false>);
    }
}

// Compiles the networks of the board check for every NPU at run time, which gives the streams of a static build at a
// fraction of its cost. It runs each on the simulator and on the CPU, and prints a line of JSON for each.
#include "../../examples/board_check/checks.hpp"
#include "../kernels/backend.hpp"

#include <npuq/simulator.hpp>

#include <nlohmann/json.hpp>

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
    const nlohmann::json line{{"npu", npu},
                              {"name", name},
                              {"modes", modes},
                              {"failure", got.failure + wanted.failure + std::string{refusal.view()}},
                              {"same", got.outputs == wanted.outputs},
                              {"listing", listing},
                              {"payload", payloads}};
    std::puts(line.dump().c_str());
}

template <class... Checks>
void print_all(int npu, const std::tuple<Checks...>& checks) {
    violations found;
    (print(npu, std::get<Checks>(checks).name, std::get<Checks>(checks).modes_for(npu), Checks::network.build(found),
           Checks::options_for(npu)),
     ...);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
    for (int npu = 0; npu < ethosu::npu_count; ++npu) {
        if (ethosu::is_u85(npu)) print_all(npu, board::checks<true>);
        else print_all(npu, board::checks<false>);
    }
}

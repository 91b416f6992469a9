#include "running.hpp"

#include <npuq/comparison.hpp>
#include <npuq/simulator.hpp>

#include <unistd.h>
#include <chrono>
#include <iostream>

namespace run {
namespace {

using model = npuq::runtime_model<>;

/// Says how far the runs are, once they have taken a second: in one line on a terminal, and otherwise now and then.
class progress {
  public:
    explicit progress(std::size_t runs) : runs_(runs) {}

    void reach(std::size_t done) {
        const bool last = done == runs_;
        if (last ? !shown_ : clock::now() < next_) return;
        std::cerr << "npuq-run: " << done << " of " << runs_ << " runs" << (terminal_ && !last ? '\r' : '\n');
        next_ = clock::now() + std::chrono::milliseconds{terminal_ ? 100 : 5000}, shown_ = true;
    }

  private:
    using clock = std::chrono::steady_clock;

    std::size_t runs_;
    clock::time_point next_ = clock::now() + std::chrono::seconds{1};
    bool terminal_ = isatty(STDERR_FILENO) != 0, shown_ = false;
};

npuq::simulation::machine simulator_for(int npu) {
    return npuq::simulation::machine{npuq::ethosu::configurations[std::max(npu, 0)]};
}

void run_once(model& net, npuq::simulation::machine& simulator, const input_data& inputs, std::size_t run) {
    for (int i = 0; i < net.input_count(); ++i) std::ranges::copy(inputs.of(i, run), net.input(i).begin());
    if (const npuq::status result = net.run(simulator); !result)
        throw refusal{"run " + std::to_string(run) + " failed: " + result.message()};
}

void write_results(const arguments& args, const npuq::graph& g, int npu, result_files& results) {
    model net{g, npu, args.options};
    expect_none(net.refusals());
    expect_files(args.outputs, net.program().outputs, "--output");
    const input_data inputs{args.inputs, net.program().inputs};
    npuq::simulation::machine simulator = simulator_for(npu);
    std::vector<bytes> outputs(static_cast<std::size_t>(net.output_count()));
    progress shown{inputs.runs};
    for (std::size_t run = 0; run < inputs.runs; shown.reach(++run)) {
        run_once(net, simulator, inputs, run);
        for (int i = 0; bytes & output : outputs) std::ranges::copy(net.output(i++), std::back_inserter(output));
    }
    if (!simulator.tolerated_hazard().empty())
        std::cerr << "npuq-run: Vela's stream has a hazard, so on a board its result may depend on timing. It ran here "
                     "in program order: "
                  << simulator.tolerated_hazard() << '\n';
    write_outputs(args.outputs, net.program().outputs, inputs.runs, outputs, results);
}

void compare(const arguments& args, const npuq::graph& g, int npu, int other_npu) {
    npuq::comparison<> both{g, npu, other_npu, args.options};
    expect_none(both.first.refusals());
    expect_none(both.second.refusals());
    const input_data inputs{args.inputs, both.first.program().inputs};
    npuq::simulation::machine first = simulator_for(npu), second = simulator_for(other_npu);
    progress shown{inputs.runs};
    for (std::size_t run = 0; run < inputs.runs; shown.reach(++run)) {
        run_once(both.first, first, inputs, run);
        run_once(both.second, second, inputs, run);
        if (const std::optional<npuq::difference> found = both.first_difference()) {
            std::cout << "The first difference is in run " << run << ", at operator " << found->operator_index << " ("
                      << found->operator_name << "): " << found->differing << " of " << found->elements << " values of "
                      << found->tensor.view() << " differ, by up to " << found->largest << ".\n";
            return;
        }
    }
    std::cout << "No layer differs.\n";
}

}  // namespace

void run_inputs(const arguments& args, const npuq::graph& g, int npu, result_files& results) {
    if (args.other_npu) compare(args, g, npu, *args.other_npu);
    if (!args.outputs.empty()) write_results(args, g, npu, results);
}

}  // namespace run

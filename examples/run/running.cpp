// Running a model on the user's inputs. The compiler, the kernels and the simulator come from other source files.
#include "running.hpp"

#include "compile_comparison.hpp"
#include "data.hpp"
#include "kernels.hpp"
#include "simulator.hpp"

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
        next_ = clock::now() + (terminal_ ? terminal_interval : log_interval);
        shown_ = true;
    }

  private:
    using clock = std::chrono::steady_clock;

    static constexpr std::chrono::milliseconds first_delay{1000};
    static constexpr std::chrono::milliseconds terminal_interval{100};
    static constexpr std::chrono::milliseconds log_interval{5000};

    std::size_t runs_;
    clock::time_point next_ = clock::now() + first_delay;
    bool terminal_ = isatty(STDERR_FILENO) != 0;
    bool shown_ = false;
};

/// A model in Vela's form has no kernels for its CPU operators, so its file is read back like any other from Vela. The
/// limits on memory have been checked already, and the streams are fixed, so only the memory mode still matters.
npuq::host::compilation runnable(const compiled_model& compiled) {
    if (compiled.vela_file.empty()) return *compiled.compilation;
    const npuq::compiler::settings& target = compiled.compilation->target;
    const npuq::options chosen{.memory = target.options.memory, .allow_cpu = npuq::every_operator};
    return *compile(read_model(compiled.vela_file), target.npu, chosen).compilation;
}

/// False if a streaming model has no output yet.
bool run_once(model& net, simulator& npu, const tensor_data& inputs, std::size_t run) {
    for (int i = 0; i < net.input_count(); ++i)
        std::ranges::copy(inputs.of(npuq::to_size(i), run), net.input(i).begin());
    const npuq::status result = net.run(npu);
    if (!result && !result.is_waiting()) throw refusal{"run " + std::to_string(run) + " failed: " + result.message()};
    return !result.is_waiting();
}

}  // namespace

void run_inputs(const arguments& args, const compiled_model& compiled, result_files& results) {
    model net{runnable(compiled), cpu_kernels()};
    expect_files(args.outputs, net.program().outputs, "--output");
    const tensor_data inputs = read_inputs(args.inputs, net.program().inputs);
    tensor_data outputs{std::vector<bytes>(npuq::to_size(net.output_count())), 0};
    simulator npu{net.compilation().target.npu};
    progress shown{inputs.runs};
    for (std::size_t run = 0; run < inputs.runs; ++run) {
        const bool has_outputs = run_once(net, npu, inputs, run);
        outputs.runs += has_outputs ? 1 : 0;
        for (int i = 0; has_outputs && i < net.output_count(); ++i) {
            const std::span<const std::byte> output = net.output(i);
            bytes& so_far = outputs.tensors[npuq::to_size(i)];
            so_far.insert(so_far.end(), output.begin(), output.end());
        }
        shown.reach(run + 1);
    }
    if (!npu.tolerated_hazard().empty())
        std::cerr << "npuq-run: Vela's stream has a hazard, so on a board its result may depend on timing. It ran here "
                     "in program order: "
                  << npu.tolerated_hazard() << '\n';
    add_outputs(args.outputs, net.program().outputs, outputs, results);
}

void compare_layers(const arguments& args, const npuq::graph& g, int npu, int other_npu) {
    npuq::comparison<> both = compile_comparison(g, npu, other_npu, args.options);
    const tensor_data inputs = read_inputs(args.inputs, both.first.program().inputs);
    simulator first{npu};
    simulator second{other_npu};
    progress shown{inputs.runs};
    for (std::size_t run = 0; run < inputs.runs; ++run) {
        run_once(both.first, first, inputs, run);
        run_once(both.second, second, inputs, run);
        if (const std::optional<npuq::difference> found = both.first_difference()) {
            std::cout << "The first difference is in run " << run << ", at operator " << found->operator_index << " ("
                      << found->operator_name << "): " << found->differing << " of " << found->elements << " values of "
                      << found->tensor.view() << " differ, by up to " << found->largest << ".\n";
            return;
        }
        shown.reach(run + 1);
    }
    std::cout << "No layer differs.\n";
}

}  // namespace run

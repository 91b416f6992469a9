#pragma once

#include <npuq/front/regions.hpp>
#include <npuq/host/compilation.hpp>
#include <npuq/host/dispatcher.hpp>

namespace npuq {

/// A model that is compiled and run while the program runs, by the same code and to the same bytes as a static one.
/// It is for hosts: it uses the heap, and holds every kernel. `Cpu` gives the instruction set and the operators.
template <target Cpu = cpu>
class runtime_model {
  public:
    /// Names of tensors point into `file`. `npu` is an NPU index (see `npu_index`), or none.
    explicit runtime_model(std::span<const std::byte> file, int npu = compiler::settings::no_npu,
                           const options& chosen = {})
        : runtime_model(compile_file(file, {npu, Cpu::isa::description, chosen}), host::kernels_of<Cpu>) {}

    /// `kernels` may come from a source file that is built for another instruction set.
    explicit runtime_model(graph g, int npu = compiler::settings::no_npu, const options& chosen = {},
                           const host::kernel_set& kernels = host::kernels_of<Cpu>)
        : runtime_model(host::compile<Cpu>(std::move(g), {npu, kernels.unit, chosen}), kernels) {}

    /// Runs a model that is compiled already, so a source file that uses only this constructor instantiates neither
    /// the compiler nor the kernels. The compiler packs weights for one instruction set, so `compiled.target.cpu` must
    /// be `kernels.unit`. Of the other settings, only `npu` and `options` may differ from their defaults.
    runtime_model(host::compilation compiled, const host::kernel_set& kernels)
        : kernels_(kernels), compiled_(std::move(compiled)), arena_(size().arena_bytes), state_(size().state_bytes) {
        for (int i = 0; compiled_.target.options.caller_inputs && i < input_count(); ++i)
            inputs_.add(host::aligned_bytes{program().inputs[i].tensor.bytes()});
        reset();
    }

    /// Empty if the model is compiled. Otherwise it has no inputs, outputs or steps.
    const violations& refusals() const { return program().refusals; }

    const host::compilation& compilation() const { return compiled_; }
    const plan::program& program() const { return compiled_.program; }
    const plan::statistics& size() const { return program().size; }
    std::span<const std::byte> image() const { return compiled_.image.bytes(); }

    int input_count() const { return program().inputs.size(); }
    int output_count() const { return program().outputs.size(); }
    std::span<std::byte> input(int index) { return bytes_of(program().inputs[index]); }
    std::span<const std::byte> output(int index) { return bytes_of(program().outputs[index]); }

    /// By the name in the file's signature, or that of the tensor. Empty if there is none.
    std::span<std::byte> input(std::string_view name) { return bytes_of(program().inputs, name); }
    std::span<const std::byte> output(std::string_view name) { return bytes_of(program().outputs, name); }

    /// Gives the model's state its first values again.
    void reset() {
        for (const plan::initial_state& first : program().initial_states) front::restore(*this, first);
    }

    /// A failure resets the state, unless the NPU never started. The run fails if its loops need more rounds in all
    /// than `most_rounds`.
    template <device Device>
    status run(Device& npu, int most_rounds = limits::loop_rounds) {
        if (!refusals().empty()) return status::failure("the model was refused");
        for (front::cursor position{.rounds_left = most_rounds}; position.next < program().steps.size();) {
            const plan::step& s = program().steps[position.next++];
            const status result =
                s.kernel == id_of<plan::branch>
                    ? position.follow(s.parameters.as<plan::branch>(), s.operands.empty() ? nullptr : at(s.operands[0]))
                    : front::run_step(runtime_step{s, kernels_}, *this, npu);
            if (result) continue;
            if (result.started() && !result.is_waiting()) reset();
            return result;
        }
        return {};
    }

    status run() {
        struct {
            static status invoke(const job& /*work*/) { return status::failure("the model needs an NPU"); }
        } none;
        return run(none);
    }

    /// Where an address of its program is in memory.
    std::byte* at(address where) {
        if (where.buffer >= plan::region_count)
            return inputs_[where.buffer - plan::region_count].bytes().data() + where.offset;
        return front::regions<>::over(image().data(), arena_.bytes().data(), size().fast_start, state_.bytes().data())
            .at(where);
    }

  private:
    /// A step whose fields are variables, as front::run_step takes it.
    struct runtime_step {
        static constexpr bool may_call_npu = true, may_call_kernel = true;

        const plan::step& step;
        const host::kernel_set& set;

        bool calls_npu() const { return step.calls_npu(); }
        bool follows_state_write() const { return step.follows_state_write; }
        job job_in(runtime_model& memory) const {
            return front::job_of(step.parameters.as<plan::npu_call>(), operands_in(memory), true);
        }
        status run_kernel_in(runtime_model& memory) const { return set.run(step, operands_in(memory)); }

        kernels::operands operands_in(runtime_model& memory) const {
            kernels::operands all{{}, step.rows};
            for (int i = 0; i < step.operands.size(); ++i) all.pointers[i] = memory.at(step.operands[i]);
            return all;
        }
    };

    static host::compilation compile_file(std::span<const std::byte> file, const compiler::settings& target) {
        violations found;
        graph g = host::read<typename Cpu::operators>(file, found);
        return host::compile<Cpu>(std::move(g), target, std::move(found));
    }

    std::span<std::byte> bytes_of(const plan::io_tensor& p) { return {at(p.at), to_size(p.tensor.bytes())}; }

    std::span<std::byte> bytes_of(const list<plan::io_tensor>& ports, std::string_view name) {
        const int index = plan::find_by_name(ports, name);
        return index < ports.size() ? bytes_of(ports[index]) : std::span<std::byte>{};
    }

    host::kernel_set kernels_;
    host::compilation compiled_;
    host::aligned_bytes arena_, state_;
    list<host::aligned_bytes> inputs_;  ///< those that a static model would take from its caller
};

}  // namespace npuq

#pragma once

#include <npuq/front/dynamic_program.hpp>
#include <npuq/front/regions.hpp>
#include <npuq/tflite/reader.hpp>

#include <span>

namespace npuq {

/// A model that is compiled and run while the program runs, by the same code and to the same bytes as a static one.
/// It is for hosts: it uses the heap, and holds every kernel. `Cpu` gives the instruction set and the operators.
template <target Cpu = cpu>
class runtime_model {
  public:
    /// Names of tensors point into `file`. `npu` is a place in ethosu::configurations, or none.
    explicit runtime_model(std::span<const std::byte> file, int npu = compiler::settings::no_npu,
                           const options& chosen = {}) {
        violations found;
        graph g;
        if (file.size() > limits::file_bytes)
            found.add({"file", say("the file has ", file.size(), " bytes, above the limit of ", limits::file_bytes)});
        else
            g =
                tflite::reader<typename Cpu::operators>{
                    {reinterpret_cast<const u8*>(file.data()), static_cast<int>(file.size())}, found}
                    .read();
        compile(std::move(g), std::move(found), npu, chosen);
    }

    explicit runtime_model(graph g, int npu = compiler::settings::no_npu, const options& chosen = {}) {
        compile(std::move(g), {}, npu, chosen);
    }

    /// Empty if the model is compiled. Otherwise it has no inputs, outputs or steps.
    const violations& refusals() const { return program_.refusals; }

    const compiler::program& program() const { return program_; }
    const compiler::figures& size() const { return program_.size; }
    std::span<const std::byte> image() const { return {image_.begin()->bytes, kernels::to_size(size().flash_bytes)}; }

    int input_count() const { return program_.inputs.size(); }
    int output_count() const { return program_.outputs.size(); }
    std::span<std::byte> input(int index) { return bytes_of(program_.inputs[index]); }
    std::span<const std::byte> output(int index) { return bytes_of(program_.outputs[index]); }

    /// By the name in the file's signature, or that of the tensor. Empty if there is none.
    std::span<std::byte> input(std::string_view name) { return bytes_of(program_.inputs, name); }
    std::span<const std::byte> output(std::string_view name) { return bytes_of(program_.outputs, name); }

    /// Gives the model's state its first values again.
    void reset() {
        for (const plan::first_value& first : program_.first_values) regions().restore(first);
    }

    template <device Device>
    status run(Device& npu) {
        if (!refusals().empty()) return status::failure("the model was refused");
        for (const plan::step& s : program_.steps) {
            kernels::operands memory{{}, s.rows};
            for (int i = 0; i < s.operands.size(); ++i) memory.pointers[i] = regions().at(s.operands[i]);
            const status result = s.calls_npu() ? npu.invoke(front::job_of(s.parameters.as<plan::npu_call>(), memory))
                                                : front::dispatcher<Cpu>::run(s, memory);
            if (!result) return result;
        }
        return {};
    }

    status run() {
        struct {
            static status invoke(const job& /*work*/) { return status::failure("the model needs an NPU"); }
        } none;
        return run(none);
    }

  private:
    struct alignas(64) line {
        std::byte bytes[64];
    };

    void compile(graph g, violations found, int npu, const options& chosen) {
        const compiler::settings target{npu, Cpu::isa::description, chosen};
        const compiler::lowered model =
            compiler::check_and_lower<typename Cpu::operators, Cpu>(std::move(g), std::move(found), target);
        const front::rendering constants{model};
        const list<plan::rendered>& pieces = constants.pieces();
        program_ = compiler::link(model, pieces, target);
        if (!refusals().empty()) program_ = {std::move(program_.refusals)};
        image_.resize(size().flash_bytes / 64 + 1);
        arena_.resize(size().arena_bytes / 64 + 1);
        state_.resize(size().state_bytes / 64 + 1);
        if (refusals().empty())
            compiler::write_image(program_.buffers, pieces, program_.commands.begin(), program_.commands.size(),
                                  reinterpret_cast<u64*>(image_.begin()));
        reset();
    }

    front::regions<> regions() {
        return front::regions<>::over(image_.begin(), arena_.begin()->bytes, size().fast_start, state_.begin()->bytes);
    }
    std::span<std::byte> bytes_of(const plan::port& p) {
        return {regions().at(p.at), kernels::to_size(p.tensor.bytes())};
    }

    std::span<std::byte> bytes_of(const list<plan::port>& ports, std::string_view name) {
        const int index = plan::find_port(ports, name);
        return index < ports.size() ? bytes_of(ports[index]) : std::span<std::byte>{};
    }

    compiler::program program_;
    list<line> image_, arena_, state_;
};

}  // namespace npuq

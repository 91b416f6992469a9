#pragma once

#include <npuq/base/step_hook.hpp>
#include <npuq/front/target.hpp>
#include <npuq/loader/file_check.hpp>

// Runs a compiled .tflite file that the firmware gets at run time.
//
// Such a file has an `ethos-u` operator for each command stream, and perhaps operators for the CPU between them. A
// stream's payload is its commands with the driver's header, and its constants are the encoded weights; the NPU reads
// both from the file. loader/file.hpp says what lies where in the arena.
namespace npuq {

namespace loader {

/// The words of the last refusal. They are not a part of the model, since a status may outlive that.
inline constinit text last_refusal{};

inline status refuse(const text& reason) {
    last_refusal = reason;
    return status::failure(last_refusal.data());
}

}  // namespace loader

/// A file from `npuq-run --emit` or from Vela, read where it lies while the firmware runs. `Ops` are the operators that
/// it may have on the CPU, and only those are linked. It uses no heap. The file and the arena must outlive it.
template <npu_target Target, loader::loadable_operator... Ops>
class loaded_model {
  public:
    /// Checks the file against the target and the arena, and each command against its regions. Then it resets the
    /// model's state. After a failure it holds no model, and has not written to the arena. The status's message is
    /// valid until another file is refused.
    status load(std::span<const std::byte> file, std::span<std::byte> arena) {
        namespace schema = tflite::schema;
        file_ = {};
        layout_ = {};
        if (file.size() < schema::header_bytes || file.size() > limits::file_bytes ||
            !view_of(file).slice(schema::identifier_at, schema::identifier_bytes).spells(schema::identifier))
            return status::failure("the file is not a TFLite model");
        loader::file_checker<Target::npu, Ops...> checker{view_of(file)};
        checker.check(layout_);
        if (!checker.problem.empty()) return loader::refuse(checker.problem);
        if (reinterpret_cast<std::uintptr_t>(arena.data()) % loader::arena_alignment != 0)
            return status::failure("the arena must start on a multiple of 32 bytes");
        if (static_cast<u64>(layout_.end()) > min<u64>(arena.size(), limits::arena_bytes))
            return loader::refuse(checker.problem << "the arena is too small for the model, which needs "
                                                  << layout_.end() << " bytes");
        file_ = view_of(file);
        arena_ = arena.data();
        has_run_ = false;
        reset();
        return {};
    }

    /// How much of the arena the model uses.
    std::size_t arena_bytes() const { return file_.size == 0 ? 0 : static_cast<std::size_t>(layout_.end()); }

    int input_count() const { return listed(tflite::schema::subgraph::inputs).size(); }
    int output_count() const { return listed(tflite::schema::subgraph::outputs).size(); }

    /// Each returns an empty tensor for an index that the model lacks.
    loaded_tensor input(int index) const { return listed_tensor(tflite::schema::subgraph::inputs, index); }
    loaded_tensor output(int index) const { return listed_tensor(tflite::schema::subgraph::outputs, index); }

    /// Gives the model's state its first values again: the zero point for an 8-bit variable, and otherwise zero.
    void reset() {
        loader::contents parts{file_};
        for (int t = 0; t < parts.tensors.size(); ++t) {
            if (!parts.is_variable(t)) continue;
            const loaded_tensor state = tensor_at(parts, t);
            __builtin_memset(state.bytes.data(), bytes_of(state.type) == 1 ? state.scaling.zero_point : 0,
                             state.bytes.size());
        }
    }

    /// Runs the model once. A failure resets the state, unless the NPU never started.
    template <device Device>
    status run(Device& npu) {
        return run_steps(npu);
    }

    /// The same, and tells the hook of each operator of the file.
    template <step_hook Hook, device Device>
    status run_with(Hook&& hook, Device& npu) {
        return run_steps(npu, hook);
    }

  private:
    using table = tflite::table;

    status run_steps(device auto& npu, step_hook auto&... hook) {
        if (file_.size == 0) return status::failure("no model is loaded");
        loader::contents parts{file_};
        bool npu_has_run = false;
        for (int i = 0; i < parts.operators.size(); ++i) {
            const table entry = parts.operators[i];
            // Without operators for the CPU, `load` accepts only streams.
            const tflite::operator_code code = sizeof...(Ops) == 0 ? stream_code : parts.code_of(entry);
            const bool on_npu = loader::is_stream(code);
            (hook.before(describe(i, code)), ...);
            const status result = on_npu ? npu.invoke(job_of(parts, entry)) : run_on_cpu(parts, entry, code);
            (hook.after(describe(i, code)), ...);
            if (!result && !result.started() && !npu_has_run) return result;
            if (!result) {
                has_run_ = false;
                reset();
                return status::failure(result.message());
            }
            npu_has_run = npu_has_run || on_npu;
        }
        has_run_ = true;
        return {};
    }

    static constexpr tflite::operator_code stream_code{.custom_name = {}, .id = id_of<op::precompiled>};

    static step_info describe(int index, const tflite::operator_code& code) {
        std::string_view name = op::precompiled::name;
        static_cast<void>(((code.id == id_of<Ops> && (name = Ops::name, true)) || ...));
        return {.index = index, .operator_index = index, .name = name, .on_npu = loader::is_stream(code)};
    }

    job job_of(loader::contents& parts, const table& entry) const {
        namespace input = tflite::schema::ethos_u;
        const loader::index_list inputs{entry, tflite::schema::operation::inputs};
        const auto data_of = [&](int operand) {
            const byte_view data = parts.data_of(inputs[operand]);
            return std::span{reinterpret_cast<const std::byte*>(data.data), to_size(data.size)};
        };
        return {.payload = data_of(input::payload),
                .constants = data_of(input::constants),
                .arena = {arena_, static_cast<std::size_t>(layout_.planned_bytes)},
                .fast_memory = {arena_ + layout_.fast_start(), static_cast<std::size_t>(layout_.fast_bytes)},
                .new_constants = !has_run_,
                .from_vela = !tflite::written_by_npuq(parts.model)};
    }

    /// It is not inlined, so that the device does not run on top of its large frame.
    [[gnu::noinline]] status run_on_cpu(loader::contents& parts, const table& entry,
                                        const tflite::operator_code& code) const {
        status result;
        if constexpr (sizeof...(Ops) > 0) {
            loader::cpu_call site{parts, entry, layout_};
            const auto run_as = [&]<class Op>(std::type_identity<Op>) {
                if (code.id == id_of<Op>)
                    result = loader::run_operator<typename Target::isa, Op>(site, code.version, arena_, layout_);
            };
            (run_as(std::type_identity<Ops>{}), ...);
        }
        return result;
    }

    /// `field` is the subgraph's `inputs` or its `outputs`.
    loader::index_list listed(int field) const { return {loader::contents{file_}.graph, field}; }

    /// Describes the tensor with this index in the subgraph. `load` must have checked that it lies in the arena.
    loaded_tensor tensor_at(loader::contents& parts, int index) const {
        loader::contents::located_tensor found = parts.locate(index, layout_);
        found.tensor.bytes = {arena_ + found.begin, arena_ + found.end};
        return found.tensor;
    }

    loaded_tensor listed_tensor(int field, int index) const {
        loader::contents parts{file_};
        const loader::index_list all{parts.graph, field};
        return index >= 0 && index < all.size() ? tensor_at(parts, all[index]) : loaded_tensor{};
    }

    byte_view file_;  ///< empty while no model is loaded
    std::byte* arena_ = nullptr;
    loader::arena_layout layout_;
    bool has_run_ = false;  ///< the last run succeeded, so the device has been given every stream
};

namespace loader {

template <npu_target Target, loadable_operator... Ops>
loaded_model<Target, Ops...> model_with(const boost::hana::basic_tuple<Ops...>&);

}  // namespace loader

/// A `loaded_model` with every operator that one can have.
template <npu_target Target>
using loaded_model_with_all_operators = decltype(loader::model_with<Target>(loader::loadable_operators{}));

}  // namespace npuq

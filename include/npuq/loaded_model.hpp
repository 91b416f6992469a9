#pragma once

#include <npuq/backends/ethosu/npus.hpp>
#include <npuq/base/device.hpp>
#include <npuq/front/target.hpp>
#include <npuq/readers/tflite/sections.hpp>

#include <utility>

// Runs a compiled .tflite file that the firmware gets at run time, without an interpreter.
//
// Such a file has a single operator, `ethos-u`. Its payload is the command stream with the driver's header, and its
// constants are the encoded weights; the NPU reads both from the file. Everything that changes lies in the arena, a
// block of RAM that the caller provides. The file's memory plan gives each tensor's offset in it. The fast memory,
// which Vela calls scratch_fast, follows the last of those tensors.
namespace npuq {

/// An input or an output of a loaded model.
struct loaded_tensor {
    std::span<std::byte> bytes;  ///< in the arena
    element_type type = element_type::unknown;
    npuq::shape shape;
    npuq::scaling scaling;  ///< the first, if it has several; zeros if it has none
};

/// A file from `npuq-run --emit` or from Vela that is all on the NPU, read where it lies while the firmware runs. It
/// uses no heap. The file and the arena must outlive it.
template <npu_target Target>
class loaded_model {
  public:
    /// Checks the file against the target and the arena, and resets the model's state. After a failure it holds no
    /// model.
    status load(std::span<const std::byte> file, std::span<std::byte> arena) {
        namespace schema = tflite::schema;
        *this = {};
        if (file.size() < schema::header_bytes || file.size() > limits::file_bytes)
            return status::failure("the file is not a TFLite model");
        loaded_model next;
        next.file_ = view_of(file);
        next.arena_ = arena.data();
        if (!next.file_.slice(schema::identifier_at, schema::identifier_bytes).spells(schema::identifier))
            return status::failure("the file is not a TFLite model");
        contents parts{{next.file_}};
        const status result = next.prepare_job(parts, arena.size());
        // What was read from a damaged file means nothing, so this reason comes before any other.
        if (parts.file.damaged) return status::failure("the file is cut short or damaged");
        if (result) {
            *this = next;
            reset();
        }
        return result;
    }

    int input_count() const { return tensor_indices(tflite::schema::subgraph::inputs).size / int32_bytes; }
    int output_count() const { return tensor_indices(tflite::schema::subgraph::outputs).size / int32_bytes; }

    /// Each returns an empty tensor for an index that the model lacks.
    loaded_tensor input(int index) const { return listed_tensor(tflite::schema::subgraph::inputs, index); }
    loaded_tensor output(int index) const { return listed_tensor(tflite::schema::subgraph::outputs, index); }

    /// Gives the model's state its first values again: the zero point for an 8-bit variable, and otherwise zero.
    void reset() {
        contents parts{{file_}};
        for (int t = 0; t < parts.tensors.size(); ++t) {
            if (parts.tensors[t].template get<u8>(tflite::schema::tensor::is_variable) == 0) continue;
            const loaded_tensor state = tensor_at(parts, t);
            __builtin_memset(state.bytes.data(), bytes_of(state.type) == 1 ? state.scaling.zero_point : 0,
                             state.bytes.size());
        }
    }

    /// Runs the model once. If the NPU fails after it has started, the state may be half written and so is reset.
    template <device Device>
    status run(Device& npu) {
        if (job_.payload.empty()) return status::failure("no model is loaded");
        const status result = npu.invoke(job_);
        if (!result.started()) return result;
        job_.new_constants = !result;
        if (!result) reset();
        return result;
    }

  private:
    using table = tflite::table;

    static constexpr int int32_bytes = tflite::width_of<i32>;

    /// The NPU's regions start on multiples of 16 bytes. Those that it writes also own whole lines of the CPU's cache.
    static constexpr int file_alignment = 16, arena_alignment = 32;

    /// A payload starts with three words: "COP1", the driver's action that checks the configuration, and that
    /// configuration. These are their positions in bytes.
    static constexpr int magic_at = 0, action_at = 4, configuration_at = 8;

    /// The tables of the file. Each call finds them anew, so that a model keeps nothing but its job.
    struct contents {
        tflite::flatbuffer file;
        table model{file, file.follow(0)};
        table graph = model.tables(tflite::schema::model::subgraphs)[0];
        tflite::table_vector tensors = graph.tables(tflite::schema::subgraph::tensors);
        byte_view plan = tflite::memory_plan(file, model);

        /// Returns the table of a tensor. An index that the file lacks marks it as damaged.
        table tensor(int index) {
            file.damaged = file.damaged || index < 0 || index >= tensors.size();
            return file.damaged ? table{file} : tensors[index];
        }

        /// Returns the bytes of a constant tensor, in the file.
        std::span<const std::byte> data_of(int index) {
            const byte_view data = tflite::buffer_at(file, model.tables(tflite::schema::model::buffers),
                                                     tensor(index).template get<u32>(tflite::schema::tensor::buffer));
            return {reinterpret_cast<const std::byte*>(data.data), static_cast<std::size_t>(data.size)};
        }

        /// Returns the offsets in the arena at which a tensor starts and ends. The start is negative if the plan leaves
        /// the tensor out.
        interval range_in_arena(int index) {
            loaded_tensor ignored;
            return range_in_arena(index, ignored);
        }

        /// Does the same, and also gives `found` the tensor's type, shape and scaling.
        interval range_in_arena(int index, loaded_tensor& found) {
            namespace schema = tflite::schema;
            const table entry = tensor(index);
            const table quantization = entry.child(schema::tensor::quantization);
            const byte_view extents = entry.vector(schema::tensor::shape, int32_bytes);
            const byte_view scales = quantization.vector(schema::quantization::scale, tflite::width_of<float>);
            const byte_view zero_points = quantization.vector(schema::quantization::zero_point, tflite::width_of<i64>);
            found.type = schema::type_of(entry.template get<u8>(schema::tensor::type));
            found.scaling = {.scale = scales.size > 0 ? scales.load<float>(0) : 0,
                             .zero_point = zero_points.size > 0 ? static_cast<int>(zero_points.load<i32>(0)) : 0};
            for (int i = 0; i < extents.size / int32_bytes && !file.damaged; ++i) {
                file.damaged = i >= limits::rank || extents.element<i32>(i) < 0;
                found.shape.add(max(extents.element<i32>(i), 0));
            }
            const i64 start = index >= 0 && index < plan.size / int32_bytes ? plan.element<i32>(index) : -1;
            return {start, start + i64{found.shape.elements()} * bytes_of(found.type)};
        }
    };

    static bool is_for_target(byte_view payload) {
        return payload.size >= ethosu::payload::header_bytes && payload.load<u32>(magic_at) == ethosu::payload::magic &&
               payload.load<u8>(action_at) == ethosu::payload::configuration &&
               ethosu::configuration_of<Target::npu>().accepts(payload.load<u32>(configuration_at));
    }

    static std::uintptr_t address_of(const std::byte* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

    /// Fills in `job_` from the file, or says why the file cannot run on this target in an arena of that size.
    status prepare_job(contents& parts, std::size_t arena_bytes) {
        namespace schema = tflite::schema;
        namespace ethos_u = schema::ethos_u;
        const tflite::table_vector operators = parts.graph.tables(schema::subgraph::operators);
        const table call = operators.size() == 1 ? operators[0] : table{parts.file};
        const byte_view operands = call.vector(schema::operation::inputs, int32_bytes);
        if (!call.vector(schema::operation::custom_options).spells(schema::npu_options) ||
            operands.size < ethos_u::first_tensor * int32_bytes)
            return status::failure(
                "the file is not one operator for the NPU: some of the model is on the CPU, or it is not compiled");

        job_.payload = parts.data_of(operands.element<i32>(ethos_u::payload));
        job_.constants = parts.data_of(operands.element<i32>(ethos_u::constants));
        const byte_view payload = view_of(job_.payload);
        if (!is_for_target(payload)) return status::failure("the file was compiled for another NPU");
        if ((address_of(job_.payload.data()) | address_of(job_.constants.data())) % file_alignment != 0 ||
            address_of(arena_) % arena_alignment != 0)
            return status::failure("the file must start on a multiple of 16 bytes, and the arena of 32");

        // The arena must reach to the end of the scratch tensor, and of every input, output and variable.
        i64 arena_end = 0;
        bool all_planned = true;
        const auto cover = [&](int tensor) {
            const interval range = parts.range_in_arena(tensor);
            all_planned = all_planned && range.low >= 0;
            arena_end = max(arena_end, range.high);
            return range;
        };
        const interval scratch = cover(operands.element<i32>(ethos_u::scratch));
        for (const int field : {schema::subgraph::inputs, schema::subgraph::outputs})
            for (int i = 0; i < tensor_indices(field).size / int32_bytes; ++i)
                cover(tensor_indices(field).template element<i32>(i));
        for (int t = 0; t < parts.tensors.size(); ++t)
            if (parts.tensors[t].template get<u8>(schema::tensor::is_variable) != 0) cover(t);
        if (!all_planned || scratch.low != 0) return status::failure("the file has no memory plan for its tensors");

        // Vela's plan lays the fast memory over the arena, for the driver to replace. So only its size counts here.
        const interval fast = parts.range_in_arena(operands.element<i32>(ethos_u::fast_scratch));
        const i64 fast_start = round_up(arena_end, arena_alignment);
        const i64 fast_bytes = ethosu::payload::uses_fast_memory(payload) ? fast.high - fast.low : 0;
        if (static_cast<u64>(fast_start + round_up(fast_bytes, arena_alignment)) > arena_bytes)
            return status::failure("the arena is too small for the model");
        job_.from_vela = !tflite::written_by_npuq(parts.model);
        job_.arena = {arena_, static_cast<std::size_t>(arena_end)};
        job_.fast_memory = {arena_ + fast_start, static_cast<std::size_t>(fast_bytes)};
        return {};
    }

    /// Returns the int32 tensor indices in a field of the subgraph, which is its `inputs` or its `outputs`.
    byte_view tensor_indices(int field) const { return contents{{file_}}.graph.vector(field, int32_bytes); }

    /// Describes the tensor with this index in the subgraph. `prepare_job` must have checked that it lies in the arena.
    loaded_tensor tensor_at(contents& parts, int index) const {
        loaded_tensor found;
        const interval range = parts.range_in_arena(index, found);
        found.bytes = {arena_ + range.low, arena_ + range.high};
        return found;
    }

    /// Describes entry `index` of `tensor_indices(field)`, if there is one.
    loaded_tensor listed_tensor(int field, int index) const {
        contents parts{{file_}};
        return index >= 0 && index < tensor_indices(field).size / int32_bytes
                   ? tensor_at(parts, tensor_indices(field).template element<i32>(index))
                   : loaded_tensor{};
    }

    byte_view file_;
    std::byte* arena_ = nullptr;
    job job_;  ///< its payload is empty while no model is loaded
};

}  // namespace npuq

#pragma once

#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/base/device.hpp>
#include <npuq/front/target.hpp>
#include <npuq/readers/tflite/sections.hpp>

#include <utility>

namespace npuq {

/// An input or an output of a loaded model.
struct loaded_tensor {
    std::span<std::byte> bytes;
    element_type type = element_type::unknown;
    npuq::shape shape;
    npuq::scaling scaling;
};

/// A file from `npuq-run --emit` or from Vela that is all on the NPU, read where it lies while the firmware runs. It
/// uses no heap. The file and the arena must outlive it.
template <npu_target Target>
class loaded_model {
  public:
    /// Checks the file against the target and the arena. After a failure it holds no model.
    status load(std::span<const std::byte> file, std::span<std::byte> arena) {
        *this = {};
        if (file.size() < 8 || file.size() > limits::file_bytes)
            return status::failure("the file is not a TFLite model");
        loaded_model next;
        next.file_ = view_of(file), next.arena_ = arena.data();
        if (!next.file_.slice(4, 4).spells("TFL3")) return status::failure("the file is not a TFLite model");
        contents parts{{next.file_}};
        const status result = next.check(parts, arena.size());
        if (parts.file.damaged) return status::failure("the file is cut short or damaged");
        if (result) *this = next, reset();
        return result;
    }

    int input_count() const { return ports(tflite::schema::subgraph::inputs).size / 4; }
    int output_count() const { return ports(tflite::schema::subgraph::outputs).size / 4; }

    /// Empty for an index that the model lacks.
    loaded_tensor input(int index) const { return port(tflite::schema::subgraph::inputs, index); }
    loaded_tensor output(int index) const { return port(tflite::schema::subgraph::outputs, index); }

    /// Gives the model's state its first values again.
    void reset() {
        contents parts{{file_}};
        for (int t = 0; t < parts.tensors.size(); ++t) {
            if (parts.tensors[t].template get<u8>(tflite::schema::tensor::is_variable) == 0) continue;
            const loaded_tensor state = tensor_at(parts, t);
            __builtin_memset(state.bytes.data(), bytes_of(state.type) == 1 ? state.scaling.zero_point : 0,
                             state.bytes.size());
        }
    }

    template <device Device>
    status run(Device& npu) {
        if (work_.payload.empty()) return status::failure("no model is loaded");
        const status result = npu.invoke(work_);
        if (!result.started()) return result;
        work_.new_constants = !result;
        if (!result) reset();
        return result;
    }

  private:
    using table = tflite::table;

    struct contents {
        tflite::flatbuffer file;
        table model{file, file.follow(0)}, graph = model.tables(tflite::schema::model::subgraphs)[0];
        tflite::table_vector tensors = graph.tables(tflite::schema::subgraph::tensors);
        byte_view plan = tflite::memory_plan(file, model);

        table tensor(int index) {
            file.damaged = file.damaged || index < 0 || index >= tensors.size();
            return file.damaged ? table{file} : tensors[index];
        }

        std::span<const std::byte> data_of(int index) {
            const byte_view data = tflite::buffer_at(file, model.tables(tflite::schema::model::buffers),
                                                     tensor(index).template get<u32>(tflite::schema::tensor::buffer));
            return {reinterpret_cast<const std::byte*>(data.data), static_cast<std::size_t>(data.size)};
        }

        interval extent_of(int index) {
            loaded_tensor ignored;
            return extent_of(index, ignored);
        }

        /// Its bytes in the arena. Their start is negative if the plan leaves it out.
        interval extent_of(int index, loaded_tensor& found) {
            const table entry = tensor(index), quantization = entry.child(tflite::schema::tensor::quantization);
            const byte_view extents = entry.vector(tflite::schema::tensor::shape, 4),
                            scales = quantization.vector(tflite::schema::quantization::scale, 4),
                            zeros = quantization.vector(tflite::schema::quantization::zero_point, 8);
            found.type = tflite::schema::type_of(entry.template get<u8>(tflite::schema::tensor::type));
            found.scaling = {scales.size > 0 ? scales.load<float>(0) : 0,
                             zeros.size > 0 ? static_cast<int>(zeros.load<i32>(0)) : 0};
            for (int i = 0; i < extents.size / 4 && !file.damaged; ++i) {
                file.damaged = i >= limits::rank || extents.element<i32>(i) < 0;
                found.shape.add(max(extents.element<i32>(i), 0));
            }
            const i64 start = index >= 0 && index < plan.size / 4 ? plan.element<i32>(index) : -1;
            return {start, start + i64{found.shape.elements()} * bytes_of(found.type)};
        }
    };

    status check(contents& parts, std::size_t arena_bytes) {
        const tflite::table_vector operators = parts.graph.tables(tflite::schema::subgraph::operators);
        const table call = operators.size() == 1 ? operators[0] : table{parts.file};
        const byte_view operands = call.vector(tflite::schema::operation::inputs, 4);
        if (!call.vector(tflite::schema::operation::custom_options).spells(tflite::schema::npu_options) ||
            operands.size < 16)
            return status::failure(
                "the file is not one operator for the NPU: some of the model is on the CPU, or it is not compiled");
        work_.payload = parts.data_of(operands.element<i32>(0)),
        work_.constants = parts.data_of(operands.element<i32>(1));
        const byte_view payload = view_of(work_.payload);
        if (payload.size < ethosu::payload::header_bytes || payload.load<u32>(0) != ethosu::payload::magic ||
            payload.load<u8>(4) != ethosu::payload::configuration ||
            !ethosu::configurations[Target::npu].accepts(payload.load<u32>(8)))
            return status::failure("the file was compiled for another NPU");
        if ((reinterpret_cast<std::uintptr_t>(payload.data) |
             reinterpret_cast<std::uintptr_t>(work_.constants.data())) %
                    16 !=
                0 ||
            reinterpret_cast<std::uintptr_t>(arena_) % 32 != 0)
            return status::failure("the file must start on a multiple of 16 bytes, and the arena of 32");

        i64 end = 0;
        bool planned = true;
        const auto take = [&](int tensor) {
            const interval extent = parts.extent_of(tensor);
            planned = planned && extent.low >= 0, end = max(end, extent.high);
            return extent;
        };
        const interval working = take(operands.element<i32>(2));
        for (const int side : {tflite::schema::subgraph::inputs, tflite::schema::subgraph::outputs})
            for (int i = 0; i < ports(side).size / 4; ++i) take(ports(side).template element<i32>(i));
        for (int t = 0; t < parts.tensors.size(); ++t)
            if (parts.tensors[t].template get<u8>(tflite::schema::tensor::is_variable) != 0) take(t);
        if (!planned || working.low != 0) return status::failure("the file has no memory plan for its tensors");
        // Vela's plan lays the fast memory over the arena, for the driver to replace.
        const interval fast = parts.extent_of(operands.element<i32>(3));
        const i64 fast_start = round_up(end, 32),
                  fast_bytes = ethosu::payload::uses_fast_memory(payload) ? fast.high - fast.low : 0;
        if (static_cast<u64>(fast_start + round_up(fast_bytes, 32)) > arena_bytes)
            return status::failure("the arena is too small for the model");
        work_.from_vela = !tflite::written_by_npuq(parts.model);
        work_.arena = {arena_, static_cast<std::size_t>(end)};
        work_.fast_memory = {arena_ + fast_start, static_cast<std::size_t>(fast_bytes)};
        return {};
    }

    byte_view ports(int side) const { return contents{{file_}}.graph.vector(side, 4); }

    loaded_tensor tensor_at(contents& parts, int index) const {
        loaded_tensor found;
        const interval extent = parts.extent_of(index, found);
        found.bytes = {arena_ + extent.low, arena_ + extent.high};
        return found;
    }

    loaded_tensor port(int side, int index) const {
        contents parts{{file_}};
        return index >= 0 && index < ports(side).size / 4 ? tensor_at(parts, ports(side).template element<i32>(index))
                                                          : loaded_tensor{};
    }

    byte_view file_;
    std::byte* arena_ = nullptr;
    job work_;
};

}  // namespace npuq

#pragma once

#include <npuq/readers/tflite/reader.hpp>

#include <span>

// A file in Vela's form, as `loaded_model` reads it where it lies.
//
// Everything that changes lies in the arena, a block of RAM that the caller provides. The file's memory plan gives the
// offsets of tensors in it. Vela's plan leaves out tensors whose shapes the file does not state, such as the outputs of
// a detector, so the loader places those itself. The arena holds, in this order: the planned tensors; the fast memory,
// which Vela calls scratch_fast; the tensors that the loader has placed; and the working memory of the CPU's kernels.
namespace npuq {

/// An input or an output of a loaded model.
struct loaded_tensor {
    std::span<std::byte> bytes;  ///< in the arena
    element_type type = element_type::unknown;
    npuq::shape shape;
    npuq::scaling scaling;  ///< the first, if it has several; zeros if it has none
};

namespace loader {

/// The parts of the arena start on lines of the CPU's cache.
inline constexpr int arena_alignment = 32;

/// The int32 tensor indices in a field of a table.
struct index_list {
    byte_view bytes;

    index_list(const tflite::table& owner, int field) : bytes(owner.vector(field, tflite::width_of<i32>)) {}
    int size() const { return bytes.size / tflite::width_of<i32>; }
    int operator[](int i) const { return bytes.element<i32>(i); }
};

/// What loading has added to the file's plan. While a file is being loaded, it may ask for any amount of memory.
struct arena_layout {
    static constexpr int most_placed = 8;

    struct placed_tensor {
        int index = 0;
        i64 offset = 0;
        npuq::shape shape;
    };

    i64 planned_bytes = 0, fast_bytes = 0;
    i64 placed_bytes = 0, working_bytes = 0;
    small_list<placed_tensor, most_placed> placed;

    i64 fast_start() const { return aligned(planned_bytes); }
    i64 placed_start() const { return fast_start() + aligned(fast_bytes); }
    i64 working_start() const { return placed_start() + placed_bytes; }
    i64 end() const { return working_start() + aligned(working_bytes); }

    const placed_tensor* find(int index) const {
        for (const placed_tensor& tensor : placed)
            if (tensor.index == index) return &tensor;
        return nullptr;
    }

    /// Gives a tensor room of its own, once the fast memory has its size. False if there are too many such tensors.
    bool place(int index, const shape& extents, element_type type) {
        if (placed.size() == most_placed) return false;
        placed.add({index, working_start(), extents});
        placed_bytes += aligned(i64{extents.elements()} * bytes_of(type));
        return true;
    }

  private:
    static i64 aligned(i64 bytes) { return (bytes + arena_alignment - 1) & -i64{arena_alignment}; }
};

/// The tables of a file. Each call of a model finds them anew, so that a model keeps little.
class contents {
  public:
    using table = tflite::table;

    explicit contents(byte_view bytes) : file{bytes} {}
    contents(const contents&) = delete;

    /// Returns an entry of a vector of tables. An index that the file lacks marks it as damaged.
    table entry(const tflite::table_vector& entries, int index) {
        file.damaged = file.damaged || index < 0 || index >= entries.size();
        return file.damaged ? table{file} : entries[index];
    }

    table tensor(int index) { return entry(tensors, index); }
    bool is_variable(int index) { return tensor(index).get<u8>(tflite::schema::tensor::is_variable) != 0; }

    tflite::operator_code code_of(const table& operation) {
        return tflite::operator_code::read(entry(model.tables(tflite::schema::model::operator_codes),
                                                 operation.get<i32>(tflite::schema::operation::code_index)));
    }

    /// Returns the bytes of a constant tensor, in the file.
    byte_view data_of(int index) {
        return tflite::buffer_at(file, model.tables(tflite::schema::model::buffers),
                                 tensor(index).get<u32>(tflite::schema::tensor::buffer));
    }

    /// It is negative if the plan leaves the tensor out.
    int planned_offset(int index) const { return index >= 0 && index < plan.size / 4 ? plan.element<i32>(index) : -1; }

    /// A tensor without its memory, and the offsets in the arena at which it starts and ends.
    struct located_tensor {
        loaded_tensor tensor;
        i64 begin = -1, end = -1;  ///< `begin` is negative if the tensor has no place
    };

    located_tensor locate(int index, const arena_layout& layout) {
        namespace schema = tflite::schema;
        const table stored = tensor(index), quantization = stored.child(schema::tensor::quantization);
        const byte_view scales = quantization.vector(schema::quantization::scale, tflite::width_of<float>);
        const byte_view zero_points = quantization.vector(schema::quantization::zero_point, tflite::width_of<i64>);
        located_tensor result{.tensor = {}, .begin = planned_offset(index)};
        loaded_tensor& found = result.tensor;
        found.type = schema::type_of(stored.get<u8>(schema::tensor::type));
        found.scaling = {.scale = scales.size > 0 ? scales.load<float>(0) : 0,
                         .zero_point = zero_points.size > 0 ? static_cast<int>(zero_points.load<i32>(0)) : 0};
        const index_list extents{stored, schema::tensor::shape};
        for (int i = 0; i < extents.size() && !file.damaged; ++i) {
            file.damaged = i >= limits::rank || extents[i] < 0;
            found.shape.add(max(extents[i], 0));
        }
        if (const arena_layout::placed_tensor* own = layout.find(index)) {
            result.begin = own->offset;
            found.shape = own->shape;
        }
        result.end = result.begin + i64{found.shape.elements()} * bytes_of(found.type);
        return result;
    }

    tflite::flatbuffer file;
    const table model{file, file.follow(0)};
    const table graph = entry(model.tables(tflite::schema::model::subgraphs), 0);
    const tflite::table_vector tensors = graph.tables(tflite::schema::subgraph::tensors);
    const tflite::table_vector operators = graph.tables(tflite::schema::subgraph::operators);
    const byte_view plan = tflite::memory_plan(file, model);
};

}  // namespace loader
}  // namespace npuq

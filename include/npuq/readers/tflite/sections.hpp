#pragma once

#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tflite/schema.hpp>

// Finds the parts of a file that both the compiler's reader and `loaded_model` need. None of it uses the heap.
//
// A buffer holds the data of a constant tensor or of a metadata entry, which names it by its index. The memory plan is
// the metadata entry in which Vela, or npuq, tells TFLite Micro where each tensor lies in the arena.
namespace npuq::tflite {

/// Returns the bytes of a buffer: none for `schema::no_buffer`, and none for an index that the file lacks.
constexpr byte_view buffer_at(flatbuffer& file, const table_vector& buffers, u32 index) {
    if (index == schema::no_buffer || index >= static_cast<u32>(buffers.size())) return {};
    const table entry = buffers[static_cast<int>(index)];
    // Models above 2 GB, and some below, keep their data behind the FlatBuffer. An offset above 1 says where.
    const i64 offset = entry.get<i64>(schema::buffer::offset), size = entry.get<i64>(schema::buffer::size);
    if (offset == 0 || offset == 1) return entry.vector(schema::buffer::data);
    return file.holds(offset, size) ? file.bytes.slice(static_cast<int>(offset), static_cast<int>(size)) : byte_view{};
}

/// Returns an int32 for each tensor: its offset in the arena, or -1 if it has none. It is empty without a memory plan.
constexpr byte_view memory_plan(flatbuffer& file, const table& model) {
    constexpr int header_bytes = schema::plan_header::field_count * width_of<i32>;
    const table_vector entries = model.tables(schema::model::metadata);
    for (int i = 0; i < entries.size(); ++i) {
        if (!entries[i].vector(schema::metadata::name).spells(schema::plan_name)) continue;
        const byte_view plan =
            buffer_at(file, model.tables(schema::model::buffers), entries[i].get<u32>(schema::metadata::buffer));
        return plan.size < header_bytes ? byte_view{} : plan.slice(header_bytes, plan.size - header_bytes);
    }
    return {};
}

/// The description that npuq gives to each file that it writes, by which those are told from Vela's.
inline constexpr std::string_view own_description = "Compiled by npuq";

constexpr bool written_by_npuq(const table& model) {
    return model.vector(schema::model::description).spells(own_description);
}

}  // namespace npuq::tflite

#pragma once

#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tflite/schema.hpp>

// Parts of a file that more than one of its readers needs.
namespace npuq::tflite {

/// Empty for buffer 0, and for one that the file lacks. Models above 2 GB, and some below, keep their buffers behind
/// the FlatBuffer.
constexpr byte_view buffer_at(flatbuffer& file, const table_vector& buffers, u32 index) {
    if (index == 0 || index >= static_cast<u32>(buffers.size())) return {};
    const table entry = buffers[static_cast<int>(index)];
    const i64 offset = entry.get<i64>(schema::buffer::offset), size = entry.get<i64>(schema::buffer::size);
    if (offset == 0 || offset == 1) return entry.vector(schema::buffer::data);
    return file.holds(offset, size) ? file.bytes.slice(static_cast<int>(offset), static_cast<int>(size)) : byte_view{};
}

/// The int32 offset of each tensor in the arena, or -1; empty without a plan. A version and two counts precede them.
constexpr byte_view memory_plan(flatbuffer& file, const table& model) {
    const table_vector entries = model.tables(schema::model::metadata);
    for (int i = 0; i < entries.size(); ++i) {
        if (!entries[i].vector(schema::metadata::name).spells(schema::plan_name)) continue;
        const byte_view plan =
            buffer_at(file, model.tables(schema::model::buffers), entries[i].get<u32>(schema::metadata::buffer));
        return plan.size < 12 ? byte_view{} : plan.slice(12, plan.size - 12);
    }
    return {};
}

inline constexpr std::string_view own_description = "Compiled by npuq";

constexpr bool written_by_npuq(const table& model) {
    return model.vector(schema::model::description).spells(own_description);
}

}  // namespace npuq::tflite

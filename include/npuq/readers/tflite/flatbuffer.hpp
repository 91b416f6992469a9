#pragma once

#include <npuq/base/bytes.hpp>

// Reads the FlatBuffers format, in which a .tflite file is written. The FlatBuffers library cannot serve here, since it
// is not constexpr.
//
// A position counts bytes from the start of the file. An offset is a uint32 that leads forwards from its own position;
// the one at position 0 leads to the root table. A vector is a uint32 count followed by the elements, and a string is
// a vector of bytes. A table is a record whose fields are numbered in the order in which the schema lists them. It
// starts with the signed distance back to its vtable. The vtable is an array of uint16: its own size, the size of the
// table, and then for each field the distance from the start of the table, or 0 if the field is absent.
namespace npuq::tflite {

/// The bytes that one number of type T takes in a file.
template <number T>
inline constexpr int width_of = sizeof(T);

/// A FlatBuffer whose every read is checked. A read outside it gives zero and marks it as damaged, so that callers
/// need to ask only once, at the end.
struct flatbuffer {
    static constexpr int offset_bytes = 4;
    static constexpr int count_bytes = 4;  ///< of the count that starts a vector

    byte_view bytes;
    bool damaged = false;

    /// Marks the file as damaged unless `size` bytes from `at` on lie in it. Returns whether it is still undamaged.
    constexpr bool holds(i64 at, i64 size) {
        if (at < 0 || size < 0 || at > bytes.size || size > bytes.size - at) damaged = true;
        return !damaged;
    }

    template <number T>
    constexpr T read(i64 at) {
        return holds(at, sizeof(T)) ? bytes.load<T>(static_cast<int>(at)) : T{};
    }

    /// Returns the position to which the offset stored at `at` leads.
    constexpr i64 follow(i64 at) { return at + read<u32>(at); }

    /// Returns the bytes of the string at a position, or of the vector of numbers that are `width` bytes each.
    constexpr byte_view vector_at(i64 at, int width = 1) {
        const i64 first = at + count_bytes, size = i64{read<u32>(at)} * width;
        return holds(first, size) ? bytes.slice(static_cast<int>(first), static_cast<int>(size)) : byte_view{};
    }
};

class table;

/// A vector of tables, which the file stores as an offset for each.
class table_vector {
  public:
    constexpr table_vector(flatbuffer& file, i64 first, int size) : file_(&file), first_(first), size_(size) {}
    constexpr int size() const { return size_; }
    constexpr table operator[](int index) const;

  private:
    flatbuffer* file_;
    i64 first_;  ///< the position of the first offset
    int size_;
};

/// One table of a file. Each `field` is the number of a field, for which schema.hpp has names.
class table {
  public:
    /// Makes a table that is absent, all of whose fields have their default values.
    constexpr explicit table(flatbuffer& file) : file_(&file) {}

    constexpr table(flatbuffer& file, i64 at) : file_(&file), at_(at) {
        const i64 vtable_at = at - file.read<i32>(at);
        const int vtable_bytes = file.read<u16>(vtable_at);
        if (!file.holds(vtable_at, vtable_bytes) || vtable_bytes < vtable_header_bytes) return;
        entries_ = file.bytes.data + vtable_at + vtable_header_bytes;
        field_count_ = (vtable_bytes - vtable_header_bytes) / entry_bytes;
    }

    constexpr bool has(int field) const { return distance_to(field) != 0; }

    /// Returns the first field from `field` on that is present, or -1.
    constexpr int first_present(int field) const {
        while (field < field_count_ && !has(field)) ++field;
        return field < field_count_ ? field : -1;
    }

    /// Reads a field that is a number. A file leaves out one that has the schema's default, which is `otherwise`.
    template <number T>
    constexpr T get(int field, T otherwise = {}) const {
        const int distance = distance_to(field);
        return distance == 0 ? otherwise : file_->read<T>(at_ + distance);
    }

    /// Reads up to four bytes from where a field starts, for a number whose size is not known.
    constexpr u32 start_of(int field) const {
        const i64 start = at_ + distance_to(field);
        u32 bits = 0;
        for (int i = 0; i < width_of<u32> && start + i < file_->bytes.size; ++i)
            bits |= u32{file_->read<u8>(start + i)} << 8 * i;
        return bits;
    }

    /// Reads a field that is itself a table.
    constexpr table child(int field) const {
        const int distance = distance_to(field);
        return distance == 0 ? table{*file_} : table{*file_, file_->follow(at_ + distance)};
    }

    /// Returns the bytes of a string, or of a vector of numbers that are `width` bytes each; none if it is absent.
    constexpr byte_view vector(int field, int width = 1) const {
        const int distance = distance_to(field);
        return distance == 0 ? byte_view{} : file_->vector_at(file_->follow(at_ + distance), width);
    }

    /// Reads a field that is a vector of tables.
    constexpr table_vector tables(int field) const {
        const int count = vector(field, flatbuffer::offset_bytes).size / flatbuffer::offset_bytes;
        return {*file_, count == 0 ? 0 : file_->follow(at_ + distance_to(field)) + flatbuffer::count_bytes, count};
    }

  private:
    /// A vtable has a header with its two sizes, and then an entry for each field.
    enum : int { vtable_header_bytes = 4, entry_bytes = 2 };

    /// Looks a field up in the vtable, whose bounds the constructor has checked. The result is 0 if it is absent.
    constexpr int distance_to(int field) const {
        return field < field_count_ ? entries_[entry_bytes * field] | entries_[entry_bytes * field + 1] << 8 : 0;
    }

    flatbuffer* file_;
    i64 at_ = 0;                   ///< the position of the table
    const u8* entries_ = nullptr;  ///< of its vtable
    int field_count_ = 0;
};

constexpr table table_vector::operator[](int index) const {
    return {*file_, file_->follow(first_ + i64{flatbuffer::offset_bytes} * index)};
}

}  // namespace npuq::tflite

#pragma once

#include <npuq/base/bytes.hpp>

namespace npuq::tflite {

/// A FlatBuffer whose every read is checked. A read outside it gives zero and marks it as damaged, so that callers
/// need to ask only once. The FlatBuffers library cannot serve here, since it is not constexpr.
struct flatbuffer {
    byte_view bytes;
    bool damaged = false;

    constexpr bool holds(i64 at, i64 size) {
        if (at < 0 || size < 0 || at > bytes.size || size > bytes.size - at) damaged = true;
        return !damaged;
    }

    template <number T>
    constexpr T read(i64 at) {
        return holds(at, sizeof(T)) ? bytes.load<T>(static_cast<int>(at)) : T{};
    }

    /// Where the offset stored at `at` leads.
    constexpr i64 follow(i64 at) { return at + read<u32>(at); }
};

class table;

/// A vector of tables.
class table_vector {
  public:
    constexpr table_vector(flatbuffer& file, i64 first, int size) : file_(&file), first_(first), size_(size) {}
    constexpr int size() const { return size_; }
    constexpr table operator[](int index) const;

  private:
    flatbuffer* file_;
    i64 first_;
    int size_;
};

/// Fields are named by their position in the schema. A table that is absent has only default values.
class table {
  public:
    constexpr explicit table(flatbuffer& file) : file_(&file) {}

    constexpr table(flatbuffer& file, i64 at) : file_(&file), at_(at), directory_(at - file.read<i32>(at)) {
        const int bytes = file.read<u16>(directory_);
        fields_ = file.holds(directory_, bytes) ? bytes / 2 - 2 : 0;
    }

    constexpr bool has(int field) const { return offset(field) != 0; }

    /// The first field from `field` on that is present, or -1.
    constexpr int first_present(int field) const {
        while (field < fields_ && !has(field)) ++field;
        return field < fields_ ? field : -1;
    }

    template <number T>
    constexpr T get(int field, T otherwise = {}) const {
        const int at = offset(field);
        return at == 0 ? otherwise : file_->read<T>(at_ + at);
    }

    /// Up to four bytes from where a field starts, for a number whose size is not known.
    constexpr u32 start_of(int field) const {
        u32 bits = 0;
        for (i64 at = at_ + offset(field), i = 0; i < 4 && at + i < file_->bytes.size; ++i)
            bits |= u32{file_->read<u8>(at + i)} << 8 * i;
        return bits;
    }

    constexpr table child(int field) const {
        const int at = offset(field);
        return at == 0 ? table{*file_} : table{*file_, file_->follow(at_ + at)};
    }

    /// The bytes of a string, or of a vector of numbers that are `width` bytes each.
    constexpr byte_view vector(int field, int width = 1) const {
        const int at = offset(field);
        if (at == 0) return {};
        const i64 start = file_->follow(at_ + at), size = i64{file_->read<u32>(start)} * width;
        return file_->holds(start + 4, size) ? file_->bytes.slice(static_cast<int>(start + 4), static_cast<int>(size))
                                             : byte_view{};
    }

    constexpr table_vector tables(int field) const {
        const int size = vector(field, 4).size / 4;
        return {*file_, size == 0 ? 0 : file_->follow(at_ + offset(field)) + 4, size};
    }

  private:
    constexpr int offset(int field) const {
        if (field >= fields_) return 0;
        const u8* entry = file_->bytes.data + (directory_ + 4 + i64{2} * field);
        return entry[0] | entry[1] << 8;
    }

    flatbuffer* file_;
    i64 at_ = 0;
    i64 directory_ = 0;
    int fields_ = 0;
};

constexpr table table_vector::operator[](int index) const { return {*file_, file_->follow(first_ + i64{4} * index)}; }

}  // namespace npuq::tflite

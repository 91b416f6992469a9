#pragma once

#include <npuq/readers/tflite/flatbuffer.hpp>

// Reads a FlexBuffers map of numbers, the form in which converters store the options of a custom operator.
//
// FlexBuffers has no schema, so each value has a packed type: a byte with the type in its upper six bits, and the
// base-2 logarithm of a width in bytes in its lower two. An offset leads backwards from its own position.
//
// The buffer ends with the offset of the root, the root's packed type, and the width of that offset. The offset of a
// map leads to its values, which all have the map's width. Three numbers of that width precede them: the offset of the
// keys, the width of a key, and the count of entries. The packed types of the values follow them. Each key is the
// offset of a string that ends with a zero.
namespace npuq::tflite {
namespace flexbuffer {

// clang-format off
namespace type { enum : int { integer = 1, unsigned_integer = 2, real = 3, map = 9, boolean = 26 }; }
// clang-format on

/// A longer key is cut short, so that a damaged buffer cannot make each key as long as itself.
inline constexpr int longest_key = 64;

constexpr int unpack_type(int packed_type) { return packed_type >> 2; }
constexpr int unpack_width(int packed_type) { return 1 << (packed_type & 3); }

constexpr bool is_number(int code) {
    return code == type::integer || code == type::unsigned_integer || code == type::real || code == type::boolean;
}

/// Reads a number of 1, 2, 4 or 8 bytes, without extending its sign.
constexpr i64 read_bits(flatbuffer& file, i64 at, i64 width) {
    switch (width) {
    case 1: return file.read<u8>(at);
    case 2: return file.read<u16>(at);
    case 4: return file.read<u32>(at);
    default: return file.read<i64>(at);
    }
}

/// Returns the position to which the offset at `at` leads. A wild offset leads outside the buffer, without overflow.
constexpr i64 follow(flatbuffer& file, i64 at, i64 width) {
    return at - clamp(read_bits(file, at, width), 0, file.bytes.size + 1);
}

/// Returns the number that `width` bytes stand for, if their type is `code`.
constexpr double to_number(i64 bits, int code, int width) {
    if (code == type::real)
        return width == width_of<double> ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<u32>(bits));
    const int unused_bits = 64 - 8 * width;
    return static_cast<double>(code == type::integer ? bits << unused_bits >> unused_bits : bits);
}

}  // namespace flexbuffer

/// Calls `visit(key, is_number, value)` for each entry of a FlexBuffers map. Returns false if the bytes are not one.
constexpr bool for_each_entry(byte_view bytes, auto visit) {
    using namespace flexbuffer;
    flatbuffer file{bytes};  // for its checked reads alone
    const int root_width = file.read<u8>(bytes.size - 1);
    const int root_packed_type = file.read<u8>(bytes.size - 2);
    const int width = unpack_width(root_packed_type);
    const i64 values = follow(file, bytes.size - 2 - root_width, root_width);

    const i64 count = read_bits(file, values - width, width);
    const i64 key_width = clamp(read_bits(file, values - 2 * width, width), 1, width_of<i64>);
    const i64 keys = follow(file, values - 3 * width, width);
    if (unpack_type(root_packed_type) != type::map || !file.holds(values, count)) return false;

    const i64 packed_types = values + count * width;
    for (i64 i = 0; i < count && !file.damaged; ++i) {
        const i64 key = follow(file, keys + i * key_width, key_width);
        int key_length = 0;
        while (key_length < longest_key && file.read<u8>(key + key_length) != 0) ++key_length;
        const int code = unpack_type(file.read<u8>(packed_types + i));
        const double value = to_number(read_bits(file, values + i * width, width), code, width);
        if (!file.damaged) visit(bytes.slice(static_cast<int>(key), key_length), is_number(code), value);
    }
    return !file.damaged;
}

}  // namespace npuq::tflite

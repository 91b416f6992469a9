#pragma once

#include <npuq/readers/tflite/flatbuffer.hpp>

namespace npuq::tflite {

/// Calls `visit(key, is_number, value)` for each entry of a FlexBuffers map. False if the bytes are not one.
///
/// The buffer ends with the root's offset, type and width. A map is preceded by the offset of its keys, their width and
/// its size, and followed by a type byte for each value. Offsets count backwards from where they stand.
constexpr bool for_each_entry(byte_view bytes, auto visit) {
    constexpr int integer = 1, unsigned_integer = 2, real = 3, map = 9, boolean = 26;
    flatbuffer file{bytes};
    const auto read = [&](i64 at, i64 width) -> i64 {
        return width == 1   ? file.read<u8>(at)
               : width == 2 ? file.read<u16>(at)
               : width == 4 ? file.read<u32>(at)
                            : file.read<i64>(at);
    };
    const auto follow = [&](i64 at, i64 width) { return at - clamp(read(at, width), 0, bytes.size + 1); };
    const int root_width = file.read<u8>(bytes.size - 1), root_type = file.read<u8>(bytes.size - 2),
              width = 1 << (root_type & 3);
    const i64 values = follow(bytes.size - 2 - root_width, root_width), size = read(values - width, width);
    const i64 keys = follow(values - 3 * width, width), key_width = clamp(read(values - 2 * width, width), 1, 8);
    if (root_type >> 2 != map || !file.holds(values, size)) return false;
    for (i64 i = 0; i < size && !file.damaged; ++i) {
        const i64 key = follow(keys + i * key_width, key_width), at = values + i * width;
        int length = 0;
        while (length < 64 && file.read<u8>(key + length) != 0) ++length;
        const int type = file.read<u8>(values + size * width + i) >> 2, unused = 64 - 8 * width;
        const i64 bits = read(at, width);
        const double value =
            type == real ? (width == 8 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<u32>(bits)))
                         : static_cast<double>(type == integer ? bits << unused >> unused : bits);
        if (!file.damaged)
            visit(bytes.slice(static_cast<int>(key), length),
                  type == integer || type == unsigned_integer || type == real || type == boolean, value);
    }
    return !file.damaged;
}

}  // namespace npuq::tflite

#pragma once

#include <npuq/front/frozen.hpp>

// Nearly all of the image of a file that is already compiled is one constant of that file, as it is. Constant
// evaluation takes about 2 microseconds to copy a byte in a loop, and a twentieth of that in a bit cast, so that part
// of the image is a member of its own, which one bit cast fills.
namespace npuq::front {

template <int Count>
struct word_array {
    u64 words[static_cast<unsigned>(Count)];
};

/// GCC casts to rows twice as fast as to one long array, since it need not make a constant for each index.
inline constexpr int row_words = 128;

template <int Words>
struct word_rows {
    u64 rows[Words / row_words][row_words];
};

/// Some adjacent chunks that only copy whole rows of the file.
struct file_part {
    int first_chunk = 0, end_chunk = 0;
    int offset = 0, words = 0;  ///< the offset is in bytes

    constexpr bool has(int chunk) const { return first_chunk <= chunk && chunk < end_chunk; }
};

/// The longest part within one buffer. It leaves out that buffer's first and last chunk, and keeps away from the end of
/// the file, so that none of the arrays below is empty.
constexpr file_part longest_part(const frozen<plan::chunk>& chunks, byte_view file) {
    constexpr int margin = 16;
    file_part longest, now;
    for (int i = 1; i + 1 < chunks.size(); ++i) {
        const plan::chunk& c = chunks[i];
        if (c.kind != id_of<plan::verbatim> || c.from.data.pool_offset >= 0) continue;
        if (chunks[i - 1].buffer != c.buffer || chunks[i + 1].buffer != c.buffer) continue;
        const auto copy = c.parameters.as<plan::verbatim>();
        const int offset = static_cast<int>(c.from.data.bytes.data - file.data) + copy.first;
        if (copy.count % (8 * row_words) != 0 || offset + copy.count + margin > file.size) continue;
        if (now.end_chunk != i) now = {.first_chunk = i, .offset = offset};
        now.end_chunk = i + 1;
        now.words += copy.count / 8;
        if (now.words > longest.words) longest = now;
    }
    return longest;
}

/// The rest of the file is words too, as far as it can be, since the cast takes its time for each element.
template <int Offset, int Words, int FileBytes>
struct [[gnu::packed]] file_around {
    static constexpr int rest = FileBytes - Offset - 8 * Words;

    u8 first_bytes[Offset % 8 + 8];
    word_array<Offset / 8 - 1> before;
    word_rows<Words> part;
    word_array<rest / 8 - 1> after;
    u8 last_bytes[rest % 8 + 8];
};

/// An image with a part of the file in it. Its other words are written by their index in the whole.
template <int Before, int Words, int After>
struct image_around {
    word_array<Before> before;
    word_rows<Words> part;
    word_array<After> after;

    constexpr u64& operator[](int i) {
        if (i < Before) return before.words[i];
        if (i >= Before + Words) return after.words[i - Before - Words];
        return part.rows[(i - Before) / row_words][(i - Before) % row_words];
    }
};

}  // namespace npuq::front

#pragma once

#include <npuq/base/list.hpp>
#include <npuq/plan/buffer.hpp>
#include <npuq/plan/chunk.hpp>

// The image is what a model keeps in flash: its constant buffers, and then its command streams.
namespace npuq::plan {

/// Gives the constant buffers their sizes and offsets, and returns the bytes of them all.
constexpr i64 place_constants(list<buffer>& buffers, const list<encoded_chunk>& chunks, int alignment) {
    list<i64> bits(buffers.size());
    for (const encoded_chunk& chunk : chunks) bits[chunk.buffer] += i64{64} * chunk.count + chunk.filled;
    i64 end = 0;
    for (int i = 0; i < buffers.size(); ++i) {
        if (buffers[i].where != region::constants) continue;
        buffers[i].offset = static_cast<int>(end);
        buffers[i].bytes = static_cast<int>(round_up(divide_up(bits[i], 8), alignment));
        end += buffers[i].bytes;
    }
    return end;
}

/// Writes the chunks of each buffer bit after bit, and fills the buffer with 1-bits, as weight streams need. Returns
/// the count of words. Every word is written once, in order and by its index, which constant evaluation does fastest.
constexpr int join_constants(const list<buffer>& buffers, const list<encoded_chunk>& chunks, auto&& out) {
    int at = 0;
    for (int i = 0; i < chunks.size();) {
        const int owner = chunks[i].buffer, end = at + buffers[owner].bytes / 8;
        u64 pending = 0;
        int filled = 0;
        for (; i < chunks.size() && chunks[i].buffer == owner; ++i) {
            const encoded_chunk& chunk = chunks[i];
            const u64* const words = chunk.words;
            const int count = chunk.is_in_place ? 0 : chunk.count;
            if (filled == 0)
                for (int w = 0; w < count; w += 1) out[at + w] = words[w];
            else
                for (int w = 0; w < count; w += 1) {
                    const u64 word = words[w];
                    out[at + w] = pending | word << filled;
                    pending = word >> (64 - filled);
                }
            at += chunk.count;
            pending |= chunk.pending << filled;
            if ((filled += chunk.filled) < 64) continue;
            out[at++] = pending;
            filled -= 64;
            pending = chunk.pending >> (chunk.filled - filled);
        }
        for (pending |= ~u64{0} << filled; at != end; pending = ~u64{0}) out[at++] = pending;
    }
    return at;
}

/// Writes a whole image.
constexpr void write_image(const list<buffer>& buffers, const list<encoded_chunk>& chunks, const u32* commands,
                           int count, auto&& out) {
    const int first = join_constants(buffers, chunks, out);
    for (int i = 0; i < count; i += 2) out[first + i / 2] = commands[i] | u64{commands[i + 1]} << 32;
}

}  // namespace npuq::plan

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

/// Writes the chunks of each buffer bit after bit, and fills the buffer with 1-bits, as weight streams need.
/// Returns the end. Every word is written once and in order, which is what constant evaluation does fastest.
constexpr u64* join_constants(const list<buffer>& buffers, const list<encoded_chunk>& chunks, u64* out) {
    for (int i = 0; i < chunks.size();) {
        const int owner = chunks[i].buffer;
        u64* const end = out + buffers[owner].bytes / 8;
        u64 pending = 0;
        int filled = 0;
        for (; i < chunks.size() && chunks[i].buffer == owner; ++i) {
            const encoded_chunk& chunk = chunks[i];
            for (int w = 0, count = chunk.count; w < count; ++w) {
                const u64 word = chunk.words[w];
                *out++ = pending | word << filled;
                pending = word >> 1 >> (63 - filled);
            }
            pending |= chunk.pending << filled;
            if ((filled += chunk.filled) < 64) continue;
            *out++ = pending;
            filled -= 64;
            pending = chunk.pending >> (chunk.filled - filled);
        }
        for (pending |= ~u64{0} << filled; out != end; pending = ~u64{0}) *out++ = pending;
    }
    return out;
}

/// Writes a whole image.
constexpr void write_image(const list<buffer>& buffers, const list<encoded_chunk>& chunks, const u32* commands,
                           int count, u64* out) {
    out = join_constants(buffers, chunks, out);
    for (int i = 0; i < count; i += 2) *out++ = commands[i] | u64{commands[i + 1]} << 32;
}

}  // namespace npuq::plan

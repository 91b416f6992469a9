#pragma once

#include <npuq/base/erased.hpp>
#include <npuq/ir/tensor_info.hpp>

namespace npuq::plan {

/// A string of bits, lowest first.
struct bit_string {
    static constexpr int capacity = 1 << 14;  ///< words

    u64 words[capacity]{};
    int count = 0;    ///< of full words
    u64 pending = 0;  ///< the bits after them
    int filled = 0;

    /// Appends the `size` bits of `bits`, from 0 to 64 of them. Higher bits must be zero.
    constexpr void put(u64 bits, int size) {
        pending |= bits << filled;
        if ((filled += size) < 64) return;
        words[count] = pending;
        count += 1;
        filled -= 64;
        pending = filled == 0 ? 0 : bits >> (size - filled);
    }

    constexpr void clear() {
        count = filled = 0;
        pending = 0;
    }
};

/// What a constant is made from. Only weights have the last two.
template <class Bytes>
struct basic_sources {
    Bytes data{}, biases{}, scales{};
};

using sources = basic_sources<byte_view>;

/// Says how to make some bits of a constant from its sources.
template <class T>
concept encoder =
    named<T> && word_struct<T> && requires(const T e, const sources& from, bit_string& out) { e.encode(from, out); };

/// A part of a constant buffer. Compilers limit the steps of each constant evaluation, so every chunk is encoded in
/// an evaluation of its own, and holds about `chunk_weights` weights.
struct chunk {
    int buffer = 0;
    u32 kind = 0;
    void (*encode_erased)(const erased<32>&, const sources&, bit_string&) = nullptr;
    erased<32> parameters;
    basic_sources<blob> from;

    template <encoder Encoder>
    static constexpr chunk of(int buffer, const Encoder& e, const basic_sources<blob>& from) {
        return {buffer, id_of<Encoder>, encode_as<Encoder>, erased<32>::from(e), from};
    }

    constexpr void encode(const u8* pool, bit_string& out) const {
        encode_erased(parameters, {from.data.in(pool), from.biases.in(pool), from.scales.in(pool)}, out);
    }

  private:
    template <encoder Encoder>
    static constexpr void encode_as(const erased<32>& e, const sources& from, bit_string& out) {
        e.as<Encoder>().encode(from, out);
    }
};

inline constexpr int chunk_weights = 1 << 14;

/// Some bytes of the source as they are.
struct verbatim {
    static constexpr std::string_view name = "verbatim";

    int first = 0, count = 0;

    constexpr void encode(const sources& from, bit_string& out) const {
        const u8* p = from.data.data + first;
        for (const u8* end = p + count / 8 * 8; p != end; p += 8)
            out.words[out.count++] = static_cast<u32>(p[0] | p[1] << 8 | p[2] << 16 | p[3] << 24) |
                                     static_cast<u64>(p[4] | p[5] << 8 | p[6] << 16 | p[7] << 24) << 32;
        for (int i = 0; i < count % 8; ++i) out.put(p[i], 8);
    }
};

/// The bits of a chunk, wherever they are kept.
struct encoded_chunk {
    int buffer = 0;
    const u64* words = nullptr;
    int count = 0;
    u64 pending = 0;
    int filled = 0;
    bool is_in_place = false;  ///< it is whole words after whole words, and the image has them already
};

}  // namespace npuq::plan

#pragma once

#include <npuq/base/bytes.hpp>
#include <npuq/base/list.hpp>
#include <npuq/simulator/hazard.hpp>

#include <bit>
#include <utility>

namespace npuq::simulation {

/// Decodes a compressed weight stream, and refuses whatever Arm's encoder would not write, although Arm's decoder
/// accepts more. docs/simulator.md describes the format.
class weight_decoder {
  public:
    /// Decoding stops with an error past `max_weights` weights, since a few bytes can stand for very many zeros.
    static list<i16> decode(byte_view stream, i64 max_weights) {
        weight_decoder decoder{stream, max_weights};
        for (int code = decoder.take(divisor_bits); code != end_of_stream; code = decoder.take(divisor_bits))
            decoder.read_slice(code);
        while (decoder.position_ < 8 * i64{stream.size})
            expect(decoder.take(1) == 1, hazard::weights, "only 1-bits may follow the end of a weight stream");
        return std::move(decoder.weights_);
    }

  private:
    static constexpr int no_zero_runs = 6, end_of_stream = 7, uncompressed = 7;

    /// The widths in bits of the fields of a slice's header.
    static constexpr int divisor_bits = 3, length_bits = 15, offset_bits = 5, palette_size_bits = 5,
                         entry_width_bits = 3;

    /// A chunk has this many quotient slots, or fewer when the remainders are long.
    static constexpr int chunk_slots = 12, short_chunk_slots = 8;
    static constexpr int max_lead = 8;  ///< of the indices over the zero runs

    /// Golomb-Rice numbers whose quotients arrive a chunk ahead of their remainders.
    struct numbers {
        int wanted = 0;
        int remainder_bits = 0;
        list<int> values{};
        int complete = 0;  ///< values that have their remainder
        int carry = 0;     ///< of a quotient that goes on in the next chunk

        void end_quotient() {
            if (values.size() < wanted) values.add(carry);
            carry = 0;
        }
        bool waiting() const { return values.size() < wanted; }
    };

    weight_decoder(byte_view stream, i64 max_weights) : stream_(stream), max_weights_(max_weights) {}

    int take(int count) {
        expect(position_ + count <= 8 * i64{stream_.size}, hazard::weights, "the weight stream ends inside a slice");
        const int byte = static_cast<int>(position_ / 8);
        u32 window = 0;
        if (byte + 4 <= stream_.size) window = stream_.load<u32>(byte);
        else
            for (int i = byte; i < stream_.size; ++i) window |= u32{stream_.data[i]} << 8 * (i - byte);
        window >>= position_ % 8;
        position_ += count;
        return static_cast<int>(window & ((1U << count) - 1));
    }

    void read_palette() {
        direct_offset_ = take(offset_bits);
        const int size = take(palette_size_bits);
        palette_bits_ = take(entry_width_bits) + 2;
        palette_.resize(size == 0 ? 0 : size + 1);
        for (int& entry : palette_) entry = take(palette_bits_);
    }

    void read_slice(int run_code) {
        const bool runs = run_code != no_zero_runs;
        expect(!runs || run_code <= 3, hazard::weights, "the zero-run divisor is ", run_code);
        const int length = take(length_bits) + 1;
        const int divisor = take(divisor_bits);
        const bool truncated = take(1) != 0;
        const bool new_palette = take(1) != 0;
        const bool plain = divisor == uncompressed;
        expect(length <= 32767, hazard::weights, "a slice is longer than 32767");
        expect(divisor != 6, hazard::weights, "the weight divisor is 6");
        expect(new_palette || palette_bits_ != 0, hazard::weights, "the first slice has no palette");
        expect(new_palette || runs == had_runs_, hazard::weights, "zero runs are switched without a new palette");
        had_runs_ = runs;
        if (new_palette) read_palette();
        const int plain_bits = palette_.empty() ? palette_bits_ : bits_in(static_cast<u64>(palette_.size() - 1));
        numbers indices{.wanted = length, .remainder_bits = plain ? plain_bits : divisor};
        numbers zeros{.wanted = runs ? length + (new_palette ? 1 : 0) : 0, .remainder_bits = run_code};
        indices.values.reserve(length);
        read_chunks(indices, zeros, plain, truncated);

        const int* run = zeros.values.begin();
        if (runs && new_palette) append(0, *run++);
        for (const int index : indices.values) {
            expect(index < 512, hazard::weights, "a weight index is ", index, ", above 511");
            const int coded = index < palette_.size() ? palette_[index] : index - palette_.size() + direct_offset_;
            expect(coded < 512, hazard::weights, "a weight is outside -255 to 255");
            append(coded % 2 == 0 ? coded / 2 : -(coded / 2), 1);
            if (runs) append(0, *run++);
        }
    }

    /// Neither kind of number may lead the other by more than a few, which fixes the order of their chunks.
    void read_chunks(numbers& indices, numbers& zeros, bool plain, bool truncated) {
        while (indices.complete < indices.wanted || zeros.complete < zeros.wanted) {
            const int indices_before = indices.values.size(), zeros_before = zeros.values.size();
            const int lead = zeros.wanted == 0 ? 0 : indices_before - zeros_before;
            const bool read_indices = indices.waiting() && lead < max_lead;
            const int nonzero = read_indices && !plain ? take(chunk_slots) : 0;
            if (zeros.waiting() && lead >= 0) {
                const int slots = zeros.remainder_bits < 3 ? chunk_slots : short_chunk_slots;
                const int bits = take(slots);
                for (int slot = 0; slot < slots; ++slot) {
                    if ((bits >> slot & 1) != 0) ++zeros.carry;
                    else zeros.end_quotient();
                }
            }
            if (read_indices)
                read_quotients(indices, nonzero, plain && indices.remainder_bits > 5 ? short_chunk_slots : chunk_slots,
                               truncated);
            read_remainders(indices, indices_before);
            read_remainders(zeros, zeros_before);
        }
    }

    /// Each slot adds 0, 1 or 2 to a quotient. A 2 goes on in the next slot, unless quotients are truncated.
    void read_quotients(numbers& indices, int nonzero, int slots, bool truncated) {
        int twos = take(std::popcount(static_cast<unsigned>(nonzero)));
        for (int slot = 0; slot < slots; ++slot) {
            const int first = nonzero >> slot & 1, step = first + (twos & first);
            twos >>= first;
            indices.carry += step;
            expect(indices.carry <= 31, hazard::weights, "a weight quotient is above 31");
            if (step < 2 || truncated) indices.end_quotient();
        }
    }

    void read_remainders(numbers& of, int end) {
        for (; of.complete < end; ++of.complete) {
            int& value = of.values[of.complete];
            value = value << of.remainder_bits | take(of.remainder_bits);
        }
    }

    void append(int weight, int count) {
        expect(i64{weights_.size()} + count <= max_weights_, hazard::weights, "the stream holds more than ",
               max_weights_, " weights");
        for (int i = 0; i < count; ++i) weights_.add(static_cast<i16>(weight));
    }

    byte_view stream_;
    i64 max_weights_;
    i64 position_ = 0;
    list<i16> weights_;
    list<int> palette_;
    int palette_bits_ = 0;
    int direct_offset_ = 0;
    bool had_runs_ = false;
};

}  // namespace npuq::simulation

#pragma once

#include <npuq/plan/chunk.hpp>

// Writes slices of a compressed weight stream; docs/simulator.md describes the format. The loops over weights use raw
// arrays and no calls: constant evaluation is about thirty times faster so. GCC also takes less time and memory
// for an array than for a pointer into it, and for `+= 1` than for `++`.
namespace npuq::ethosu {

/// Magnitude and sign of each int8 byte, and then of each difference from -256 to 255.
inline constexpr auto folded_weights = [] {
    struct {
        u16 of[768];
    } table{};
    for (int i = 0; i < 768; ++i) {
        const int weight = i < 256 ? static_cast<i8>(i) : i - 512;
        table.of[i] = static_cast<u16>(weight < 0 ? 1 - 2 * weight : 2 * weight);
    }
    return table;
}();

/// Weights in the order of the stream, each as its magnitude with the sign as lowest bit.
struct weight_sequence {
    static constexpr int capacity = 2 * plan::chunk_weights;

    u16 values[capacity]{};
    int count = 0;

    /// Appends `length` weights. The first `real` of them lie `step` apart from `start` on, and the rest are zeros that
    /// pad. `table` is where `folded_weights` has the byte 0.
    template <class Bytes>
    constexpr void append(Bytes bytes, int table, int start, int step, int real, int length) {
        int next = count;
        const int end = count = next + length;
        if constexpr (std::is_pointer_v<Bytes>)
            if (step == 1 && length == 8 && real >= 8) {  // nearly all weights come this way, so it has no loop
                const u8* const row = bytes + start;
                values[next] = folded_weights.of[table + row[0]];
                values[next + 1] = folded_weights.of[table + row[1]];
                values[next + 2] = folded_weights.of[table + row[2]];
                values[next + 3] = folded_weights.of[table + row[3]];
                values[next + 4] = folded_weights.of[table + row[4]];
                values[next + 5] = folded_weights.of[table + row[5]];
                values[next + 6] = folded_weights.of[table + row[6]];
                values[next + 7] = folded_weights.of[table + row[7]];
                return;
            }
        for (const int real_end = real < length ? next + real : end; next < real_end; next += 1, start += step)
            values[next] = folded_weights.of[table + bytes[start]];
        for (; next < end; next += 1) values[next] = 0;
    }
};

/// Up to 32 values with the lowest indices. Any other value is its index, less the palette's size, plus an offset.
struct palette {
    static constexpr int capacity = 32;

    small_list<int, capacity> entries;
    int direct_offset = 0;
};

/// How one slice is coded.
struct slice_format {
    int remainder_bits = 0;
    bool plain = false;      ///< there are no quotients
    bool truncated = false;  ///< no quotient is above 2
    bool zero_runs = false;
    int run_bits = 0;  ///< of a run's remainder
    bool new_palette = true;
};

constexpr void put_slice_header(const slice_format& format, const palette& table, int length, plan::bit_string& out) {
    out.put(static_cast<u64>((format.zero_runs ? format.run_bits : 6) | (length - 1) << 3 |
                             (format.plain ? 7 : format.remainder_bits) << 18 | (format.truncated ? 1 << 21 : 0) |
                             (format.new_palette ? 1 << 22 : 0)),
            23);
    if (!format.new_palette) return;
    // Without entries, their width is that of a plain index.
    int width = table.entries.empty() && format.plain ? format.remainder_bits : 2;
    for (const int entry : table.entries) width = max(width, bits_in(static_cast<u64>(entry)));
    out.put(static_cast<u64>(table.direct_offset | max(table.entries.size() - 1, 0) << 5 | (width - 2) << 10), 13);
    for (const int entry : table.entries) out.put(static_cast<u64>(entry), width);
}

/// The lengths of a slice's zero runs, a chunk at a time: quotients in unary, and the remainders of those that end.
class run_coder {
  public:
    constexpr run_coder(const u16* runs, int count, int bits) : runs_(runs), count_(count), bits_(bits) {}

    constexpr int slots() const { return bits_ < 3 ? 12 : 8; }
    constexpr int done() const { return done_; }
    constexpr bool waiting() const { return done_ < count_; }

    constexpr u64 next_chunk(u64& remainders, int& remainder_size) {
        const int end = slots(), bits = bits_, count = count_, first = done_;
        int used = 0, done = done_, sent = sent_;
        u64 ones = 0, low = 0;
        for (; done < count && used < end; done += 1, used += 1, sent = 0) {
            const int run = runs_[done];
            if (run == 0) continue;
            const int left = (run >> bits) - sent, now = left < end - used ? left : end - used;
            ones |= ((u64{1} << now) - 1) << used;
            if ((used += now) == end) {
                sent += now;
                break;
            }
            low |= static_cast<u64>(run & ((1 << bits) - 1)) << (done - first) * bits;
        }
        done_ = done, sent_ = sent, remainders = low, remainder_size = (done - first) * bits;
        return ones;
    }

  private:
    const u16* runs_;
    int count_, bits_;
    int done_ = 0;
    int sent_ = 0;  ///< of the current quotient
};

/// The body of a slice, for the indices from `begin` to `end`, which it overwrites. Each round writes a chunk of
/// quotients of either kind, as far as neither leads the other too much, and then the remainders that belong to the
/// round before.
constexpr void put_slice_body(const slice_format& format, weight_sequence& indices, int begin, int end, run_coder runs,
                              plan::bit_string& out) {
    const int bits = format.remainder_bits, mask = (1 << bits) - 1, two = 2 << bits,
              slots = format.plain && bits > 5 ? 8 : 12;
    const int too_large = format.truncated ? 3 << bits : two;  // for one slot
    const int nonzero_size = format.plain ? 0 : 12;
    const bool zero_runs = format.zero_runs;
    u64 late = 0, late_runs = 0;
    int late_size = 0, late_runs_size = 0;
    for (int at = begin; at < end || late_size > 0 || (zero_runs && (runs.waiting() || late_runs_size > 0));) {
        const int lead = zero_runs ? at - begin - runs.done() : 0;
        // A slot of a quotient holds 0, 1 or 2: a bit in `nonzero`, and if that is set, one in `twos`. After a 2 the
        // rest of the quotient takes the next slot, unless the format is truncated.
        int nonzero = 0, twos = 0, twos_size = 0, low_size = 0, head_size = 0;
        u64 low = 0;
        if (at < end && lead < 8) {
            head_size = nonzero_size;
            // The index at `at` takes the slot `at - origin`.
            for (int origin = at, stop = at + slots < end ? at + slots : end; at < stop;) {
                const int index = indices.values[at];
                if (index > mask) {
                    nonzero |= 1 << (at - origin);
                    if (index >= two) twos |= 1 << twos_size;
                    twos_size += 1;
                    if (index >= too_large) {
                        indices.values[at] = static_cast<u16>(index - two);
                        origin -= 1;
                        if (origin + slots < stop) stop -= 1;
                        continue;
                    }
                }
                low |= static_cast<u64>(index & mask) << low_size;
                low_size += bits;
                at += 1;
            }
        }
        u64 head = static_cast<u64>(nonzero), run_low = 0;
        int run_low_size = 0;
        if (zero_runs && lead >= 0 && runs.waiting()) {
            head |= runs.next_chunk(run_low, run_low_size) << head_size;
            head_size += runs.slots();
        }
        out.put(head | static_cast<u64>(twos) << head_size, head_size + twos_size);
        out.put(late, late_size);
        if (late_runs_size > 0) out.put(late_runs, late_runs_size);
        late = low, late_size = low_size, late_runs = run_low, late_runs_size = run_low_size;
    }
}

}  // namespace npuq::ethosu

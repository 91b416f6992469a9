#pragma once

#include <npuq/plan/chunk.hpp>

// Writes slices of a compressed weight stream; docs/simulator.md describes the format. The loops over weights use raw
// arrays and no calls: constant evaluation is about thirty times faster so.
namespace npuq::ethosu {

/// Weights in the order of the stream, each as its magnitude with the sign as lowest bit.
struct weight_sequence {
    static constexpr int capacity = 2 * plan::chunk_weights;

    u16 values[capacity]{};
    int count = 0;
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
        for (; done < count && used < end; ++done, ++used, sent = 0) {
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

/// The body of a slice. Each round writes a chunk of quotients of either kind, as far as neither leads the other too
/// much, and then the remainders that belong to the round before.
constexpr void put_slice_body(const slice_format& format, const u16* indices, int count, run_coder runs,
                              plan::bit_string& out) {
    const int bits = format.remainder_bits, mask = (1 << bits) - 1, slots = format.plain && bits > 5 ? 8 : 12;
    const bool zero_runs = format.zero_runs, plain = format.plain, truncated = format.truncated;
    u64 late = 0, late_runs = 0;
    int late_size = 0, late_runs_size = 0, sent = 0;
    for (int done = 0; done < count || late_size > 0 || (zero_runs && (runs.waiting() || late_runs_size > 0));) {
        const int lead = zero_runs ? done - runs.done() : 0;
        // A slot of a quotient holds 0, 1 or 2: a bit in `nonzero`, and if that is set, one in `twos`.
        int nonzero = 0, twos = 0, twos_size = 0, low_size = 0, head_size = 0;
        u64 low = 0;
        if (done < count && lead < 8) {
            head_size = plain ? 0 : 12;
            for (int slot = 0; slot < slots && done < count; ++slot) {
                const int index = indices[done];
                if (index > mask) {
                    nonzero |= 1 << slot;
                    if ((index >> bits) - sent == 1) ++twos_size;
                    else if ((index >> bits) == sent) nonzero ^= 1 << slot;
                    else if (twos |= 1 << twos_size++; !truncated) {
                        sent += 2;
                        continue;
                    }
                    sent = 0;
                }
                low |= static_cast<u64>(index & mask) << low_size;
                low_size += bits;
                ++done;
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

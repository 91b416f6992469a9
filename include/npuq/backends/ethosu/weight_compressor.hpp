#pragma once

#include <npuq/backends/ethosu/weight_coder.hpp>

// Chooses palettes, slices and their formats. Costs are estimated in closed form from a few sums, since a search
// would take minutes in constant evaluation.
namespace npuq::ethosu {

/// Sums over a stretch of indices. Index 0 stands for the weight zero.
struct index_summary {
    int count = 0, zeros = 0, sum = 0, top = 0;

    constexpr index_summary operator+(const index_summary& other) const {
        return {count + other.count, zeros + other.zeros, sum + other.sum, top > other.top ? top : other.top};
    }
};

struct priced_format {
    slice_format format;
    int bits = 0;
};

/// The best Golomb-Rice code for `count` indices, taking them as geometric. Plain indices are `plain_bits` wide.
constexpr priced_format price_indices(int count, int sum, int top, int plain_bits) {
    int bits = 0;
    while (bits < 5 && (sum + count / 2 > (count << bits) * 2 || top >> bits > 31)) ++bits;
    // The mean quotient of a geometric variable is about mean/m - 1/2 + m/(12 mean).
    const int whole = (sum + count / 2) >> bits,
              spread = whole == 0 ? 0 : whole - count / 2 + count * count / (12 * whole);
    priced_format best{{.remainder_bits = bits, .truncated = top < 3 << bits},
                       count * (bits + 1) + (spread > 0 ? spread : 0)};
    if (plain_bits <= 8 && top >> plain_bits == 0 && count * plain_bits <= best.bits)
        best = {{.remainder_bits = plain_bits, .plain = true}, count * plain_bits};
    return best;
}

constexpr priced_format price_slice(const index_summary& s, int palette_size) {
    const int plain_bits = palette_size > 0 ? bits_in(static_cast<u64>(palette_size - 1))
                           : s.top < 4      ? 2
                                            : bits_in(static_cast<u64>(s.top));
    const priced_format dense = price_indices(s.count, s.sum, s.top, plain_bits);
    if (s.zeros * 10 < s.count) return dense;
    const int others = s.count > s.zeros ? s.count - s.zeros : 1;
    priced_format sparse = price_indices(others, s.sum, s.top, plain_bits);
    int run_bits = 0;
    while (run_bits < 3 && s.zeros > others << (run_bits + 1)) ++run_bits;
    sparse.format.zero_runs = true, sparse.format.run_bits = run_bits;
    sparse.bits += others * (run_bits + 1) + (s.zeros >> run_bits);
    return sparse.bits < dense.bits ? sparse : dense;
}

class weight_compressor {
  public:
    /// Slices can start every `window` weights. It overwrites the weights.
    constexpr weight_compressor(weight_sequence& weights, int window, plan::bit_string& out)
        : weights_(weights), window_(window), out_(out) {}

    /// Grows each slice for as long as that is cheaper than starting another.
    constexpr void run() {
        choose_palette();
        const int palette_size = palette_.entries.size(), header_bits = 36;
        index_summary slice;
        priced_format price;
        int start = 0;
        for (int at = 0; at < weights_.count; at += window_) {
            const index_summary next = survey(at, min(at + window_, weights_.count));
            const priced_format alone = price_slice(next, palette_size),
                                joined = at == 0 ? alone : price_slice(slice + next, palette_size);
            if (joined.bits <= price.bits + alone.bits + header_bits && slice.count + next.count < 1 << 15) {
                slice = slice + next, price = joined;
                continue;
            }
            put_slice(price.format, start, at);
            slice = next, price = alone, start = at;
        }
        if (weights_.count > 0) put_slice(price.format, start, weights_.count);
    }

  private:
    /// In a wide window, a sample serves if it calls for 4 or 5 remainder bits, with which any index can be coded.
    constexpr index_summary survey(int begin, int end) const {
        if (end - begin < 256) return summarise(begin, end);
        const index_summary sample = summarise(begin, end, 7);
        if (sample.sum < 20 * sample.count || sample.sum > 90 * sample.count || sample.zeros * 10 >= sample.count)
            return summarise(begin, end);
        return {end - begin, 0, sample.sum * (end - begin) / sample.count, 511};
    }

    constexpr index_summary summarise(int begin, int end, int step = 1) const {
        int zeros = 0, sum = 0, top = 0;
        const weight_sequence& w = weights_;
        for (int i = begin; i < end; i += step) {
            const int index = w.values[i];
            sum += index;
            if (index > top) top = index;
            else if (index == 0) zeros += 1;
        }
        return {divide_up(end - begin, step), zeros, sum, top};
    }

    /// A palette pays when a few values make up most of the weights and are not the smallest anyway, as after
    /// clustering. A sample finds them. Zero keeps index 0, and the weights are replaced by their indices.
    constexpr void choose_palette() {
        constexpr int samples = 256, most_values = 40;
        u16 counts[512]{};
        small_list<int, most_values + 1> seen;
        const int step = weights_.count / samples | 1;
        int nonzero = 0, direct_sum = 0;
        for (int i = 0; i < weights_.count && nonzero < samples; i += step) {
            const int value = weights_.values[i];
            if (value == 0) continue;
            if (counts[value]++ == 0) seen.items[seen.count++] = value;
            if (seen.count > most_values) return;
            ++nonzero, direct_sum += value;
        }
        if (nonzero < 4 * seen.count || direct_sum < nonzero * seen.count / 2) return;

        palette_ = {{0}, 0};
        while (palette_.entries.size() < min(seen.count + 1, palette::capacity)) {
            int best = 0;
            for (const int value : seen) best = counts[value] > counts[best] ? value : best;
            palette_.entries.add(best);
            counts[best] = 0;
        }
        if (palette_.entries.size() < 2 || summarise(0, weights_.count).top + palette_.entries.size() > 511)
            palette_ = {};
        else apply_palette();
    }

    constexpr void apply_palette() {
        const int size = palette_.entries.size();
        int index_of[512]{};
        for (int value = 0; value < 512; ++value) index_of[value] = value + size;
        for (int i = 0; i < size; ++i) index_of[palette_.entries[i]] = i;
        for (int i = 0; i < weights_.count; ++i) weights_.values[i] = static_cast<u16>(index_of[weights_.values[i]]);
    }

    constexpr void put_slice(slice_format format, int begin, int end) {
        // Only a slice with a new palette can start with zeros, or change whether there are runs.
        format.new_palette =
            begin == 0 || format.zero_runs || last_.zero_runs || (format.plain && palette_.entries.empty());
        last_ = format;
        if (!format.zero_runs) {
            put_slice_header(format, palette_, end - begin, out_);
            return put_slice_body(format, weights_, begin, end, {nullptr, 0, 0}, out_);
        }
        // The indices that are not zero move to the front of the slice.
        u16 runs[weight_sequence::capacity]{};
        int count = 0, after = begin;
        weight_sequence& w = weights_;
        for (int i = begin; i < end; i += 1) {
            const u16 index = w.values[i];
            if (index == 0) continue;
            runs[count] = static_cast<u16>(i - after);
            w.values[begin + count] = index;
            count += 1;
            after = i + 1;
        }
        if (count == 0) count = 1, ++after;  // a slice needs an index, so one zero is spelled out
        runs[count] = static_cast<u16>(end - after);
        put_slice_header(format, palette_, count, out_);
        put_slice_body(format, w, begin, begin + count, {runs, count + 1, format.run_bits}, out_);
    }

    weight_sequence& weights_;
    int window_;
    plan::bit_string& out_;
    palette palette_;
    slice_format last_;
};

}  // namespace npuq::ethosu

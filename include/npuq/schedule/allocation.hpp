#pragma once

#include <npuq/base/list.hpp>
#include <npuq/plan/buffer.hpp>

#include <algorithm>

// Gives allocations their offsets, so that two which are live together do not collide.
namespace npuq::schedule {

using plan::allocation;

/// Every back end aligns its buffers to at least this.
inline constexpr int granule = 16;

/// The most bytes that are live at once, and a time at which they are. No placement needs less.
struct peak {
    i64 bytes = 0;
    int time = 0;
};

constexpr peak peak_of(const list<allocation>& all) {
    list<i64> change;
    for (const allocation& a : all) {
        if (change.size() < a.live.last + 2) change.resize(a.live.last + 2);
        const i64 shared = a.shared_bytes();
        change[a.live.first] += a.bytes - shared;
        change[a.live.first + 1] += shared;
        change[a.live.last + 1] -= a.bytes;
    }
    peak highest;
    i64 live = 0;
    for (int time = 0; time < change.size(); ++time)
        if ((live += change[time]) > highest.bytes) highest = {live, time};
    return highest;
}

/// Adds the offsets that `next` cannot have because of `other`, with both ends of each range excluded.
constexpr void add_forbidden_offsets(list<interval>& taken, const allocation& next, const allocation& other) {
    i64 below = next.bytes, above = other.bytes;
    bool or_exactly = false;
    if (next.overlaps.buffer >= 0 && next.overlaps.buffer == other.buffer) {
        below = next.overlaps.below;
        above = next.overlaps.above;
        or_exactly = next.overlaps.or_exactly;
    } else if (next.buffer >= 0 && other.overlaps.buffer == next.buffer) {
        below = other.overlaps.above;
        above = other.overlaps.below;
        or_exactly = other.overlaps.or_exactly;
    }
    if (or_exactly) taken.add({other.offset - below, other.offset});
    taken.add({or_exactly ? other.offset : other.offset - below, other.offset + above});
}

/// The lowest offset from 0 on that lies strictly inside none of the ranges.
constexpr i64 lowest_offset_outside(const list<interval>& taken) {
    i64 offset = 0;
    for (i64 before = -1; offset != before;) {
        before = offset;
        for (const interval& range : taken)
            if (range.low < offset && offset < range.high) offset = range.high;
    }
    return offset;
}

/// The lowest offset at which `next` collides with none of the first `count` allocations.
constexpr i64 lowest_gap(const list<allocation>& all, const allocation& next, int count) {
    list<interval> taken;
    const int first = next.live.first, last = next.live.last;
    for (const allocation *other = all.begin(), *end = other + count; other != end; ++other)
        if (other->live.first <= last && other->live.last >= first) add_forbidden_offsets(taken, next, *other);
    return lowest_offset_outside(taken);
}

/// Places the allocations from `first` on in their order, each as low as it fits. Returns the position of one that ends
/// highest.
constexpr int first_fit(list<allocation>& all, int first) {
    int highest = 0;
    for (int i = 0; i < all.size(); ++i) {
        if (i >= first) all[i].offset = lowest_gap(all, all[i], i);
        if (all[i].offset + all[i].bytes > all[highest].offset + all[highest].bytes) highest = i;
    }
    return highest;
}

/// Places the allocations in order of time, each as near as it fits to either end of `size` bytes, which packs a chain
/// of layers perfectly. False if one does not fit.
constexpr bool fit_from_both_ends(list<allocation>& all, i64 size) {
    list<allocation> live;  // by offset
    for (allocation& next : all) {
        for (int i = live.size() - 1; i >= 0; --i)
            if (live[i].live.last < next.live.first) live.erase(i);
        // A neighbour that lives longer leaves no hole behind, and the ends of the memory live for ever.
        int best_gap = -1, best_last = -1;
        for (int gap = 0; gap <= live.size(); ++gap) {
            const bool lowest = gap == 0, highest = gap == live.size();
            const i64 low = lowest ? 0 : live[gap - 1].offset + live[gap - 1].bytes;
            const i64 high = highest ? size : live[gap].offset;
            const int lower_dies = lowest ? plan::lifetime::never : live[gap - 1].live.last;
            const int upper_dies = highest ? plan::lifetime::never : live[gap].live.last;
            if (high - low < next.bytes || max(lower_dies, upper_dies) <= best_last) continue;
            best_gap = gap;
            best_last = max(lower_dies, upper_dies);
            next.offset = lower_dies >= upper_dies ? low : high - next.bytes;
        }
        if (best_gap < 0) return false;
        live.insert(best_gap, next);
    }
    return true;
}

/// Tries orders for `first_fit`: by size, by size times duration, and from each with whichever ends highest moved to
/// the front. Stops when `enough` bytes serve.
constexpr list<allocation> best_fit(list<allocation> all, i64 enough) {
    // These bound the time in constant evaluation, where placing one allocation takes about a millisecond.
    constexpr int most_placements = 800, most_tries = 12;
    list<allocation> best;
    i64 best_bytes = -1;
    for (const int by_duration : {0, 1}) {
        const auto weight = [&](const allocation& a) {
            return a.bytes * (1 + by_duration * (a.live.last - a.live.first));
        };
        std::sort(all.begin(), all.end(), [&](const allocation& a, const allocation& b) {
            return weight(a) != weight(b) ? weight(a) > weight(b) : a.buffer < b.buffer;
        });
        for (int tries = clamp(most_placements / all.size(), 1, most_tries); tries > 0; --tries) {
            const int highest = first_fit(all, 0);
            if (const i64 bytes = all[highest].offset + all[highest].bytes; best_bytes < 0 || bytes < best_bytes) {
                best = all;
                best_bytes = bytes;
            }
            if (best_bytes <= enough) return best;
            std::rotate(all.begin(), all.begin() + highest, all.begin() + highest + 1);
        }
    }
    return best;
}

/// Among those of one time, the longer-lived come first, so that they get the ends of the memory.
constexpr void sort_by_birth(list<allocation>& all) {
    std::sort(all.begin(), all.end(), [](const allocation& a, const allocation& b) {
        if (a.live.first != b.live.first) return a.live.first < b.live.first;
        return a.live.last != b.live.last ? a.live.last > b.live.last : a.buffer < b.buffer;
    });
}

/// Gives each allocation an offset, and returns the bytes that they need together. It stops trying for less once they
/// fit into `enough` bytes. They end up in the order of their births.
constexpr i64 place_all(list<allocation>& all, i64 enough = 0) {
    const i64 fewest = peak_of(all).bytes;
    sort_by_birth(all);
    if (fit_from_both_ends(all, fewest)) return fewest;
    // Those below this share of the peak find room between the others, so they need no search.
    constexpr int small_share = 64;
    list<allocation> large, small;
    for (const allocation& a : all) (a.bytes * small_share >= fewest || large.empty() ? large : small).add(a);
    all = best_fit(std::move(large), max(fewest, enough));
    all.append(small);
    const allocation& highest = all[first_fit(all, all.size() - small.size())];
    const i64 bytes = highest.offset + highest.bytes;
    sort_by_birth(all);
    return bytes;
}

}  // namespace npuq::schedule

#pragma once

#include <npuq/base/integer.hpp>
#include <npuq/base/list.hpp>

#include <algorithm>

namespace npuq::plan {

/// The steps during which a buffer holds data, both included.
struct lifetime {
    int first = 1 << 30;
    int last = -1;

    constexpr bool used() const { return first <= last; }
    constexpr bool meets(lifetime other) const { return first <= other.last && other.first <= last; }
    constexpr void touch(int time) { first = min(first, time), last = max(last, time); }
};

/// Lets a buffer overlap one that dies while it is born.
struct overlap {
    int buffer = -1;
    i64 below = 0, above = 0;  ///< it must start at least so far below that one's start, or so far above it
    bool or_exactly = false;   ///< or just where that one does
};

struct allocation {
    int buffer = 0;
    i64 bytes = 0;
    lifetime live;
    i64 offset = 0;
    overlap overlaps{};

    /// What it saves by that.
    constexpr i64 shared_bytes() const {
        return overlaps.buffer < 0 ? 0 : bytes - (overlaps.or_exactly ? 0 : overlaps.below);
    }
};

/// The most bytes that are live at once, and a step at which they are. No placement needs less.
struct peak {
    i64 bytes = 0;
    int time = 0;
};

constexpr peak peak_of(const list<allocation>& all) {
    list<i64> change;
    for (const allocation& a : all) {
        if (change.size() < a.live.last + 2) change.resize(a.live.last + 2);
        change[a.live.first] += a.bytes;
        change[a.live.last + 1] -= a.bytes;
        const i64 shared = a.shared_bytes();
        change[a.live.first] -= shared;
        change[a.live.first + 1] += shared;
    }
    peak highest;
    i64 live = 0;
    for (int time = 0; time < change.size(); ++time)
        if ((live += change[time]) > highest.bytes) highest = {live, time};
    return highest;
}

/// The lowest offset at which `next` collides with none of the first `count` allocations.
constexpr i64 lowest_gap(const list<allocation>& all, const allocation& next, int count) {
    list<interval> taken;  // both ends excluded
    const int first = next.live.first, last = next.live.last;
    for (const allocation *other = all.begin(), *end = other + count; other != end; ++other) {
        if (other->live.first > last || other->live.last < first) continue;
        const bool follows = next.overlaps.buffer >= 0 && next.overlaps.buffer == other->buffer,
                   precedes = next.buffer >= 0 && other->overlaps.buffer == next.buffer;
        const i64 low = other->offset - (follows ? next.overlaps.below : precedes ? other->overlaps.above : next.bytes);
        const i64 high = other->offset + (follows    ? next.overlaps.above
                                          : precedes ? other->overlaps.below
                                                     : other->bytes);
        if ((follows && next.overlaps.or_exactly) || (precedes && other->overlaps.or_exactly))
            taken.add({low, other->offset}), taken.add({other->offset, high});
        else taken.add({low, high});
    }
    i64 offset = 0;
    for (i64 before = -1; offset != before;) {
        before = offset;
        for (const interval& range : taken)
            if (range.low < offset && offset < range.high) offset = range.high;
    }
    return offset;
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
        // A neighbour that lives longer leaves no hole behind, and the ends live for ever.
        int best_gap = -1, best_last = -1;
        for (int gap = 0; gap <= live.size(); ++gap) {
            const bool lowest = gap == 0, highest = gap == live.size();
            const i64 low = lowest ? 0 : live[gap - 1].offset + live[gap - 1].bytes,
                      high = highest ? size : live[gap].offset;
            const int below = lowest ? 1 << 30 : live[gap - 1].live.last,
                      above = highest ? 1 << 30 : live[gap].live.last;
            if (high - low < next.bytes || max(below, above) <= best_last) continue;
            best_gap = gap, best_last = max(below, above);
            next.offset = below >= above ? low : high - next.bytes;
        }
        if (best_gap < 0) return false;
        live.insert(best_gap, next);
    }
    return true;
}

/// Tries orders for `first_fit`: by size, by size times duration, and from each with whichever ends highest moved to
/// the front. Stops when `enough` bytes serve.
constexpr list<allocation> best_fit(list<allocation> all, i64 enough) {
    list<allocation> best;
    i64 best_bytes = i64{1} << 62;
    for (const int by_duration : {0, 1}) {
        const auto weight = [&](const allocation& a) {
            return a.bytes * (1 + by_duration * (a.live.last - a.live.first));
        };
        std::sort(all.begin(), all.end(), [&](const allocation& a, const allocation& b) {
            return weight(a) != weight(b) ? weight(a) > weight(b) : a.buffer < b.buffer;
        });
        for (int tries = clamp(800 / all.size(), 1, 12); tries > 0; --tries) {
            const int highest = first_fit(all, 0);
            if (const i64 bytes = all[highest].offset + all[highest].bytes; bytes < best_bytes)
                best = all, best_bytes = bytes;
            if (best_bytes <= enough) return best;
            std::rotate(all.begin(), all.begin() + highest, all.begin() + highest + 1);
        }
    }
    return best;
}

/// Gives each allocation an offset, so that those that are live together do not collide. Returns the bytes needed.
constexpr i64 place_all(list<allocation>& all) {
    const i64 enough = peak_of(all).bytes;
    std::sort(all.begin(), all.end(), [](const allocation& a, const allocation& b) {
        return a.live.first != b.live.first ? a.live.first < b.live.first : a.buffer < b.buffer;
    });
    if (fit_from_both_ends(all, enough)) return enough;
    // Small ones find room between the others, so they need no search.
    list<allocation> large, small;
    for (const allocation& a : all) (a.bytes * 64 >= enough || large.empty() ? large : small).add(a);
    all = best_fit(std::move(large), enough);
    all.append(small);
    const allocation& highest = all[first_fit(all, all.size() - small.size())];
    return highest.offset + highest.bytes;
}

}  // namespace npuq::plan

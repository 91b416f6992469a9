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
    constexpr void touch(int time) { first = least(first, time), last = greatest(last, time); }
};

struct allocation {
    int buffer = 0;
    i64 bytes = 0;
    lifetime live;
    i64 offset = 0;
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
    }
    peak highest;
    i64 live = 0;
    for (int time = 0; time < change.size(); ++time)
        if ((live += change[time]) > highest.bytes) highest = {live, time};
    return highest;
}

/// Places the allocations in the given order, each in the lowest gap that holds it. Returns the bytes needed.
constexpr i64 first_fit(list<allocation>& all) {
    list<int> by_offset;
    by_offset.reserve(all.size());
    allocation* const items = all.begin();
    i64 total = 0;
    for (int i = 0; i < all.size(); ++i) {
        const int first = items[i].live.first, last = items[i].live.last;
        i64 offset = 0;
        for (const int placed : by_offset) {
            const allocation& other = items[placed];
            if (other.live.first > last || other.live.last < first) continue;
            if (other.offset >= offset + items[i].bytes) break;
            offset = greatest(offset, other.offset + other.bytes);
        }
        items[i].offset = offset;
        total = greatest(total, offset + items[i].bytes);
        int* slot = by_offset.begin() + by_offset.add(i);
        for (; slot != by_offset.begin() && items[slot[-1]].offset > offset; --slot) *slot = slot[-1];
        *slot = i;
    }
    return total;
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
            if (high - low < next.bytes || greatest(below, above) <= best_last) continue;
            best_gap = gap, best_last = greatest(below, above);
            next.offset = below >= above ? low : high - next.bytes;
        }
        if (best_gap < 0) return false;
        live.insert(best_gap, next);
    }
    return true;
}

/// Gives each allocation an offset, so that those that are live together do not overlap. Returns the bytes needed.
constexpr i64 place_all(list<allocation>& all) {
    const i64 least_possible = peak_of(all).bytes;
    std::sort(all.begin(), all.end(), [](const allocation& a, const allocation& b) {
        return a.live.first != b.live.first ? a.live.first < b.live.first : a.buffer < b.buffer;
    });
    if (fit_from_both_ends(all, least_possible)) return least_possible;
    std::sort(all.begin(), all.end(), [](const allocation& a, const allocation& b) {
        return a.bytes != b.bytes ? a.bytes > b.bytes : a.buffer < b.buffer;
    });
    return first_fit(all);
}

}  // namespace npuq::plan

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

/// The lowest offset at which `next` collides with none of the first `count` allocations. `taken` is scratch space.
constexpr i64 lowest_gap(const list<allocation>& all, const allocation& next, int count, list<interval>& taken) {
    taken.clear();
    const int first = next.live.first, last = next.live.last;
    for (const allocation *other = all.begin(), *end = other + count; other != end; ++other)
        if (other->live.first <= last && other->live.last >= first) add_forbidden_offsets(taken, next, *other);
    return lowest_offset_outside(taken);
}

/// Places the allocations from `first` on in their order, each as low as it fits. Returns the position of one that ends
/// highest.
constexpr int first_fit(list<allocation>& all, int first) {
    int highest = 0;
    list<interval> taken;
    for (int i = 0; i < all.size(); ++i) {
        if (i >= first) all[i].offset = lowest_gap(all, all[i], i, taken);
        if (all[i].offset + all[i].bytes > all[highest].offset + all[highest].bytes) highest = i;
    }
    return highest;
}

/// Places allocations in the order of their births within a given size. Each goes beside the neighbour that stays
/// longest, and the ends of the memory stay for ever. That packs a chain of layers perfectly, and leaves its spare room
/// as one gap. Where one does not fit, the search goes back to the latest that was in its way.
class packer {
  public:
    constexpr explicit packer(list<allocation>& all) : all_(all), first_neighbour_(all.size() + 1) {
        list<int> live;
        for (int i = 0; i < all.size(); ++i) {
            int kept = 0;
            for (const int other : live)
                if (all[other].live.last >= all[i].live.first) live[kept++] = other;
            live.resize(kept);
            neighbours_.append(live);
            first_neighbour_[i + 1] = neighbours_.size();
            live.add(i);
        }
    }

    /// False if it finds no way within a few steps for each allocation.
    constexpr bool fit_into(i64 size) {
        constexpr int steps_for_each = 3, more_steps = 40;
        list<int> tried(all_.size() + 1);
        for (int next = 0, steps = steps_for_each * all_.size() + more_steps; next < all_.size(); --steps) {
            if (steps == 0) return false;
            if (const i64 offset = choice_for(next, tried[next]++, size); offset >= 0) {
                all_[next].offset = offset;
                tried[++next] = 0;
            } else if (next == 0) {
                return false;
            } else {
                next = first_neighbour_[next + 1] > first_neighbour_[next] ? neighbours_[first_neighbour_[next + 1] - 1]
                                                                           : next - 1;
            }
        }
        return true;
    }

  private:
    /// An offset at which an allocation touches a neighbour, and the time until which that stays.
    struct edge {
        i64 offset = 0;
        int until = 0;
    };

    /// Neighbours that lie side by side forbid one range of offsets. That keeps the search short where many are live.
    constexpr void join_last_ranges() {
        const int last = taken_.size() - 1;
        if (last == 0) return;
        const interval a = taken_[last - 1], b = taken_[last];
        if (max(a.low, b.low) >= min(a.high, b.high)) return;
        taken_[last - 1] = {min(a.low, b.low), max(a.high, b.high)};
        taken_.resize(last);
    }

    /// The free offset of this rank, the best being 0, or -1 if there are fewer.
    constexpr i64 choice_for(int index, int rank, i64 size) {
        const allocation& next = all_[index];
        const i64 highest = size - next.bytes;
        taken_.clear();
        edges_.clear();
        edges_.add({0, plan::lifetime::never});
        edges_.add({highest, plan::lifetime::never});
        for (int i = first_neighbour_[index]; i < first_neighbour_[index + 1]; ++i) {
            const allocation& other = all_[neighbours_[i]];
            add_forbidden_offsets(taken_, next, other);
            int at = edges_.size();
            while (edges_[at - 1].until < other.live.last) --at;
            edges_.insert(at, {taken_.back().high, other.live.last});
            edges_.insert(at, {taken_.back().low, other.live.last});
            if (next.overlaps.or_exactly && next.overlaps.buffer == other.buffer)
                edges_.insert(at, {taken_[taken_.size() - 2].low, other.live.last});
            join_last_ranges();
        }
        for (const edge& e : edges_) {
            bool free = e.offset >= 0 && e.offset <= highest;
            for (const interval *range = taken_.begin(), *end = taken_.end(); free && range != end; ++range)
                free = e.offset <= range->low || e.offset >= range->high;
            if (!free) continue;
            if (rank-- == 0) return e.offset;
            taken_.add({e.offset - 1, e.offset + 1});  // so that it counts only once
        }
        return -1;
    }

    list<allocation>& all_;
    list<int> neighbours_, first_neighbour_;  ///< for each allocation, the earlier ones that are live with it
    list<interval> taken_;
    list<edge> edges_;
};

/// Tries orders for `first_fit`: by size, by size times duration, and from each with whichever ends highest moved to
/// the front. Stops when `enough` bytes serve.
constexpr list<allocation> best_fit(list<allocation> all, i64 enough) {
    // These bound the time in constant evaluation, where placing one allocation takes about a millisecond.
    constexpr int most_placements = 400, most_tries = 8;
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
    packer pack{all};
    if (pack.fit_into(fewest)) return fewest;
    if (enough > fewest && pack.fit_into(enough / granule * granule)) return enough / granule * granule;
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

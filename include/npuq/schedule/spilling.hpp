#pragma once

#include <npuq/schedule/grouping.hpp>

// With dedicated SRAM, feature maps, rolling buffers and staged constants compete for a cache. This chooses the buffers
// that are spilled to the external memory, and the grouping then shares the cache among the rest by what each saves.
namespace npuq::schedule {

template <class Pricer>
class spiller {
  public:
    /// The buffers that are spilled so far must stay so, since something else than the accelerator touches them.
    constexpr spiller(sequence& s, Pricer& prices, i64 cache_bytes)
        : s_(s), prices_(prices), cache_bytes_(cache_bytes), pinned_(s.spilled) {}

    /// Tries to spill all buffers above each of some sizes, and then brings back those that have room after all.
    constexpr void run() {
        list<bool> previous;
        for (const int share : {1, 2, 3, 5, 10, 0}) {
            const i64 largest = share == 0 ? 0 : cache_bytes_ / share;
            for (int buffer = 0; buffer < pinned_.size(); ++buffer)
                s_.spilled[buffer] = pinned_[buffer] || (s_.in_arena(buffer) && s_.bytes_in(buffer) > largest);
            if (std::exchange(previous, s_.spilled) == s_.spilled) continue;
            list<group> groups = fastest();
            if (groups.empty()) continue;
            // Spilling more helps only where the cache is nearly full.
            const bool has_room = peak_bytes_of(groups) <= cache_bytes_ - cache_bytes_ / 4;
            if (bring_back(groups)) groups = fastest();
            const bool is_better = !groups.empty() && (best_cycles_ < 0 || cycles_of(groups) < best_cycles_);
            if (is_better) {
                best_cycles_ = cycles_of(groups);
                best_ = s_.spilled;
            }
            if (has_room) break;
        }
        s_.spilled = best_;
    }

  private:
    constexpr list<group> fastest() const { return grouper{s_, prices_, cache_bytes_, true}.fastest(cache_bytes_); }

    /// Those that live shortest come first, since they save the most for their room. True if there are any.
    constexpr bool bring_back(const list<group>& groups) {
        list<int> group_at(s_.times()), candidates;
        list<i64> bytes;
        for (const group& g : groups) {
            for (int time = g.first; time <= g.last; ++time) group_at[time] = bytes.size();
            bytes.add(g.bytes);
        }
        const auto span_of = [&](int buffer) {
            return group_at[s_.live[buffer].last] - group_at[s_.live[buffer].first];
        };
        for (int buffer = 0; buffer < pinned_.size(); ++buffer) {
            if (!s_.spilled[buffer] || pinned_[buffer] || !s_.live[buffer].used()) continue;
            const bool rolls = span_of(buffer) == 0 && groups[group_at[s_.live[buffer].first]].height > 0;
            if (!rolls) candidates.add(buffer);
        }
        std::sort(candidates.begin(), candidates.end(),
                  [&](int a, int b) { return span_of(a) != span_of(b) ? span_of(a) < span_of(b) : a < b; });

        bool any = false;
        for (const int buffer : candidates) {
            i64 *const first = &bytes[group_at[s_.live[buffer].first]], *const end = first + span_of(buffer) + 1;
            const i64 own = round_up(i64{s_.bytes_in(buffer)}, granule);
            if (*std::max_element(first, end) + own > cache_bytes_) continue;
            for (i64* each = first; each != end; ++each) *each += own;
            s_.spilled[buffer] = false;
            any = true;
        }
        return any;
    }

    sequence& s_;
    Pricer& prices_;
    i64 cache_bytes_;
    list<bool> pinned_, best_;
    i64 best_cycles_ = -1;
};

}  // namespace npuq::schedule

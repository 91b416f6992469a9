#pragma once

#include <npuq/schedule/allocation.hpp>
#include <npuq/schedule/cascade.hpp>
#include <npuq/schedule/pricing.hpp>

#include <algorithm>

// Chooses which tasks run as cascades. It lists candidate groups, each with the bytes that it needs and the cycles that
// it takes, and finds the best way to cover all tasks with those by dynamic programming.
namespace npuq::schedule {

/// Adjacent tasks that run as one cascade, or one task that runs whole.
struct group {
    int first = 0, last = 0;  ///< times
    int height = 0;           ///< of the last task's stripes; 0 for a whole task
    int choice = 0;           ///< among the prices of a whole task, or the policy of a cascade
    i64 bytes = 0;            ///< of SRAM, with the staged constants
    i64 staging_bytes = 0;
    i64 cycles = 0;
    i64 overlap_bytes = 0;  ///< that it would need more if its result could not overlap its input
};

constexpr i64 cycles_of(const list<group>& groups) {
    i64 cycles = 0;
    for (const group& g : groups) cycles += g.cycles;
    return cycles;
}

constexpr i64 peak_bytes_of(const list<group>& groups) {
    i64 bytes = 0;
    for (const group& g : groups) bytes = max(bytes, g.bytes);
    return bytes;
}

/// What the task at a time must be priced for, as a member of a group.
constexpr plan::situation situation_in(const sequence& s, const group& g, int time, int rows, bool crowded) {
    if (!s.has_cache) return {rows, crowded};
    const auto is_fast = [&](const plan::access& image) {
        if (!image.exists() || !s.in_arena(image.buffer)) return false;
        const plan::lifetime live = s.live[image.buffer];
        return !s.spilled[image.buffer] ||
               (g.height > 0 && image.rows > 0 && live.first >= g.first && live.last <= g.last);
    };
    const footprint& task = s.at(time);
    return {rows, crowded, is_fast(task.output), {is_fast(task.inputs[0]), is_fast(task.inputs[1])}};
}

/// Whether a buffer can be a rolling buffer in a cascade.
constexpr bool can_roll(const sequence& s, const row_use& use, const group& g) {
    return use.rows > 0 && use.written && s.in_arena(use.buffer) && s.live[use.buffer].first >= g.first &&
           s.live[use.buffer].last <= g.last;
}

/// The positions among a cascade's uses of its largest input that dies, and of its largest result.
struct overlapping_pair {
    int input = -1, result = -1;

    constexpr overlapping_pair(const sequence& s, const list<row_use>& uses, const group& g) {
        for (int i = 0; i < uses.size(); ++i) {
            const int buffer = uses[i].buffer;
            const bool born = s.live[buffer].first >= g.first, dies = s.live[buffer].last <= g.last;
            if (uses[i].rows == 0 || born == dies || !s.in_arena(buffer) || (born && !uses[i].written)) continue;
            int& best = dies ? input : result;
            if (best < 0 || s.bytes_in(buffer) > s.bytes_in(uses[best].buffer)) best = i;
        }
        if (exists() && s.spilled[uses[input].buffer] != s.spilled[uses[result].buffer]) input = -1;
    }

    constexpr bool exists() const { return input >= 0 && result >= 0; }
};

/// The bytes of SRAM that the whole buffers take at each time.
constexpr list<i64> live_bytes(const sequence& s) {
    list<i64> live(s.times() + 1);
    for (int buffer = 0; buffer < s.live.size(); ++buffer) {
        if (!s.live[buffer].used() || !s.takes_sram(buffer)) continue;
        const i64 bytes = round_up(i64{s.bytes_in(buffer)}, granule);
        live[s.live[buffer].first] += bytes;
        live[s.live[buffer].last + 1] -= bytes;
    }
    for (int time = 1; time < live.size(); ++time) live[time] += live[time - 1];
    return live;
}

/// The candidate groups of a sequence.
template <class Pricer>
class grouper {
  public:
    /// Cascades are listed only around tasks that are crowded: those that need more than `enough` bytes to run at their
    /// best, or that touch a spilled buffer which could roll.
    constexpr grouper(const sequence& s, Pricer& prices, i64 enough, bool may_be_crowded)
        : s_(s),
          prices_(prices),
          crowded_(may_be_crowded),
          live_(live_bytes(s)),
          dying_(s.times()),
          best_whole_(s.times()) {
        for (int buffer = 0; buffer < s.live.size(); ++buffer)
            if (s.live[buffer].used() && s.takes_sram(buffer))
                dying_[s.live[buffer].last] += round_up(i64{s.bytes_in(buffer)}, granule);
        for (int last = 0, crowded = -longest; last < s.times(); ++last) {
            best_whole_[last] = offer_whole(last);
            if (may_be_crowded && (best_whole_[last] > enough || reads_spilled_result(last))) crowded = last;
            if (!s.at(last).takes_stripes || last - crowded >= longest) continue;
            const int rows = s.at(last).rows.output;
            for (int most = 1, height = 0; most < rows + rows / 4; most = next_height(most))
                if (const int even = even_height(rows, most); even < rows && std::exchange(height, even) != even)
                    offer_cascades(last, height, crowded);
        }
    }

    constexpr bool has_cascades() const { return has_cascades_; }

    /// No choice of the candidates needs less.
    constexpr i64 fewest_bytes() const {
        list<i64> before(s_.times() + 1, unreachable);
        before[0] = 0;
        for (const group& g : candidates_) before[g.last + 1] = min(before[g.last + 1], max(before[g.first], g.bytes));
        return before.back();
    }

    /// The fastest groups that each need at most `limit` bytes, or none if there are none.
    constexpr list<group> fastest(i64 limit, bool may_overlap = true) const {
        list<i64> cycles_before(s_.times() + 1, unreachable);
        list<const group*> chosen(s_.times());
        i64* const before = cycles_before.begin();
        before[0] = 0;
        for (const group& g : candidates_) {
            if ((may_overlap ? g.bytes : g.bytes + g.overlap_bytes) > limit ||
                before[g.first] + g.cycles >= before[g.last + 1])
                continue;
            before[g.last + 1] = before[g.first] + g.cycles;
            chosen[g.last] = &g;
        }
        list<group> all;
        if (cycles_before.back() == unreachable) return all;
        for (int last = s_.times() - 1; last >= 0; last = all.back().first - 1) all.add(*chosen[last]);
        std::reverse(all.begin(), all.end());
        return all;
    }

  private:
    /// Tasks in a cascade. It keeps the time linear in their count.
    static constexpr int longest = 32;
    static constexpr i64 unreachable = i64{1} << 60;

    /// The heights that are tried are 1, 2, 4, 6, 8, 12, 16, and then twice as many each time.
    static constexpr int next_height(int height) {
        return height < 4 || height >= 16 ? 2 * height : height + (height < 8 ? 2 : 4);
    }

    /// The lowest even height that needs no more stripes than `most` does. Accelerators work on pairs of rows.
    static constexpr int even_height(int rows, int most) {
        return most == 1 ? 1 : round_up(divide_up(rows, max(divide_up(rows, most), 2)), 2);
    }

    constexpr bool reads_spilled_result(int time) const {
        for (const plan::access& input : s_.at(time).inputs)
            if (input.rows > 0 && s_.spilled[input.buffer] && s_.at(s_.live[input.buffer].first).takes_stripes)
                return true;
        return false;
    }

    /// Returns the bytes that the fastest way needs.
    constexpr i64 offer_whole(int time) {
        group g{.first = time, .last = time, .bytes = live_[time]};
        if (s_.at(time).backend < 0) return candidates_[candidates_.add(g)].bytes;
        if (const plan::overlap allowed = s_.overlap_at(time, granule);
            allowed.buffer >= 0 && !s_.spilled[allowed.buffer]) {
            const plan::allocation output{.bytes = s_.bytes_in(s_.at(time).output.buffer), .overlaps = allowed};
            g.bytes -= clamp(output.shared_bytes(), 0, allowed.above) / granule * granule;
        }
        const int position = prices_.find(time, situation_in(s_, g, time, 0, crowded_));
        for (int i = 0; const choice& c : prices_[position].choices)
            candidates_.add(
                {time, time, 0, i++, g.bytes + c.needs.passing_bytes, c.needs.passing_bytes, c.needs.cycles()});
        return candidates_.back().bytes;
    }

    /// Adds the demands of one task to those of a cascade, under each policy, or with a sign of -1 takes them back.
    constexpr void count(demand (&totals)[policy_count], int position, int sign) const {
        demand* total = totals;
        for (const choice& c : prices_[position].choices) {
            total->kernels += sign * c.needs.kernels;
            total->external += sign * c.needs.external;
            total->exposed += sign * c.needs.exposed;
            total->kept_bytes += sign * c.needs.kept_bytes;
            total->passing_bytes = max(total->passing_bytes, c.needs.passing_bytes);
            ++total;
        }
    }

    /// Those that end at `last`, and reach back to a crowded task.
    constexpr void offer_cascades(int last, int height, int crowded) {
        cascade chain{height, false};
        demand totals[policy_count]{};
        list<int> positions;  // of the prices of its tasks, the last first
        i64 touched = live_[last], whole_bytes = 0, rolling_saves = 0;
        for (group g{last, last, height}; last - g.first < longest; touched += dying_[--g.first]) {
            if (!chain.prepend(s_.at(g.first)) || chain.stripe_height(last - g.first) >= s_.at(g.first).rows.output)
                return;
            whole_bytes = max(whole_bytes, best_whole_[g.first]);
            rolling_saves += roll_first_result(chain, g);
            if (g.first > crowded) continue;
            g.overlap_bytes = saved_by_overlap(chain.uses(), g);
            g.bytes = touched - rolling_saves - g.overlap_bytes;
            // Without a cache, a cascade that saves no memory is only slower.
            if (!s_.has_cache && g.bytes >= whole_bytes) continue;

            // A spilled buffer that now rolls changes the prices of the tasks that read it.
            for (int back = s_.has_cache ? 0 : positions.size(); back <= last - g.first; ++back) {
                const int position =
                    prices_.find(last - back, situation_in(s_, g, last - back, chain.stripe_height(back), true));
                if (back == positions.size()) positions.add(-1);
                if (positions[back] == position) continue;
                if (positions[back] >= 0) count(totals, positions[back], -1);
                count(totals, positions[back] = position, 1);
            }
            offer_policies(g, totals, s_.has_cache ? unreachable : whole_bytes);
        }
    }

    constexpr void offer_policies(const group& g, const demand (&totals)[policy_count], i64 too_many_bytes) {
        for (i64 previous = -1; const demand& total : totals) {
            const i64 staging = total.kept_bytes + total.passing_bytes;
            const bool is_new = staging != previous && (staging > 0 || previous < 0);
            previous = staging;
            if (!is_new || g.bytes + staging >= too_many_bytes) continue;
            candidates_.add({g.first, g.last, g.height, static_cast<int>(&total - totals), g.bytes + staging, staging,
                             total.cycles(), g.overlap_bytes});
            has_cascades_ = true;
        }
    }

    /// The bytes that the result of the first task saves if it can roll, which no earlier task changes. A spilled
    /// buffer saves less than nothing.
    constexpr i64 roll_first_result(cascade& chain, const group& g) const {
        const int buffer = s_.at(g.first).output.buffer;
        const row_use use = chain.use_of(buffer);
        if (!can_roll(s_, use, g)) return 0;
        chain.forget(buffer);
        return (s_.spilled[buffer] ? 0 : round_up(i64{s_.bytes_in(buffer)}, granule)) -
               round_up(i64{use.rolling_rows()} * use.row_bytes, granule);
    }

    constexpr i64 saved_by_overlap(const list<row_use>& uses, const group& g) const {
        const overlapping_pair pair{s_, uses, g};
        if (!pair.exists() || s_.spilled[uses[pair.result].buffer]) return 0;
        const row_use &in = uses[pair.input], &out = uses[pair.result];
        return clamp(s_.bytes_in(out.buffer) - safe_distance(in, out), 0, s_.bytes_in(in.buffer)) / granule * granule;
    }

    const sequence& s_;
    Pricer& prices_;
    bool crowded_, has_cascades_ = false;
    list<i64> live_, dying_, best_whole_;  ///< bytes, at each time
    list<group> candidates_;               ///< by their last task
};

}  // namespace npuq::schedule

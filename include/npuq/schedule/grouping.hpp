#pragma once

#include <npuq/schedule/cascade.hpp>

#include <algorithm>
#include <concepts>

// Chooses which tasks run as cascades. It lists candidate groups, each with the bytes that it needs and the cycles that
// it takes, and finds the best way to cover all tasks with those by dynamic programming.
namespace npuq::schedule {

/// `cost(time, rows)` asks the back end of the task at that time.
template <class T>
concept cost_function = std::is_invocable_r_v<plan::task_cost, const T&, int, int>;

/// Adjacent tasks that run as one cascade, or one task that runs whole.
struct group {
    int first = 0, last = 0;  ///< times
    int height = 0;           ///< of the last task's stripes; 0 for a whole task
    i64 bytes = 0, cycles = 0;
};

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
    }

    constexpr bool exists() const { return input >= 0 && result >= 0; }
};

template <cost_function Cost>
class grouper {
  public:
    constexpr grouper(const sequence& s, const Cost& cost)
        : s_(s), cost_(cost), live_(s.times() + 1), dying_(s.times()), known_costs_(s.times()) {
        for (int buffer = 0; buffer < s.live.size(); ++buffer) {
            if (!s.in_arena(buffer) || !s.live[buffer].used()) continue;
            const i64 bytes = round_up(i64{s.bytes_in(buffer)}, granule);
            live_[s.live[buffer].first] += bytes;
            live_[s.live[buffer].last + 1] -= bytes;
            dying_[s.live[buffer].last] += bytes;
        }
        for (int time = 1; time < live_.size(); ++time) live_[time] += live_[time - 1];
    }

    /// Every task by itself. Their cycles are known once the candidates are listed.
    constexpr list<group> whole() const {
        list<group> all;
        for (int time = 0; time < s_.times(); ++time)
            all.add({time, time, 0, live_[time],
                     known_costs_[time].empty() ? 0 : known_costs_[time][0].cost.staged_cycles});
        return all;
    }

    /// Cascades are listed only around tasks that need more than `enough` bytes with their constants.
    constexpr void list_candidates(i64 enough) {
        candidates_.clear();
        for (int last = 0, crowded = -longest; last < s_.times(); ++last) {
            i64 bytes = live_[last];
            if (const plan::overlap allowed = s_.overlap_at(last, granule); allowed.buffer >= 0) {
                const plan::allocation output{.bytes = s_.bytes_in(s_.at(last).output.buffer), .overlaps = allowed};
                bytes -= clamp(output.shared_bytes(), 0, allowed.above) / granule * granule;
            }
            const plan::task_cost own = s_.at(last).backend < 0 ? plan::task_cost{} : cost_of(last, 0);
            offer({last, last, 0, bytes}, own);
            if (bytes + own.staged_bytes > enough) crowded = last;
            if (!s_.at(last).takes_stripes || last - crowded >= longest) continue;
            for (int height = 1; height < s_.at(last).rows.output; height *= 2) offer_cascades(last, height, crowded);
        }
    }

    /// No choice of the candidates needs less.
    constexpr i64 fewest_bytes() const {
        list<i64> before(s_.times() + 1, unreachable);
        before[0] = 0;
        for (const group& g : candidates_) before[g.last + 1] = min(before[g.last + 1], max(before[g.first], g.bytes));
        return before.back();
    }

    /// The fastest groups that each need at most `limit` bytes, which is no less than `fewest_bytes`.
    constexpr list<group> fastest(i64 limit) const {
        list<i64> before(s_.times() + 1, unreachable);
        list<int> chosen(s_.times());
        before[0] = 0;
        for (int i = 0; i < candidates_.size(); ++i) {
            const group& g = candidates_[i];
            if (g.bytes > limit || before[g.first] + g.cycles >= before[g.last + 1]) continue;
            before[g.last + 1] = before[g.first] + g.cycles;
            chosen[g.last] = i;
        }
        list<group> all;
        for (int last = s_.times() - 1; last >= 0; last = all.back().first - 1) all.add(candidates_[chosen[last]]);
        std::reverse(all.begin(), all.end());
        return all;
    }

  private:
    /// Tasks in a cascade. It keeps the time linear in their count, and longer ones were never chosen for real models.
    static constexpr int longest = 32;
    /// Every back end aligns its buffers to at least this.
    static constexpr int granule = 16;
    static constexpr i64 unreachable = i64{1} << 60;

    struct known_cost {
        int rows = 0;
        plan::task_cost cost;
    };

    /// Once with the constants where they are, and once with them staged.
    constexpr void offer(group g, const plan::task_cost& total) {
        g.cycles = total.cycles;
        candidates_.add(g);
        if (total.staged_bytes > 0)
            candidates_.add({g.first, g.last, g.height, g.bytes + total.staged_bytes, total.staged_cycles});
    }

    /// Those that end at `last`, and reach back to a crowded task.
    constexpr void offer_cascades(int last, int height, int crowded) {
        cascade chain{height, false};
        plan::task_cost total;
        i64 touched = live_[last];
        for (group g{last, last, height}; last - g.first < longest; touched += dying_[--g.first]) {
            if (!chain.prepend(s_.at(g.first))) return;
            const int rows = chain.stripe_height(last - g.first);
            if (rows >= s_.at(g.first).rows.output) return;
            const plan::task_cost own = cost_of(g.first, rows);
            total = {total.cycles + own.cycles, total.staged_cycles + own.staged_cycles,
                     total.staged_bytes + own.staged_bytes};
            if (g.first > crowded) continue;
            g.bytes = touched - bytes_saved(chain.uses(), g);
            offer(g, total);
        }
    }

    /// By rolling buffers, and by a result that overlaps an input.
    constexpr i64 bytes_saved(const list<row_use>& uses, const group& g) const {
        i64 saved = 0;
        for (const row_use& use : uses)
            if (can_roll(s_, use, g)) saved += i64{use.rows - use.rolling_rows()} * use.row_bytes / granule * granule;
        if (const overlapping_pair pair{s_, uses, g}; pair.exists())
            saved += (s_.bytes_in(uses[pair.result].buffer) - safe_distance(uses[pair.input], uses[pair.result])) /
                     granule * granule;
        return saved;
    }

    constexpr plan::task_cost cost_of(int time, int rows) {
        list<known_cost>& known = known_costs_[time];
        for (const known_cost& each : known)
            if (each.rows == rows) return each.cost;
        return known[known.add({rows, cost_(time, rows)})].cost;
    }

    const sequence& s_;
    const Cost& cost_;
    list<i64> live_, dying_;  ///< bytes, at each time
    list<list<known_cost>> known_costs_;
    list<group> candidates_;  ///< by their last task
};

}  // namespace npuq::schedule

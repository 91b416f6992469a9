#pragma once

#include <npuq/backends/ethosu/cascade.hpp>
#include <npuq/backends/ethosu/prefetch.hpp>
#include <npuq/backends/ethosu/u55/blocks.hpp>
#include <npuq/compiler/slots.hpp>

// Chooses which operations run as cascades.
namespace npuq::compiler {

/// Adjacent slots that run as one cascade, or one slot that runs whole.
struct group {
    int first = 0, last = 0;
    int step = 0;  ///< rows in each turn; 0 for a whole slot
    i64 bytes = 0, cycles = 0;
};

/// A buffer of which a cascade needs only a ring.
constexpr bool is_ring(const sequence& s, const ethosu::row_use& use, const group& g) {
    return use.rows > 0 && use.written && s.in_arena(use.buffer) && s.live[use.buffer].first >= g.first &&
           s.live[use.buffer].last <= g.last;
}

/// The positions among a cascade's uses of its largest input that dies, and of its largest result. -1 for none.
constexpr std::pair<int, int> overlapping_pair(const sequence& s, const list<ethosu::row_use>& uses, const group& g) {
    int in = -1, out = -1;
    for (int i = 0; i < uses.size(); ++i) {
        const int buffer = uses[i].buffer;
        const bool born = s.live[buffer].first >= g.first, dies = s.live[buffer].last <= g.last;
        if (uses[i].rows == 0 || born == dies || !s.in_arena(buffer) || (born && !uses[i].written)) continue;
        int& best = dies ? in : out;
        if (best < 0 || s.bytes_in(buffer) > s.bytes_in(uses[best].buffer)) best = i;
    }
    return {in, out};
}

class grouper {
  public:
    constexpr grouper(const sequence& s, const ethosu::system& system)
        : s_(s), system_(system), live_(s.slots.size() + 1), dying_(s.slots.size()), costs_(s.slots.size()) {
        for (int buffer = 0; buffer < s.live.size(); ++buffer) {
            if (!s.in_arena(buffer) || !s.live[buffer].used()) continue;
            const i64 bytes = round_up(i64{s.bytes_in(buffer)}, 16);
            live_[s.live[buffer].first] += bytes, live_[s.live[buffer].last + 1] -= bytes,
                dying_[s.live[buffer].last] += bytes;
        }
        for (int time = 1; time < live_.size(); ++time) live_[time] += live_[time - 1];
    }

    /// Every slot by itself. Their cycles are known after a survey.
    constexpr list<group> whole() const {
        list<group> all;
        for (int time = 0; time < s_.slots.size(); ++time)
            all.add({time, time, 0, live_[time], costs_[time].empty() ? 0 : costs_[time][0].copied});
        return all;
    }

    /// Lists the groups to choose from, where slots need more than `enough` bytes with their weights.
    constexpr void survey(i64 enough) {
        candidates_.clear();
        for (int last = 0, crowded = -longest; last < s_.slots.size(); ++last) {
            i64 bytes = live_[last];
            if (const plan::overlap allowed = s_.overlap_at(last, 16); allowed.buffer >= 0)
                bytes -= clamp(plan::allocation{0, s_.bytes_in(s_.output_at(last)), {}, 0, allowed}.shared_bytes(), 0,
                               allowed.above) /
                         16 * 16;
            const cost own = s_.can_cascade(last) ? cost_of(last, 0) : cost{};
            offer({last, last, 0, bytes}, own);
            if (bytes + own.copy_bytes > enough) crowded = last;
            if (!s_.can_cascade(last) || last - crowded >= longest) continue;
            const int height = s_.at(last).output.shape.height;
            for (int step = 1; step < height; step *= 2) offer_cascades(last, step, crowded);
        }
    }

    /// No choice of the listed groups needs less.
    constexpr i64 least_bytes() const {
        list<i64> before(s_.slots.size() + 1, none);
        before[0] = 0;
        for (const group& g : candidates_) before[g.last + 1] = min(before[g.last + 1], max(before[g.first], g.bytes));
        return before.back();
    }

    /// The fastest groups that each need at most `limit` bytes, which is no less than `least_bytes`.
    constexpr list<group> fastest(i64 limit) const {
        list<i64> before(s_.slots.size() + 1, none);
        list<int> chosen(s_.slots.size());
        before[0] = 0;
        for (int i = 0; i < candidates_.size(); ++i)
            if (const group& g = candidates_[i]; g.bytes <= limit && before[g.first] + g.cycles < before[g.last + 1])
                before[g.last + 1] = before[g.first] + g.cycles, chosen[g.last] = i;
        list<group> all;
        for (int last = s_.slots.size() - 1; last >= 0; last = all.back().first - 1) all.add(candidates_[chosen[last]]);
        std::reverse(all.begin(), all.end());
        return all;
    }

  private:
    static constexpr int longest = 32;
    static constexpr i64 none = i64{1} << 60;

    /// With the weights where they are, and with those copied to SRAM that gain by it.
    struct cost {
        int step = 0;
        i64 direct = 0, copied = 0, copy_bytes = 0;
    };

    constexpr void offer(group g, const cost& total) {
        g.cycles = total.direct;
        candidates_.add(g);
        if (total.copy_bytes > 0) candidates_.add({g.first, g.last, g.step, g.bytes + total.copy_bytes, total.copied});
    }

    /// Those that end at `last`, and reach back to a crowded slot.
    constexpr void offer_cascades(int last, int step, int crowded) {
        ethosu::cascade chain{s_.draft.buffers, step, false};
        cost total;
        i64 touched = live_[last];
        for (group g{last, last, step}; last - g.first < longest && s_.can_cascade(g.first);
             touched += dying_[--g.first]) {
            if (!chain.prepend(s_.at(g.first))) return;
            const int rows = chain.pace_of(last - g.first).step;
            if (rows >= s_.at(g.first).output.shape.height) return;
            const cost own = cost_of(g.first, rows);
            total.direct += own.direct, total.copied += own.copied, total.copy_bytes += own.copy_bytes;
            if (g.first > crowded) continue;
            g.bytes = touched;
            for (const ethosu::row_use& use : chain.uses())
                if (is_ring(s_, use, g)) g.bytes -= i64{use.rows - use.ring_rows()} * use.row_bytes / 16 * 16;
            if (const auto [in, out] = overlapping_pair(s_, chain.uses(), g); in >= 0 && out >= 0)
                g.bytes -=
                    (s_.bytes_in(chain.uses()[out].buffer) - distance(chain.uses()[in], chain.uses()[out])) / 16 * 16;
            offer(g, total);
        }
    }

    /// Of one operation in stripes of `step` rows, or whole.
    constexpr cost cost_of(int time, int step) {
        for (const cost& known : costs_[time])
            if (known.step == step) return known;
        const int height = s_.at(time).output.shape.height, stripes = step == 0 ? 1 : divide_up(height, step);
        if (!s_.on_npu(time)) {
            // Each stripe stages the rows around it again, and its call takes some code.
            const plan::row_access& access = s_.step_at(time).striping;
            const i64 cycles = height * access.row_cycles +
                               i64{stripes} * (4000 + (access.rows.dilated_size() - 1) * access.row_bytes[0]);
            return costs_[time][costs_[time].add({step, cycles, cycles})];
        }
        ethosu::operation op = step == 0 ? s_.at(time) : middle_stripe(s_.at(time), step);
        const ethosu::sourcing from{op, s_.draft.buffers, system_};
        if (step > 0) op.block = choose_block(op, from.copied, system_);
        const auto cycles = [&](const ethosu::traffic& how) {
            const ethosu::kernel_cost c = ethosu::kernel_model{op, how, system_}.cost(op.block);
            return stripes * (c.cycles() + c.fill + c.drain + ethosu::usual_command_bytes);
        };
        const i64 direct = cycles(from.direct);
        const i64 copied =
            from.bytes == 0 ? direct : cycles(from.copied) + system_.cycles_for(from.bytes, ethosu::external_port) / 2;
        return costs_[time][costs_[time].add({step, direct, min(direct, copied), copied < direct ? from.bytes : 0})];
    }

    const sequence& s_;
    const ethosu::system& system_;
    list<i64> live_, dying_;  ///< bytes, at each time
    list<list<cost>> costs_;
    list<group> candidates_;  ///< by their last slot
};

}  // namespace npuq::compiler

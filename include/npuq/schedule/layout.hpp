#pragma once

#include <npuq/schedule/allocation.hpp>
#include <npuq/schedule/grouping.hpp>

namespace npuq::schedule {

/// Groups whose buffers have their places in the arena. Within a group, all times count as its first.
struct layout {
    list<group> groups;
    list<allocation> allocations{};
    list<int> rolling_rows{};  ///< of each buffer; 0 for a whole one
    i64 bytes = 0;
};

constexpr cascade cascade_of(const sequence& s, const group& g, bool upwards) {
    cascade chain{g.height, upwards};
    for (int time = g.last; time >= g.first; --time) chain.prepend(s.at(time));
    return chain;
}

/// A cascade can run downwards or upwards. Its buffers are sized for either, and their placement picks one.
constexpr layout lay_out(const sequence& s, list<group> groups, int alignment) {
    layout result{.groups = std::move(groups), .rolling_rows = list<int>(s.live.size())};
    list<int> time_of(s.times()), position_of(s.live.size());
    for (const group& g : result.groups)
        for (int time = g.first; time <= g.last; ++time) time_of[time] = g.first;
    const auto aligned = [&](i64 bytes) { return round_up(bytes, alignment); };
    for (int buffer = 0; buffer < s.live.size(); ++buffer)
        if (const plan::lifetime live = s.live[buffer]; live.used() && s.in_arena(buffer))
            position_of[buffer] = result.allocations.add(
                {buffer, aligned(s.bytes_in(buffer)), {time_of[live.first], time_of[live.last]}});
    const auto allocation_of = [&](int buffer) -> allocation& { return result.allocations[position_of[buffer]]; };

    for (const group& g : result.groups) {
        if (g.height == 0) {
            if (const plan::overlap allowed = s.overlap_at(g.first, alignment); allowed.buffer >= 0)
                allocation_of(s.at(g.first).output.buffer).overlaps = allowed;
            continue;
        }
        const cascade downwards = cascade_of(s, g, false), upwards = cascade_of(s, g, true);
        const list<row_use>&down = downwards.uses(), &up = upwards.uses();
        for (int i = 0; i < down.size(); ++i) {
            if (!can_roll(s, down[i], g)) continue;
            const int rows = result.rolling_rows[down[i].buffer] = max(down[i].rolling_rows(), up[i].rolling_rows());
            allocation_of(down[i].buffer).bytes = aligned(i64{rows} * down[i].row_bytes);
        }
        if (const overlapping_pair pair{s, down, g}; pair.exists()) {
            const int from = down[pair.input].buffer, into = down[pair.result].buffer;
            allocation_of(into).overlaps = {
                .buffer = from,
                .below = aligned(safe_distance(down[pair.input], down[pair.result])),
                .above = aligned(safe_distance(up[pair.input], up[pair.result]) + s.bytes_in(from) - s.bytes_in(into))};
        }
    }
    result.bytes = place_all(result.allocations);
    return result;
}

/// A cascade runs upwards if its result lies too close below its input to run downwards.
constexpr bool runs_upwards(const layout& placed, const group& g) {
    for (const allocation& result : placed.allocations)
        if (result.overlaps.buffer >= 0 && result.live.first == g.first)
            for (const allocation& input : placed.allocations)
                if (input.buffer == result.overlaps.buffer) return result.offset + result.overlaps.below > input.offset;
    return false;
}

/// The order in which the work of a layout runs.
struct running_order {
    list<plan::scheduled_stripe> stripes;
    list<int> heights;  ///< of the usual stripe of each task; 0 for a whole one

    constexpr running_order(const sequence& s, const layout& placed) : heights(s.times() - 2) {
        for (const group& g : placed.groups) {
            if (s.at(g.first).backend < 0) continue;
            const int first_task = g.first - 1;
            if (g.height == 0) {
                stripes.add({.task = first_task, .time = g.first});
                continue;
            }
            const cascade chain = cascade_of(s, g, runs_upwards(placed, g));
            for (int time = g.first; time <= g.last; ++time) heights[time - 1] = chain.stripe_height(g.last - time);
            chain.for_each_stripe([&](int member, int first_row, int rows) {
                stripes.add({first_task + member, first_row, rows, g.first});
            });
        }
    }
};

}  // namespace npuq::schedule

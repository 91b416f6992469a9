#pragma once

#include <npuq/schedule/allocation.hpp>
#include <npuq/schedule/grouping.hpp>

namespace npuq::schedule {

/// Buffers with their places in one memory, in the order of their births.
struct placed_buffers {
    list<allocation> allocations{};
    i64 bytes = 0;
};

/// Groups whose buffers have their places. Within a group, all times count as its first.
struct layout {
    list<group> groups{};
    list<int> rolling_rows{};  ///< of each buffer; 0 for a whole one
    placed_buffers sram{}, spilled{};
    i64 ceiling = 0;        ///< of SRAM, with the staged constants
    i64 spare_ceiling = 0;  ///< that they may reach if it gains, once their real sizes are known
    i64 early_bytes = 0;    ///< how much it tries to stage long before it is needed
    i64 cycles = 0;         ///< once it is rehearsed
};

constexpr cascade cascade_of(const sequence& s, const group& g, bool upwards) {
    cascade chain{g.height, upwards};
    for (int time = g.last; time >= g.first; --time) chain.prepend(s.at(time));
    return chain;
}

/// The allocations of a layout in SRAM, with one more for the staged constants of each group.
class sram_demands {
  public:
    constexpr explicit sram_demands(const layout& of) : all(of.sram.allocations) {
        for (const group& g : of.groups)
            if (g.staging_bytes > 0) all.add({first_gap + g.first, g.staging_bytes, {g.first, g.first}});
    }

    /// Once they are placed. What was meant for constants is left as gaps.
    constexpr placed_buffers feature_maps() const {
        placed_buffers maps;
        for (const allocation& a : all) {
            if (a.buffer >= first_gap) continue;
            maps.allocations.add(a);
            maps.bytes = max(maps.bytes, a.offset + a.bytes);
        }
        return maps;
    }

    list<allocation> all;

  private:
    static constexpr int first_gap = 1 << 30;  // stands for a buffer
};

/// The feature maps of a layout at both ends of a larger memory, so that all its spare room is one gap. If they do not
/// fit so, they stay where they are.
constexpr placed_buffers spread_out(const layout& placed, i64 ceiling) {
    if (ceiling <= placed.ceiling) return placed.sram;
    sram_demands demands{placed};
    sort_by_birth(demands.all);
    if (!packer{demands.all}.fit_into(ceiling / granule * granule)) return placed.sram;
    return demands.feature_maps();
}

/// A cascade can run downwards or upwards. Its buffers are sized for either, and their placement picks one. The spilled
/// buffers are listed but not placed.
constexpr layout lay_out(const sequence& s, list<group> groups, int alignment, i64 enough) {
    layout result{.groups = std::move(groups), .rolling_rows = list<int>(s.live.size())};
    list<int> time_of(s.times()), position_of(s.live.size());
    for (const group& g : result.groups)
        for (int time = g.first; time <= g.last; ++time) time_of[time] = g.first;
    const auto aligned = [&](i64 bytes) { return round_up(bytes, alignment); };
    list<allocation> all;
    for (int buffer = 0; buffer < s.live.size(); ++buffer)
        if (const plan::lifetime live = s.live[buffer]; live.used() && s.in_arena(buffer))
            position_of[buffer] =
                all.add({buffer, aligned(s.bytes_in(buffer)), {time_of[live.first], time_of[live.last]}});
    const auto allocation_of = [&](int buffer) -> allocation& { return all[position_of[buffer]]; };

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
    for (const allocation& a : all)
        (s.spilled[a.buffer] && result.rolling_rows[a.buffer] == 0 ? result.spilled : result.sram).allocations.add(a);
    sram_demands demands{result};
    result.ceiling = place_all(demands.all, enough);
    result.sram = demands.feature_maps();
    return result;
}

/// A cascade runs upwards if its result lies too close below its input to run downwards.
constexpr bool runs_upwards(const layout& placed, const group& g) {
    for (const placed_buffers* memory : {&placed.sram, &placed.spilled})
        for (const allocation& result : memory->allocations)
            if (result.overlaps.buffer >= 0 && result.live.first == g.first)
                for (const allocation& input : memory->allocations)
                    if (input.buffer == result.overlaps.buffer)
                        return result.offset + result.overlaps.below > input.offset;
    return false;
}

}  // namespace npuq::schedule

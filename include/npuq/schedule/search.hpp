#pragma once

#include <npuq/plan/options.hpp>
#include <npuq/schedule/layout.hpp>

// Finds the layout that best meets the user's goal.
namespace npuq::schedule {

struct objective {
    goal optimise = goal::speed;
    i64 limit = limits::arena_bytes;  ///< of the arena
    int alignment = 16;
    bool stages_constants = false;
};

/// With so much to spare, cascades would gain nothing for the staging of weights. It holds two depth slices of most
/// layers.
inline constexpr int room_for_weights = 16 * 1024;

/// In size mode, 1% of SRAM is worth 4% of time.
constexpr double size_objective(const layout& of) {
    i64 cycles = 1;
    for (const group& g : of.groups) cycles += g.cycles;
    const auto square = static_cast<double>(of.bytes) * static_cast<double>(of.bytes);
    return square * square * static_cast<double>(cycles);
}

/// Replaces `best` by the fastest layout within the limit, if it finds one. Placement can need more than the groups
/// that it places, so each try aims that much lower.
template <cost_function Cost>
constexpr void try_fastest(const sequence& s, grouper<Cost>& groups, const objective& aim, layout& best) {
    constexpr int most_tries = 4;
    groups.list_candidates(aim.limit);
    const i64 lowest = groups.fewest_bytes();
    for (i64 bytes = aim.limit, tries = 0; bytes >= lowest && tries < most_tries; ++tries) {
        layout next = lay_out(s, groups.fastest(bytes), aim.alignment);
        if (next.bytes <= aim.limit) return void(best = std::move(next));
        if (bytes == lowest) return;
        bytes = max(bytes - (next.bytes - aim.limit), lowest);
    }
}

/// The best layout within the limit that it finds, or else its smallest, which does not depend on the limit.
template <cost_function Cost>
constexpr layout search(const sequence& s, const Cost& cost, const objective& aim) {
    grouper<Cost> groups{s, cost};
    layout best = lay_out(s, groups.whole(), aim.alignment);
    bool any_stripes = false;
    for (int time = 0; time < s.times() && !any_stripes; ++time) any_stripes = s.at(time).takes_stripes;
    if (!any_stripes) return best;

    const bool for_speed = aim.optimise == goal::speed;
    if (for_speed && best.bytes + (aim.stages_constants ? room_for_weights : 0) > aim.limit)
        try_fastest(s, groups, aim, best);
    if (for_speed && best.bytes <= aim.limit) return best;

    groups.list_candidates(0);
    const i64 lowest = groups.fewest_bytes();
    best.groups = groups.whole();  // now with their cycles
    for (const i64 spare : {lowest / 4, lowest / 8, lowest / 16, lowest / 32, i64{0}}) {
        layout next = lay_out(s, groups.fastest(lowest + spare), aim.alignment);
        const bool better = best.bytes > aim.limit
                                ? next.bytes < best.bytes
                                : !for_speed && next.bytes <= aim.limit && size_objective(next) < size_objective(best);
        if (better) best = std::move(next);
    }
    return best;
}

/// How far up staged constants may go in an arena whose feature maps take `bytes`.
constexpr i64 staging_ceiling(i64 bytes, const objective& aim) {
    // Without a limit, speed mode adds room for two small depth slices, and more for larger models.
    constexpr int two_slices = 6 * 1024;
    if (aim.optimise == goal::size) return bytes;
    return aim.limit < limits::arena_bytes ? aim.limit : bytes + min(bytes * 3 / 8, bytes / 16 + two_slices);
}

}  // namespace npuq::schedule

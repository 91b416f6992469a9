#pragma once

#include <npuq/plan/options.hpp>
#include <npuq/schedule/rehearsal.hpp>
#include <npuq/schedule/spilling.hpp>

// The candidate groups give, for any number of bytes, the fastest way to run the model within them. Those ways form the
// front of trade-offs between SRAM and cycles. The search lays out and rehearses a few points of the front, near the
// one that the user asks for, and takes the best.
namespace npuq::schedule {

struct objective {
    goal optimise = goal::speed;
    i64 limit = limits::arena_bytes;  ///< of the SRAM that the scheduler may fill

    int alignment = granule;
    int stager = -1;  ///< the back end that can stage its constants, if one can
};

struct chosen_schedule {
    layout placed;  ///< above the limit, if nothing was found within it; then it is the smallest
    running_order order;
};

template <configuration_source Source>
class searcher {
  public:
    constexpr searcher(sequence& s, const Source& source, const plan::memory_system& memory, const objective& aim)
        : s_(s), aim_(aim), prices_(s, source, memory, aim.stager >= 0) {}

    constexpr chosen_schedule run() {
        if (s_.has_cache) choose_for_cache();
        else if (aim_.optimise == goal::speed) choose_fastest(aim_.limit);
        if (!found()) choose_smallest();
        best_.spilled.bytes = place_all(best_.spilled.allocations);
        running_order order{s_, best_, prices_, crowded_};

        return {std::move(best_), std::move(order)};
    }

  private:
    /// At the small end of the front, 1% of SRAM is worth so many percent of time.
    static constexpr int size_weight = 8;

    constexpr bool found() const { return !best_.groups.empty(); }

    /// The front ends here. Further SRAM would only let weights be staged ever earlier.
    constexpr i64 most_useful_bytes() const {
        constexpr int for_weights = 32 * 1024, share = 8;
        i64 peak = 0;
        for (const i64 bytes : live_bytes(s_)) peak = max(peak, bytes);
        return round_up(peak + peak / share + for_weights, aim_.alignment);
    }

    constexpr rehearsal rehearsal_of(const layout& placed) {
        return {s_, {s_, placed, prices_, crowded_}, aim_.stager, prices_.memory()};
    }

    /// Finds the cycles of a layout, and whether it gains by staging early.
    constexpr void rehearse(layout& placed, i64 ceiling) {
        placed.cycles = cycles_of(placed.groups);
        if (aim_.stager < 0) return;
        const placed_buffers sram = spread_out(placed, ceiling);
        placed.early_bytes = ceiling;
        const running_order early{s_, placed, prices_, crowded_};
        placed.cycles = rehearsal{s_, early, aim_.stager, prices_.memory()}.cycles_within(sram, ceiling);
        if (!early.has_finer_slices) return;
        placed.early_bytes = 0;
        if (const i64 plain = rehearsal_of(placed).cycles_within(sram, ceiling); plain <= placed.cycles)
            placed.cycles = plain;
        else placed.early_bytes = ceiling;
    }

    /// The groups with the fewest bytes that are about as fast as any within `limit`.
    template <class Grouper>
    constexpr list<group> thriftiest(const Grouper& groups, i64 limit) const {
        constexpr int bisections = 5;
        list<group> best = groups.fastest(limit);
        if (best.empty() || groups.has_cascades()) return best;
        const i64 most_cycles = cycles_of(best) + cycles_of(best) / least_gain;
        i64 too_few = groups.fewest_bytes() - 1;
        for (int i = 0; i < bisections && peak_bytes_of(best) > too_few + 1; ++i) {
            const i64 middle = i == 0 ? too_few + 1 : (too_few + peak_bytes_of(best)) / 2;
            if (list<group> other = groups.fastest(middle); cycles_of(other) <= most_cycles) best = std::move(other);
            else too_few = middle;
        }
        return best;
    }

    /// Lays out some groups, and keeps them if they are the fastest so far. Returns how far they exceed the limit.
    constexpr i64 try_groups(list<group> groups, i64 top, i64 limit) {
        layout placed = lay_out(s_, std::move(groups), aim_.alignment, crowded_ ? top : 0);
        const i64 excess = placed.ceiling - limit;
        if (placed.sram.bytes > limit) return excess;
        placed.ceiling = min(placed.ceiling, limit);
        rehearse(placed, max(top, placed.sram.bytes));
        if (!found() || placed.cycles < best_.cycles) best_ = std::move(placed);
        return excess;
    }

    /// Whether some groups are priced so much slower than the best so far that a rehearsal cannot make up for it.
    constexpr bool is_hopeless(const list<group>& groups) const {
        constexpr int error_share = 25;
        return groups.empty() ||
               (found() && cycles_of(groups) > cycles_of(best_.groups) + cycles_of(best_.groups) / error_share);
    }

    /// Walks down the front from the limit. A lower point can be faster, because its gaps suit the staging better, or
    /// because the placement of a higher one needs more than its groups do. That happens above all where a result
    /// overlaps its input, and so cannot lie at an end of the memory.
    constexpr void choose_fastest(i64 limit) {
        constexpr int most_layouts = 8, most_that_fit = 3, least_step = 50, walked_share = 8;
        const i64 useful = s_.has_cache ? limit : most_useful_bytes(), top = min(limit, useful);
        crowded_ = s_.has_cache || limit < useful;
        const grouper groups{s_, prices_, top - top / walked_share, crowded_};
        list<group> next = thriftiest(groups, top);
        for (int layouts = 0, fitting = 0; !is_hopeless(next) && layouts < most_layouts && fitting < most_that_fit;
             ++layouts) {
            const i64 bytes = peak_bytes_of(next), cycles = cycles_of(next),
                      excess = try_groups(std::move(next), top, limit);
            if (excess <= 0) ++fitting;
            if (excess <= 0 && (!crowded_ || aim_.stager < 0)) break;
            if (excess > 0 && layouts == 0) {
                list<group> apart = groups.fastest(top, false);
                if (!is_hopeless(apart) && cycles_of(apart) != cycles) try_groups(std::move(apart), top, limit);
            }
            next = groups.fastest(bytes - max(excess / 2, bytes / least_step + 1));
            if (next.empty() && bytes > groups.fewest_bytes()) next = groups.fastest(groups.fewest_bytes());
        }
        if (!found() || aim_.stager < 0) return;
        best_.spare_ceiling = max(top, best_.sram.bytes);
        const i64 ceiling = lowest_good_ceiling(best_.spare_ceiling);
        best_.sram = spread_out(best_, ceiling);
        best_.ceiling = ceiling;
    }

    /// Gives back the SRAM below `top` that gains next to nothing.
    constexpr i64 lowest_good_ceiling(i64 top) {
        constexpr int bisections = 3;
        const rehearsal staging = rehearsal_of(best_);
        const i64 most_cycles = best_.cycles + best_.cycles / least_gain;
        i64 too_low = min(best_.ceiling, top);
        for (int i = 0; i <= bisections && too_low < top; ++i) {
            const i64 middle = i == 0 ? too_low : round_up((too_low + top) / 2, aim_.alignment);
            if (staging.cycles_within(spread_out(best_, middle), middle) <= most_cycles) top = min(middle, top);
            else too_low = middle;
        }
        return top;
    }

    /// Where the placement fails, fewer buffers stay in the cache. With none, it cannot fail.
    constexpr void choose_for_cache() {
        const list<bool> pinned = s_.spilled;
        for (i64 bytes = aim_.limit; !found(); bytes = bytes * 7 / 8) {
            s_.spilled = pinned;
            spiller{s_, prices_, bytes}.run();
            choose_fastest(aim_.limit);
        }
    }

    static constexpr double size_objective(i64 bytes, i64 cycles) {
        auto product = static_cast<double>(cycles + 1);
        for (int i = 0; i < size_weight; ++i) product *= static_cast<double>(bytes);
        return product;
    }

    static constexpr double size_objective(const layout& placed) {
        return size_objective(placed.ceiling, placed.cycles);
    }

    /// Whether some groups need so many more bytes than the best so far that a rehearsal cannot make up for it.
    constexpr bool is_too_large(const list<group>& groups) const {
        constexpr int error_share = 10;
        if (!found() || aim_.optimise != goal::size || best_.ceiling > aim_.limit) return false;
        return size_objective(peak_bytes_of(groups), cycles_of(groups) - cycles_of(groups) / error_share) >
               size_objective(best_.ceiling, cycles_of(best_.groups));
    }

    /// Tries the smallest points of the front. Which those are does not depend on the limit.
    constexpr void choose_smallest() {
        crowded_ = true;
        const i64 inputs = live_bytes(s_)[0];  // no schedule needs less
        const grouper groups{s_, prices_, inputs, true};
        const i64 fewest = groups.fewest_bytes();

        for (i64 previous = -1; const i64 spare : {i64{0}, fewest / 32, fewest / 16, fewest / 8, fewest / 4}) {
            list<group> next = groups.fastest(fewest + spare);
            if (std::exchange(previous, cycles_of(next)) == cycles_of(next) || is_too_large(next)) continue;
            layout placed = lay_out(s_, std::move(next), aim_.alignment, 0);
            if (placed.ceiling > aim_.limit) placed.ceiling = max(placed.sram.bytes, aim_.limit);
            if (placed.ceiling <= aim_.limit) rehearse(placed, placed.ceiling);
            if (!found() || is_better_at_small_end(placed, best_)) best_ = std::move(placed);
        }
    }

    constexpr bool is_better_at_small_end(const layout& a, const layout& b) const {
        if (max(a.ceiling, b.ceiling) > aim_.limit) return a.ceiling < b.ceiling;
        return aim_.optimise == goal::size ? size_objective(a) < size_objective(b) : a.cycles < b.cycles;
    }

    sequence& s_;
    objective aim_;
    pricer<Source> prices_;
    bool crowded_ = false;  ///< the groups were listed for a memory that may be too small

    layout best_;  ///< it has no groups until one is found
};

}  // namespace npuq::schedule

#pragma once

#include <npuq/schedule/layout.hpp>
#include <npuq/schedule/staging.hpp>

// The prices of groups leave out what neighbours do to each other: above all, that constants can be staged during
// earlier layers. So the search rates a layout by a rehearsal, in which the staging runs on estimated sizes.
namespace npuq::schedule {

/// A task that waits for its constants gains by each slice that is staged during earlier tasks, and small slices find
/// gaps most easily. This is its configuration with the smallest slices that are still large beside their commands.
constexpr int finely_sliced(const task_prices& prices, int chosen) {
    constexpr int smallest_bytes = 2400;
    const list<plan::configuration>& all = prices.configurations;
    int finest = chosen;
    for (int i = 0; i < all.size(); ++i)
        if (all[i].slice_bytes >= smallest_bytes && all[i].slices > all[finest].slices &&
            all[i].staged.compute * all[i].slices <= all[chosen].direct.cycles() * all[chosen].slices)
            finest = i;
    return finest;
}

/// The work of a layout in the order that it runs.
struct running_order {
    list<plan::scheduled_stripe> stripes;
    list<plan::configuration> configurations;  ///< of each task
    list<int> heights;                         ///< of the stripe that each of those was chosen for; 0 for a whole task
    bool has_finer_slices = false;             ///< than the groups ask for

    template <class Pricer>
    constexpr running_order(const sequence& s, const layout& placed, Pricer& prices, bool crowded) {
        list<plan::staging_plan> plans;
        i64 idle = 0;  // cycles of the external port in which constants of the next task could have been staged
        const i64 most_idle = prices.memory().cycles_for(placed.early_bytes, external_port);
        const auto configure = [&](const group& g, int time, int rows) {
            const task_prices& own = prices[prices.find(time, situation_in(s, g, time, rows, crowded || rows > 0))];
            const choice& chosen = own.choices[g.choice];
            const i64 busy = chosen.needs.external - own.least_kernel_cycles;
            const bool stages_early = rows == 0 && min(idle, busy) > chosen.needs.external / 8;
            const int configuration = stages_early ? finely_sliced(own, chosen.configuration) : chosen.configuration;
            has_finer_slices = has_finer_slices || configuration != chosen.configuration;
            configurations.add(own.configurations[configuration]);
            idle = clamp(idle - busy, 0, most_idle);
            plans.add(chosen.staging);
            heights.add(rows);
        };
        for (const group& g : placed.groups) {
            if (s.at(g.first).backend < 0) continue;
            const int first_task = g.first - 1;
            if (g.height == 0) {
                configure(g, g.first, 0);
                stripes.add({.task = first_task, .time = g.first});
                continue;
            }
            const cascade chain = cascade_of(s, g, runs_upwards(placed, g));
            for (int time = g.first; time <= g.last; ++time) configure(g, time, chain.stripe_height(g.last - time));
            chain.for_each_stripe([&](int member, int first_row, int rows) {
                stripes.add({first_task + member, first_row, rows, g.first, plans[first_task + member]});
            });
        }
    }
};

class rehearsal {
  public:
    /// Only the tasks of the back end `stager` count, since the others take the same time in every layout.
    constexpr rehearsal(const sequence& s, const running_order& order, int backend, const plan::memory_system& memory)
        : memory_(memory), seen_(order.configurations.size()) {
        bool adjacent = false;
        for (const plan::scheduled_stripe& stripe : order.stripes) {
            const bool follows = std::exchange(adjacent, s.at(stripe.task + 1).backend == backend);
            if (!adjacent) continue;
            if (!follows) streams_.add({});
            add_stripe(stripe, order.configurations[stripe.task], order.heights[stripe.task]);
        }
    }

    constexpr i64 cycles_within(const placed_buffers& sram, i64 ceiling) const {
        i64 cycles = 0;
        for (const list<stream_kernel>& kernels : streams_)
            cycles += stager{kernels, memory_, sram.allocations, ceiling}.run().cycles;
        return cycles;
    }

  private:
    static constexpr kernel_cost scaled(const kernel_cost& usual, int rows, int usual_rows) {
        if (rows == usual_rows) return usual;
        const auto part = [&](i64 cycles) { return cycles * paid_rows(rows, usual_rows) / usual_rows; };
        return {part(usual.compute), {part(usual.bus[0]), part(usual.bus[1])}, usual.fill, usual.drain};
    }

    constexpr void add_stripe(const plan::scheduled_stripe& stripe, const plan::configuration& c, int usual_rows) {
        const bool whole = stripe.rows == 0, is_first = !std::exchange(seen_[stripe.task], true);
        stream_kernel kernel{.time = stripe.time,
                             .plan = stripe.staging,
                             .bytes = c.slice_bytes,
                             .direct = scaled(c.direct, stripe.rows, usual_rows),
                             .staged = scaled(c.staged, stripe.rows, usual_rows),
                             .overlaps = whole ? last_was_whole_ : stripe.task <= last_task_,
                             .lut_bytes = is_first ? c.lut_bytes : 0,
                             .lut_waits = std::exchange(last_had_lut_, c.lut_bytes > 0)};
        last_was_whole_ = whole && c.slices == 1;
        last_task_ = stripe.task;
        const int first_number = c.constant < 0 ? -1 : number_for(c);
        for (int slice = 0; slice < c.slices; ++slice) {
            if (first_number >= 0) kernel.constant = first_number + slice;
            streams_.back().add(kernel);
            kernel.overlaps = true;
            kernel.lut_bytes = 0;
        }
    }

    /// The slices of each constant get adjacent numbers.
    constexpr int number_for(const plan::configuration& c) {
        if (c.constant >= numbers_.size()) numbers_.resize(c.constant + 1, -1);
        if (numbers_[c.constant] < 0) numbers_[c.constant] = std::exchange(next_number_, next_number_ + c.slices);
        return numbers_[c.constant];
    }

    const plan::memory_system& memory_;
    list<list<stream_kernel>> streams_;
    list<bool> seen_;  ///< for each task
    list<int> numbers_;
    int next_number_ = 0, last_task_ = -1;
    bool last_was_whole_ = false, last_had_lut_ = false;
};

}  // namespace npuq::schedule

#pragma once

#include <npuq/schedule/liveness.hpp>
#include <npuq/schedule/timeline.hpp>

#include <concepts>

// Prices the configurations of a task without knowing its neighbours, as the search must. The formulas say in closed
// form what the timeline does: kernels run one after another, and DMAs get what those leave of the external port.
namespace npuq::schedule {

/// `configurations(time, situation)` asks the back end of the task at that time.
template <class T>
concept configuration_source = std::is_invocable_r_v<list<plan::configuration>, const T&, int, const plan::situation&>;

/// A stripe with fewer rows than usual costs about as much as if it had one more.
constexpr int paid_rows(int rows, int usual_rows) { return rows == 0 ? 0 : min(rows + 1, usual_rows); }

/// What some work asks of the accelerator, of the external port, and of SRAM for staged constants.
struct demand {
    i64 kernels = 0, external = 0;  ///< cycles, which overlap
    i64 exposed = 0;                ///< cycles of DMAs that overlap nothing
    i64 kept_bytes = 0;             ///< of copies that stay for a whole cascade
    i64 passing_bytes = 0;          ///< of copies that replace each other

    /// Time on the external port that the kernels hide is not quite free, since a later layer could have used it.
    constexpr i64 cycles() const {
        constexpr int hidden_share = 16;
        return (kernels > external ? kernels + external / hidden_share : external + kernels / hidden_share) + exposed;
    }
};

/// A configuration of a task together with a plan for its constants.
struct choice {
    int configuration = 0;
    plan::staging_plan staging = plan::staging_plan::if_it_gains;
    demand needs{};
};

/// How a cascade treats the constants of its tasks. A task keeps its constants in SRAM if that saves so many times
/// what their DMA takes. The others may copy theirs again for each stripe.
struct cascade_policy {
    int least_gain = 0;
    bool copies_again = false;
};

inline constexpr int never_worth_it = 1 << 20;
inline constexpr cascade_policy cascade_policies[] = {{never_worth_it, false}, {8, false}, {2, false}, {0, false},
                                                      {never_worth_it, true},  {4, true}};
inline constexpr int policy_count = std::size(cascade_policies);

struct task_prices {
    plan::situation asked{};
    list<plan::configuration> configurations{};

    /// For a whole task, each is faster than the one before and needs more SRAM. For stripes, there is one for each
    /// policy.
    list<choice> choices{};

    i64 least_kernel_cycles = 0;  ///< that it would take if its constants were in SRAM for free
};

/// Asks the back ends once for each task and situation.
template <configuration_source Source>
class pricer {
  public:
    constexpr pricer(const sequence& s, const Source& source, const plan::memory_system& memory, bool can_stage)
        : s_(s),
          source_(source),
          memory_(memory),
          can_stage_(can_stage),
          known_(s.times()),
          command_cycles_(memory.cycles_for(usual_command_bytes, external_port)) {}

    /// The result's position, which stays valid.
    constexpr int find(int time, const plan::situation& asked) {
        for (const int known : known_[time])
            if (all_[known].asked == asked) return known;
        task_prices prices{asked, source_(time, asked)};
        if (asked.rows == 0) price_whole(prices);
        else price_stripes(prices, s_.at(time).rows.output);
        const plan::configuration& best = prices.configurations[0];
        prices.least_kernel_cycles =
            best.staged.cycles() * best.slices * (asked.rows == 0 ? 1 : divide_up(s_.at(time).rows.output, asked.rows));
        known_[time].add(all_.size());
        return all_.add(std::move(prices));
    }

    constexpr const task_prices& operator[](int position) const { return all_[position]; }
    constexpr const plan::memory_system& memory() const { return memory_; }

  private:
    /// Some kernels of one configuration, whose costs add up to `work` times that of one. `pauses` of them cannot
    /// overlap the kernel before. `copied_bytes` are staged in so many DMAs.
    struct batch {
        i64 kernels = 1;
        double work = 1, pauses = 1;
        i64 dmas = 0, copied_bytes = 0;
    };

    constexpr demand demand_of(const kernel_cost& one, const batch& all) const {
        const auto total = [&](i64 cycles) { return static_cast<i64>(static_cast<double>(cycles) * all.work); };
        const i64 external = total(one.bus[external_port]) + all.kernels * command_cycles_;
        const i64 sram =
            total(one.bus[sram_port]) + (all.dmas > 0 ? memory_.cycles_for(all.copied_bytes, sram_port) : 0);
        const auto paused = static_cast<i64>(static_cast<double>(one.fill + one.drain) * all.pauses);
        return {.kernels = max(total(one.compute), max(sram, external)) + paused,
                .external = external + dma_cycles(all)};
    }

    constexpr i64 dma_cycles(const batch& all) const {
        if (all.dmas == 0) return 0;
        return all.dmas * memory_.timings.external.latency +
               memory_.cycles_for(all.copied_bytes + all.dmas * dma_command_bytes, external_port);
    }

    constexpr void price_whole(task_prices& prices) const {
        list<choice> all;
        for (int i = 0; const plan::configuration& c : prices.configurations) {
            // About every second kernel overlaps the one before, but none that follows a sliced one.
            batch kernels{.kernels = c.slices, .work = static_cast<double>(c.slices), .pauses = c.slices > 1 ? 1 : 0.5};
            all.add({i, {}, demand_of(c.direct, kernels)});
            if (can_stage_ && c.slice_bytes > 0) {
                kernels.dmas = c.slices;
                kernels.copied_bytes = i64{c.slices} * c.slice_bytes / c.readers;
                // With room for two slices, one is copied while the other runs. The first is hidden only in part.
                demand overlapped = demand_of(c.staged, kernels);
                overlapped.exposed = min(dma_cycles(kernels), overlapped.kernels) / c.slices / 4;
                overlapped.passing_bytes = (c.readers > 1 ? 1 : 2) * i64{c.slice_bytes};
                all.add({i, {}, overlapped});

                kernels.pauses = c.slices;
                demand in_turn = demand_of(c.staged, kernels);
                in_turn.exposed = dma_cycles(kernels);
                in_turn.external -= in_turn.exposed;
                in_turn.passing_bytes = c.slice_bytes;
                all.add({i, {}, in_turn});
            }
            ++i;
        }
        keep_front(all, prices.choices);
    }

    /// Keeps the choices that are faster than all that need no more SRAM.
    static constexpr void keep_front(const list<choice>& all, list<choice>& front) {
        for (i64 to_beat = -1;; to_beat = front.back().needs.cycles()) {
            const choice* next = all.begin();
            bool found = false;
            for (const choice& c : all) {
                if (to_beat >= 0 && c.needs.cycles() >= to_beat) continue;
                const i64 more_bytes = c.needs.passing_bytes - next->needs.passing_bytes;
                if (!found || more_bytes < 0 || (more_bytes == 0 && c.needs.cycles() < next->needs.cycles())) next = &c;
                found = true;
            }
            if (!found) return;
            front.add(*next);
        }
    }

    constexpr void price_stripes(task_prices& prices, int all_rows) const {
        const int stripes = divide_up(all_rows, prices.asked.rows);
        const int rows = prices.asked.rows;
        const double full_stripes =
            static_cast<double>(all_rows - all_rows % rows + paid_rows(all_rows % rows, rows)) / rows;
        // The first task of a cascade does not wait for the stripe before it, and most others do.
        constexpr double waiting_share = 0.75;
        choice direct, kept, again;
        const auto improve = [](choice& best, const choice& other) {
            if (best.needs.kernels == 0 ||
                other.needs.cycles() + other.needs.passing_bytes < best.needs.cycles() + best.needs.passing_bytes)
                best = other;
        };
        for (int i = 0; const plan::configuration& c : prices.configurations) {
            batch kernels{
                .kernels = i64{stripes} * c.slices, .work = full_stripes * c.slices, .pauses = waiting_share * stripes};
            improve(direct, {i, plan::staging_plan::never, demand_of(c.direct, kernels)});
            if (can_stage_ && c.slice_bytes > 0) {
                kernels.dmas = c.slices;
                kernels.copied_bytes = i64{c.slices} * c.slice_bytes;
                choice once{i, plan::staging_plan::if_it_gains, demand_of(c.staged, kernels)};
                once.needs.exposed = dma_cycles(kernels) / 2;
                once.needs.kept_bytes = kernels.copied_bytes;
                improve(kept, once);

                kernels.dmas *= stripes;
                kernels.copied_bytes *= stripes;
                choice each{i, plan::staging_plan::each_stripe, demand_of(c.staged, kernels)};
                each.needs.exposed = dma_cycles(kernels) / 4;
                each.needs.passing_bytes = 2 * i64{c.slice_bytes};
                improve(again, each);
            }
            ++i;
        }
        const bool staged = kept.needs.kept_bytes > 0;
        for (const cascade_policy& policy : cascade_policies) {
            const choice& other =
                staged && policy.copies_again && again.needs.cycles() < direct.needs.cycles() ? again : direct;
            const i64 saving = other.needs.cycles() - kept.needs.cycles();
            prices.choices.add(staged && saving > policy.least_gain * 2 * kept.needs.exposed ? kept : other);
        }
    }

    const sequence& s_;
    const Source& source_;
    plan::memory_system memory_;
    bool can_stage_;
    list<task_prices> all_;
    list<list<int>> known_;  ///< for each time, positions in that
    i64 command_cycles_;
};

}  // namespace npuq::schedule

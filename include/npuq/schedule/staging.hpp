#pragma once

#include <npuq/plan/backend.hpp>
#include <npuq/schedule/allocation.hpp>
#include <npuq/schedule/taken_ranges.hpp>
#include <npuq/schedule/timeline.hpp>

// Staging copies a constant to SRAM by DMA ahead of its use. That saves time because each block of an output reads all
// its weights again, and because the external memory is often idle during earlier kernels. The copies live in the gaps
// between the feature maps. The search stages estimated sizes to rate a layout, and the linker stages the real ones.
namespace npuq::schedule {

/// What the staging needs to know of one kernel of a command stream.
struct stream_kernel {
    int time = 0;  ///< among the lifetimes of the feature maps
    plan::staging_plan plan = plan::staging_plan::if_it_gains;
    int constant = -1, bytes = 0;  ///< a number for what could be staged for it, and its size
    kernel_cost direct{}, staged{};
    bool overlaps = true;  ///< it can start before the kernel before it has ended

    int lut_bytes = 0;       ///< that a DMA must bring into the accelerator first
    bool lut_waits = false;  ///< that DMA must wait for the kernel before
};

struct stream_entry {
    enum class action : int { stage, load_lut, run };

    action what = action::run;
    int kernel = 0;  ///< for which it is done
    int copy = -1;   ///< which holds the kernel's constant, if one does
};

struct staged_stream {
    list<stream_entry> entries{};
    list<allocation> copies{};  ///< their lifetimes count kernels
    i64 cycles = 0;
};

class stager {
  public:
    /// The copies stay below `ceiling`. `feature_maps` are in the order of their births.
    constexpr stager(const list<stream_kernel>& kernels, const plan::memory_system& memory,
                     const list<allocation>& feature_maps, i64 ceiling)
        : kernels_(kernels),
          memory_(memory),
          unborn_(feature_maps.begin()),
          end_(feature_maps.end()),
          taken_(ceiling / granule * granule),
          time_(memory),
          command_cycles_(memory.cycles_for(usual_command_bytes, external_port)) {
        find_uses();
    }

    constexpr staged_stream run() {
        out_.entries.reserve(kernels_.size() + uses_.size());
        for (int n = 0; n < kernels_.size(); ++n) {
            const stream_kernel& kernel = kernels_[n];
            const int own = use_of_[n];
            const bool loads_lut = kernel.lut_bytes > 0;
            time_.wait_for_kernels(1);  // a copy may take the memory of the kernel before the last
            // Starting a DMA waits for the one before, which costs nothing if this kernel waits for that anyway.
            while (next_ < uses_.size() &&
                   (uses_[next_].first == n || time_.slack() >= (loads_lut ? uses_[next_].duration : 0)) &&
                   decide_next(n)) {
            }
            if (loads_lut) load_lut(n);
            if ((loads_lut || is_in_flight(own)) && next_ < uses_.size()) decide_next(n);

            const int copy = own >= 0 ? uses_[own].copy : -1;
            if (copy > arrived_) {
                time_.wait_for_dmas(out_.copies.size() - 1 - copy);
                arrived_ = copy;
            }
            time_.fetch(usual_command_bytes);
            time_.start_kernel(copy >= 0 ? kernel.staged : kernel.direct, kernel.overlaps);
            out_.entries.add({stream_entry::action::run, n, copy});
        }
        out_.cycles = time_.finish();
        return std::move(out_);
    }

  private:
    /// The kernels of one task that read one constant.
    struct constant_use {
        int bytes = 0;
        int first = 0, last = 0;
        i64 duration = 0;  ///< of its DMA
        i64 direct = 0;    ///< the cycles of its kernels without a copy
        i64 saving = 0;    ///< of those, once it is in SRAM
        int later = -1;    ///< the next use of the same constant
        int copy = -1;
        bool known_to_fit = false;
    };

    constexpr bool is_in_flight(int use) const {
        return use >= 0 && uses_[use].copy > arrived_ && uses_[use].copy + 1 == out_.copies.size();
    }

    constexpr void find_uses() {
        list<int> latest_use;  // by constant
        for (const stream_kernel& k : kernels_) {
            const int n = use_of_.size();
            if (k.constant < 0 || k.plan == plan::staging_plan::never) {
                use_of_.add(-1);
                continue;
            }
            if (k.constant >= latest_use.size()) latest_use.resize(k.constant + 1, -1);
            int& latest = latest_use[k.constant];
            const bool keeps = latest >= 0 && k.plan != plan::staging_plan::each_stripe;
            if (!keeps || kernels_[uses_[latest].first].time != k.time) {
                if (keeps) uses_[latest].later = uses_.size();
                latest = uses_.add({.bytes = k.bytes,
                                    .first = n,
                                    .duration = memory_.cycles_for(k.bytes + dma_command_bytes, external_port) +
                                                memory_.timings.external.latency});
            }
            use_of_.add(latest);
            uses_[latest].last = n;
            uses_[latest].direct += k.direct.cycles();
            uses_[latest].saving += k.direct.cycles() - k.staged.cycles();
        }
    }

    /// The cycles of a copy that its first reader would wait for, if it started before kernel `n`. The kernels between
    /// are decided already. One that loads a LUT waits for every DMA.
    constexpr i64 delay_of(const constant_use& use, int n) {
        for (int k = idle_before_.size() - 1; k < use.first; ++k) {
            const bool staged = use_of_[k] >= 0 && uses_[use_of_[k]].copy >= 0;
            const kernel_cost& cost = staged ? kernels_[k].staged : kernels_[k].direct;
            idle_before_.add(idle_before_.back() + max(cost.cycles() - cost.bus[external_port] - command_cycles_, 0));
        }
        next_lut_ = max(next_lut_, n);
        while (next_lut_ < use.first && kernels_[next_lut_].lut_bytes == 0) ++next_lut_;
        return clamp(use.duration - time_.slack() - (idle_before_[next_lut_] - idle_before_[n]), 0, use.duration);
    }

    /// Bytes that are free from one kernel to another.
    constexpr taken_ranges::room find_room(int bytes, int first, int last, bool among_copies = true) {
        const plan::lifetime times{kernels_[first].time, kernels_[last].time};
        for (; unborn_ != end_ && unborn_->live.first <= times.last; ++unborn_)
            taken_.take({.begin = unborn_->offset, .end = unborn_->offset + unborn_->bytes, .times = unborn_->live});
        return taken_.find(bytes, times, among_copies ? first : taken_ranges::never);
    }

    /// Copies the next constant before kernel `n`, or gives it up. False if it has to wait for room.
    constexpr bool decide_next(int n) {
        constant_use& use = uses_[next_];
        if (use.copy < 0 && !try_copy(use, n) && use.first > n && use.known_to_fit) return false;
        ++next_;
        return true;
    }

    /// One copy serves all later uses too, if there is room for so long.
    constexpr bool try_copy(constant_use& use, int n) {
        i64 all_saving = use.saving;
        int all_last = use.last;
        for (int later = use.later; later >= 0; later = uses_[later].later) {
            all_saving += uses_[later].saving;
            all_last = uses_[later].last;
        }
        const int before = max(n - 1, 0);
        taken_.forget_before(before, kernels_[before].time);
        // A copy that is hidden gains even if it saves nothing, since it frees the port for later ones.
        const i64 delay = delay_of(use, n);
        const auto gains = [&](i64 saving) { return saving >= 0 && delay < max(saving, 1); };
        if (use.later >= 0 && gains(all_saving) && copy_if_room(use, before, all_last)) return true;
        if (use.saving < 0) return false;
        // A DMA that takes longer than the kernels would without it is worth only time in which the port is idle.
        const i64 overhead = use.duration - use.direct;
        const bool affordable = overhead <= 0 || time_.slack() >= min(2 * overhead, use.duration);
        if (gains(use.saving) && affordable && copy_if_room(use, before, use.last)) return true;
        if (use.first > n) {
            use.known_to_fit = use.known_to_fit || find_room(use.bytes, use.first, use.last, false).offset >= 0;
            return false;
        }
        // It may gain even if it has to wait for the memory of the kernel before.
        return use.saving > use.duration && copy_if_room(use, n, use.last, true);
    }

    constexpr bool copy_if_room(constant_use& use, int first, int last, bool waits = false) {
        const auto [offset, below] = find_room(use.bytes, first, last);
        if (offset < 0) return false;
        if (waits) time_.wait_for_kernels(0);
        use.copy = out_.copies.add({-1, use.bytes, {first, last}, offset});
        taken_ranges::take({.begin = offset, .end = offset + use.bytes, .until = last}, below);
        for (int later = use.later; later >= 0 && last > use.last; later = uses_[later].later)
            uses_[later].copy = use.copy;
        out_.entries.add({stream_entry::action::stage, use.first, use.copy});
        time_.fetch(dma_command_bytes);
        time_.start_dma(use.bytes, external_port, true);
        return true;
    }

    /// A kernel's LUT must not queue behind a copy for a later one.
    constexpr void load_lut(int n) {
        out_.entries.add({stream_entry::action::load_lut, n});
        if (kernels_[n].lut_waits) time_.wait_for_kernels(0);
        time_.start_dma(kernels_[n].lut_bytes, external_port, false);
        time_.wait_for_dmas(0);
    }

    const list<stream_kernel>& kernels_;
    const plan::memory_system& memory_;
    const allocation *unborn_, *end_;  ///< the feature maps that have not been looked at
    taken_ranges taken_;
    timeline time_;
    i64 command_cycles_;
    list<i64> idle_before_{0};  ///< cycles of the external port, before each kernel that is decided
    int next_lut_ = 0;          ///< no kernel from the present one to this loads a LUT
    list<int> use_of_;          ///< for each kernel

    list<constant_use> uses_;
    int next_ = 0;      ///< the first use that is not decided
    int arrived_ = -1;  ///< the latest copy that a kernel has waited for
    staged_stream out_;
};

/// More SRAM must gain one cycle in so many.
inline constexpr int least_gain = 250;

/// Stages the constants of one command stream.
constexpr staged_stream stage(const list<stream_kernel>& kernels, const plan::memory_system& memory,
                              const plan::staging_area& area) {
    staged_stream planned = stager{kernels, memory, area.feature_maps, area.ceiling}.run();
    if (area.spare_ceiling <= area.ceiling) return planned;
    staged_stream roomy = stager{kernels, memory, area.feature_maps, area.spare_ceiling}.run();
    if (roomy.cycles + roomy.cycles / least_gain < planned.cycles) return roomy;
    return planned;
}

}  // namespace npuq::schedule

#pragma once

#include <npuq/plan/backend.hpp>
#include <npuq/schedule/allocation.hpp>
#include <npuq/schedule/timeline.hpp>

// Staging copies a constant to SRAM by DMA ahead of its use. That saves time because each block of an output reads all
// its weights again, and because the external memory is often idle during earlier kernels. The copies live in the gaps
// between the feature maps.
namespace npuq::schedule {

/// What the staging needs to know of one kernel of a command stream.
struct stream_kernel {
    int time = 0;                  ///< among the lifetimes of the allocations
    int constant = -1, bytes = 0;  ///< the first buffer of what could be staged for it, and the size of all
    kernel_cost direct{}, staged{};

    int lut_bytes = 0;       ///< that a DMA must bring into the accelerator first
    bool lut_waits = false;  ///< that DMA must wait for the kernel before
};

/// One entry of a command stream.
struct stream_entry {
    enum class action : int { stage, load_lut, run };

    action what = action::run;
    int kernel = 0;  ///< for which it is done
    address copy{};  ///< where the kernel's constant is staged, if it is
};

class stager {
  public:
    /// The copies are added to `buffers` and to the area.
    constexpr stager(const list<stream_kernel>& kernels, const plan::memory_system& memory, list<plan::buffer>& buffers,
                     plan::staging_area& area)
        : kernels_(kernels), memory_(memory), buffers_(buffers), area_(area), time_(memory) {
        find_uses();
    }

    constexpr list<stream_entry> run() {
        stream_.reserve(kernels_.size() + uses_.size());
        for (int n = 0; n < kernels_.size(); ++n) {
            const stream_kernel& kernel = kernels_[n];
            const int own = use_of_[n];
            const bool loads_lut = kernel.lut_bytes > 0;
            time_.wait_for_kernels(1);  // a copy may take the memory of the kernel before the last
            // Starting a DMA waits for the one before, which costs nothing if this kernel waits for that anyway.
            while (next_ < uses_.size() &&
                   (uses_[next_].first == n || time_.slack() >= (loads_lut ? duration(uses_[next_]) : 0)) &&
                   decide_next(n)) {
            }
            if (loads_lut) load_lut(n);
            const bool waits_for_copy = own >= 0 && own == last_copied_ && uses_[own].first == n;
            if ((loads_lut || waits_for_copy) && next_ < uses_.size()) decide_next(n);

            const address copy = own >= 0 ? uses_[own].copy : address{};
            if (copy.exists() && own == last_copied_) time_.wait_for_dmas(0);
            time_.fetch(usual_command_bytes);
            time_.start_kernel(copy.exists() ? kernel.staged : kernel.direct, true);
            stream_.add({stream_entry::action::run, n, copy});
        }
        return std::move(stream_);
    }

  private:
    /// The kernels that read one constant.
    struct constant_use {
        int bytes = 0;
        int first = 0, last = 0;
        i64 saving = 0;  ///< in cycles, once it is in SRAM
        address copy{};
    };

    constexpr void find_uses() {
        list<int> use_of_buffer(buffers_.size(), -1);
        i64 spare = 0;
        for (const stream_kernel& k : kernels_) {
            const int n = spare_before_.add(spare);
            spare += max(k.staged.cycles() - k.staged.bus[external_port] - usual_command_bytes, 0);
            if (k.constant >= 0 && use_of_buffer[k.constant] < 0) use_of_buffer[k.constant] = uses_.add({k.bytes, n});
            use_of_.add(k.constant < 0 ? -1 : use_of_buffer[k.constant]);
            if (k.constant < 0) continue;
            uses_[use_of_[n]].last = n;
            uses_[use_of_[n]].saving += k.direct.cycles() - k.staged.cycles();
        }
    }

    /// Whether a copy that starts before kernel `n` delays its first reader by less than it saves. One that is
    /// hidden also frees the port for later copies.
    constexpr bool gains(const constant_use& use, int n) const {
        const i64 hidden = time_.slack() + spare_before_[use.first] - spare_before_[n];
        return clamp(duration(use) - hidden, 0, duration(use)) < max(use.saving, 1) && use.saving >= 0;
    }

    constexpr i64 duration(const constant_use& use) const {
        return memory_.cycles_for(use.bytes, external_port) + memory_.timings.external.latency;
    }

    /// Finds room for a copy that lives from kernel `n` on. False if there is none.
    constexpr bool find_room(allocation& copy, const constant_use& use, int n) const {
        copy = {.buffer = -1, .bytes = use.bytes, .live = {kernels_[n].time, kernels_[use.last].time}};
        copy.offset = lowest_gap(area_.placed, copy, area_.placed.size());
        return copy.offset + copy.bytes <= area_.ceiling;
    }

    /// Copies the next constant before kernel `n`, or gives it up. False if it has to wait for room.
    constexpr bool decide_next(int n) {
        const constant_use& use = uses_[next_];
        if (allocation copy; gains(use, n)) {
            if (find_room(copy, use, max(n - 1, 0))) {
                start_copy(copy);
            } else if (use.first > n) {
                return false;
            } else if (use.saving > duration(use) && find_room(copy, use, n)) {
                time_.wait_for_kernels(0);  // it gains even if it has to wait for the memory of the kernel before
                start_copy(copy);
            }
        }
        ++next_;
        return true;
    }

    constexpr void start_copy(allocation copy) {
        constant_use& use = uses_[next_];
        copy.buffer = buffers_.add({.where = area_.where, .bytes = use.bytes, .offset = static_cast<int>(copy.offset)});
        area_.placed.add(copy);
        use.copy = {copy.buffer};
        stream_.add({stream_entry::action::stage, use.first, use.copy});
        time_.start_dma(use.bytes, external_port, true);
        last_copied_ = next_;
    }

    /// A kernel's LUT must not queue behind a copy for a later one.
    constexpr void load_lut(int n) {
        stream_.add({stream_entry::action::load_lut, n});
        if (kernels_[n].lut_waits) time_.wait_for_kernels(0);
        time_.start_dma(kernels_[n].lut_bytes, external_port, false);
        time_.wait_for_dmas(0);
    }

    const list<stream_kernel>& kernels_;
    const plan::memory_system& memory_;
    list<plan::buffer>& buffers_;
    plan::staging_area& area_;
    timeline time_;
    list<int> use_of_;        ///< for each kernel
    list<i64> spare_before_;  ///< for each kernel, the cycles that all earlier ones leave of the external port
    list<constant_use> uses_;
    int next_ = 0, last_copied_ = -1;  ///< among the uses
    list<stream_entry> stream_;
};

}  // namespace npuq::schedule

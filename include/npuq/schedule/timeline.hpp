#pragma once

#include <npuq/plan/memory_system.hpp>

#include <utility>

namespace npuq::schedule {

using plan::external_port, plan::kernel_cost, plan::port_index, plan::sram_port;

/// The commands of a kernel may start while so many are unfinished.
inline constexpr int kernels_in_flight = 2;

/// What the commands of a kernel and of a DMA take, more or less.
inline constexpr int usual_command_bytes = 100, dma_command_bytes = 32;

/// Follows a command stream in time. Kernels run one after another while the commands move ahead of them, and DMAs get
/// what the kernels leave of the external port.
class timeline {
  public:
    constexpr explicit timeline(const plan::memory_system& in) : system_(in) {}

    /// Commands come through the external port too, during the next kernel.
    constexpr void fetch(int bytes) { extra_[external_port] += system_.cycles_for(bytes, external_port); }

    constexpr void start_kernel(kernel_cost cost, bool overlaps) {
        wait_for_kernels(kernels_in_flight - 1);
        for (const int port : {sram_port, external_port}) cost.bus[port] += std::exchange(extra_[port], 0);
        const i64 start = max(now_, newer_.end), idle = overlaps && now_ < newer_.end ? 0 : cost.fill + drain_;
        older_ = std::exchange(newer_, {start, start + idle + cost.cycles(), cost.bus[external_port]});
        drain_ = cost.drain;
    }

    constexpr void start_dma(i64 bytes, port_index from, bool to_sram) {
        wait_for_dmas(system_.dmas_in_flight - 1);
        last_dma_ = system_.timing(from).latency + system_.cycles_for(bytes, from);
        backlog_ += last_dma_;
        if (to_sram) extra_[sram_port] += system_.cycles_for(bytes, sram_port);
    }

    constexpr void wait_for_kernels(int remaining) {
        if (remaining < kernels_in_flight) advance(remaining == 0 ? newer_.end : older_.end);
    }

    constexpr void wait_for_dmas(int remaining) {
        const i64 left = remaining == 0 ? 0 : last_dma_;
        if (remaining > 1 || backlog_ <= left) return;
        for (const i64 edge : {older_.start, older_.end, newer_.start, newer_.end}) {
            if (edge <= now_) continue;
            if (const i64 spare = spare_until(edge); spare >= backlog_ - left) {
                now_ += share(edge - now_, backlog_ - left, spare);
                backlog_ = left;
                return;
            }
            advance(edge);
        }
        now_ += backlog_ - left;
        backlog_ = left;
    }

    /// The cycles of the external port that DMAs leave unused before the last kernel ends. Negative if they go on
    /// after it.
    constexpr i64 slack() const { return spare_until(max(now_, newer_.end)) - backlog_; }

    constexpr i64 end_of_kernels() const { return newer_.end; }

    constexpr i64 finish() {
        wait_for_dmas(0);
        wait_for_kernels(0);
        return now_ + drain_;
    }

  private:
    struct period {
        i64 start = 0, end = 0;
        i64 external = 0;  ///< the cycles in it that the kernel needs of that port
    };

    /// `whole` times `part / of`, for a part of at most all.
    static constexpr i64 share(i64 whole, i64 part, i64 of) {
        return part >= of
                   ? whole
                   : static_cast<i64>(static_cast<double>(whole) * static_cast<double>(part) / static_cast<double>(of));
    }

    constexpr i64 spare_until(i64 time) const {
        const auto taken = [&](const period& p) {
            const i64 shared = min(time, p.end) - max(now_, p.start);
            return shared <= 0 ? 0 : share(p.external, shared, p.end - p.start);
        };
        return time - now_ - taken(older_) - taken(newer_);
    }

    constexpr void advance(i64 time) {
        if (time <= now_) return;
        backlog_ = max(backlog_ - spare_until(time), 0);
        now_ = time;
    }

    const plan::memory_system& system_;
    period older_, newer_;
    i64 now_ = 0;                     ///< of the commands
    i64 backlog_ = 0, last_dma_ = 0;  ///< cycles of the external port
    i64 drain_ = 0;
    i64 extra_[2]{};
};

}  // namespace npuq::schedule

#pragma once

#include <npuq/backends/ethosu/timeline.hpp>
#include <npuq/schedule/allocation.hpp>

namespace npuq::ethosu {

/// What the commands of a kernel take, more or less.
inline constexpr int usual_command_bytes = 100;

/// Where a kernel finds its operands, and where it would if its constant were copied to SRAM. That is its weights, or
/// else a tensor.
struct sourcing {
    traffic direct, copied;
    int buffer = -1, bytes = 0;

    constexpr sourcing(const operation& op, const list<plan::buffer>& buffers, const system& in) {
        const auto where = [&](const feature_map& map) {
            return map.exists() ? buffers[map.at.buffer].where : plan::region::fast;
        };
        direct = {in.port_of(where(op.input)), in.port_of(where(op.second)), in.port_of(where(op.output)),
                  external_port};
        for (int i = 0; i < 2 * op.weights.cores; ++i) direct.weight_bytes += buffers[op.weights.first + i].bytes;
        copied = direct;
        if (in.mode == memory_mode::sram_only) return;
        if (op.weights.exists()) buffer = op.weights.first, bytes = direct.weight_bytes, copied.weights = sram_port;
        else if (where(op.second) == plan::region::constants)
            buffer = op.second.at.buffer, bytes = buffers[buffer].bytes, copied.second = sram_port;
    }
};

/// A kernel, and the time of the placed allocations at which it runs.
struct timed_operation {
    operation op;
    int time = 0;
};

/// Copies weights to SRAM ahead of their use, where that saves time and a gap between the allocations has room.
/// Each block of an output reads all its weights again, and flash is often idle during earlier kernels.
class prefetcher {
  public:
    /// `placed` gets the copies, which stay below `limit`.
    constexpr prefetcher(const system& in, list<plan::buffer>& buffers, list<plan::allocation>& placed,
                         plan::region where, i64 limit)
        : system_(in), buffers_(buffers), placed_(placed), where_(where), limit_(limit), time_(in) {}

    constexpr list<operation> run(const list<timed_operation>& kernels) {
        survey(kernels);
        stream_.reserve(kernels.size() + uses_.size());
        for (int n = 0; n < kernels.size(); ++n) {
            operation op = kernels[n].op;
            const int own = kernels_[n].use;
            const bool loads_table = op.table.exists() && !tables_.contains(op.table);
            time_.wait_for_kernels(1);  // a copy may take the memory of the kernel before the last
            // Starting a transfer waits for the one before, which costs nothing if this kernel waits for that anyway.
            while (next_ < uses_.size() &&
                   (uses_[next_].first == n || time_.slack() >= (loads_table ? duration(uses_[next_]) : 0)) &&
                   decide(kernels, n)) {
            }
            if (loads_table) load_table(op, n > 0 && kernels[n - 1].op.table.exists());
            if (loads_table || (own >= 0 && own == last_copied_ && uses_[own].first == n))
                if (next_ < uses_.size()) decide(kernels, n);

            const bool copied = own >= 0 && uses_[own].copy.exists();
            if (copied && op.weights.exists()) op.weights.copy = uses_[own].copy;
            else if (copied) op.second.at.buffer = uses_[own].copy.buffer;
            if (copied && own == last_copied_) time_.wait_for_transfers(0);
            time_.fetch(usual_command_bytes);
            time_.start_kernel(copied ? kernels_[n].copied : kernels_[n].direct, true);
            stream_.add(op);
        }
        return std::move(stream_);
    }

  private:
    struct kernel {
        int use = -1;
        kernel_cost direct, copied;
        i64 spare_before = 0;  ///< the cycles that all earlier kernels leave of the external port
    };

    /// The kernels that read one set of weights.
    struct weight_use {
        int buffer = 0, bytes = 0;
        int first = 0, last = 0;
        i64 saving = 0;  ///< once they are in SRAM
        address copy{};
    };

    constexpr void survey(const list<timed_operation>& kernels) {
        list<int> use_of(buffers_.size(), -1);
        i64 spare = 0;
        for (const auto& [op, time] : kernels) {
            const sourcing from{op, buffers_, system_};
            kernel k{-1, kernel_model{op, from.direct, system_}.cost(op.block), {}, spare};
            k.copied = k.direct;
            if (from.buffer >= 0) {
                k.copied = kernel_model{op, from.copied, system_}.cost(op.block);
                if (use_of[from.buffer] < 0)
                    use_of[from.buffer] = uses_.add({from.buffer, from.bytes, kernels_.size()});
                weight_use& use = uses_[k.use = use_of[from.buffer]];
                use.last = kernels_.size(), use.saving += k.direct.cycles() - k.copied.cycles();
            }
            spare += max(k.copied.cycles() - k.copied.bus[external_port] - usual_command_bytes, 0);
            kernels_.add(k);
        }
    }

    /// Whether a copy that starts before kernel `n` delays its first reader by less than it saves. One that is
    /// hidden also frees the port for later copies.
    constexpr bool gains(const weight_use& use, int n) const {
        const i64 hidden = time_.slack() + kernels_[use.first].spare_before - kernels_[n].spare_before;
        return clamp(duration(use) - hidden, 0, duration(use)) < max(use.saving, 1) && use.saving >= 0;
    }

    constexpr i64 duration(const weight_use& use) const {
        return system_.cycles_for(use.bytes, external_port) + system_.timings.external.latency;
    }

    /// Copies the next constant before kernel `n`, or gives it up. False if it has to wait for room.
    constexpr bool decide(const list<timed_operation>& kernels, int n) {
        weight_use& use = uses_[next_];
        if (gains(use, n)) {
            plan::allocation copy{-1, use.bytes, {kernels[max(n - 1, 0)].time, kernels[use.last].time}};
            copy.offset = plan::lowest_gap(placed_, copy, placed_.size());
            if (copy.offset + use.bytes > limit_ && use.first == n && use.saving > duration(use)) {
                // It gains even if it has to wait for the memory of the kernel before.
                copy.live.first = kernels[n].time;
                copy.offset = plan::lowest_gap(placed_, copy, placed_.size());
                if (copy.offset + use.bytes <= limit_) time_.wait_for_kernels(0);
            }
            if (copy.offset + use.bytes <= limit_) {
                use.copy = {copy.buffer = buffers_.add({where_, use.bytes, {}, static_cast<int>(copy.offset)})};
                placed_.add(copy);
                stream_.add({.what = code::dma_start,
                             .input = {.at = {use.buffer}},
                             .output = {.at = use.copy},
                             .transfer_bytes = use.bytes});
                time_.start_transfer(use.bytes, external_port, true);
                last_copied_ = next_;
            } else if (use.first > n) {
                return false;
            }
        }
        return ++next_, true;
    }

    /// A kernel's table must not queue behind a copy for a later one.
    constexpr void load_table(const operation& op, bool in_use) {
        stream_.add({.what = code::dma_start, .output = op.output, .table = op.table});
        if (in_use) time_.wait_for_kernels(0);
        time_.start_transfer(op.table_bytes(), external_port, false);
        time_.wait_for_transfers(0);
        if (tables_.size() * op.table_bytes() >= table_banks * bank_bytes) tables_.clear();
        tables_.add(op.table);
    }

    const system& system_;
    list<plan::buffer>& buffers_;
    list<plan::allocation>& placed_;
    plan::region where_;
    i64 limit_;
    timeline time_;
    list<kernel> kernels_;
    list<weight_use> uses_;
    int next_ = 0, last_copied_ = -1;  ///< among the uses
    list<address> tables_;             ///< those that are likely to be loaded
    list<operation> stream_;
};

}  // namespace npuq::ethosu

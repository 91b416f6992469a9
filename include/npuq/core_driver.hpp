#pragma once

#include <npuq/base/cache.hpp>
#include <npuq/base/device.hpp>
#include <npuq/ethosu/registers.hpp>
#include <npuq/front/target.hpp>

#include <ethosu_driver.h>

namespace npuq {

/// A device that runs jobs through Arm's core driver, which the application has started with `ethosu_init`.
template <npu_target Target, data_cache Cache = native_cache>
class core_driver {
  public:
    constexpr explicit core_driver(ethosu_driver& driver) : driver_(&driver) {}

    /// A job that has been handed over. The driver reads its addresses until it ends, so it cannot move.
    class [[nodiscard]] running {
      public:
        running(const running&) = delete;
        running& operator=(const running&) = delete;
        ~running() { static_cast<void>(wait()); }

        /// Whether `wait` would return at once.
        bool done() const {
            if (pending_ && owner_.driver_->job.state == ETHOSU_JOB_RUNNING) return false;
            if (pending_) owner_.note_end();
            return true;
        }

        /// Sleeps on the driver's semaphore until the job ends. The results may be read after that.
        status wait() {
            if (!std::exchange(pending_, false)) return result_;

            if (ethosu_wait(owner_.driver_, true) != 0) result_ = status::failure(owner_.cause_);
            Cache::invalidate(region(ethosu::arena_region)), Cache::invalidate(region(ethosu::state_region));
            return result_;
        }

      private:
        friend core_driver;

        running(core_driver& owner, const job& work) : owner_(owner) {
            if (owner.driver_->job.state != ETHOSU_JOB_IDLE) {
                result_ = status::failure("the NPU is busy");
                return;
            }
            ethosu_driver* const driver = owner.driver_;
            const int count = work.region_count();
            auto together = reinterpret_cast<std::uintptr_t>(work.payload.data());
            for (int i = 0; i < count; ++i) {
                bases_[i] = reinterpret_cast<std::uintptr_t>(work.region(i).data()), sizes_[i] = work.region(i).size();
                if (i == ethosu::fast_region && driver->fast_memory != 0) bases_[i] = driver->fast_memory;
                together |= static_cast<std::uintptr_t>(bases_[i]);
            }
            if (together % 16 != 0) result_ = status::failure("a buffer is not aligned to 16 bytes");
            else if (driver->fast_memory != 0 && work.fast_memory.size() > driver->fast_memory_size)
                result_ = status::failure("the fast memory is too small");
            if (!result_) return;
            if (work.new_constants) Cache::clean(work.payload);
            for (int i = work.new_constants ? 0 : 1; i < count; ++i) Cache::clean(region(i));
            owner.cause_ = "the NPU failed or timed out", owner.position_ = work.payload.data();
            pending_ = ethosu_invoke_async(driver, work.payload.data(), static_cast<int>(work.payload.size()), bases_,
                                           sizes_, count, nullptr) == 0;
            if (!pending_ && (result_ = owner.check())) result_ = status::failure("the driver refused the job");
        }

        std::span<const std::byte> region(int index) const {
            const auto address = static_cast<std::uintptr_t>(bases_[index]);
            return {reinterpret_cast<const std::byte*>(address), sizes_[index]};  // NOLINT(*-int-to-ptr)
        }

        core_driver& owner_;
        std::uint64_t bases_[job::most_regions];
        std::size_t sizes_[job::most_regions];
        status result_;
        bool pending_ = false;
    };

    running start(const job& work) { return running{*this, work}; }
    status invoke(const job& work) { return start(work).wait(); }

    /// Whether the hardware is the target. The driver refuses every job if it is not.
    status check() const {
        constexpr ethosu::hardware npu = ethosu::configurations[Target::npu];
        constexpr u32 product_of_u55 = 4;
        ethosu_hw_info found;
        ethosu_get_hw_info(driver_, &found);
        if (found.cfg.macs_per_cc == (npu.configuration_word() & 15) &&
            (found.version.product_major == product_of_u55) == (npu.product == 0))
            return {};
        return status::failure("the NPU is not the model's target");
    }

    /// The driver resets the NPU before it reports a fault. Call this from its hook `ethosu_inference_end`, and a
    /// failure names its cause. A job that is seen to be `done` needs no hook.
    void note_end() {
        const auto* const registers = reinterpret_cast<const volatile u32*>(driver_->dev.reg);
        const u32 state = registers[1];
        cause_ = driver_->job.result == ETHOSU_JOB_RESULT_TIMEOUT ? "the NPU timed out"
                 : (state & 1U << 2) != 0 ? "the NPU had a bus fault: it may not reach this memory"
                 : (state & 1U << 4) != 0 ? "the NPU could not parse a command"
                 : (state & 1U << 7) != 0 ? "the NPU could not decode the weights"
                 : (state & 1U << 8) != 0 ? "the NPU had an ECC fault"
                                          : "the NPU stopped early";
        position_ =
            static_cast<const std::byte*>(driver_->job.custom_data_ptr) + ethosu::payload::header_bytes + registers[6];
    }

    /// How far the last job had read its commands, as `note_end` found it. A model's `operator_at` takes this.
    const std::byte* position() const { return position_; }

  private:
    ethosu_driver* driver_;
    const char* cause_ = nullptr;
    const std::byte* position_ = nullptr;
};

}  // namespace npuq

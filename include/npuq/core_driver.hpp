#pragma once

#include <npuq/backends/ethosu/driver_faults.hpp>
#include <npuq/backends/ethosu/driver_regions.hpp>
#include <npuq/front/target.hpp>

#include <ethosu_driver.h>

#include <utility>

namespace npuq {

/// Sees the NPU while a job holds it: just before the job is handed over, and after it has ended or been refused.
template <class T>
concept job_monitor = requires(T monitor, ethosu_driver& npu) {
    monitor.before_job(npu);
    monitor.after_job(npu, /*succeeded=*/true);
};

struct no_monitor {
    [[gnu::always_inline]] static void before_job(ethosu_driver& /*npu*/) {}
    [[gnu::always_inline]] static void after_job(ethosu_driver& /*npu*/, bool /*succeeded*/) {}
};

/// A device that runs jobs through Arm's core driver, 22.05 or later, which the application has started with
/// `ethosu_init`. Each job reserves the NPU, and releases it when it has been waited for. Tasks may share one device.
template <npu_target Target, data_cache Cache = native_cache, job_monitor Monitor = no_monitor>
class core_driver : public Monitor {
  public:
    /// Each job waits its turn for whichever NPU is free.
    constexpr core_driver() = default;

    /// Each job runs on this NPU. It does not wait: if the NPU is taken, the job is refused.
    constexpr explicit core_driver(ethosu_driver& named) : named_(&named), reserve_named_(reserve_if_free) {}

    /// A job that has been handed over. The driver reads its addresses until it ends, so it cannot move.
    class [[nodiscard]] running {
      public:
        running(const running&) = delete;
        running& operator=(const running&) = delete;
        ~running() { static_cast<void>(wait()); }

        /// Whether `wait` would return at once. On an NPU that hangs, it stays false until `cancel`.
        bool done() const {
            if (npu_ == nullptr) return true;
            if (npu_->job.state == ETHOSU_JOB_RUNNING) return false;
            owner_.note_end(*npu_);
            return true;
        }

        /// Sleeps on the driver's semaphore until the job ends. The results may be read after that.
        status wait() {
            if (npu_ != nullptr) result_ = owner_.finish(*std::exchange(npu_, nullptr), table_);
            return result_;
        }

        /// Calls `expired` until the job ends, and cancels the job if it returns true. It may do other work, or sleep.
        template <std::predicate Deadline>
        status wait(Deadline&& expired) {
            while (!done())
                if (expired()) return stop("the NPU timed out");
            return wait();
        }

        /// Stops the NPU and frees it for the next job. A job that has ended already keeps its result.
        status cancel() { return stop("the job was cancelled"); }

      private:
        friend core_driver;

        running(core_driver& owner, const job& work) : owner_(owner), result_(owner.begin(work, table_, npu_)) {}

        /// `ethosu_release_driver` would stop the job too, but older drivers then leave their semaphore given, so that
        /// the next job seems to end at once. So this ends the job as a fault does: with the interrupt handler.
        status stop(const char* reason) {
            if (done()) return wait();
            owner_.note_end(*npu_);
            static_cast<void>(ethosu_soft_reset(npu_));
            if (npu_->job.state == ETHOSU_JOB_RUNNING) ethosu_irq_handler(npu_);
            owner_.watched_ = nullptr;  // The reset has cleared the registers, so the hook must not read them.
            static_cast<void>(wait());
            result_ = status::failure(reason);
            return result_;
        }

        core_driver& owner_;
        ethosu::region_table table_;
        ethosu_driver* npu_ = nullptr;  ///< null unless the job has started and has not been waited for
        status result_;
    };

    /// Returns when the job has started or has been refused. A task must wait for one job before it starts the next.
    running start(const job& work) { return running{*this, work}; }

    status invoke(const job& work) {
        ethosu::region_table table;
        ethosu_driver* npu = nullptr;
        const status result = begin(work, table, npu);
        return result ? finish(*npu, table) : result;
    }

    /// Whether the hardware is the target. The driver refuses every job if it is not.
    status check() const {
        if (named_ != nullptr) return compare_hardware(*named_);
        ethosu_driver* const npu = ethosu_reserve_driver();
        if (npu == nullptr) return ethosu::no_driver;
        const status result = compare_hardware(*npu);
        ethosu_release_driver(npu);
        return result;
    }

    /// The driver resets the NPU before it reports a fault. Call this from its hook `ethosu_inference_end`, and a
    /// failure names its cause. It ignores the jobs of other users. A job that is seen to be `done` needs no hook.
    void note_end() {
        if (const ethosu_driver* const npu = watched_) note_end(*npu);
    }

    /// How far the last job had read its commands when it failed. A model's `operator_at` takes this.
    const std::byte* position() const { return position_; }

  private:
    /// Reserves an NPU and starts the job. It sets `started_on` if it succeeds, and otherwise holds nothing.
    status begin(const job& work, ethosu::region_table& table, ethosu_driver*& started_on) {
        if (const status result = table.prepare<Cache>(work); !result) return result;
        ethosu_driver* npu = named_;
        if (npu == nullptr) npu = ethosu_reserve_driver();
        else if (const status result = reserve_named_(*npu); !result) return result;
        if (npu == nullptr) return ethosu::no_driver;

        if (const status result = hand_over(work, table, *npu); !result) {
            ethosu_release_driver(npu);
            return result;
        }
        watched_ = npu;
        cause_ = "the NPU failed or timed out";
        position_ = work.payload.data();
        started_on = npu;
        return {};
    }

    status hand_over(const job& work, ethosu::region_table& table, ethosu_driver& npu) {
        if (npu.job.state != ETHOSU_JOB_IDLE) return status::not_started("the NPU is busy: all users must reserve it");
        if (npu.fast_memory != 0) {
            if (work.fast_memory.size() > npu.fast_memory_size)
                return status::not_started("the fast memory is too small: give ethosu_init more");
            table.bases[ethosu::fast_region] = npu.fast_memory;
            Cache::clean(table.region(ethosu::fast_region));
        }
        Monitor::before_job(npu);
        // Unlike ethosu_invoke_v3, this tells a refusal from a fault, and lets the table change between the hooks.
        if (ethosu_invoke_async(&npu, work.payload.data(), static_cast<int>(work.payload.size()), table.bases,
                                table.sizes, table.count, nullptr) == 0)
            return {};
        Monitor::after_job(npu, /*succeeded=*/false);
        const status hardware = compare_hardware(npu);
        return hardware ? status::not_started("the driver refused the job: see its log") : hardware;
    }

    status finish(ethosu_driver& npu, ethosu::region_table& table) {
        table.keep_only_results();
        const status result = ethosu_wait(&npu, true) == 0 ? status{} : status::failure(cause_);
        watched_ = nullptr;
        Monitor::after_job(npu, static_cast<bool>(result));
        ethosu_release_driver(&npu);
        table.invalidate_results<Cache>();
        return result;
    }

    /// The driver hands out its first free NPU, so this holds any others until it gets the one that it wants.
    static status reserve_if_free(ethosu_driver& wanted) {
        if (wanted.reserved || wanted.job.state != ETHOSU_JOB_IDLE)
            return status::not_started("the NPU is busy: to wait for it, construct core_driver with no argument");
        ethosu_driver* const given = ethosu_reserve_driver();
        if (given == nullptr) return ethosu::no_driver;
        if (given == &wanted) return {};
        const status result = reserve_if_free(wanted);
        ethosu_release_driver(given);
        return result;
    }

    [[gnu::always_inline]] static status compare_hardware(ethosu_driver& npu) {
        constexpr auto target = ethosu::configuration_of<Target::npu>();
        constexpr u32 log2_macs = target.configuration_word() & 15;
        constexpr u32 product_of_u55 = 4, architecture_of_u85 = 2;
        ethosu_hw_info found;
        ethosu_get_hw_info(&npu, &found);
        constexpr int product = target.product;
        constexpr bool is_u85 = ethosu::is_u85(Target::npu), is_u55 = product == 0;
        if (found.cfg.macs_per_cc == log2_macs && (found.version.arch_major_rev == architecture_of_u85) == is_u85 &&
            (is_u85 || (found.version.product_major == product_of_u55) == is_u55))
            return {};
        return status::not_started("the target must be this chip's NPU");
    }

    void note_end(const ethosu_driver& npu) {
        const volatile ethosu::control_registers& registers = ethosu::registers_of(npu.dev);
        // Only the interrupt ends a job, so one that is still running has been given up.
        cause_ = npu.job.state == ETHOSU_JOB_RUNNING ? "the NPU timed out" : ethosu::cause_of_fault(registers.status);
        position_ = static_cast<const std::byte*>(npu.job.custom_data_ptr) + ethosu::payload::header_bytes +
                    registers.stream_bytes_read;
    }

    ethosu_driver* named_ = nullptr;
    /// This is a pointer so that firmware which names no NPU does not link the function.
    status (*reserve_named_)(ethosu_driver&) = nullptr;
    // Only the task that holds the reservation writes these three.
    const ethosu_driver* watched_ = nullptr;  ///< the NPU that is running a job of this device
    const char* cause_ = nullptr;
    const std::byte* position_ = nullptr;
};

}  // namespace npuq

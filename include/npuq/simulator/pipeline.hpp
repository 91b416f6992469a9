#pragma once

#include <npuq/simulator/broadcast.hpp>
#include <npuq/simulator/geometry.hpp>

#include <deque>
#include <optional>
#include <utility>

namespace npuq::simulation {

/// The memory that one kernel or DMA touches.
struct accesses {
    int offset = 0;  ///< of its command
    footprint reads{}, writes{};

    bool conflicts(const accesses& other) const {
        return writes.meets(other.reads) || writes.meets(other.writes) || reads.meets(other.writes);
    }
};

/// Kernels and DMAs that may still be running. The simulator runs each to its end at once, which is right only
/// if the stream's waits rule out every conflict between them.
class in_flight {
  public:
    explicit in_flight(int max_dmas) : max_dmas_(max_dmas) {}

    void start_kernel(accesses next) {
        refuse_conflict(next, dmas_, "DMA_WAIT");
        kernels_.push_back(std::move(next));
        wait_for_kernels(ethosu::kernels_in_flight);
    }

    /// Adds the next operation of a chain to the kernel that started last.
    void extend_kernel(const accesses& next) {
        refuse_conflict(next, dmas_, "DMA_WAIT");
        if (kernels_.empty()) kernels_.push_back({.offset = next.offset});
        kernels_.back().reads.add(next.reads);
        kernels_.back().writes.add(next.writes);
    }

    void start_dma(accesses next) {
        refuse_conflict(next, kernels_, "KERNEL_WAIT");
        refuse_conflict(next, dmas_, "DMA_WAIT");
        dmas_.push_back(std::move(next));
        wait_for_dmas(max_dmas_);
    }

    void wait_for_kernels(int remaining) { keep_last(kernels_, remaining); }
    void wait_for_dmas(int remaining) { keep_last(dmas_, remaining); }
    bool kernel_running() const { return !kernels_.empty(); }

  private:
    static void keep_last(std::deque<accesses>& running, int count) {
        while (std::ssize(running) > count) running.pop_front();
    }

    static void refuse_conflict(const accesses& next, const std::deque<accesses>& running, const char* wait) {
        for (const accesses& other : running)
            expect(!next.conflicts(other), hazard::waits, "it shares memory with the command at byte ", other.offset,
                   ", which may still be running: a ", wait, " is missing or too loose");
    }

    int max_dmas_;
    std::deque<accesses> kernels_, dmas_;
};

/// Blocks go along the depth first, then the width, then the height. An index outside the OFM gives an empty box.
inline box ofm_block(const kernel_geometry& k, i64 index) {
    const volume counts = k.block_counts();
    if (index < 0 || index >= counts.elements()) return {.end = {0, 0, 0}};
    const volume at{static_cast<int>(index / counts.depth / counts.width) * k.block.height,
                    static_cast<int>(index / counts.depth % counts.width) * k.block.width,
                    static_cast<int>(index % counts.depth) * k.block.depth};
    const volume& shape = k.ofm.shape;
    return {at,
            {min(at.height + k.block.height, shape.height), min(at.width + k.block.width, shape.width),
             min(at.depth + k.block.depth, shape.depth)}};
}

/// A job is one OFM block, or for a block that sums over the IFM's depth one slice of that.
struct job_area {
    box ofm, ifm;

    bool exists() const { return ofm.end.depth > 0; }
};

/// `slice` is the depth of a slice, or 0 if each OFM channel comes from the same IFM channel.
inline job_area area_of_job(const kernel_geometry& k, int index, int slice) {
    const int slices = slice == 0 ? 1 : divide_up(k.ifm.shape.depth, slice);
    const box out = ofm_block(k, index / slices);
    const int factor = k.upscale_factor();
    box in{{(out.begin.height * k.rows.stride - k.rows.pad_before) / factor,
            (out.begin.width * k.columns.stride - k.columns.pad_before) / factor, out.begin.depth},
           {divide_up(k.rows.span(out.end.height) - k.rows.pad_before, factor),
            divide_up(k.columns.span(out.end.width) - k.columns.pad_before, factor), out.end.depth}};
    if (slice != 0) {
        in.begin.depth = index % slices * slice;
        in.end.depth = in.begin.depth + slice;
    }
    return {.ofm = out, .ifm = in};
}

/// With BLOCKDEP n, job i of a kernel may start while the last n - i blocks of the one before are unwritten.
/// `add_writes(bytes, block)` adds what that one writes for a block, and `job_reads(i)` is what job i reads.
void check_jobs(const kernel_geometry& before, int allowed, auto add_writes, auto job_reads) {
    for (int job = 0; job < allowed; ++job) {
        footprint unwritten;
        for (int back = 1; back <= allowed - job; ++back)
            add_writes(unwritten, ofm_block(before, before.block_counts().elements() - back));
        expect(!job_reads(job).meets(unwritten), hazard::block_dependency, "with BLOCKDEP ", allowed, " its job ", job,
               " may read what the operation before has not yet written");
    }
}

/// The only overlap of an operation with itself that is known to be safe is exactly in place, where the operation is
/// `pointwise`: each OFM element comes from the same element of the operand. `written` is the OFM's bytes.
inline void check_overlap(feature_map operand, const feature_map& ofm, const footprint& written, bool pointwise) {
    operand.zero_point = ofm.zero_point;
    operand.is_signed = ofm.is_signed;
    expect((pointwise && operand == ofm) || !operand.bytes().meets(written), hazard::block_dependency,
           "its output overlaps its input, and not exactly in place");
}

/// A race is a hazard between commands that may overlap in time. The simulator runs them in program order, so it can
/// go on after one. It does for Vela's streams, since files with such races ship on boards.
class race_policy {
  public:
    explicit race_policy(const job& work) : tolerates_(work.from_vela) {}

    /// Firmware includes this file for the cycle estimate, and Clang refuses `try` there even in an unused template.
    void check(std::invocable auto test) {
#ifdef __cpp_exceptions
        try {
            test();
        } catch (const fault& race) {
            if (!tolerates_) throw;
            if (!race_) race_ = race;
        }
#else
        test();
#endif
    }

    /// The first race that was tolerated since the last call.
    std::optional<fault> take() { return std::exchange(race_, std::nullopt); }

  private:
    [[maybe_unused]] bool tolerates_;
    std::optional<fault> race_;
};

}  // namespace npuq::simulation

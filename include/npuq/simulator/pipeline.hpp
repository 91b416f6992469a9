#pragma once

#include <npuq/simulator/kernel.hpp>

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
    explicit in_flight(const ethosu::hardware& npu) : max_dmas_(npu.dmas_in_flight) {}

    void start_kernel(accesses next) {
        refuse_conflict(next, dmas_, "DMA_WAIT");
        kernels_.push_back(std::move(next));
        wait_for_kernels(ethosu::kernels_in_flight);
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

inline volume block_counts(const kernel& k) {
    const volume& shape = k.ofm.shape;
    return {divide_up(shape.height, k.block.height), divide_up(shape.width, k.block.width),
            divide_up(shape.depth, k.block.depth)};
}

/// Blocks go along the depth first, then the width, then the height. An index outside the OFM gives an empty box.
inline box ofm_block(const kernel& k, i64 index) {
    const volume counts = block_counts(k);
    if (index < 0 || index >= counts.elements()) return {.end = {0, 0, 0}};
    const volume at{static_cast<int>(index / counts.depth / counts.width) * k.block.height,
                    static_cast<int>(index / counts.depth % counts.width) * k.block.width,
                    static_cast<int>(index % counts.depth) * k.block.depth};
    const volume& shape = k.ofm.shape;
    return {at,
            {min(at.height + k.block.height, shape.height), min(at.width + k.block.width, shape.width),
             min(at.depth + k.block.depth, shape.depth)}};
}

/// What job `index` reads. A job is one OFM block, or one slice of the IFM's depth for a block that sums over it.
inline footprint job_reads(const kernel& k, int index) {
    const int slice = k.ifm_block_depth(), slices = k.sums_depth() ? divide_up(k.ifm.shape.depth, slice) : 1;
    const box out = ofm_block(k, index / slices);
    footprint bytes;
    if (out.end.depth == 0) return bytes;
    const int factor = k.upscale_factor();
    box in{{(out.begin.height * k.rows.stride - k.rows.pad_before) / factor,
            (out.begin.width * k.columns.stride - k.columns.pad_before) / factor, out.begin.depth},
           {divide_up(k.rows.span(out.end.height) - k.rows.pad_before, factor),
            divide_up(k.columns.span(out.end.width) - k.columns.pad_before, factor), out.end.depth}};
    if (k.sums_depth()) {
        in.begin.depth = index % slices * slice;
        in.end.depth = in.begin.depth + slice;
    }
    k.ifm.add_to(bytes, in);
    if (k.reads_ifm2) {
        const volume& shape = k.ifm2.shape;
        const volume begin{min(out.begin.height, shape.height - 1), min(out.begin.width, shape.width - 1),
                           min(out.begin.depth, shape.depth - 1)};
        k.ifm2.add_to(bytes, {begin, out.end});
    }
    return bytes;
}

/// With BLOCKDEP n, job i of a kernel may start while the last n - i blocks of the one before are unwritten.
inline void check_block_dependency(const kernel& before, const kernel& next, int allowed, const ethosu::hardware& npu) {
    expect(allowed == 0 || !npu.tables_share_banks() || before.lut_slot < 0 || next.lut_slot >= 0, hazard::lut,
           "it overwrites the table that the operation before still uses: BLOCKDEP must be 0");
    for (int job = 0; job < allowed; ++job) {
        footprint unwritten;
        for (int back = 1; back <= allowed - job; ++back)
            before.ofm.add_to(unwritten, ofm_block(before, block_counts(before).elements() - back));
        expect(!job_reads(next, job).meets(unwritten), hazard::block_dependency, "with BLOCKDEP ", allowed, " its job ",
               job, " may read what the operation before has not yet written");
    }
}

/// The only overlap of an operation with itself that is known to be safe is an elementwise one exactly in place.
inline void check_self_overlap(const kernel& k, const footprint& written) {
    const auto check = [&](feature_map read) {
        read.zero_point = k.ofm.zero_point;
        read.is_signed = k.ofm.is_signed;
        const bool pointwise =
            !k.has_weights() && k.rows.dilated_size * k.columns.dilated_size == 1 && k.upscale_factor() == 1;
        expect((pointwise && read == k.ofm) || !read.bytes().meets(written), hazard::block_dependency,
               "its output overlaps its input, and not exactly in place");
    };
    check(k.ifm);
    if (k.reads_ifm2) check(k.ifm2);
}

}  // namespace npuq::simulation

#pragma once

#include <npuq/backends/ethosu/operation.hpp>
#include <npuq/plan/buffer.hpp>

// Kernels and DMAs run side by side unless a command makes one wait. This finds the waits that a stream needs.
namespace npuq::ethosu {

/// Some bytes of a region, from the first to the last.
struct address_range {
    int region = -1;
    interval bytes;

    constexpr bool meets(const address_range& other) const {
        return region == other.region && region >= 0 && bytes.low <= other.bytes.high && other.bytes.low <= bytes.high;
    }
};

constexpr address_range range_at(const list<plan::buffer>& buffers, int buffer, interval bytes) {
    const plan::buffer& b = buffers[buffer];
    return {static_cast<int>(b.where), {b.offset + bytes.low, b.offset + bytes.high}};
}

constexpr address_range addresses_of(const list<plan::buffer>& buffers, const feature_map& map) {
    return map.exists() ? range_at(buffers, map.at.buffer, map.bytes()) : address_range{};
}

/// What a kernel or a DMA reads and writes. All LUTs count as one place, as they do for Vela's interface.
struct accesses {
    address_range ifm{}, ifm2{}, weights{}, ofm{};
    bool uses_luts = false, writes_luts = false;

    constexpr bool reads(const address_range& range) const {
        return range.meets(ifm) || range.meets(ifm2) || range.meets(weights);
    }

    constexpr bool conflicts(const accesses& other) const {
        return reads(other.ofm) || other.reads(ofm) || ofm.meets(other.ofm) ||
               (writes_luts && (other.uses_luts || other.writes_luts)) || (uses_luts && other.writes_luts);
    }
};

/// The kernels, or the DMAs, that may still be running.
class running {
  public:
    constexpr explicit running(int most) : most_(most) {}

    constexpr void start(const accesses& next) {
        if (started_.size() == most_) started_.erase(0);
        started_.add(next);
    }

    constexpr bool full() const { return started_.size() == most_; }

    /// How many may go on running when `next` starts, or -1 if there is no need to wait. The caller must wait so.
    constexpr int wait_for(const accesses& next) {
        for (int i = started_.size() - 1; i >= 0; --i) {
            if (!started_[i].conflicts(next)) continue;
            started_.erase(0, i + 1);
            return started_.size();
        }
        return -1;
    }

  private:
    int most_;
    list<accesses> started_;
};

/// The row and column at which a block starts. Blocks go along the depth first, then the width, then the height.
constexpr pair_2d block_origin(const operation& op, i64 index) {
    const i64 place = index / divide_up(op.ofm.shape.depth, op.block.depth);
    const int across = divide_up(op.ofm.shape.width, op.block.width);
    return {static_cast<int>(place / across) * op.block.height, static_cast<int>(place % across) * op.block.width};
}

/// What BLOCKDEP depends on, beside the two kernels.
struct job_overlap {
    int largest = 0;         ///< the highest value of the register
    volume ifm_unit{};       ///< a job reads whole multiples of this height and width
    int jobs_per_block = 1;  ///< of the second kernel, at least
};

/// BLOCKDEP for a kernel that reads, coordinate for coordinate, what the one before writes. With a value of n, its job
/// i may start while the last n - i blocks are unwritten. Each job is taken to need every channel, and everything
/// above and left of its far corner, which is on the safe side of both of Vela's implementations.
constexpr int overlap_with_producer(const operation& before, const operation& next, const job_overlap& jobs) {
    const volume& made = before.ofm.shape;
    const i64 blocks = i64{divide_up(made.height, before.block.height)} * divide_up(made.width, before.block.width) *
                       divide_up(made.depth, before.block.depth);
    const int tall = round_up(next.rows.span(next.block.height), jobs.ifm_unit.height);
    const int wide = round_up(next.columns.span(next.block.width), jobs.ifm_unit.width);
    int allowed = static_cast<int>(min(blocks, jobs.largest));
    for (int job = 0; job < allowed; ++job) {
        const pair_2d at = block_origin(next, job / jobs.jobs_per_block);
        for (int back = 0; job + back < allowed; ++back) {
            const pair_2d unwritten = block_origin(before, blocks - 1 - back);
            if (unwritten.height < at.height * next.rows.stride + tall &&
                unwritten.width < at.width * next.columns.stride + wide)
                allowed = job + back;
        }
    }
    return allowed;
}

constexpr int block_dependency(const operation& before, const accesses& of_before, const operation& next,
                               const accesses& of_next, const job_overlap& jobs) {
    const bool first = of_before.ofm.meets(of_next.ifm), second = of_before.ofm.meets(of_next.ifm2);
    if (!first && !second) return jobs.largest;
    if (first && second) return 0;
    const feature_map& read = first ? next.ifm : next.ifm2;
    return read.coincides(before.ofm) && read.shape == next.ifm.shape ? overlap_with_producer(before, next, jobs) : 0;
}

}  // namespace npuq::ethosu

#pragma once

#include <npuq/plan/buffer.hpp>

namespace npuq::schedule {

/// The bytes of SRAM that feature maps and staged copies take, in the order of their beginnings.
///
/// A large model has hundreds of copies waiting at once, and searching among them is most of the scheduler's work. In
/// constant evaluation a linked list does that in a fifth of the time and memory of an array.
class taken_ranges {
  public:
    /// The last kernel of a feature map. Those tend to be followed by others in the same place, so they count as
    /// staying.
    static constexpr int never = plan::lifetime::never;

    struct range {
        i64 begin = 0, end = 0;
        plan::lifetime times{};  ///< of a feature map
        int until = never;       ///< the last kernel of a copy
        range* next = nullptr;
    };

    /// Some bytes that are free. The offset is -1 if there are none.
    struct room {
        i64 offset = -1;
        range* below = nullptr;  ///< one that begins no higher
    };

    /// Nothing is placed above `ceiling`.
    constexpr explicit taken_ranges(i64 ceiling) : ceiling_(ceiling) {
        take({.begin = ceiling, .end = ceiling, .times = {0, never}});
    }

    taken_ranges(const taken_ranges&) = delete;
    taken_ranges& operator=(const taken_ranges&) = delete;

    constexpr ~taken_ranges() {
        while (head_->next != nullptr) drop_after(head_);
        delete head_;
    }

    constexpr void take(const range& taken) { take(taken, head_); }

    /// The search for its place starts at `below`, as `find` gave it.
    static constexpr void take(range taken, range* below) {
        for (range* next = below->next; next != nullptr && next->begin <= taken.begin; next = next->next) below = next;
        taken.next = below->next;
        below->next = new range{taken};
    }

    /// No later search is for an earlier kernel or time, so the searches drop what has ended by then.
    constexpr void forget_before(int kernel, int time) {
        first_kernel_ = kernel;
        first_time_ = time;
    }

    /// Bytes that no feature map takes during `times`, and no copy from the kernel `first` on. They are beside the
    /// neighbour that stays longest, so that what is freed next joins the rest of the gap.
    constexpr room find(int bytes, plan::lifetime times, int first) {
        const i64 ceiling = ceiling_;
        room best;
        range* below = head_;
        i64 best_gap = 0, below_end = 0;
        int best_until = -1, below_until = never;
        for (range *previous = head_, *above = head_->next; above != nullptr; previous = above, above = above->next) {
            const int until = above->until;
            if (until == never ? !above->times.meets(times) : until < first) {
                if (until != never ? until >= first_kernel_ : above->times.last >= first_time_) continue;
                drop_after(previous);
                above = previous;
                continue;
            }
            const i64 begin = above->begin, end = above->end;
            if (begin > ceiling) break;
            if (const i64 gap = begin - below_end; gap >= bytes) {
                const int longer = max(below_until, until);
                if (longer > best_until || (longer == best_until && gap < best_gap)) {
                    best = {below_until >= until ? below_end : begin - bytes, below};
                    best_until = longer;
                    best_gap = gap;
                }
            }
            if (end < below_end) continue;
            below = above;
            below_end = end;
            below_until = until;
        }
        return best;
    }

  private:
    static constexpr void drop_after(range* previous) {
        const range* const dropped = previous->next;
        previous->next = dropped->next;
        delete dropped;
    }

    i64 ceiling_;
    range* head_ = new range;  ///< it stands before the first
    int first_kernel_ = 0, first_time_ = 0;
};

}  // namespace npuq::schedule

#pragma once

#include <npuq/schedule/liveness.hpp>

// A cascade runs adjacent tasks in rounds, and in each round every task computes one stripe. A buffer that only the
// cascade uses then needs just the rows between its writer and its readers, so it becomes a rolling buffer. And the
// cascade's result can move into the rows of its input that it has finished with.
namespace npuq::schedule {

/// How fast the rows of an image get done. Before round k, the first `lead + k * height` are. Rounds before round 0
/// fill the pipeline.
struct progress {
    int lead = 0;
    int height = 0;  ///< of a stripe

    constexpr int done_before(int round, int rows) const {
        return static_cast<int>(clamp(lead + i64{round} * height, 0, rows));
    }
    constexpr int first_round() const { return lead <= 0 ? -lead / height : -divide_up(lead, height); }
};

/// What a cascade does with one buffer. Rows count from where the cascade starts, which may be the bottom.
struct row_use {
    int buffer = 0;
    int row_bytes = 0;
    int rows = 0;     ///< 0 unless every access goes row by row, and all at one speed
    progress needed;  ///< what its next writer has to keep up with
    int oldest = 0;   ///< the first row that round 0 touches
    bool written = false;

    constexpr int rolling_rows() const { return min(needed.lead + needed.height - oldest, rows); }
};

/// How many bytes the start of a result must lie before that of an input, in the cascade's direction, so that it
/// never overwrites a row that is still needed. The gap is widest when the input's first row is dropped, or when
/// the result is complete.
constexpr i64 safe_distance(const row_use& in, const row_use& out) {
    const progress dropped{in.oldest, in.needed.height};
    const int rounds = divide_up(max(out.rows - out.needed.lead, 0), out.needed.height);
    i64 widest = 0;
    for (const int round : {dropped.first_round(), dropped.first_round() + 1, rounds - 2, rounds - 1})
        widest = max(widest, i64{out.needed.done_before(round + 1, out.rows)} * out.row_bytes -
                                 i64{dropped.done_before(round, in.rows)} * in.row_bytes);
    return widest;
}

/// It is built from its last task to its first, since each task must deliver what the later ones need.
class cascade {
  public:
    /// The last task computes `height` rows in each round.
    constexpr cascade(int height, bool upwards) : height_(height), upwards_(upwards) {}

    /// Puts a task before the others. False if it cannot join, and then the cascade is of no more use.
    constexpr bool prepend(const footprint& task) {
        const int rows = task.rows.output;
        if (members_.empty()) {
            result_rows_ = rows;
            backend_ = task.backend;
        }
        if (!task.takes_stripes || task.backend != backend_) return false;
        const int known = find(task.output.buffer);
        if (known < 0 && rows != result_rows_) return false;
        const progress own = known < 0 ? progress{0, height_} : uses_[known].needed;
        row_use& out = note(task.output, own, own.lead);
        if (out.rows != rows) out.rows = 0;
        if (known >= 0 && out.rows == 0) return false;
        out.written = true;
        members_.add({own, rows});
        return read(task, task.inputs[0], own) && read(task, task.inputs[1], own);
    }

    constexpr const list<row_use>& uses() const { return uses_; }
    constexpr const row_use& use_of(int buffer) const { return uses_[find(buffer)]; }

    /// Drops the use of a buffer that no earlier task touches, which makes a long cascade quicker to extend.
    constexpr void forget(int buffer) { uses_.erase(find(buffer)); }

    /// Of the task that many places before the last.
    constexpr int stripe_height(int back) const { return members_[back].pace.height; }

    /// Calls `visit(position of a task, first row, rows)` for each stripe, in the order that they run.
    constexpr void for_each_stripe(auto visit) const {
        int round = 0;
        for (const member& m : members_) round = min(round, m.pace.first_round());
        for (bool more = true; more; ++round) {
            more = false;
            for (int i = 0; i < members_.size(); ++i) {
                const auto& [pace, rows] = members_[members_.size() - 1 - i];
                const int begin = pace.done_before(round, rows), end = pace.done_before(round + 1, rows);
                if (end > begin) visit(i, upwards_ ? rows - end : begin, end - begin);
                more = more || end < rows;
            }
        }
    }

  private:
    struct member {
        progress pace;
        int rows = 0;
    };

    constexpr int find(int buffer) const {
        for (int i = uses_.size() - 1; i >= 0; --i)
            if (uses_[i].buffer == buffer) return i;
        return -1;
    }

    constexpr row_use& note(const plan::access& image, progress needed, int oldest) {
        const int known = find(image.buffer);
        if (known < 0) return uses_[uses_.add({image.buffer, image.row_bytes, image.rows, needed, oldest})];
        row_use& use = uses_[known];
        if (use.rows != image.rows || use.needed.height != needed.height) use.rows = 0;
        use.needed.lead = max(use.needed.lead, needed.lead);
        use.oldest = min(use.oldest, oldest);
        return use;
    }

    /// What this task or a later one writes can be read only in the very rows that this one writes.
    constexpr bool read(const footprint& task, const plan::access& image, progress own) {
        if (image.buffer < 0) return true;
        const window_axis& y = task.rows;
        const int padding = upwards_ ? y.span(y.output) - y.before - image.rows : y.before;
        const row_use& use =
            note(image, {y.span(own.lead) - padding, own.height * y.stride}, own.lead * y.stride - padding);
        const bool row_for_row = image.buffer == task.output.buffer && y.span(2) == 2 && y.input == y.output;
        return !use.written || (use.rows > 0 && row_for_row);
    }

    int height_, result_rows_ = 0, backend_ = 0;
    bool upwards_;
    list<row_use> uses_;
    list<member> members_;  ///< the last first
};

}  // namespace npuq::schedule

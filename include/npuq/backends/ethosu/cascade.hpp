#pragma once

#include <npuq/backends/ethosu/operation.hpp>

// A cascade runs adjacent operations in turns, each on a stripe of rows. A buffer that only the cascade uses then needs
// just a ring of rows, and its result can move into the rows of its input that it has finished with.
namespace npuq::ethosu {

/// After turn k, the first `lead + k * step` rows are done. Turns before turn 0 fill the pipeline.
struct pace {
    int lead = 0, step = 0;

    constexpr int done(int turn, int rows) const { return static_cast<int>(clamp(lead + i64{turn} * step, 0, rows)); }
    constexpr int first_turn() const { return lead <= 0 ? -lead / step : -divide_up(lead, step); }
};

/// A padded average divides in another way than its stripes without padding would.
constexpr bool has_stripes(const operation& op) {
    return op.output.shape.height > 1 && op.upscale == upscale_mode::none && op.rows.before >= 0 &&
           max(op.rows.before, op.rows.after()) < op.rows.dilated_size() &&
           !(op.is(pooling_mode::average) && op.rows.padded());
}

/// The operation for some rows of its output.
constexpr operation stripe_of(operation op, int first, int count) {
    const int top = first * op.rows.stride - op.rows.before, begin = max(top, 0),
              end = min(top + op.rows.span(count), op.rows.input);
    if (op.second.exists() && op.second.shape.height > 1) op.second = op.second.rows(first, count);
    op.input = op.input.rows(begin, end - begin), op.output = op.output.rows(first, count);
    op.rows.input = end - begin, op.rows.output = count, op.rows.before = begin - top;
    return op;
}

/// The stripe that stands for all of that height, when their block is chosen or their cost estimated.
constexpr operation middle_stripe(const operation& op, int rows) {
    return stripe_of(op, (op.output.shape.height - rows) / 2, rows);
}

/// What a cascade does with one buffer. Rows count from where the cascade starts, which may be the bottom.
struct row_use {
    int buffer = 0;
    int row_bytes = 0, rows = 0;  ///< 0 unless every access goes row by row at one pace
    pace needed;                  ///< what its next writer has to keep up with
    int oldest = 0;               ///< the first row that turn 0 touches
    bool written = false;

    constexpr int ring_rows() const { return min(needed.lead + needed.step - oldest, rows); }
};

/// How many bytes the start of a result must lie before that of an input, in the cascade's direction, so that it
/// never overwrites a row that is still needed. The gap is widest when the input's first row is dropped, or when
/// the result is complete.
constexpr i64 distance(const row_use& in, const row_use& out) {
    const pace dropped{in.oldest, in.needed.step};
    const int last = divide_up(max(out.rows - out.needed.lead, 0), out.needed.step);
    i64 most = 0;
    for (const int turn : {dropped.first_turn(), dropped.first_turn() + 1, last - 2, last - 1})
        most = max(most, i64{out.needed.done(turn + 1, out.rows)} * out.row_bytes -
                             i64{dropped.done(turn, in.rows)} * in.row_bytes);
    return most;
}

class cascade {
  public:
    /// The last operation makes `step` rows in each turn.
    constexpr cascade(const list<plan::buffer>& buffers, int step, bool upwards)
        : buffers_(buffers), step_(step), upwards_(upwards) {}

    /// Puts an operation before the others. False if it cannot join, and then the cascade is of no more use.
    constexpr bool prepend(const operation& op) {
        const int height = op.output.shape.height;
        if (paces_.empty()) height_ = height;
        const int known = find(op.output.at.buffer);
        if (!has_stripes(op) || (known < 0 && height != height_)) return false;
        const pace own = known < 0 ? pace{0, step_} : uses_[known].needed;
        row_use& out = note(op.output, own, own.lead);
        if (out.rows != height) out.rows = 0;
        if (known >= 0 && out.rows == 0) return false;
        out.written = true;
        paces_.add(own);
        return read(op, op.input, own) && (!op.second.exists() || read(op, op.second, own));
    }

    constexpr const list<row_use>& uses() const { return uses_; }

    /// Of the operation that many places before the last.
    constexpr pace pace_of(int back) const { return paces_[back]; }

    /// Calls `visit(operation, first row, rows)` in the order of the turns. The operations are those that were
    /// prepended.
    constexpr void for_each_stripe(const list<operation>& operations, auto visit) const {
        int turn = 0;
        for (const pace p : paces_) turn = min(turn, p.first_turn());
        for (bool more = true; more; ++turn) {
            more = false;
            for (int i = 0; i < operations.size(); ++i) {
                const pace p = paces_[operations.size() - 1 - i];
                const int rows = operations[i].output.shape.height, begin = p.done(turn, rows),
                          end = p.done(turn + 1, rows);
                if (end > begin) visit(i, upwards_ ? rows - end : begin, end - begin);
                more = more || end < rows;
            }
        }
    }

  private:
    constexpr int find(int buffer) const {
        for (int i = uses_.size() - 1; i >= 0; --i)
            if (uses_[i].buffer == buffer) return i;
        return -1;
    }

    /// 0 unless each row of the map lies in the row of that number of its buffer.
    constexpr int rows_under(const feature_map& map) const {
        const interval first = map.rows(0, 1).bytes();
        const int bytes = buffers_[map.at.buffer].bytes;
        return map.shape.height > 1 && first.low >= 0 && first.high < map.stride_y && bytes % map.stride_y == 0
                   ? bytes / map.stride_y
                   : 0;
    }

    constexpr row_use& note(const feature_map& map, pace needed, int oldest) {
        const int known = find(map.at.buffer), rows = rows_under(map);
        if (known < 0) return uses_[uses_.add({map.at.buffer, map.stride_y, rows, needed, oldest})];
        row_use& use = uses_[known];
        if (use.rows != rows || use.needed.step != needed.step) use.rows = 0;
        use.needed.lead = max(use.needed.lead, needed.lead), use.oldest = min(use.oldest, oldest);
        return use;
    }

    /// What this operation or a later one writes can be read only in the very rows that this one writes.
    constexpr bool read(const operation& op, const feature_map& map, pace own) {
        const window_axis& y = op.rows;
        const int before = upwards_ ? y.span(y.output) - y.before - rows_under(map) : y.before;
        const row_use& use = note(map, {y.span(own.lead) - before, own.step * y.stride}, own.lead * y.stride - before);
        const bool same_rows = map.at.buffer == op.output.at.buffer && y.span(2) == 2 && map.shape == op.output.shape;
        return !use.written || (use.rows > 0 && same_rows);
    }

    const list<plan::buffer>& buffers_;
    int step_, height_ = 0;
    bool upwards_;
    list<row_use> uses_;
    list<pace> paces_;
};

/// The same map in a buffer that holds each row at its number modulo `ring_rows`.
constexpr feature_map in_rolling_buffer(feature_map map, int ring_rows) {
    const int first = map.at.offset / map.stride_y % ring_rows;
    map.at.offset = first * map.stride_y + map.at.offset % map.stride_y;
    if (first + map.shape.height > ring_rows) map.ring_rows = ring_rows;
    return map;
}

}  // namespace npuq::ethosu

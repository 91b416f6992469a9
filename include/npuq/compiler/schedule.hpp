#pragma once

#include <npuq/backends/ethosu/bricks.hpp>
#include <npuq/compiler/activations.hpp>
#include <npuq/compiler/grouping.hpp>
#include <npuq/compiler/in_place.hpp>

namespace npuq::compiler {

/// Groups whose buffers have their places in the arena.
struct layout {
    list<group> groups;
    list<plan::allocation> allocations;
    list<int> ring_rows;  ///< of each buffer; 0 for a whole one
    i64 bytes = 0;
};

struct scheduled_step {
    plan::step step;
    list<ethosu::timed_operation> kernels;
};

/// Decides the order of the work, and the place of every buffer in the arena.
class scheduler {
  public:
    constexpr scheduler(sequence model, const settings& target)
        : s_(std::move(model)), target_(target), system_(target.system()) {
        s_.survey(target.options.keep_inputs);
        work_in_place(s_);
        fuse_activations(s_, system_.npu);
        s_.survey(target.options.keep_inputs);
    }

    /// The best layout within `limit` bytes that it finds, or else its smallest, which does not depend on the limit.
    constexpr void arrange(i64 limit) {
        const bool for_speed = target_.options.optimise == goal::speed;
        ethosu::brick_chooser{s_.draft.buffers, s_.shared}.run(s_.operations,
                                                               for_speed && limit == limits::arena_bytes);
        for (int time = 0; time < s_.slots.size(); ++time)
            if (s_.on_npu(time)) choose_block(s_.at(time), false);
        grouper groups{s_, system_};
        layout_ = lay_out(groups.whole());
        if ((s_.operations.empty() && s_.stand_ins.empty()) ||
            (for_speed &&
             (layout_.bytes + (s_.operations.empty() ? 0 : room_for_weights) <= limit || try_fastest(groups, limit))))
            return;

        groups.survey(0);
        const i64 lowest = groups.least_bytes();
        layout_.groups = groups.whole();  // now with their cycles
        for (const i64 aim :
             {lowest + lowest / 4, lowest + lowest / 8, lowest + lowest / 16, lowest + lowest / 32, lowest}) {
            layout next = lay_out(groups.fastest(aim));
            if (layout_.bytes > limit ? next.bytes < layout_.bytes
                                      : !for_speed && next.bytes <= limit && burden(next) < burden(layout_))
                layout_ = std::move(next);
        }
    }

    constexpr const layout& chosen() const { return layout_; }
    constexpr sequence& model() { return s_; }

    /// The steps in the order that they run, and for each the kernels of its stream.
    constexpr list<scheduled_step> steps() const {
        list<scheduled_step> all;
        for (int previous = -1; const group& g : layout_.groups) {
            if (g.first == 0 || g.first + 1 == s_.slots.size()) continue;
            const int step = s_.slots[g.first].step;
            if (std::exchange(previous, step) != step && (g.step == 0 || s_.on_npu(g.first)))
                all.resize(all.size() + 1), all.back().step = s_.step_at(g.first);
            if (!s_.on_npu(g.first) && g.step > 0) add_cpu_stripes(g, all);
            else if (g.step > 0) add_stripes(g, all.back().kernels);
            else if (s_.on_npu(g.first)) all.back().kernels.add({s_.at(g.first), g.first});
        }
        return all;
    }

    /// How far up the copies of weights may go in the memory that they go to, when the arena may have `room` bytes.
    constexpr i64 ceiling_for_copies(i64 room) const {
        const bool for_speed = target_.options.optimise == goal::speed;
        if (target_.has_fast_memory()) return for_speed ? min(4 * room_for_weights, target_.options.sram_limit) : 0;
        if (!for_speed) return layout_.bytes;
        return room < limits::arena_bytes ? room
                                          : layout_.bytes + min(layout_.bytes * 3 / 8, layout_.bytes / 16 + 6144);
    }

  private:
    /// With so much to spare, cascades would gain nothing for the copies of weights.
    static constexpr int room_for_weights = 16 * 1024;
    /// Placement can need more than the groups that it places, so each try aims that much lower.
    constexpr bool try_fastest(grouper& groups, i64 limit) {
        groups.survey(limit);
        for (i64 aim = limit, lowest = groups.least_bytes(), tries = 0; aim >= lowest && tries < 4; ++tries) {
            layout next = lay_out(groups.fastest(aim));
            if (next.bytes <= limit) return layout_ = std::move(next), true;
            aim = aim == lowest ? -1 : max(aim - (next.bytes - limit), lowest);
        }
        return layout_.bytes <= limit;
    }

    /// In size mode, 1% of SRAM is worth 4% of time.
    static constexpr double burden(const layout& of) {
        i64 cycles = 1;
        for (const group& g : of.groups) cycles += g.cycles;
        const auto square = static_cast<double>(of.bytes) * static_cast<double>(of.bytes);
        return square * square * static_cast<double>(cycles);
    }
    /// An operation with weights got its block when those were encoded.
    constexpr void choose_block(ethosu::operation& op, bool again) const {
        op.block = ethosu::clipped(op.block, op.output.shape);
        if (again || !op.weights.exists() || !ethosu::shram_budget{op, system_.npu}.fits(op.block))
            op.block = ethosu::choose_block(op, ethosu::sourcing{op, s_.draft.buffers, system_}.copied, system_);
    }

    constexpr ethosu::cascade cascade_of(const group& g, bool upwards) const {
        ethosu::cascade chain{s_.draft.buffers, g.step, upwards};
        for (int time = g.last; time >= g.first; --time) chain.prepend(s_.at(time));
        return chain;
    }

    /// Within a group, all times count as its first. A cascade can run in either direction, and placement picks one.
    constexpr layout lay_out(list<group> groups) const {
        layout result{std::move(groups), {}, list<int>(s_.live.size())};
        list<int> time_of(s_.slots.size()), allocation_of(s_.live.size());
        for (const group& g : result.groups)
            for (int time = g.first; time <= g.last; ++time) time_of[time] = g.first;
        const auto aligned = [&](i64 bytes) { return round_up(bytes, target_.alignment()); };
        for (int buffer = 0; buffer < s_.live.size(); ++buffer)
            if (const plan::lifetime live = s_.live[buffer]; live.used() && s_.in_arena(buffer))
                allocation_of[buffer] = result.allocations.add(
                    {buffer, aligned(s_.bytes_in(buffer)), {time_of[live.first], time_of[live.last]}});
        const auto allocation = [&](int buffer) -> plan::allocation& {
            return result.allocations[allocation_of[buffer]];
        };

        for (const group& g : result.groups) {
            if (g.step == 0) {
                if (const plan::overlap allowed = s_.overlap_at(g.first, target_.alignment()); allowed.buffer >= 0)
                    allocation(s_.output_at(g.first)).overlaps = allowed;
                continue;
            }
            const ethosu::cascade down = cascade_of(g, false), up = cascade_of(g, true);
            for (int i = 0; i < down.uses().size(); ++i)
                if (const ethosu::row_use& use = down.uses()[i]; is_ring(s_, use, g))
                    allocation(use.buffer).bytes =
                        aligned(i64{result.ring_rows[use.buffer] = max(use.ring_rows(), up.uses()[i].ring_rows())} *
                                use.row_bytes);
            if (const auto [in, out] = overlapping_pair(s_, down.uses(), g); in >= 0 && out >= 0) {
                const int from = down.uses()[in].buffer, into = down.uses()[out].buffer;
                allocation(into).overlaps = {
                    from, aligned(distance(down.uses()[in], down.uses()[out])),
                    aligned(distance(up.uses()[in], up.uses()[out]) + s_.bytes_in(from) - s_.bytes_in(into))};
            }
        }
        result.bytes = plan::place_all(result.allocations);
        return result;
    }

    /// Upwards if its result lies too close below its input to run downwards.
    constexpr bool runs_upwards(const group& g) const {
        for (const plan::allocation& result : layout_.allocations)
            if (result.overlaps.buffer >= 0 && result.live.first == g.first)
                for (const plan::allocation& input : layout_.allocations)
                    if (input.buffer == result.overlaps.buffer)
                        return result.offset + result.overlaps.below > input.offset;
        return false;
    }

    constexpr void add_stripes(const group& g, list<ethosu::timed_operation>& stream) const {
        const ethosu::cascade chain = cascade_of(g, runs_upwards(g));
        list<ethosu::operation> operations;
        for (int time = g.first; time <= g.last; ++time) {
            const int step = chain.pace_of(g.last - time).step;
            ethosu::operation usual = middle_stripe(s_.at(time), step);
            choose_block(usual, true);
            operations[operations.add(s_.at(time))].block = usual.block;
        }
        chain.for_each_stripe(operations, [&](int index, int first, int count) {
            ethosu::operation op = stripe_of(operations[index], first, count);
            for (ethosu::feature_map* map : {&op.input, &op.second, &op.output})
                if (map->exists() && layout_.ring_rows[map->at.buffer] > 0)
                    *map = in_rolling_buffer(*map, layout_.ring_rows[map->at.buffer]);
            op.block = ethosu::clipped(op.block, op.output.shape);
            stream.add({op, g.first});
        });
    }

    constexpr void add_cpu_stripes(const group& g, list<scheduled_step>& all) const {
        list<ethosu::operation> operations;
        for (int time = g.first; time <= g.last; ++time) operations.add(s_.at(time));
        cascade_of(g, runs_upwards(g)).for_each_stripe(operations, [&](int index, int first, int count) {
            all.resize(all.size() + 1);
            plan::step& s = all.back().step = s_.step_at(g.first + index);
            s.rows.first = first, s.rows.end = first + count;
            for (int i = 0; i < s.striping.row_bytes.size(); ++i)
                if (const int ring = layout_.ring_rows[s.operands[i].buffer]; ring > 0) s.rows.rings[i] = ring;
        });
    }

    sequence s_;
    const settings& target_;
    ethosu::system system_;
    layout layout_;
};

}  // namespace npuq::compiler

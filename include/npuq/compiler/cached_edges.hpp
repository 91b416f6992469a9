#pragma once

#include <npuq/compiler/backend_set.hpp>
#include <npuq/schedule/liveness.hpp>
#include <npuq/schedule/timeline.hpp>

// With dedicated SRAM, the model's inputs and outputs and whatever the CPU touches must be in the external memory. An
// accelerator reads and writes shallow or strided images there in short bursts, which waste most of each transfer. So
// where that pays, its tasks get a twin of such a buffer that can be in the cache, and one plain copy connects the two.
//
// The cache is the dedicated SRAM, and an edge is a buffer that must stay outside it. A time is the number of a task,
// counted from 1. The accelerator's tasks are called its own, and all the rest are the others.
namespace npuq::compiler {

/// The buffer that stands for an edge in the cache.
struct twin_buffer {
    int edge = 0, twin = 0;
};

template <plan::backend Backend>
class edge_cacher {
  public:
    /// `position` is that of the accelerator among the target's back ends. `s.spilled` marks the buffers that must be
    /// in the external memory.
    constexpr edge_cacher(plan::builder& plan, Backend& backend, int position, const schedule::sequence& s,
                          i64 cache_bytes)
        : plan_(plan), backend_(backend), position_(position), s_(s), cache_bytes_(cache_bytes), added_(s.times()) {}

    /// Adds the twins that pay, except for the `excluded` edges, and inserts their copies among the tasks. The sequence
    /// is out of date afterwards.
    constexpr list<twin_buffer> run(const list<int>& excluded) {
        list<uses> all(s_.live.size());
        for (int time = 1; time + 1 < s_.times(); ++time)
            schedule::for_each_buffer(s_.at(time), [&](int buffer) {
                if (s_.spilled[buffer])
                    all[buffer].note(time, s_.at(time).backend == position_, s_.at(time).output.buffer == buffer);
            });
        list<twin_buffer> twins;
        for (int buffer = 0; buffer < all.size(); ++buffer)
            if (!excluded.contains(buffer) && can_have_twin(buffer, all[buffer]) && pays(buffer, all[buffer]))
                twins.add({buffer, add_twin(buffer, all[buffer])});

        const list<plan::task> tasks = std::exchange(plan_.result.tasks, {});
        for (int time = 1; time < s_.times(); ++time) {
            plan_.result.tasks.append(added_[time]);
            if (time <= tasks.size()) plan_.result.tasks.add(tasks[time - 1]);
        }
        return twins;
    }

  private:
    /// The times at which a buffer is touched.
    struct uses {
        list<int> own;
        plan::lifetime own_writes, others;

        constexpr void note(int time, bool is_own, bool writes) {
            if (!is_own) return others.touch(time);
            if (own.empty() || own.back() != time) own.add(time);
            if (writes) own_writes.touch(time);
        }
    };

    /// One copy must be enough. So either the accelerator writes the buffer first and no other task touches it before
    /// the last of those writes, or the accelerator only reads it, after every other task has finished with it.
    constexpr bool can_have_twin(int buffer, const uses& u) const {
        const plan::region where = plan_.result.buffers[buffer].where;
        if (u.own.empty() || where == plan::region::constants || where == plan::region::state) return false;
        if (u.own_writes.used())
            return s_.live[buffer].first == u.own_writes.first && u.others.first > u.own_writes.last;
        return u.others.last < u.own[0];
    }

    constexpr plan::access access_to(int buffer, int time) const {
        const plan::footprint& task = s_.at(time);
        return task.output.buffer == buffer ? task.output : task.inputs[task.inputs[0].buffer == buffer ? 0 : 1];
    }

    /// Whether the accelerator's tasks are estimated to save more cycles than the copy takes. The twin must also fit
    /// the cache, whole or as a rolling buffer of 16 rows.
    constexpr bool pays(int buffer, const uses& u) {
        constexpr int rolling_rows = 16;
        const plan::access image = access_to(buffer, u.own[0]);
        const bool can_roll = image.rows > 0 && s_.at(u.own[0]).takes_stripes && u.own.back() - u.own[0] < u.own.size();
        if (s_.bytes_in(buffer) > cache_bytes_ && (!can_roll || i64{image.row_bytes} * rolling_rows > cache_bytes_))
            return false;

        i64 saving = 0;
        for (const int time : u.own) saving += cycles_of(time, buffer) - cycles_of(time, -1);
        return saving > copy_cycles(buffer, u);
    }

    /// About every second kernel fills and drains while its neighbours run.
    constexpr i64 cycles_in(int work, const plan::situation& asked) const {
        const plan::kernel_cost cost = backend_.configurations(work, asked, plan_)[0].staged;
        return cost.cycles() + (cost.fill + cost.drain) / 2;
    }

    /// Lowers the copy to price it, and drops it again. Its commands come from the external memory too.
    constexpr i64 copy_cycles(int buffer, const uses& u) {
        const bool writes = u.own_writes.used();
        const int first = backend_.works.size();
        add_copy(buffer, {buffer}, u);
        i64 cycles = 0;
        for (int work = first; work < backend_.works.size(); ++work)
            cycles += cycles_in(work, {.fast_output = !writes, .fast_inputs = {writes, false}}) +
                      backend_.traits().memory.cycles_for(schedule::usual_command_bytes, plan::external_port);
        backend_.works.resize(first);
        return cycles;
    }

    /// The estimated cycles of a task that finds every feature map in the cache but the buffer `external`, or all of
    /// them if that is -1.
    constexpr i64 cycles_of(int time, int external) const {
        const plan::footprint& task = s_.at(time);
        const auto is_fast = [&](const plan::access& image) {
            return image.exists() && image.buffer != external &&
                   plan_.result.buffers[image.buffer].where != plan::region::constants;
        };
        const plan::situation asked{.fast_output = is_fast(task.output),
                                    .fast_inputs = {is_fast(task.inputs[0]), is_fast(task.inputs[1])}};
        return cycles_in(plan_.result.tasks[time - 1].work, asked);
    }

    /// The copy keeps the buffer's rows, so that it can join a cascade. Its pixels are short, so that a block of them
    /// is one long burst.
    constexpr void add_copy(int buffer, address twin, const uses& u) {
        const int bytes = s_.bytes_in(buffer), rows = max(access_to(buffer, u.own[0]).rows, 1);
        int pixel = 16;
        while (bytes / rows % pixel != 0) --pixel;
        const shape extents{rows, bytes / rows / pixel, pixel};
        const operand outside{{buffer}, element_type::int8, extents, extents.strides()},
            inside{twin, element_type::int8, extents, extents.strides()};
        const bool writes = u.own_writes.used();
        copy(backend_.context({plan_}), writes ? inside : outside, writes ? outside : inside);
    }

    /// Returns its buffer.
    constexpr int add_twin(int buffer, const uses& u) {
        const address twin =
            plan_.add_buffer(plan::region::arena, s_.bytes_in(buffer), plan_.result.buffers[buffer].name);
        for (const int time : u.own)
            backend_.for_each_address(backend_.works[plan_.result.tasks[time - 1].work], [&](address& at) {
                if (at.buffer == buffer) at.buffer = twin.buffer;
            });

        const bool writes = u.own_writes.used();
        const int first = backend_.works.size(), beside = writes ? u.own_writes.last : u.own[0];
        add_copy(buffer, twin, u);
        for (int work = first; work < backend_.works.size(); ++work) {
            list<plan::task>& before_next = added_[writes ? beside + 1 : beside];
            before_next.insert(writes ? 0 : before_next.size(), {position_, work, plan_.result.tasks[beside - 1].node});
        }
        return twin.buffer;
    }

    plan::builder& plan_;
    Backend& backend_;
    int position_;
    const schedule::sequence& s_;
    i64 cache_bytes_;
    list<list<plan::task>> added_;  ///< before the task of each time
};

}  // namespace npuq::compiler

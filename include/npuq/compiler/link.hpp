#pragma once

#include <npuq/compiler/schedule.hpp>
#include <npuq/plan/branch.hpp>
#include <npuq/plan/image.hpp>

namespace npuq::compiler {

/// Turns a scheduled program whose constants are encoded into steps and command streams.
template <set_of_backends Backends>
class linker {
  public:
    constexpr linker(const scheduled_program& model, Backends& backends, const options& chosen)
        : model_(model), backends_(backends), options_(chosen), traits_(backends.traits(backends.preferred)) {}

    constexpr plan::program run(const list<plan::encoded_chunk>& chunks) {
        out_.buffers = model_.program.buffers;
        const i64 constant_bytes = plan::place_constants(out_.buffers, chunks, traits_.alignment);
        if (constant_bytes > limits::file_bytes)
            return {{{"size", format("the model needs ", constant_bytes, " bytes of constants, above the limit of ",
                                     limits::file_bytes)}}};
        plan::link_context link{.out = out_,
                                .tasks = model_.program.tasks,
                                .staging = staging_area(),
                                .constant_bytes = static_cast<int>(constant_bytes)};
        emit(link);
        plan::resolve_labels(out_.steps);
        measure(link);
        resolve_addresses(link.constant_bytes);
        if (!std::is_constant_evaluated()) record_arena(link.staging);
        if (out_.size.flash_bytes > options_.flash_limit)
            out_.refusals.add(
                {"flash_limit", format("the model must fit in ", options_.flash_limit, " bytes of flash"),
                 format("it needs ", out_.size.flash_bytes, ": raise the limit, or use a smaller model")});
        return std::move(out_);
    }

  private:
    constexpr plan::staging_area staging_area() const {
        if (model_.size.dedicated_sram)
            return {plan::region::fast, model_.size.staging_ceiling, model_.size.spare_ceiling,
                    model_.fast_allocations};
        return {plan::region::arena, model_.size.staging_ceiling, model_.size.spare_ceiling, model_.allocations};
    }

    /// Each back end gets its adjacent stripes together, so that an NPU runs them from one stream.
    constexpr void emit(plan::link_context& link) {
        const list<plan::scheduled_stripe>& stripes = model_.stripes;
        for (int next = 0; next < stripes.size();) {
            const int position = link.tasks[stripes[next].task].backend;
            list<plan::scheduled_stripe> run;
            bool writes_state = false;
            for (; next < stripes.size() && link.tasks[stripes[next].task].backend == position; ++next) {
                run.add(stripes[next]);
                writes_state = writes_state || link.tasks[stripes[next].task].writes_state;
            }
            backends_.visit(position, [&](const auto& backend) { backend.emit(run, link); });
            link.follows_state_write = link.follows_state_write || writes_state;
        }
    }

    constexpr void measure(const plan::link_context& link) {
        constexpr int cache_line = 32;
        const bool dedicated = model_.size.dedicated_sram;
        i64 sram_end = dedicated ? model_.size.fast_bytes : model_.size.arena_bytes;
        for (const plan::allocation& copy : link.staging.copies) sram_end = max(sram_end, copy.offset + copy.bytes);
        arena_bytes_ = static_cast<int>(dedicated ? model_.size.arena_bytes : sram_end);
        const int fast_bytes = dedicated ? static_cast<int>(sram_end) : 0,
                  state_bytes = static_cast<int>(model_.size.state_bytes);
        const int fast_start = fast_bytes == 0 ? arena_bytes_ : round_up(arena_bytes_, cache_line);
        out_.size = {.arena_bytes = fast_start + fast_bytes,
                     .fast_start = fast_start,
                     .state_bytes = state_bytes,
                     .sram_bytes = dedicated ? fast_bytes : arena_bytes_ + state_bytes,
                     .flash_bytes = link.constant_bytes + 4 * out_.commands.size(),
                     .cpu_operators = model_.size.cpu_operators};
    }

    /// From a buffer and an offset in it to a region and an offset in that.
    constexpr address resolve(address at) const {
        const plan::buffer& b = out_.buffers[at.buffer];
        return {static_cast<int>(b.where), b.offset + at.offset};
    }

    constexpr void resolve_addresses(int constant_bytes) {
        for (plan::step& s : out_.steps) {
            if (s.calls_npu() && !s.operands[0].exists()) give_regions(s, constant_bytes);
            else
                for (address& at : s.operands) at = resolve(at);
        }
        for (const plan::io_tensor& io : model_.program.inputs) out_.inputs.add({resolve(io.at), io.tensor});
        for (const plan::io_tensor& io : model_.program.outputs) out_.outputs.add({resolve(io.at), io.tensor});
        for (plan::initial_state state : model_.program.initial_states) {
            state.at = resolve(state.at);
            if (state.constant.exists()) state.constant = resolve(state.constant);
            out_.initial_states.add(state);
        }
    }

    /// A stream that a back end has written gets every region whole.
    constexpr void give_regions(plan::step& s, int constant_bytes) const {
        auto call = s.parameters.as<plan::npu_call>();
        const auto add_region = [&](int bytes) {
            call.bytes[s.operands.size()] = bytes;
            s.operands.add({s.operands.size() - 1});
        };
        s.operands[0].buffer = static_cast<int>(plan::region::constants);
        for (const int bytes :
             {constant_bytes, arena_bytes_, out_.size.arena_bytes - out_.size.fast_start, out_.size.state_bytes})
            add_region(bytes);
        for (int i = 0; options_.caller_inputs && i < model_.program.inputs.size(); ++i)
            add_region(model_.program.inputs[i].tensor.bytes());
        s.parameters = erased<64>::from(call);
    }

    /// For reports. The times of a cascade all count as its first, so they are spread out again.
    constexpr void record_arena(const plan::staging_area& sram) {
        const list<plan::task>& tasks = model_.program.tasks;
        list<int> end_of(tasks.size() + 2);
        for (int time = 0; time < end_of.size(); ++time) {
            end_of[time] = time;
            out_.timeline.add(tasks.empty() ? 0 : tasks[clamp(time - 1, 0, tasks.size() - 1)].node);
        }
        for (const plan::scheduled_stripe& stripe : model_.stripes)
            end_of[stripe.time] = max(end_of[stripe.time], stripe.task + 1);
        const auto record = [&](const list<plan::allocation>& placed, int start) {
            for (plan::allocation a : placed) {
                a.live.last = end_of[a.live.last];
                a.offset += start;
                out_.arena.add(a);
            }
        };
        const int sram_start = model_.size.dedicated_sram ? out_.size.fast_start : 0;
        if (model_.size.dedicated_sram) record(model_.allocations, 0);
        record(sram.feature_maps, sram_start);
        record(sram.copies, sram_start);
    }

    const scheduled_program& model_;
    Backends& backends_;
    const options& options_;
    plan::backend_traits traits_;  ///< of the preferred back end
    int arena_bytes_ = 0;          ///< without the fast memory
    plan::program out_;
};

/// `backends` hold the works that the model's tasks name.
template <set_of_backends Backends>
constexpr plan::program link(const scheduled_program& model, Backends& backends,
                             const list<plan::encoded_chunk>& chunks, const options& chosen) {
    if (!model.refusals.empty()) return {model.refusals};
    return linker<Backends>{model, backends, chosen}.run(chunks);
}

}  // namespace npuq::compiler

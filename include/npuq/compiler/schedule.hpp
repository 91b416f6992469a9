#pragma once

#include <npuq/compiler/cached_edges.hpp>
#include <npuq/schedule/in_place.hpp>
#include <npuq/schedule/search.hpp>

// Joins the scheduler to the back ends.
namespace npuq::compiler {

/// A model with everything decided but the staging of its constants, which are not yet encoded.
struct scheduled_program {
    violations refusals{};
    plan::lowered_program program{};  ///< the buffers of its arena and its state have their offsets
    list<u8> pool{};                  ///< from which some chunks are encoded
    list<plan::scheduled_stripe> stripes{};
    list<plan::allocation> allocations{}, fast_allocations{};

    struct sizes {
        i64 arena_bytes = 0, fast_bytes = 0, state_bytes = 0;  ///< without the staged constants
        i64 staging_ceiling = 0, spare_ceiling = 0;
        bool dedicated_sram = false;
        int cpu_operators = 0;
    } size{};
};

/// Sees the forms that a model takes on its way. This one, of static models, ignores them.
struct no_observer {
    static constexpr void after_pass(std::string_view /*name*/, const graph& /*g*/) {}
    static constexpr void after_tasks(std::string_view /*stage*/, const plan::lowered_program& /*program*/,
                                      const schedule::sequence& /*s*/, set_of_backends auto& /*backends*/) {}
    static constexpr void after_layout(const schedule::sequence& /*s*/, const schedule::layout& /*placed*/) {}
};

template <set_of_backends Backends>
class scheduler {
  public:
    constexpr scheduler(plan::builder& plan, Backends& backends, const options& chosen)
        : plan_(plan),
          program_(plan.result),
          backends_(backends),
          options_(chosen),
          traits_(backends.traits(backends.preferred)) {}

    /// It takes the builder's program and the graph's pool.
    constexpr scheduled_program run(auto& observer) {
        scheduled_program result;
        result.size.state_bytes = place_state();
        result.size.dedicated_sram = has_dedicated_sram();
        const schedule::objective aim = objective(result.size.state_bytes);
        auto [s, placed, order] = search_with_twins(aim);
        observer.after_tasks("lower", program_, s, backends_);

        const schedule::placed_buffers& arena = s.has_cache ? placed.spilled : placed.sram;
        if (const i64 bytes = arena.bytes + result.size.state_bytes; bytes > limits::arena_bytes)
            return {{{"size",
                      format("the model needs ", bytes, " bytes of arena, above the limit of ", limits::arena_bytes)}}};
        if (placed.sram.bytes > aim.limit) return {{sram_refusal(placed.sram, result.size.state_bytes)}};

        const int lowered_buffers = program_.buffers.size();
        encode(order.configurations);
        drop_unused_constants(lowered_buffers);
        give_offsets(arena, plan::region::arena, placed.rolling_rows);
        result.allocations = arena.allocations;
        result.size.arena_bytes = arena.bytes;
        if (s.has_cache) {
            give_offsets(placed.sram, plan::region::fast, placed.rolling_rows);
            result.fast_allocations = placed.sram.allocations;
            result.size.fast_bytes = placed.sram.bytes;
        }
        observer.after_tasks("schedule", program_, s, backends_);
        observer.after_layout(s, placed);

        result.size.staging_ceiling = aim.stager < 0 ? 0 : placed.ceiling;
        result.size.spare_ceiling = options_.has_sram_limit() ? placed.spare_ceiling : 0;
        result.stripes = std::move(order.stripes);
        result.program = std::move(program_);
        result.pool = std::move(plan_.g.pool);
        return result;
    }

  private:
    /// A file from Vela has no tasks of the NPU. Its whole arena counts as SRAM, unless the user says otherwise.
    constexpr bool has_dedicated_sram() const {
        bool used = options_.memory == memory_mode::dedicated_sram;
        for (int i = 0; i < program_.tasks.size() && !used; ++i)
            used = program_.tasks[i].backend == backends_.preferred;
        return traits_.memory.mode == memory_mode::dedicated_sram && used;
    }

    /// With dedicated SRAM, the small end of the front takes none of it, and then makes the external arena small.
    constexpr schedule::objective objective(i64 state_bytes) const {
        schedule::objective aim{.optimise = options_.optimise, .alignment = traits_.alignment};
        const bool dedicated = has_dedicated_sram();
        if (dedicated && options_.optimise == goal::size) return aim;
        if (traits_.stages_constants && traits_.memory.mode != memory_mode::sram_only) aim.stager = backends_.preferred;
        if (options_.has_sram_limit()) aim.limit = options_.sram_limit - (dedicated ? 0 : state_bytes);
        else if (dedicated) aim.limit = default_fast_memory_bytes;
        return aim;
    }

    constexpr bool has_cache() const { return has_dedicated_sram() && options_.optimise == goal::speed; }

    constexpr schedule::sequence sequence() const {
        schedule::sequence s{program_, options_.keep_inputs, [&](const plan::task& task) {
            return backends_.visit(task.backend,
                                   [&](const auto& b) { return b.footprint_of(b.works[task.work], program_.buffers); });
        }};
        s.has_cache = has_cache();
        if (s.has_cache) s.spilled = shared_buffers();
        return s;
    }

    struct search_result {
        schedule::sequence tasks;
        schedule::layout placed;
        schedule::running_order order;
    };

    /// `twins` follow their buffers where those are merged.
    constexpr search_result search(const schedule::objective& aim, list<twin_buffer>& twins) {
        const list<int> merged_into = work_in_place();
        for (twin_buffer& each : twins) each.twin = merged_into[each.twin];
        choose_layouts();
        schedule::sequence s = sequence();
        const auto configurations = [&](int time, const plan::situation& asked) {
            const plan::task& task = program_.tasks[time - 1];
            return backends_.visit(task.backend, [&](auto& b) { return b.configurations(task.work, asked, plan_); });
        };
        auto [placed, order] = schedule::searcher{s, configurations, traits_.memory, aim}.run();
        return {std::move(s), std::move(placed), std::move(order)};
    }

    /// With a cache, the model's edges get twins in it. A twin that the search spills only costs its copy, so then the
    /// search starts again without it. A model with subgraphs gets none, since a branch could skip their copies.
    constexpr search_result search_with_twins(const schedule::objective& aim) {
        list<twin_buffer> twins;
        if (!has_cache() || !plan_.g.subgraphs.empty()) return search(aim, twins);
        const plan::lowered_program lowered = program_;
        const Backends works = backends_;
        for (list<int> excluded;; program_ = lowered) {
            const schedule::sequence s = sequence();
            twins = backends_.visit(backends_.preferred, [&](auto& b) {
                return edge_cacher{plan_, b, backends_.preferred, s, aim.limit}.run(excluded);
            });
            search_result found = search(aim, twins);
            const int before = excluded.size();
            for (const auto& [edge, twin] : twins)
                if (found.tasks.spilled[twin] && found.placed.rolling_rows[twin] == 0) excluded.add(edge);
            if (excluded.size() == before) return found;
            backends_ = works;
        }
    }

    constexpr void give_offsets(const schedule::placed_buffers& placed, plan::region where,
                                const list<int>& rolling_rows) {
        for (const plan::allocation& a : placed.allocations) {
            plan::buffer& b = program_.buffers[a.buffer];
            b.where = where;
            b.offset = static_cast<int>(a.offset);
            b.rolling_rows = rolling_rows[a.buffer];
        }
    }

    /// Calls `visit(address&)` for every address in the work of one back end.
    constexpr void for_each_address(int position, const auto& visit) const {
        backends_.visit(position, [&](auto& b) {
            for (auto& work : b.works) b.for_each_address(work, visit);
        });
    }

    /// Returns, for each buffer, the one that it is merged into.
    constexpr list<int> work_in_place() {
        schedule::sequence s = sequence();
        list<int> merged_into = schedule::work_in_place(s);
        const auto move = [&](address& at) { at.buffer = merged_into[at.buffer]; };
        for (int position = 0; position < backends_.size(); ++position) for_each_address(position, move);
        for (plan::io_tensor& output : program_.outputs) move(output.at);
        return merged_into;
    }

    /// Marks the buffers that something else than the preferred back end touches.
    constexpr list<bool> shared_buffers() const {
        list<bool> shared(program_.buffers.size());
        for (const list<plan::io_tensor>* side : {&program_.inputs, &program_.outputs})
            for (const plan::io_tensor& io : *side) shared[io.at.buffer] = true;
        for (int position = 0; position < backends_.size(); ++position)
            if (position != backends_.preferred)
                for_each_address(position, [&](address at) { shared[at.buffer] = true; });
        return shared;
    }

    /// Only the preferred back end has layouts of its own.
    constexpr void choose_layouts() {
        const bool may_pad = options_.optimise == goal::speed && (!options_.has_sram_limit() || has_dedicated_sram());
        backends_.visit(backends_.preferred, [&]<class Backend>(Backend& b) {
            if constexpr (plan::chooses_layouts<Backend>) b.choose_layouts(program_.buffers, shared_buffers(), may_pad);
        });
    }

    /// Returns its bytes.
    constexpr i64 place_state() {
        i64 end = 0;
        for (plan::buffer& b : program_.buffers) {
            if (b.where != plan::region::state) continue;
            b.offset = static_cast<int>(end);
            end += round_up(b.bytes, traits_.alignment);
        }
        return end;
    }

    constexpr void encode(const list<plan::configuration>& configurations) {
        for (int i = 0; i < program_.tasks.size(); ++i) {
            const plan::task task = program_.tasks[i];
            plan_.node_index = task.node;
            backends_.visit(task.backend, [&](auto& b) { b.encode(task.work, configurations[i], plan_); });
        }
    }

    /// Lowering leaves constants that became scalars, weights or indices. The buffers after those of lowering are all
    /// in use.
    constexpr void drop_unused_constants(int lowered_buffers) {
        list<bool> used(lowered_buffers);
        used.resize(program_.buffers.size(), true);
        for (int position = 0; position < backends_.size(); ++position)
            for_each_address(position, [&](address at) { used[at.buffer] = true; });
        for (const plan::initial_state& state : program_.initial_states)
            if (state.constant.exists()) used[state.constant.buffer] = true;
        list<plan::chunk>& chunks = program_.chunks;
        int kept = 0;
        for (int i = 0; i < chunks.size(); ++i)
            if (used[chunks[i].buffer] && kept++ != i) chunks[kept - 1] = chunks[i];
        chunks.resize(kept);
    }

    constexpr violation sram_refusal(const schedule::placed_buffers& smallest, i64 state_bytes) const {
        const int time = schedule::peak_of(smallest.allocations).time;
        const int node =
            program_.tasks.empty() ? 0 : program_.tasks[clamp(time - 1, 0, program_.tasks.size() - 1)].node;
        text seen = format("the smallest limit that works is ", smallest.bytes + state_bytes,
                           "; the peak is at operator ", node);
        const char* separator = ", with ";
        for (const plan::allocation& a : smallest.allocations) {
            if (!a.live.meets({time, time})) continue;
            const plan::buffer& b = program_.buffers[a.buffer];
            const text name = b.name.size > 0 ? format(b.name) : format("data of operator ", b.node);
            seen << std::exchange(separator, ", ") << name << " (" << a.bytes << ')';
        }
        return {"sram_limit", format("the model must fit in ", options_.sram_limit, " bytes of SRAM"), seen};
    }

    plan::builder& plan_;
    plan::lowered_program& program_;
    Backends& backends_;
    const options& options_;
    plan::backend_traits traits_;  ///< of the preferred back end
};

}  // namespace npuq::compiler

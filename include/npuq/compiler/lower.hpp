#pragma once

#include <npuq/compiler/lower_arithmetic.hpp>
#include <npuq/compiler/partition.hpp>
#include <npuq/compiler/table_chains.hpp>
#include <npuq/compiler/views.hpp>

namespace npuq::compiler {

/// The first stage's result: everything but the bytes of the constants, and the addresses that depend on their sizes.
struct lowered {
    violations refusals{};
    plan::draft draft{};
    list<ethosu::operation> operations{};
    list<u8> pool{};
    int cpu_operators = 0;
};

/// Turns each node into CPU steps or NPU operations. A moved tensor stays a view for as long as its readers can take
/// one, and is copied for the first that cannot.
template <class Operators>
class lowerer {
  public:
    constexpr lowerer(graph& g, const list<bool>& on_npu, const settings& target)
        : g_(g),
          on_npu_(on_npu),
          target_(target),
          system_(target.system()),
          plan_(g),
          producers_(g.producers()),
          last_reader_(g.tensors.size(), -1),
          leaves_npu_(g.tensors.size()),
          tables_(table_merger<Operators>{g, on_npu, target.interpreted}.run()) {
        for (int i = 0; i < g.nodes.size(); ++i) {
            if (tables_[i].merged) g.nodes[i].inputs = {tables_[i].source};
            for (const int t : g.nodes[i].inputs)
                if (t != node::absent) last_reader_[t] = i, leaves_npu_[t] = leaves_npu_[t] || !on_npu[i];
        }
        for (const int t : g.outputs) last_reader_[t] = g.nodes.size(), leaves_npu_[t] = true;
    }

    constexpr lowered run() {
        for (int i = 0; i < target_.regions_of_caller(g_.inputs.size(), g_.outputs.size()); ++i)
            plan_.place_in(i < g_.inputs.size() ? g_.inputs[i] : g_.outputs[i - g_.inputs.size()],
                           static_cast<plan::region>(plan::region_count + i));
        for (const int t : g_.inputs)
            if (g_.tensors[t].planned_offset >= 0 && target_.options.keep_inputs && !plan_.is_placed(t))
                plan_.place_in(t, plan::region::arena);
        for (const int t : g_.inputs) plan_.result.inputs.add({plan_.operand_of(t).at, g_.tensors[t]});
        for (const int t : g_.inputs)
            if (g_.tensors[t].planned_offset >= 0 && (target_.options.caller_inputs || target_.options.keep_inputs))
                move_into_vela_arena(t);
        list<operand> kept_state;
        for (int t = 0; t < g_.tensors.size(); ++t)
            if (is_planned_state(t)) kept_state.add(move_into_vela_arena(t));
        for (int i = g_.nodes.size() - 1; i >= 0; --i)
            if (!is_interpreted(i)) embed(g_.nodes[i]);
        for (current_ = 0; current_ < g_.nodes.size(); ++current_) {
            const node& n = g_.nodes[current_];
            plan_.node_index = n.index;
            plan_.writes_state = op::writes_state(g_, n);
            if (is_interpreted(current_)) call_interpreter(n);
            else if (!tables_[current_].absorbed)
                visit(Operators{}, n, [&](const auto& op) { lower_node(op, {g_, n}); });
            if (!on_npu_[current_]) ++result_.cpu_operators;
            else if (target_.interpreted) hand_to_interpreter(n);
        }
        for (int t = 0, next = 0; t < g_.tensors.size(); ++t)
            if (is_planned_state(t))
                on(false, {plan_}, [&](const auto& to) { copy(to, plan_.operand_of(t), kept_state[next++]); });
        for (const int t : g_.outputs) {
            if (!is_plain(t) && !(target_.interpreted && g_.tensors[t].is_constant))
                copy_out(t, producers_[t] != node::absent && on_npu_[producers_[t]]);
            plan_.result.outputs.add({plan_.operand_of(t).at, g_.tensors[t]});
        }
        drop_unused_constants();
        result_.draft = std::move(plan_.result);
        result_.pool = std::move(g_.pool);
        return std::move(result_);
    }

  private:
    constexpr bool is_interpreted(int index) const { return target_.interpreted && !on_npu_[index]; }

    constexpr bool is_planned_state(int tensor) const {
        return g_.tensors[tensor].is_state && g_.tensors[tensor].planned_offset >= 0;
    }

    /// Vela's streams find every tensor in its scratch memory, which other models may use between runs. So state,
    /// inputs that must stay as they are, and folded constants are copied there. Returns where the tensor was.
    constexpr operand move_into_vela_arena(int tensor) {
        const operand outside = plan_.operand_of(tensor);
        operand inside = outside;
        inside.at = plan_.within_vela_arena(g_.tensors[tensor].planned_offset, g_.tensors[tensor].bytes());
        on(false, {plan_}, [&](const auto& to) { copy(to, outside, inside); });
        if (!g_.tensors[tensor].is_constant) plan_.make_view(tensor, inside);
        return outside;
    }

    /// Whether a tensor is dense, and in memory that the model may write. An interpreter also passes its address to the
    /// driver, which takes only aligned ones.
    constexpr bool is_plain(int tensor) {
        const operand x = plan_.operand_of(tensor);
        const int where = static_cast<int>(plan_.region_of(x.at)), input = where - plan::region_count;
        return x.dense() && where != ethosu::constant_region && (input < 0 || input >= g_.inputs.size()) &&
               (!target_.interpreted || x.at.offset % 16 == 0);
    }

    constexpr void call_interpreter(const node& n) {
        small_list<address, plan::step::most_operands> places;
        for (const list<int>* side : {&n.inputs, &n.outputs})
            for (const int t : *side)
                if (t != node::absent && !g_.tensors[t].is_constant) places.add(plan_.operand_of(t).at);
        plan_.add_step(plan::interpreted_call{}, places);
    }

    /// The interpreter takes no views, and makes no copies.
    constexpr void hand_to_interpreter(const node& n) {
        for (const int t : n.outputs)
            if (leaves_npu_[t] && !is_plain(t)) copy_out(t, true);
        // A run of views needs no command, but the file needs an operator that makes its results.
        const list<plan::step>& steps = plan_.result.steps;
        const bool ends_run = current_ + 1 == g_.nodes.size() || !on_npu_[current_ + 1];
        if (ends_run && (steps.empty() || !steps.back().is_own_stream())) copy_out(n.outputs[0], true);
    }

    constexpr void embed(const node& n) {
        const auto can_write = [&](int tensor, const operand& layout) {
            const int producer = producers_[tensor];
            if (producer == node::absent || is_interpreted(producer)) return false;
            bool can = layout.dense();
            if (on_npu_[producer] && layout.has_dense_pixels())
                visit(Operators{}, g_.nodes[producer], [&]<class Op>(Op) { can = can || ethosu::takes_views<Op>; });
            return can;
        };
        visit(Operators{}, n, [&]<class Op>(const Op& op) {
            if constexpr (embeds_inputs<Op>) embed_inputs(op, {g_, n}, plan_, can_write);
        });
    }

    /// Calls `use(lowering)` for one processor. Adjacent work on the NPU shares one stream.
    constexpr void on(bool npu, plan::lowering_context site, auto use) {
        if (!npu)
            return use(kernels::lowering{std::move(site), target_.cpu, target_.saves_memory(),
                                         target_.saves_memory() && !target_.has_npu()});
        const int first = result_.operations.size();
        use(ethosu::lowering{
            std::move(site), system_, result_.operations,
            current_ < g_.nodes.size() && target_.options.allow_inexact.contains(g_.nodes[current_].id)});
        if (first == result_.operations.size()) return;
        list<plan::step>& steps = plan_.result.steps;
        if (steps.empty() || !steps.back().is_own_stream())
            plan_.add_step(plan::npu_call{.first_operation = first}, {});
        auto stream = steps.back().parameters.as<plan::npu_call>();
        stream.operations = result_.operations.size() - stream.first_operation;
        steps.back().parameters = erased<64>::from(stream);
        steps.back().writes_state = steps.back().writes_state || plan_.writes_state;
    }

    /// Gives a tensor a dense buffer of its own from here on.
    constexpr void copy_out(int tensor, bool npu) {
        const operand view = plan_.operand_of(tensor), own = plan_.temporary(view.type, view.shape);
        plan_.result.buffers[own.at.buffer].name = g_.tensors[tensor].name;
        on(npu, {plan_}, [&](const auto& to) { copy(to, view, own); });
        plan_.make_view(tensor, own);
    }

    /// Operands are placed here, one after another. If a lowering placed them as the arguments of a call, the image
    /// would depend on the order in which a compiler evaluates those.
    constexpr list<operand> operands_of(const list<int>& tensors, int count) {
        list<operand> all;
        for (int i = 0; i < min(count, tensors.size()); ++i)
            all.add(tensors[i] == node::absent ? operand{} : plan_.operand_of(tensors[i]));
        return all;
    }

    template <an_operator Op>
    constexpr void lower_node(const Op& op, const call& c) {
        const bool npu = on_npu_[current_];
        if constexpr (moving_operator<Op>)
            if (only_moves(op, c)) return lower_moves(op, c);
        const int data_inputs = weighted_operator<Op> ? 1 : c.input_count();
        for (int i = 0; i < data_inputs; ++i) {
            if (!c.has_input(i)) continue;
            const operand x = plan_.operand_of(c.n.inputs[i]);
            if (!x.dense() && !(npu && ethosu::takes_views<Op> && x.has_dense_pixels()) &&
                !std::same_as<Op, op::batch_matmul>)
                copy_out(c.n.inputs[i], npu);
        }
        plan::lowering_context site{plan_, operands_of(c.n.inputs, data_inputs), operands_of(c.n.outputs, many)};
        if constexpr (std::same_as<Op, op::mul> || requires { op.as_function(); })
            if (tables_[current_].merged)
                return on(npu, std::move(site),
                          [&](const auto& to) { look_up(to, tables_[current_].table, to.input(), to.output()); });
        if constexpr (std::same_as<Op, op::precompiled>) call_precompiled(op, c, site);
        else
            on(npu, std::move(site), [&]<class To>(const To& to) {
                // The others only ever move data, or become constants.
                constexpr bool computes = requires { op.only_moves(c); }
                                              ? !std::same_as<Op, op::resize_nearest_neighbor>
                                              : !moving_operator<Op> && !std::same_as<Op, op::shape_of>;
                if constexpr (computes && (the_cpu<To> || ethosu::has_arithmetic<Op>)) lower_with_scalings(op, c, to);
            });
    }

    template <moving_operator Op>
    constexpr void lower_moves(const Op& op, const call& c) {
        const bool npu = on_npu_[current_];
        if constexpr (std::same_as<Op, op::assign_variable>) {
            const int state = plan_.operand_of(c.n.inputs[1]).at.buffer;
            for (const int t : views_of_state_)
                if (last_reader_[t] >= current_ && plan_.operand_of(t).at.buffer == state) copy_out(t, npu);
        }
        moves m{operands_of(c.n.inputs, many), moves::symbolic_operands(g_, c.n.outputs)};
        op.move(c, m);
        if (view_inputs(c, m, plan_)) {
            if (plan_.region_of(m.in[0].at) == plan::region::state) views_of_state_.append(c.n.outputs);
            return;
        }
        const list<operand> outputs = operands_of(c.n.outputs, many);
        for (transfer& t : m.all)
            for (int i = 0; i < outputs.size(); ++i)
                if (t.into.at.buffer == c.n.outputs[i]) {
                    t.into.at = outputs[i].at + t.into.at.offset;
                    break;
                }
        on(npu, {plan_}, [&](const auto& to) {
            for (const transfer& t : m.all) lower_transfer(c, t, m.in[0], to);
        });
    }

    constexpr void call_precompiled(const op::precompiled& op, const call& c, const plan::lowering_context& site) {
        for (int i = 2; i < c.input_count(); ++i)
            if (c.input(i).is_constant) move_into_vela_arena(c.n.inputs[i]);
        const address arena = plan_.within_vela_arena(op.arena_offset, op.arena_bytes);
        const int fast_bytes = ethosu::payload::uses_fast_memory(g_.bytes(c.input(0).data)) ? op.fast_bytes : 0;
        plan_.add_step(
            plan::npu_call{{c.input(0).bytes(), c.input(1).bytes(), op.arena_bytes, fast_bytes}, !op.from_npuq},
            {site.input(0).at, site.input(1).at, arena, plan_.scratch(fast_bytes), arena});
    }

    /// Those that became scalars, weights or indices.
    constexpr void drop_unused_constants() {
        plan::draft& d = plan_.result;
        list<bool> used(d.buffers.size());
        const auto use = [&](address at) {
            if (at.exists()) used[at.buffer] = true;
        };
        for (const plan::step& s : d.steps)
            for (const address at : s.operands) use(at);
        for (const plan::initial_state& first : d.first_values) use(first.constant);
        for (const ethosu::operation& op : result_.operations) {
            use(op.input.at), use(op.second.at), use(op.table);
            for (int i = 0; i < 2 * op.weights.cores; ++i) use({op.weights.first + i});
        }
        int kept = 0;
        for (const plan::chunk& p : d.chunks)
            if (used[p.buffer]) d.chunks[kept++] = p;
        d.chunks.resize(kept);
    }

    graph& g_;
    const list<bool>& on_npu_;
    const settings& target_;
    ethosu::system system_;
    plan::builder plan_;
    list<int> producers_, last_reader_;
    list<bool> leaves_npu_;  ///< for each tensor
    list<tabled> tables_;    ///< for each node
    list<int> views_of_state_;
    int current_ = 0;
    lowered result_;
};

}  // namespace npuq::compiler

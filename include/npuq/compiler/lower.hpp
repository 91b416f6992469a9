#pragma once

#include <npuq/compiler/backend_set.hpp>
#include <npuq/compiler/control_flow.hpp>
#include <npuq/compiler/views.hpp>
#include <npuq/ops/traits.hpp>
#include <npuq/ops/variables.hpp>

namespace npuq::compiler {

template <class Context, class Op>
concept lowers =
    plan::backend_context<Context> && requires(const Op op, const call& c, const Context& to) { lower(op, c, to); };

/// Requantizes the stored numbers that a move has carried, or carries them itself.
template <plan::backend_context Context>
constexpr void requantize(const call& c, const scaling_change& change, const operand& in, const operand& out,
                          Context to) {
    to.inputs = {in.with_zero_point(change.from.zero_point)};
    to.outputs = {out.with_zero_point(change.to.zero_point)};
    if (change.type == element_type::int16) lower(integer::rescale::of(change), c, to);
    else lower(integer::lookup{to.plan.g.keep_table(change.table(), 1)}, c, to);
}

/// Carries out one transfer of an operator that moves data. One that is already in place costs nothing. `data` is the
/// operator's first input.
template <plan::backend_context Context>
constexpr void lower_transfer(const call& c, const transfer& t, const operand& data, const Context& to) {
    if (!t.from.at.exists()) return fill(to, t.into, t.bits, data);
    if constexpr (lowers<Context, integer::lookup>) {
        if (const std::optional<scaling_change> change = t.change(c)) {
            if (t.from.has_dense_pixels()) return requantize(c, *change, t.from, t.into, to);
            copy(to, t.from, t.into);
            return requantize(c, *change, t.into, t.into, to);
        }
    }
    const nest loops = broadcast_nest(t.into, t.from, t.from).merged();
    if (t.from.at != t.into.at || loops.strides[0] != loops.strides[1]) copy(to, t.from, t.into);
}

/// Turns each node of a legalized graph into tasks of its back end. A moved tensor stays a view for as long as its
/// readers can take one, and is copied for the first that cannot. A tensor that the builder has placed stays there.
template <class Operators, set_of_backends Backends>
class lowerer {
  public:
    constexpr lowerer(plan::builder& plan, Backends& backends, violations& found)
        : g_(plan.g),
          plan_(plan),
          backends_(backends),
          found_(found),
          producers_(g_.producers()),
          last_reader_(g_.tensors.size(), -1) {
        for (int i = 0; i < g_.nodes.size(); ++i)
            for (const int t : g_.nodes[i].inputs)
                if (t != node::absent) last_reader_[t] = i;
        for (const int t : g_.outputs) last_reader_[t] = g_.nodes.size();
    }

    constexpr void run() {
        for (const int t : g_.inputs) plan_.result.inputs.add({plan_.operand_of(t).at, g_.tensors[t]});
        lower_nodes();
        for (const int t : g_.outputs) {
            if (!can_be_output(t)) copy_out(t, producers_[t] == node::absent ? 0 : g_.nodes[producers_[t]].backend);
            plan_.result.outputs.add({plan_.operand_of(t).at, g_.tensors[t]});
        }
    }

  private:
    friend control_flow_lowerer<lowerer>;

    constexpr void lower_nodes() {
        for (int i = g_.nodes.size() - 1; i >= 0; --i) embed(g_.nodes[i]);
        for (current_ = 0; current_ < g_.nodes.size(); ++current_) {
            const node& n = g_.nodes[current_];
            plan_.node_index = n.index;
            writes_state_ = op::writes_state(g_, n);
            visit_node(n, [&](const auto& op) { lower_node(op, {g_, n}); });
        }
    }

    static constexpr void visit_node(const node& n, const auto& use) {
        if (!with_operator(integer::operators{}, n.id, n.attributes, use)) visit(Operators{}, n, use);
    }

    /// Whether a tensor is dense, and in memory that the model may write.
    constexpr bool can_be_output(int tensor) {
        const operand x = plan_.operand_of(tensor);
        const plan::region where = plan_.region_of(x.at);
        const int callers = static_cast<int>(where) - plan::region_count;
        return x.dense() && where != plan::region::constants && (callers < 0 || callers >= g_.inputs.size());
    }

    /// Whether a node can read and write views whose pixels are dense.
    constexpr bool takes_views(const node& n, bool only_to_write = false) {
        const plan::backend_traits traits = backends_.traits(n.backend);
        bool can = false;
        if (traits.takes_views || (only_to_write && traits.convolves_into_views && n.id == id_of<integer::convolution>))
            visit(integer::operators{}, n, [&]<class Op>(const Op& op) {
                if constexpr (may_take_views<Op>) can = op.takes_views({g_, n});
            });
        return can;
    }

    /// A move of several parts embeds its inputs if its operator says so. A move of one part makes its output a view
    /// instead, unless that has a place of its own.
    constexpr void embed(const node& n) {
        visit_node(n, [&]<class Op>(const Op& op) {
            if constexpr (moving_operator<Op>)
                if (n.outputs.size() == 1 && (embeds_inputs<Op> || plan_.is_placed(n.outputs[0])) &&
                    only_moves(op, {g_, n}))
                    embed(n, moves::symbolic(op, {g_, n}), embeds_inputs<Op>);
        });
    }

    constexpr void embed(const node& n, const moves& m, bool embeds_parts) {
        if (m.all.size() == 1 ? !plan_.is_placed(n.outputs[0]) : !embeds_parts) return;
        if (plan_.is_placed(n.outputs[0]) && !plan_.operand_of(n.outputs[0]).dense()) return;
        plan_.node_index = n.index;
        embed_inputs({g_, n}, m, plan_, [&](int tensor, const operand& layout) {
            const int producer = producers_[tensor];
            return producer != node::absent &&
                   (layout.dense() ||
                    (layout.has_dense_pixels() && takes_views(g_.nodes[producer], /*only_to_write=*/true)));
        });
    }

    /// Calls `use(context)` with the context of one back end, and makes a task of each piece of work that it adds.
    constexpr void on(int position, plan::lowering_context base, const auto& use) {
        backends_.visit(position, [&](auto& backend) {
            const int first = backend.works.size();
            use(backend.context(std::move(base)));
            for (int work = first; work < backend.works.size(); ++work)
                plan_.result.tasks.add({position, work, plan_.node_index, writes_state_});
        });
    }

    /// Gives a tensor a dense buffer of its own from here on.
    constexpr void copy_out(int tensor, int backend) {
        const operand view = plan_.operand_of(tensor), own = plan_.temporary(view.type, view.shape);
        plan_.result.buffers[own.at.buffer].name = g_.tensors[tensor].name;
        on(backend, {plan_}, [&](const auto& to) { copy(to, view, own); });
        plan_.make_view(tensor, own);
    }

    /// Operands are placed here, one after another. If a lowering placed them as the arguments of a call, the image
    /// would depend on the order in which a compiler evaluates those.
    constexpr list<operand> operands_of(const list<int>& tensors, int count = many) {
        list<operand> all;
        for (int i = 0; i < min(count, tensors.size()); ++i)
            all.add(tensors[i] == node::absent ? operand{} : plan_.operand_of(tensors[i]));
        return all;
    }

    /// Places a node's operands in a form that it can take.
    constexpr plan::lowering_context context_for(const node& n, int data_inputs, bool any_strides) {
        for (int i = 0; i < min(data_inputs, n.inputs.size()) && !any_strides; ++i) {
            if (n.inputs[i] == node::absent) continue;
            const operand x = plan_.operand_of(n.inputs[i]);
            if (!x.dense() && !(x.has_dense_pixels() && takes_views(n))) copy_out(n.inputs[i], n.backend);
        }
        plan::lowering_context context{plan_, operands_of(n.inputs, data_inputs), operands_of(n.outputs)};
        if (n.lut.entries.exists()) {
            context.lut = plan_.constant(n.lut.entries.as_blob());
            context.outputs[0].zero_point = n.lut.zero_point;
        }
        return context;
    }

    template <operator_attributes Op>
    constexpr void lower_node(const Op& op, const call& c) {
        if constexpr (keeps_own_state<Op>) writes_state_ = true;
        if constexpr (moving_operator<Op>)
            if (only_moves(op, c)) {
                moves m = operands_to_move(c.n);
                op.move(c, m);
                return lower_moves(c, m);
            }
        on(c.n.backend, context_for(c.n, encodes_constant_inputs<Op> ? 1 : many, reads_any_strides<Op>),
           [&]<class Context>(const Context& to) {
            if constexpr (lowers<Context, Op>) lower(op, c, to);
            else refuse(c.n);
        });
    }

    template <operator_attributes Op>
        requires calls_subgraphs<Op>
    constexpr void lower_node(const Op& op, const call& c) {
        for (const int t : c.n.inputs)
            if (g_.tensors[t].is_state) copy_views_of(t, c.n.backend);
        control_flow_lowerer<lowerer>{*this, c.n, context_for(c.n, many, false)}.lower(op);
    }

    // The control flow needs these five. Its own tasks run on the first back end.

    constexpr lowerer for_subgraph() const { return {plan_, backends_, found_}; }
    constexpr bool is_read(int tensor) const { return last_reader_[tensor] >= 0; }

    constexpr bool is_move(const node& n) const {
        bool moves = false;
        visit_node(n, [&](const auto& op) { moves = only_moves(op, {g_, n}); });
        return moves;
    }

    constexpr void copy_stored(const operand& from, const operand& dense) {
        on(0, {plan_}, [&](const auto& to) { copy(to, from, dense.reshaped(from.shape)); });
    }

    constexpr void add_step(const auto& parameters, const small_list<address, plan::step::most_operands>& operands) {
        on(0, {plan_}, [&](const auto& to) {
            if constexpr (requires { to.add_step(parameters, operands); }) to.add_step(parameters, operands);
        });
    }

    constexpr void refuse(const node& n) {
        found_.add({"has_lowering",
                    format("the back end whose rules it meets must be able to lower it"),
                    {},
                    n.index,
                    n.name});
    }

    /// Views of state that is about to change get copies first.
    constexpr void copy_views_of(int state, int backend) {
        const int buffer = plan_.operand_of(state).at.buffer;
        for (const int t : views_of_state_)
            if (last_reader_[t] >= current_ && plan_.operand_of(t).at.buffer == buffer) copy_out(t, backend);
    }

    constexpr moves operands_to_move(const node& n) {
        if (writes_state_) copy_views_of(n.outputs.empty() ? n.inputs.back() : n.outputs[0], n.backend);
        return {operands_of(n.inputs), moves::symbolic_operands(g_, n.outputs)};
    }

    constexpr void lower_moves(const call& c, moves& m) {
        if (view_inputs(c, m, plan_)) {
            if (plan_.region_of(m.all[0].from.at) == plan::region::state) views_of_state_.append(c.n.outputs);
            return;
        }
        const list<operand> outputs = operands_of(c.n.outputs);
        for (transfer& t : m.all)
            if (!outputs.empty()) t.into.at = outputs[t.output].at + t.into.at.offset;
        on(c.n.backend, {plan_}, [&](const auto& to) {
            for (const transfer& t : m.all) lower_transfer(c, t, m.in[0], to);
        });
    }

    graph& g_;
    plan::builder& plan_;
    Backends& backends_;
    violations& found_;
    list<int> producers_, last_reader_;  ///< for each tensor
    list<int> views_of_state_;
    int current_ = 0;
    bool writes_state_ = false;
};

}  // namespace npuq::compiler

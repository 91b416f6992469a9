#pragma once

#include <npuq/ops/arguments.hpp>
#include <npuq/plan/backend.hpp>
#include <npuq/plan/branch.hpp>

// The tasks of a subgraph stand among those of its caller, between branches and labels. So one schedule and one arena
// serve the whole model. The values that a loop carries live in the buffers of its outputs.
namespace npuq::compiler {

/// Lowers one WHILE or IF for `Lowerer`, which has placed the node's operands densely.
template <class Lowerer>
class control_flow_lowerer {
  public:
    constexpr control_flow_lowerer(Lowerer& outer, const node& n, const plan::lowering_context& placed)
        : outer_(outer), n_(n), plan_(placed.plan), g_(plan_.g), inputs_(placed.inputs), outputs_(placed.outputs) {}

    constexpr void lower(const op::while_loop& loop) {
        // A value that the loop neither changes nor hands on is read where it is.
        for (int i = 0; i < outputs_.size(); ++i)
            if (is_invariant(loop, g_, i) && !outer_.is_read(n_.outputs[i])) outputs_[i] = inputs_[i];
            else outer_.copy_stored(inputs_[i], outputs_[i]);

        const int start = label_before(loop.condition()), end = label_after(loop.body());
        outer_.add_step(plan::label{start}, {});
        operand goes_on;
        enter(loop.condition(), outputs_, 0, [&] {
            lower_nodes();
            goes_on = plan_.operand_of(g_.outputs[0]);
        });
        outer_.add_step(plan::branch{end}, {goes_on.at});
        enter(loop.body(), outputs_, 0, [&] { compute_outputs(safe_to_overwrite()); });
        outer_.add_step(plan::branch{start, loop.rounds == op::while_loop::unknown_rounds ? 1 : loop.rounds}, {});
        end_with_label(end);
    }

    constexpr void lower(const op::if_else& choice) {
        const int otherwise = label_before(choice.else_branch()), end = label_after(choice.else_branch());
        const auto lower_branch = [&](int called) {
            enter(called, inputs_, op::if_else::first_argument,
                  [&] { compute_outputs(list<bool>(outputs_.size(), true)); });
        };
        outer_.add_step(plan::branch{otherwise}, {inputs_[0].at});
        lower_branch(choice.then_branch());
        outer_.add_step(plan::branch{end}, {});
        outer_.add_step(plan::label{otherwise}, {});
        lower_branch(choice.else_branch());
        end_with_label(end);
    }

  private:
    static constexpr int label_before(int called) { return 2 * called; }
    static constexpr int label_after(int called) { return 2 * called + 1; }

    /// Calls `use()` within a subgraph whose inputs are the operands from `first` on.
    constexpr void enter(int called, const list<operand>& operands, int first, const auto& use) {
        g_.within(called, [&] {
            for (int i = 0; i < g_.inputs.size(); ++i) plan_.place_at(g_.inputs[i], operands[first + i].at);
            use();
        });
    }

    constexpr void lower_nodes() {
        outer_.for_subgraph().lower_nodes();
        plan_.node_index = n_.index;
    }

    /// Lowers the subgraph so that its results end up in the node's outputs. Those that are `direct` may be computed
    /// there, and the others are copied at the end.
    constexpr void compute_outputs(const list<bool>& direct) {
        const list<int> producers = g_.producers();
        for (int i = 0; const int t : g_.outputs) {
            if (direct[i] && producers[t] != node::absent && !plan_.is_placed(t)) plan_.place_at(t, outputs_[i].at);
            ++i;
        }
        lower_nodes();

        list<operand> results;
        for (const int t : g_.outputs) results.add(plan_.operand_of(t));
        const auto is_in_place = [&](int i) { return results[i].at == outputs_[i].at && results[i].dense(); };
        // A result that is a view of an output is saved before any output changes.
        for (int i = 0; i < results.size(); ++i) {
            bool is_view = false;
            for (const operand& output : outputs_) is_view = is_view || output.at.buffer == results[i].at.buffer;
            if (!is_view || is_in_place(i)) continue;
            const operand saved = plan_.temporary(results[i].type, results[i].shape);
            outer_.copy_stored(std::exchange(results[i], saved), saved);
        }
        for (int i = 0; i < results.size(); ++i)
            if (!is_in_place(i)) outer_.copy_stored(results[i], outputs_[i]);
    }

    /// For each carried value, whether the body has finished with it before it starts to compute the next. A move may
    /// make its output a view of its input, or have its input computed in its output, so both count as one.
    constexpr list<bool> safe_to_overwrite() const {
        const int end = g_.nodes.size();
        list<int> last_read(g_.tensors.size(), -1), first_written(g_.tensors.size(), end);
        for (const int t : g_.outputs) last_read[t] = end;
        for (int i = end - 1; i >= 0; --i) {
            int until = i;
            if (outer_.is_move(g_.nodes[i]))
                for (const int t : g_.nodes[i].outputs) until = max(until, last_read[t]);
            for (const int t : g_.nodes[i].inputs)
                if (t != node::absent) last_read[t] = max(last_read[t], until);
        }
        for (int i = 0; i < end; ++i) {
            int from = i;
            if (outer_.is_move(g_.nodes[i]))
                for (const int t : g_.nodes[i].inputs)
                    if (t != node::absent) from = min(from, first_written[t]);
            for (const int t : g_.nodes[i].outputs) first_written[t] = from;
        }
        list<bool> safe;
        for (int i = 0; i < g_.inputs.size(); ++i) {
            const int carried = g_.inputs[i], first = first_written[g_.outputs[i]];
            // An update that is computed elsewhere can go straight into the value that it changes.
            const auto updates = [&](const node& n) {
                return n.is<op::dynamic_update_slice>() && !outer_.is_move(n) && n.inputs[0] == carried &&
                       n.outputs[0] == g_.outputs[i] && first_written[n.inputs[1]] < first;
            };
            safe.add(last_read[carried] < first ||
                     (last_read[carried] == first && first < end && updates(g_.nodes[first])));
        }
        return safe;
    }

    /// The label keeps the outputs alive up to here. It takes several steps if they are many.
    constexpr void end_with_label(int number) {
        small_list<address, plan::step::most_operands> kept;
        for (const operand& output : outputs_) {
            if (kept.size() == plan::step::most_operands) outer_.add_step(plan::label{number}, std::exchange(kept, {}));
            kept.add(output.at);
        }
        outer_.add_step(plan::label{number}, kept);
    }

    Lowerer& outer_;
    const node& n_;
    plan::builder& plan_;
    graph& g_;
    list<operand> inputs_, outputs_;
};

}  // namespace npuq::compiler

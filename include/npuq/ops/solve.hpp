#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/ops/arguments.hpp>
#include <npuq/ops/folding.hpp>
#include <npuq/ops/list_updates.hpp>
#include <npuq/ops/loop_rounds.hpp>

#include <utility>

namespace npuq {

/// Empty if a tensor may have this shape.
constexpr text shape_fault(const shape& extents, element_type type) {
    if (extents.rank() > limits::rank)
        return format("has rank ", extents.rank(), ", above the limit of ", limits::rank);
    for (const int extent : extents)
        if (extent < 1) return format("has the empty or unknown shape ", extents);
    return unless(extents.elements() <= limits::tensor_bytes / bytes_of(type), "is ", extents, ", above the limit of ",
                  limits::tensor_bytes, " bytes");
}

/// Finds the type, shape and scaling of every tensor, and puts the nodes in an order in which they can run.
/// An operator whose operands are not yet known is deferred until they are. Only solved nodes stay in the graph.
template <class Operators>
class solver {
  public:
    constexpr solver(graph& g, violations& found)
        : g_(g), found_(found), ready_(g.tensors.size()), failed_(g.tensors.size()) {}

    constexpr void run() {
        const bool sound = mark_sources();
        list<node> waiting = std::exchange(g_.nodes, {});
        if (!sound) return;
        g_.nodes.reserve(waiting.size());
        for (int before = -1; waiting.size() != before;) {
            before = waiting.size();
            int deferred = 0;
            for (node& n : waiting) {
                if (unknown_input(n) == node::absent) solve(n);
                else waiting[deferred++] = std::move(n);
            }
            waiting.resize(deferred);
        }
        report_unknown(waiting);
        while (propagate_quantization()) {
        }
    }

  private:
    constexpr void fail(const node& n, std::string_view rule, std::string_view requirement, const text& seen) {
        found_.add({rule, format(requirement), seen, n.index, n.name, false, change_the_model});
        for (const int t : n.outputs) failed_[t] = true;
    }

    /// Every tensor gets its value from one place.
    constexpr bool mark_sources() {
        list<int> sources(g_.tensors.size());
        for (const int t : g_.inputs) {
            ++sources[t];
            ready_[t] = true;
        }
        for (const node& n : g_.nodes)
            for (const int t : n.outputs) ++sources[t];
        for (int t = 0; t < sources.size(); ++t) {
            const tensor_info& tensor = g_.tensors[t];
            if (tensor.is_constant || tensor.is_state) {
                ++sources[t];
                ready_[t] = true;
            }
            if (sources[t] > 1)
                found_.add({"one_source", format("each tensor must get its value from one place"),
                            format(name_tensor(g_, t), " has ", sources[t], " sources")});
        }
        for (const int t : g_.inputs)
            if (const text fault = shape_fault(g_.tensors[t].shape, g_.tensors[t].type); !fault.empty())
                found_.add({"shape", format("the input ", name_tensor(g_, t), ' ', fault)});
        return found_.empty();
    }

    constexpr int unknown_input(const node& n) const {
        for (const int t : n.inputs)
            if (t != node::absent && !ready_[t]) return t;
        return node::absent;
    }

    constexpr void solve(node& n) {
        bool solved = false;
        visit(Operators{}, n, [&]<class Op>(Op op) {
            const call c{g_, n};
            if constexpr (binds_parameters<Op>) {
                if (n.inputs.size() > Op::takes.inputs.high && c.has_input(0) && !n.outputs.empty()) {
                    parameter_reader read{c};
                    op.bind(read);
                    if (!read.problem.empty())
                        return fail(n, "parameters", "its parameters must be known when the model is compiled",
                                    read.problem);
                    n.attributes = n.attributes.from(op);
                    n.inputs.resize(Op::takes.inputs.high);
                }
            }
            if (!fits_signature(n, Op::takes)) return;
            if constexpr (calls_subgraphs<Op>)
                if (!solve_subgraphs(op, n)) return;
            element_type type = c.input_count() > 0 ? c.input().type : element_type::unknown;
            if constexpr (requires { op.result_type(c); }) type = op.result_type(c);
            if constexpr (requires { Op::later_result_type; })
                for (int i = 1; i < n.outputs.size(); ++i)
                    if (c.output(i).type == element_type::unknown)
                        g_.tensors[n.outputs[i]].type = Op::later_result_type;
            solved = adopt(n, op.infer(c), type);
            if (solved && fold(op, n, g_)) solved = false;
            if constexpr (std::same_as<Op, op::while_loop>) {
                if (solved) op.rounds = round_counter{g_}.rounds_of(op, n);
                n.attributes = n.attributes.from(op);
            }
            if (solved && (Op::takes.keeps_scaling || requires { op.result_scaling(c); }))
                scaling_nodes_.add(g_.nodes.size());
        });
        if (solved) g_.nodes.add(std::move(n));
    }

    /// A subgraph is solved once the arguments are known, since it may take its shapes and its weights from them.
    template <calls_subgraphs Op>
    constexpr bool solve_subgraphs(const Op& op, node& n) {
        const list<int> outputs = n.outputs;
        if (const text fault = pass_arguments(op, g_, n); !fault.empty()) {
            fail(n, "shapes", "its operands must fit its subgraphs", fault);
            return false;
        }
        for (const int t : outputs) ready_[t] = g_.tensors[t].is_constant;
        if constexpr (std::same_as<Op, op::while_loop>) g_.within(op.body(), [&] { list_update_finder{g_}.run(); });
        violations inside;
        for (const int called : op.called) g_.within(called, [&] { solver{g_, inside}.run(); });
        for (violation& v : inside)
            if (std::same_as<Op, op::while_loop> && v.rule == "parameters")
                v.way_out = "shapes cannot change from round to round: give the recurrent layer unroll=True";
        found_.append(inside);
        return inside.empty();
    }

    constexpr bool fits_signature(const node& n, const signature& takes) {
        const call c{g_, n};
        if (!has_arity(c, takes)) {
            fail(n, "arity",
                 format("it must have ", takes.inputs.low, " inputs and ", takes.outputs.low, " outputs").view(),
                 format("it has ", c.input_count(), " and ", c.output_count(), ", or one is left out"));
            return false;
        }
        for (const int t : n.inputs)
            if (const text fault = t == node::absent || takes.opaque_inputs
                                       ? text{}
                                       : shape_fault(g_.tensors[t].shape, g_.tensors[t].type);
                !fault.empty()) {
                fail(n, "shape", "its inputs must have fixed shapes within the limits",
                     format(name_tensor(g_, t), ' ', fault));
                return false;
            }
        if (c.input_count() == 0 || takes.types.contains(c.input().type)) return true;
        fail(n, "input_type", format("its input must be ", takes.types).view(),
             format("it is ", name_of(c.input().type)));
        return false;
    }

    constexpr bool adopt(const node& n, const inferred& result, element_type type) {
        text problem = result.problem;
        if (problem.empty() && result.shapes.size() != n.outputs.size())
            problem << "it has " << n.outputs.size() << " outputs and gives " << result.shapes.size();
        for (int i = 0; problem.empty() && i < n.outputs.size(); ++i) {
            tensor_info& out = g_.tensors[n.outputs[i]];
            if (out.type == element_type::unknown) out.type = type;
            if (const text fault = shape_fault(result.shapes[i], out.type); !fault.empty())
                problem << "output " << i << ' ' << fault;
            else if (out.has_shape && out.shape != result.shapes[i])
                problem << "output " << i << " is declared as " << out.shape << " and comes out as "
                        << result.shapes[i];
            out.shape = result.shapes[i];
            out.has_shape = true;
        }
        if (!problem.empty()) {
            fail(n, "shapes", "the shapes of its operands must fit together", problem);
            return false;
        }
        for (const int t : n.outputs) ready_[t] = true;
        return true;
    }

    /// What follows from an operator that failed is not reported again.
    constexpr void report_unknown(const list<node>& waiting) {
        if (!found_.empty()) return;
        for (const node& n : waiting)
            fail(n, "known_operands", "each operand must come from an input, a constant or an earlier result",
                 format(name_tensor(g_, unknown_input(n)),
                        " stays unknown: nothing computes it, or it lies on a cycle"));
        for (const int t : g_.outputs)
            if (!ready_[t] && !failed_[t])
                found_.add({"known_operands", format("nothing computes the output ", name_tensor(g_, t))});
    }

    /// Gives outputs the scaling that their operator fixes, and hands scaling across the operators that keep it, first
    /// forwards and only then backwards. True if any tensor gained one.
    constexpr bool propagate_quantization() {
        bool changed = false;
        const auto hand = [&](const quantization& known, int to) {
            if (known.count != 1 || known.first.scale == 0 || g_.tensors[to].quant.known() ||
                !is_quantized(g_.tensors[to].type))
                return;
            g_.tensors[to].quant = known;
            changed = true;
        };
        for (const int index : scaling_nodes_) {
            const call c{g_, g_.nodes[index]};
            for (const int out : c.n.outputs)
                if (!g_.tensors[out].quant.known())
                    visit(Operators{}, c.n, [&]<class Op>(const Op& op) {
                        if constexpr (requires { op.result_scaling(c); })
                            hand(quantization::per_tensor(op.result_scaling(c)), out);
                        else if (inputs_agree(c, Op::takes)) hand(c.input().quant, out);
                    });
        }
        for (int i = scaling_nodes_.size() - 1; i >= 0 && !changed; --i) {
            const call c{g_, g_.nodes[scaling_nodes_[i]]};
            if (!c.input().quant.known() && c.input().type == c.output().type)
                visit(Operators{}, c.n, [&]<class Op>(Op) {
                    if (Op::takes.keeps_scaling && Op::takes.inputs.high != many) hand(c.output().quant, c.n.inputs[0]);
                });
        }
        return changed;
    }

    /// Inputs that are joined give the output a scaling only if they share it.
    static constexpr bool inputs_agree(const call& c, const signature& takes) {
        for (int i = 1; takes.inputs.high == many && i < c.input_count(); ++i)
            if (!scale_equally(c.input(i), c.input())) return false;
        return c.input().type == c.output().type;
    }

    graph& g_;
    violations& found_;
    list<bool> ready_, failed_;
    list<int> scaling_nodes_;  ///< those whose outputs can get a scaling from them
};

}  // namespace npuq

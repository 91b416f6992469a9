#pragma once

#include <npuq/ir/operand.hpp>
#include <npuq/ops/common_rules.hpp>
#include <npuq/ops/parameters.hpp>
#include <npuq/quant/requantizing.hpp>

#include <optional>

namespace npuq {

/// What happens to the stored numbers of one tensor when they move into another, if anything does.
constexpr std::optional<scaling_change> change_between(const tensor_info& from, const tensor_info& into) {
    const scaling_change change{into.type, from.quant.first, into.quant.first};
    const bool scaled = is_quantized(into.type) && from.type == into.type && from.quant.known() && into.quant.known();
    if (scaled && change.changes_values()) return change;
    return {};
}

/// A copy between two operands of one shape; or, without a source, a fill.
struct transfer {
    static constexpr int as_stored = -1;  ///< as the `input` of a copy that ignores all scaling

    operand from, into;
    int input = as_stored;  ///< the operator's input that `from` is part of
    u64 bits = 0;           ///< of each element of a fill
    int output = 0;         ///< the operator's output that `into` is part of

    /// An assignment has no output, and moves its value into its last input.
    constexpr std::optional<scaling_change> change(const call& c) const {
        if (input == as_stored) return {};
        return change_between(c.input(input), c.output_count() > 0 ? c.output(output) : c.input(c.input_count() - 1));
    }
};

/// What an operator that only moves data does to its operands. The same list serves to make views, to fold constants,
/// and to copy on either processor. The inputs may have any strides; the outputs are dense.
struct moves {
    list<operand> in, out;
    list<transfer> all{};

    /// Gets each transfer. `loaded_model` has no heap, so it carries each out at once instead.
    void (*take)(moves&, const transfer&) = append;

    static constexpr void append(moves& m, const transfer& t) { m.all.add(t); }

    constexpr void copy(const operand& from, const operand& into, int input = 0) {
        if (into.shape.elements() > 0) take(*this, {from.broadcast(into.shape), into, input});
    }

    constexpr void fill(const operand& into, u64 bits) {
        if (into.shape.elements() > 0) take(*this, {{}, into, -1, bits});
    }

    /// Fills an output with the elements of `from`, in their order.
    constexpr void gather(const operand& from, int output = 0) {
        take(*this, {.from = from, .into = out[output].reshaped(from.shape), .input = 0, .output = output});
    }

    /// A dense operand with the index of its tensor as its buffer.
    static constexpr operand symbolic_operand(const graph& g, int tensor) {
        const tensor_info& info = g.tensors[max(tensor, 0)];
        return {{tensor}, info.type, info.shape, info.shape.strides(), info.zero_point()};
    }

    static constexpr list<operand> symbolic_operands(const graph& g, const list<int>& tensors) {
        list<operand> all;
        for (const int t : tensors) all.add(symbolic_operand(g, t));
        return all;
    }

    template <class Op>
    static constexpr moves symbolic(const Op& op, const call& c) {
        moves m{symbolic_operands(c.g, c.n.inputs), symbolic_operands(c.g, c.n.outputs)};
        op.move(c, m);
        return m;
    }
};

template <class T>
concept moving_operator = operator_attributes<T> && requires(const T op, const call& c, moves& m) { op.move(c, m); };

/// Some operators are moves only in some calls.
template <operator_attributes Op>
constexpr bool only_moves(const Op& op, const call& c) {
    if constexpr (requires { op.only_moves(c); }) return op.only_moves(c);
    else return moving_operator<Op>;
}

inline constexpr signature moves_one_input{.types = all_types, .keeps_scaling = true};

/// There is no rule on the output's scaling: where it differs from the input's, these operators requantize.
template <an_operator Op>
    requires(moving_operator<Op> && !requires { Op::rules(); })
constexpr auto validity_rules() {
    constexpr int data_inputs = Op::takes.inputs.high == many ? many : 1;
    return rule_list(rules::one_type<data_inputs>, rules::per_tensor<data_inputs>);
}

constexpr text axis_fault(const shape& extents, int axis) {
    return unless(extents.has_axis(axis), "there is no axis ", axis, " in ", extents);
}

/// Output indices from `first` on and `step` apart, whose source indices are evenly spaced too.
struct index_run {
    int first = 0, step = 1, count = 1;
    int source = 0, source_step = 0;
};

/// Covers `sources` with few runs: for each period up to 16, the outputs at each remainder are cut greedily.
constexpr list<index_run> runs_of(const list<int>& sources) {
    list<index_run> best;
    for (int period = 1; period <= 16 && (period == 1 || period < best.size()); ++period) {
        list<index_run> runs;
        for (int phase = 0; phase < period; ++phase)
            for (int at = phase; at < sources.size() && (period == 1 || runs.size() < best.size());
                 at += period * runs.back().count) {
                index_run run{at, period, 1, sources[at],
                              at + period < sources.size() ? sources[at + period] - sources[at] : 0};
                while (at + run.count * period < sources.size() &&
                       sources[at + run.count * period] == run.source + run.count * run.source_step)
                    ++run.count;
                // Repeating costs the NPU more than copying does.
                if (run.source_step == 0 && run.count <= 2) run.count = 1;
                runs.add(run);
            }
        if (period == 1 || runs.size() < best.size()) best = std::move(runs);
    }
    return best;
}

}  // namespace npuq

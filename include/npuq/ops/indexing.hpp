#pragma once

#include <npuq/ops/gathering.hpp>

// Operators that take or give indices, other than the gathers and the scatter.
namespace npuq::op {

/// A GATHER of whole rows. Inputs: the table, and a vector of indices. The rows of an int8 table may come out as float.
struct embedding_lookup : gather {
    static constexpr std::string_view name = "EMBEDDING_LOOKUP";

    static constexpr bool dequantizes(const call& c) {
        return c.input().type == element_type::int8 && c.output().type == element_type::float32;
    }

    static constexpr auto rules() {
        return rule_list(rules::per_tensor<1>,
                         rule{"embedding_output",
                              "the output must have the table's type, or be float32 if that is int8 with a scale",
                              [](const call& c, interval) {
            return unless(dequantizes(c) ? c.input().quant.known() : c.input().type == c.output().type, "it is ",
                          name_of(c.output().type), " and the table is ", c.input());
        }});
    }

    static constexpr bool only_moves(const call& c) { return gather::only_moves(c) && !dequantizes(c); }

    constexpr inferred infer(const call& c) const {
        if (c.input(indices_input).shape.rank() != 1)
            return format("the indices ", c.input(indices_input).shape, " are not a vector");
        return gather::infer(c);
    }
};

/// Replaces a part of a tensor. Inputs: the data, the update, and the index at which the update starts on each axis. As
/// TFLite defines it, an update that would reach outside is moved back inside. With constant indices it only moves
/// data.
struct dynamic_update_slice {
    static constexpr std::string_view name = "DYNAMIC_UPDATE_SLICE";
    static constexpr signature takes{.inputs = {3, 3}, .types = all_types, .keeps_scaling = true};
    static constexpr int data_input = 0, update_input = 1, indices_input = 2;
    static constexpr int copied_inputs = 2;
    static constexpr auto rules() { return rule_list(rules::one_type<2>, rules::per_tensor<2>); }

    static constexpr bool only_moves(const call& c) {
        return c.input(indices_input).is_constant && c.input(indices_input).data.size() > 0;
    }

    static constexpr inferred infer(const call& c) {
        const tensor_info &data = c.input(data_input), &update = c.input(update_input);
        const tensor_info& indices = c.input(indices_input);
        if (const text fault = index_type_fault(indices); !fault.empty()) return fault;
        if (indices.shape != shape{data.shape.rank()})
            return format("the indices ", indices.shape, " are not one for each axis of ", data.shape);
        bool fits = update.type == data.type && update.shape.rank() == data.shape.rank();
        for (int i = 0; fits && i < data.shape.rank(); ++i) fits = update.shape[i] <= data.shape[i];
        if (!fits) return format("the update ", update, " does not fit in ", data);
        return data.shape;
    }

    /// Along each axis in turn, what lies before and after the update comes from the data.
    static constexpr void move(const call& c, moves& m) {
        operand from = m.in[data_input], into = m.out[0];
        for (int axis = 0; axis < into.shape.rank(); ++axis) {
            const int extent = m.in[update_input].shape[axis], room = into.shape[axis] - extent;
            const auto first = static_cast<int>(clamp(c.g.integer(c.input(indices_input), axis), 0, room));
            m.copy(from.slice(axis, 0, first), into.slice(axis, 0, first));
            m.copy(from.slice(axis, first + extent, room - first), into.slice(axis, first + extent, room - first));
            from = from.slice(axis, first, extent);
            into = into.slice(axis, first, extent);
        }
        m.copy(m.in[update_input], into, update_input);
    }
};

/// Gives each index a line of `depth` elements along a new axis. Inputs: the value at the place that the index names,
/// the value everywhere else, and the indices. As TFLite defines it, an index outside its line names no place.
struct one_hot {
    static constexpr std::string_view name = "ONE_HOT";
    static constexpr signature takes{.inputs = {3, 3}, .types = all_types, .keeps_scaling = true};
    static constexpr int on_input = 0, off_input = 1, indices_input = 2, depth_input = 3;
    static constexpr int copied_inputs = 2;
    static constexpr auto rules() { return rule_list(rules::one_type<2>, rules::per_tensor<2>); }

    int depth = 1;
    int axis = -1;  ///< of the output

    constexpr void bind(parameter_reader& read) { depth = read.scalar(depth_input, "depth"); }

    constexpr inferred infer(const call& c) const {
        if (const text fault = index_type_fault(c.input(indices_input)); !fault.empty()) return fault;
        if (c.input(on_input).elements() != 1 || c.input(off_input).elements() != 1)
            return format("the values are ", c.input(on_input).shape, " and ", c.input(off_input).shape,
                          ", not scalars");
        const shape &indices = c.input(indices_input).shape, longer = indices.inserted(0, 1);
        if (!longer.has_axis(axis)) return axis_fault(longer, axis);
        return indices.inserted(longer.axis(axis), depth);
    }

    /// The output as [outer, depth, inner].
    constexpr shape merged_shape(const call& c) const {
        const shape& out = c.output().shape;
        return {out.product(0, out.axis(axis)), depth, out.product(out.axis(axis) + 1, out.rank())};
    }
};

/// Outputs: the `k` largest values along the last axis, from the largest down, and their indices. Of equal values the
/// first comes first.
struct topk_v2 {
    static constexpr std::string_view name = "TOPK_V2";
    static constexpr signature takes{.types = numeric_types, .outputs = {2, 2}, .keeps_scaling = true};
    static constexpr int values_output = 0, indices_output = 1;
    static constexpr int copied_inputs = 1;

    static constexpr auto rules() {
        return rule_list(
            rules::per_tensor<1>,
            rule{"top_k_outputs",
                 "the values must have the input's type, and the indices must be int32, or int16 if that holds them",
                 [](const call& c, interval) {
            const element_type values = c.output(values_output).type, indices = c.output(indices_output).type;
            const bool holds_indices = (indices == element_type::int32 || indices == element_type::int16) &&
                                       range_of(indices).contains(c.input().shape.back() - 1);
            return unless(values == c.input().type && holds_indices, "they are ", name_of(values), " and ",
                          name_of(indices));
        }});
    }

    int k = 1;

    constexpr void bind(parameter_reader& read) { k = read.scalar(1, "count of values"); }

    static constexpr element_type later_result_type = element_type::int32;

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (in.rank() == 0 || k > in.back()) return format("the last axis of ", in, " has fewer than ", k, " values");
        return list<shape>(2, in.with(in.rank() - 1, k));
    }
};

}  // namespace npuq::op

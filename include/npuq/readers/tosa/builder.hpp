#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/readers/tosa/block.hpp>
#include <npuq/readers/tosa/zero_points.hpp>

namespace npuq::tosa {

/// Collects the nodes that stand for the operators of a file. References to tensors last only until it adds one.
template <class Operators>
class node_builder {
  public:
    constexpr explicit node_builder(block<Operators>& file) : file_(file) {}

    /// Returns `output`.
    template <an_operator Op>
    constexpr int add(const Op& op, list<int> inputs, int output, const zero_points& zeros = {}) {
        drafts.add({node::of(op, std::move(inputs), {output}, index), zeros});
        return output;
    }

    /// The same into a new tensor of the first input's type.
    template <an_operator Op>
    constexpr int apply(const Op& op, const list<int>& inputs, const zero_points& zeros = shared_zero_point) {
        return add(op, inputs, temporary(file_.type_of(inputs[0])), zeros);
    }

    /// Validation finds its shape.
    constexpr int temporary(element_type type) {
        tensor_info t;
        t.type = type;
        return file_.g.tensors.add(t);
    }

    template <std::integral T>
    constexpr int constant(element_type type, const shape& extents, const list<T>& values) {
        const int result = temporary(type);
        tensor_info& t = file_.g.tensors[result];
        t.shape = extents;
        t.has_shape = t.is_constant = true;
        t.data = file_.g.keep(values, bytes_of(type));
        return result;
    }

    /// One extent may be -1.
    constexpr int reshaped(int tensor, shape extents) {
        const tensor_info& t = file_.tensor(tensor);
        return t.has_shape && t.shape == extents ? tensor : apply(op::reshape{extents}, {tensor});
    }

    /// Makes `output` from a tensor that has its elements.
    constexpr void finish_with_reshape(int tensor, int output) {
        add(op::reshape{file_.tensor(output).shape}, {tensor}, output, shared_zero_point);
    }

    /// The values less a zero point, as int32 if they are int8 and as int64 if they are int16.
    constexpr int widened_by(int tensor, int zero_point) {
        if (file_.type_of(tensor) == element_type::int16)
            return add(op::cast{}, {tensor}, temporary(element_type::int64));
        return add(op::tosa_rescale{}, {tensor}, temporary(element_type::int32), {.inputs = {zero_point}});
    }

    list<draft_node> drafts;
    int index = 0;  ///< of the operator that the next nodes stand for

  private:
    block<Operators>& file_;
};

/// The type in which TOSA sums the products of a type.
constexpr element_type accumulator_of(element_type type) {
    return type == element_type::int16 ? element_type::int64 : element_type::int32;
}

/// An extent of a tensor's declared shape, or 1 if that is open or the tensor has no such axis.
constexpr int extent_of(const shape& declared, int axis) { return axis < declared.rank() ? max(declared[axis], 1) : 1; }

}  // namespace npuq::tosa

#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/indexing.hpp>
#include <npuq/ops/joining.hpp>
#include <npuq/ops/reshaping.hpp>
#include <npuq/ops/slicing.hpp>

// A recurrent layer that returns its sequence keeps a list with a slot for each round. The converter stores into slot i
// as `concatenate(list[:i], item, list[i + 1:])`, and those slices have another shape in each round. One
// DYNAMIC_UPDATE_SLICE does the same with static shapes.
namespace npuq {

/// It works on a graph that is not solved yet, so it assumes nothing of any node.
class list_update_finder {
  public:
    constexpr explicit list_update_finder(graph& g) : g_(g), producers_(g.producers()), readers_(g.readers()) {}

    constexpr void run() {
        list<bool> dropped(g_.nodes.size());
        for (node& n : g_.nodes) {
            const node* const head = head_of_update(n);
            if (head == nullptr) continue;
            dropped[producers_[n.inputs[0]]] = dropped[producers_[n.inputs[2]]] = true;
            // The size of the head is i and then -1 for each other axis, which a start index clamps to 0.
            n = node::of(op::dynamic_update_slice{},
                         {head->inputs[0], n.inputs[1], head->inputs[op::slice::size_input]}, n.outputs, n.index);
        }
        for (int i = 0; node & n : std::exchange(g_.nodes, {}))
            if (!dropped[i++]) g_.nodes.add(std::move(n));
    }

  private:
    template <an_operator Op>
    static constexpr bool is_whole(const node& n, int inputs) {
        return n.is<Op>() && n.inputs.size() == inputs && !n.inputs.contains(node::absent) && n.outputs.size() == 1;
    }

    /// The node that computes a tensor, if it is an `Op` with so many inputs.
    template <an_operator Op>
    constexpr const node* made_by(int tensor, int inputs) const {
        if (producers_[tensor] == node::absent) return nullptr;
        const node& n = g_.nodes[producers_[tensor]];
        return is_whole<Op>(n, inputs) ? &n : nullptr;
    }

    constexpr bool holds_only(int tensor, int value) const {
        const tensor_info& t = g_.tensors[tensor];
        bool all = t.type == element_type::int32 && t.is_constant && t.elements() <= limits::rank;
        for (int i = 0; all && i < t.elements(); ++i) all = g_.integer(t, i) == value;
        return all;
    }

    /// Of a vector whose first element is a scalar tensor and whose others are all `rest`: that scalar.
    constexpr int leading_scalar(int vector, int rest) const {
        if (const node* joined = made_by<op::concatenation>(vector, 2);
            joined != nullptr && holds_only(joined->inputs[1], rest))
            vector = joined->inputs[0];
        const node* reshaped = made_by<op::reshape>(vector, 2);
        if (reshaped == nullptr) reshaped = made_by<op::expand_dims>(vector, 2);
        return reshaped != nullptr && g_.tensors[vector].elements() == 1 ? reshaped->inputs[0] : node::absent;
    }

    /// The slice `list[:i]`, if the node is such an update.
    constexpr const node* head_of_update(const node& n) const {
        using op::slice;
        if (!is_whole<op::concatenation>(n, 3) || n.attributes.as<op::concatenation>().axis != 0) return nullptr;
        const node *head = made_by<slice>(n.inputs[0], 3), *tail = made_by<slice>(n.inputs[2], 3);
        if (head == nullptr || tail == nullptr || head->inputs[0] != tail->inputs[0] || readers_[n.inputs[0]] > 1 ||
            readers_[n.inputs[2]] > 1 || !holds_only(head->inputs[slice::begin_input], 0) ||
            !holds_only(tail->inputs[slice::size_input], op::rest_of_axis))
            return nullptr;
        const int slot = leading_scalar(head->inputs[slice::size_input], op::rest_of_axis),
                  after = leading_scalar(tail->inputs[slice::begin_input], 0);
        const node* sum = slot == node::absent || after == node::absent ? nullptr : made_by<op::add>(after, 2);
        if (sum == nullptr || sum->inputs[0] != slot || !holds_only(sum->inputs[1], 1) ||
            sum->attributes.as<op::add>().activation != activation::none)
            return nullptr;
        const shape& whole = g_.tensors[head->inputs[0]].shape;
        return whole.rank() > 0 && g_.tensors[n.inputs[1]].shape == whole.with(0, 1) ? head : nullptr;
    }

    graph& g_;
    list<int> producers_, readers_;
};

}  // namespace npuq

#pragma once

#include <npuq/ops/tosa/fused.hpp>

#include <optional>

// In TOSA a zero point belongs to a use of a tensor, and in npuq to the tensor. So each 8- and 16-bit tensor takes the
// first zero point that a node asks of it. A node that asks another gets a view of it through TOSA_IDENTITY.
namespace npuq::tosa {

/// The zero points that a node needs. It works on the stored numbers of an operand for which it states none.
struct zero_points {
    std::optional<int> inputs[2]{}, output{};
    bool shared = false;  ///< its inputs must have the zero point of its output, whatever that is
};

inline constexpr zero_points shared_zero_point{.shared = true};

struct draft_node {
    node n;
    zero_points zeros;
};

template <class Operators>
class zero_point_assigner {
  public:
    /// The nodes that it adds are numbered from `first_index` on.
    constexpr zero_point_assigner(graph& g, int first_index) : g_(g), next_index_(first_index) {}

    /// Gives the graph its nodes. Its inputs and outputs become tensors of their own, which have no scaling.
    constexpr void run(list<draft_node> drafts) {
        g_.nodes.reserve(drafts.size() + g_.inputs.size() + g_.outputs.size());
        list<int> edges;
        const auto replace_by_twin = [&](int& edge) { return std::exchange(edge, edges[edges.add(twin_of(edge))]); };
        for (int& t : g_.inputs) {
            if (!is_narrow(t)) continue;
            const int inner = replace_by_twin(t);
            add_view(t, inner);
        }
        for (draft_node& draft : drafts) add(draft);
        for (int& t : g_.outputs) {
            if (!is_narrow(t)) continue;
            const int inner = replace_by_twin(t);
            add_view(inner, t);
        }

        for (int t = 0; t < g_.tensors.size(); ++t)
            if (is_narrow(t)) g_.tensors[t].quant = quantization::per_tensor({1, zero_of(t).value_or(0)});
        for (const int t : edges) g_.tensors[t].quant = {};
    }

  private:
    /// Tensors that must share their zero point form a tree, whose root holds it.
    struct member {
        int parent = node::absent;
        std::optional<int> zero;
    };

    constexpr bool is_narrow(int tensor) const { return is_quantized(g_.tensors[tensor].type); }

    constexpr int root_of(int tensor) {
        members_.resize(g_.tensors.size());
        int root = tensor;
        while (members_[root].parent != node::absent) root = members_[root].parent;
        while (tensor != root) tensor = std::exchange(members_[tensor].parent, root);
        return root;
    }

    constexpr std::optional<int>& zero_of(int tensor) {
        const int root = root_of(tensor);
        return members_[root].zero;
    }

    /// Gives a tensor a zero point, unless it has another.
    constexpr bool accepts(int tensor, int zero) {
        std::optional<int>& own = zero_of(tensor);
        if (!own) own = zero;
        return *own == zero;
    }

    constexpr int twin_of(int tensor, std::optional<int> zero = {}) {
        tensor_info twin = g_.tensors[tensor];
        twin.is_constant = false;
        twin.data = {};
        const int index = g_.tensors.add(twin);
        zero_of(index) = zero;
        return index;
    }

    constexpr void add_view(int from, int into) {
        g_.nodes.add(node::of(op::tosa_identity{}, {from}, {into}, next_index_++));
    }

    constexpr void require(int& input, int zero) {
        if (accepts(input, zero)) return;
        const int view = twin_of(input, zero);
        add_view(std::exchange(input, view), view);
    }

    constexpr void add(draft_node& draft) {
        node& n = draft.n;
        const int output = n.outputs[0];
        for (int i = 0; i < min(n.inputs.size(), 2); ++i)
            if (const std::optional<int> zero = draft.zeros.inputs[i]; zero && is_narrow(n.inputs[i]))
                require(n.inputs[i], *zero);
        if (draft.zeros.output && is_narrow(output) && !accepts(output, *draft.zeros.output))
            n.outputs[0] = twin_of(output, draft.zeros.output);
        for (int& t : n.inputs) {
            if (!draft.zeros.shared || !is_narrow(t)) continue;
            if (const std::optional<int> zero = zero_of(n.outputs[0])) require(t, *zero);
            else if (const int root = root_of(n.outputs[0]), other = root_of(t); root != other)
                members_[root].parent = other;
        }
        const int written = n.outputs[0];
        g_.nodes.add(std::move(n));
        if (written != output) add_view(written, output);
    }

    graph& g_;
    int next_index_;
    list<member> members_;  ///< for each tensor
};

}  // namespace npuq::tosa

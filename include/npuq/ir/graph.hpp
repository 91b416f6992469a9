#pragma once

#include <npuq/base/erased.hpp>
#include <npuq/base/list.hpp>
#include <npuq/ir/tensor_info.hpp>

#include <string_view>
#include <utility>

// A graph is tensors and the nodes that compute them. Both are named by their positions in its lists. Readers make a
// graph of source operators, which are TFLite's, and the passes turn those into integer operators.
namespace npuq {

/// An operator is a named word_struct of attributes; ops/operator.hpp has the rest of what it provides.
template <class T>
concept operator_attributes = named<T> && word_struct<T>;

/// A LUT through which a node sends its results before it stores them.
struct fused_lut {
    pool_range entries{};
    int zero_point = 0;  ///< of the results that index it
};

/// One use of an operator.
struct node {
    static constexpr int absent = -1;  ///< an optional input that is left out

    u32 id = 0;
    std::string_view name;
    int index = 0;  ///< in the user's model, for messages
    erased<40> attributes;
    list<int> inputs, outputs;

    int backend = 0;       ///< the position of the back end that runs it; the CPU is the first
    bool inexact = false;  ///< the user accepts a form of it that can be off by one
    fused_lut lut{};

    template <operator_attributes Op>
    static constexpr node of(const Op& op, list<int> inputs, list<int> outputs, int index = 0) {
        return {id_of<Op>, Op::name, index, erased<40>::from(op), std::move(inputs), std::move(outputs)};
    }

    template <operator_attributes Op>
    constexpr bool is() const {
        return id == id_of<Op>;
    }
};

/// The nodes that one WHILE or IF runs. Its inputs stand for the operands of that node.
struct subgraph {
    list<node> nodes;
    list<int> inputs, outputs;

    // For messages: its number in the user's model, and the indices that its operators have in npuq.
    int number = 0;
    interval operators{};
};

/// A module: the main graph, and the subgraphs that it calls. They all share the lists of tensors and constants, but
/// the only tensors that two of them both use are state.
struct graph {
    list<tensor_info> tensors;
    list<node> nodes;
    list<int> inputs, outputs;
    list<u8> pool;  ///< the bytes of the constants that the compiler has made itself

    list<subgraph> subgraphs{};
    bool in_subgraph = false;

    /// Calls `use()` while the nodes, inputs and outputs of the graph are those of a subgraph. So whatever works on a
    /// graph works on a subgraph too. References to nodes stay valid.
    constexpr void within(int index, const auto& use) {
        const auto exchange = [&] {
            std::swap(nodes, subgraphs[index].nodes);
            std::swap(inputs, subgraphs[index].inputs);
            std::swap(outputs, subgraphs[index].outputs);
        };
        const bool was_in_subgraph = std::exchange(in_subgraph, true);
        exchange();
        use();
        exchange();
        in_subgraph = was_in_subgraph;
    }

    /// Valid until the pool grows.
    constexpr byte_view bytes(const blob& data) const { return data.in(pool.begin()); }

    /// Moves values into the pool, each as `width` little-endian bytes.
    template <std::integral T>
    constexpr blob keep(const list<T>& values, int width = sizeof(T)) {
        const int start = pool.size();
        pool.resize(start + values.size() * width);
        u8* next = pool.begin() + start;
        for (const T value : values)
            for (int i = 0; i < width; ++i) *next++ = static_cast<u8>(static_cast<i64>(value) >> 8 * i);
        return {{nullptr, pool.size() - start}, start};
    }

    /// Like `keep`, for a table of an integer operator.
    template <std::integral T>
    constexpr pool_range keep_table(const list<T>& values, int width) {
        const blob kept = keep(values, width);
        return {kept.pool_offset, kept.size()};
    }

    /// For each tensor, the node that computes it, if one does.
    constexpr list<int> producers() const {
        list<int> result(tensors.size(), node::absent);
        for (int i = 0; i < nodes.size(); ++i)
            for (const int t : nodes[i].outputs) result[t] = i;
        return result;
    }

    /// For each tensor, how often a node reads it. Being an output counts as once.
    constexpr list<int> readers() const {
        list<int> result(tensors.size());
        for (const node& n : nodes)
            for (const int t : n.inputs)
                if (t != node::absent) ++result[t];
        for (const int t : outputs) ++result[t];
        return result;
    }

    /// Element `index` of a constant of an integer type.
    constexpr i64 integer(const tensor_info& constant, int index) const {
        const byte_view data = bytes(constant.data);
        if (constant.is_packed) return unpack_int4(data.data, index);
        return with_storage(constant.type, [&]<class T>(T) { return static_cast<i64>(data.element<T>(index)); });
    }
};

constexpr text name_tensor(const graph& g, int index) {
    const byte_view name = g.tensors[index].name;
    return name.size == 0 ? format("tensor ", index) : format("tensor ", index, " (", name, ')');
}

/// A node seen with its tensors: what type relations, rules and lowerings look at.
struct call {
    const graph& g;
    const node& n;

    constexpr int input_count() const { return n.inputs.size(); }
    constexpr int output_count() const { return n.outputs.size(); }
    constexpr bool has_input(int i) const { return i < n.inputs.size() && n.inputs[i] != node::absent; }
    constexpr const tensor_info& input(int i = 0) const { return g.tensors[n.inputs[i]]; }
    constexpr const tensor_info& output(int i = 0) const { return g.tensors[n.outputs[i]]; }

    /// Whether every input is a small int32 or int64 constant, as in arithmetic on shapes.
    constexpr bool has_constant_indices() const {
        for (int i = 0; i < input_count(); ++i)
            if (!has_input(i) || !input(i).is_constant || input(i).data.size() == 0 || input(i).type != input().type ||
                input(i).elements() > 4096)
                return false;
        return (input().type == element_type::int32 || input().type == element_type::int64) &&
               output().elements() <= 4096;
    }

    template <operator_attributes Op>
    constexpr Op as() const {
        return n.attributes.as<Op>();
    }
};

}  // namespace npuq

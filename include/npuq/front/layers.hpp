#pragma once

#include <npuq/front/stand_in.hpp>
#include <npuq/front/tensor.hpp>
#include <npuq/ir/violation.hpp>
#include <npuq/ops/operator.hpp>

// Lets a network be written in C++, in place of a .tflite file.
//
// A value stands for one tensor of the network: an input, a constant, a state or the result of a layer. It is an empty
// object whose type says how the tensor is computed, so equal expressions are one value. Each such type has a function
// `add_to(builder)`, which adds its tensor and all that it depends on to a graph, and returns the index of that tensor.
// The result is the same kind of graph that a file becomes.
namespace npuq {

namespace front {

/// Builds a graph from values, and adds each of them only once.
class graph_builder {
  public:
    /// Returns the index of a value's tensor, which it adds on the first call for that value.
    template <class Value>
    constexpr int index_of() {
        for (const auto& [key, index] : known_)
            if (key == &tag<Value>) return index;
        const int index = Value::add_to(*this);
        known_.add({.key = &tag<Value>, .index = index});
        return index;
    }

    graph g;
    violations found;  ///< what is wrong with the network as it is written

  private:
    /// Its address identifies a type, in a form that a list can hold.
    template <class>
    static constexpr char tag = 0;

    struct entry {
        const char* key;
        int index;
    };

    list<entry> known_;
};

/// The type of `npuq::input`.
template <any_tensor Tensor, int Index>
struct model_input {
    static constexpr int add_to(graph_builder& to) {
        to.g.inputs.resize(max(to.g.inputs.size(), Index + 1), node::absent);
        if (to.g.inputs[Index] != node::absent)
            to.found.add({"inputs", format("input ", Index, " has two different types")});
        to.g.inputs[Index] = to.g.tensors.add(Tensor::info());
        return to.g.inputs[Index];
    }
};

/// Computes the bytes of a constexpr tensor. `Tensor` is the type `name_for<the tensor>` of stand_in.hpp, which keeps
/// the tensor and this copy of it out of the object file.
template <class Tensor>
struct stored_bytes {
    static constexpr auto compute() { return referent<Tensor>::get().copy_of_bytes(); }
};

/// The type of `npuq::constant`. `Tensor` is as for `stored_bytes`.
template <class Tensor>
struct model_constant {
    static constexpr int add_to(graph_builder& to) {
        const auto& bytes = computed<stand_in_for<stored_bytes<Tensor>>>;
        tensor_info t = referent<Tensor>::get().info();
        t.is_constant = true;
        // `summarize` builds the graph at run time. Reading the copy then would put it into the object file.
        t.data.bytes = std::is_constant_evaluated() ? byte_view{bytes.data(), static_cast<int>(bytes.size())}
                                                    : view_of(referent<Tensor>::get().bytes());
        return to.g.tensors.add(t);
    }
};

/// The type of `npuq::state`.
template <any_tensor Tensor, int Index>
struct model_state {
    static constexpr int add_to(graph_builder& to) {
        tensor_info t = Tensor::info();
        t.is_state = true;
        return to.g.tensors.add(t);
    }
};

/// The type of `npuq::layer(...)`. As a value it stands for the layer's first output, or for `node::absent` if there is
/// none. The other outputs have the tensor indices that follow.
template <auto Op, class Result, int Outputs, class... Inputs>
struct applied {
    static constexpr int outputs = Outputs;

    static constexpr int add_to(graph_builder& to) {
        list<int> inputs{to.index_of<Inputs>()...};
        // The shape of an output is inferred later, and so are its type and its scaling if `Result` is `deduced`.
        tensor_info output;
        if constexpr (element<Result>) {
            output.type = element_type_of<typename element_traits<Result>::storage>;
            output.quant = element_traits<Result>::parameters;
        }
        list<int> results;
        for (int i = 0; i < Outputs; ++i) results.add(to.g.tensors.add(output));
        to.g.nodes.add(node::of(Op, std::move(inputs), results, to.g.nodes.size()));
        return Outputs > 0 ? results[0] : node::absent;
    }
};

/// The type of `npuq::part(...)`.
template <class Applied, int Index>
struct later_output {
    static constexpr int add_to(graph_builder& to) { return to.index_of<Applied>() + Index; }
};

}  // namespace front

/// A value of a network, as the top of this file defines it.
template <class T>
concept layer_value = requires(front::graph_builder& to) {
    { T::add_to(to) } -> std::same_as<int>;
};

/// Input number `Index` of a network.
template <any_tensor Tensor, int Index = 0>
    requires(Index >= 0)
inline constexpr front::model_input<Tensor, Index> input;

/// A constexpr tensor, such as weights.
template <const auto& Tensor>
    requires any_tensor<std::remove_cvref_t<decltype(Tensor)>>
NPUQ_NO_DEBUG_ADDRESS inline constexpr front::model_constant<front::name_for<Tensor>> constant;

/// A tensor that keeps its value from run to run, and starts as real zeros. `Index` tells those of one type apart.
template <any_tensor Tensor, int Index = 0>
inline constexpr front::model_state<Tensor, Index> state;

/// Stands for a result whose element type and scaling follow from its operator, or from what uses it.
struct deduced {};

/// An operator applied to values. `Result` is the element of its output, such as `qint8<0.1f, -3>`.
template <an_operator auto Op, class Result = deduced, int Outputs = Op.takes.outputs.low, layer_value... Inputs>
    requires element<Result> || std::same_as<Result, deduced>
constexpr front::applied<Op, Result, Outputs, Inputs...> layer(Inputs... /*inputs*/) {
    return {};
}

/// Output `Index` of a layer that has several.
template <int Index, layer_value Applied>
    requires(Index >= 0 && Index < Applied::outputs)
constexpr front::later_output<Applied, Index> part(Applied /*layer*/) {
    return {};
}

/// What `model` takes in place of a file: the values that are its outputs, and any assignments to state.
template <layer_value... Results>
struct network {
    constexpr explicit network(Results... /*results*/) {}

    /// Returns the graph, and replaces `found` by what is wrong with the numbering of its inputs.
    static constexpr graph build(violations& found) {
        front::graph_builder builder;
        for (const int t : {builder.index_of<Results>()...})
            if (t != node::absent) builder.g.outputs.add(t);
        if (builder.g.inputs.contains(node::absent))
            builder.found.add({"inputs", format("the inputs are numbered from 0, and none may be left out")});
        found = std::move(builder.found);
        return std::move(builder.g);
    }
};

}  // namespace npuq

#pragma once

#include <npuq/front/stand_in.hpp>
#include <npuq/front/tensor.hpp>
#include <npuq/ir/violation.hpp>
#include <npuq/ops/operator.hpp>

// A network written in C++. Its values are empty objects whose types say how they are computed, so equal expressions
// are one value. They become the same graph that a file becomes.
namespace npuq {

namespace front {

/// Adds each value to a graph once. A value's type is known by the address of a variable.
class graph_builder {
  public:
    template <class Value>
    constexpr int index_of() {
        for (const auto& [key, index] : known_)
            if (key == &tag<Value>) return index;
        const int index = Value::add_to(*this);
        known_.add({&tag<Value>, index});
        return index;
    }

    graph g;
    violations found;

  private:
    template <class>
    static constexpr char tag = 0;

    struct entry {
        const char* key;
        int index;
    };

    list<entry> known_;
};

template <any_tensor Tensor, int Index>
struct model_input {
    static constexpr int add_to(graph_builder& to) {
        to.g.inputs.resize(max(to.g.inputs.size(), Index + 1), node::absent);
        if (to.g.inputs[Index] != node::absent)
            to.found.add({"inputs", format("input ", Index, " has two different types")});
        return to.g.inputs[Index] = to.g.tensors.add(Tensor::info());
    }
};

/// `Tensor` is the `name_for` a constexpr tensor, here and in `model_constant`.
template <class Tensor>
struct stored_bytes {
    static constexpr auto compute() { return referent<Tensor>::get().copy_of_bytes(); }
};

template <class Tensor>
struct model_constant {
    static constexpr int add_to(graph_builder& to) {
        const auto& bytes = computed<stand_in_for<stored_bytes<Tensor>>>;
        tensor_info t = referent<Tensor>::get().info();
        t.is_constant = true;
        // `summarize` builds the graph at run time, where intermediate results must not be read.
        t.data.bytes = std::is_constant_evaluated() ? byte_view{bytes.data(), static_cast<int>(bytes.size())}
                                                    : view_of(referent<Tensor>::get().bytes());
        return to.g.tensors.add(t);
    }
};

template <any_tensor Tensor, int Index>
struct model_state {
    static constexpr int add_to(graph_builder& to) {
        tensor_info t = Tensor::info();
        t.is_state = true;
        return to.g.tensors.add(t);
    }
};

/// Stands for the first of its outputs, which are adjacent tensors.
template <auto Op, class Result, int Outputs, class... Inputs>
struct applied {
    static constexpr int outputs = Outputs;

    static constexpr int add_to(graph_builder& to) {
        list<int> inputs{to.index_of<Inputs>()...}, results;
        tensor_info t;
        if constexpr (element<Result>)
            t.type = element_type_of<typename element_traits<Result>::storage>,
            t.quant = element_traits<Result>::parameters;
        for (int i = 0; i < Outputs; ++i) results.add(to.g.tensors.add(t));
        to.g.nodes.add(node::of(Op, std::move(inputs), results, to.g.nodes.size()));
        return Outputs > 0 ? results[0] : node::absent;
    }
};

template <class Applied, int Index>
struct later_output {
    static constexpr int add_to(graph_builder& to) { return to.index_of<Applied>() + Index; }
};

}  // namespace front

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

#pragma once

#include <npuq/front/execution.hpp>

#include <cstddef>

namespace npuq {

namespace front {

/// Tensors become the inputs of a network, in their order, and constants stay what they are.
template <auto Op, any_tensor Output, class... Operands>
struct one_layer {
    static constexpr graph build(violations& found) {
        graph_builder builder;
        const auto add = [&]<class T>(std::type_identity<T>) {
            if constexpr (any_tensor<T>)
                return builder.g.inputs[builder.g.inputs.add(builder.g.tensors.add(T::info()))];
            else return builder.index_of<T>();
        };
        list<int> inputs{add(std::type_identity<Operands>{})...};
        builder.g.outputs.add(builder.g.tensors.add(Output::info()));
        builder.g.nodes.add(node::of(Op, std::move(inputs), builder.g.outputs));
        found = std::move(builder.found);
        return std::move(builder.g);
    }
};

template <auto Op, class Output, class... Operands>
inline constexpr one_layer<Op, Output, Operands...> one_layer_source;

template <class T>
constexpr auto operand_type(const T& operand) {
    if constexpr (any_tensor<T>) return std::type_identity<decltype(described(operand))>{};
    else return std::type_identity<T>{};
}

}  // namespace front

template <class T>
concept kernel_operand = any_tensor<T> || layer_value<T>;

template <class T>
concept writable_tensor =
    any_tensor<std::remove_cvref_t<T>> && !std::is_const_v<std::remove_pointer_t<decltype(std::declval<T&>().data())>>;

/// Runs one operator on the CPU, directly on the caller's tensors: `compute<op::add{}>(sum, a, b)`. Weights are given
/// as `constant<weights>`. The output must not overlap an input. Any scratch memory is on the stack.
template <an_operator auto Op, target Target = cpu, writable_tensor Output, kernel_operand... Operands>
    requires(!npu_target<Target>)
status compute(Output&& output, const Operands&... operands) {
    using source = front::name_for<front::one_layer_source<Op, decltype(front::described(output)),
                                                           typename decltype(front::operand_type(operands))::type...>>;
    using request = front::request<source, Target, options{}, true>;
    using key = front::stand_in_for<request>;
    using verdict [[maybe_unused]] = typename front::verdict<front::refusals<key>>::type;
    alignas(front::region_alignment(request::settings))
        std::byte scratch[static_cast<std::size_t>(front::program<key>.size.arena_bytes) + 1];
    auto memory = front::regions<sizeof...(Operands) + 1>::over(&front::image<request>, scratch, 0, scratch);
    std::byte** next = memory.starts + plan::region_count;
    const auto pass = [&]<class T>(const T& operand) {
        if constexpr (any_tensor<T>) *next++ = const_cast<std::byte*>(operand.bytes().data());
    };
    (pass(operands), ..., pass(output));
    return front::run_steps<request>(memory, front::no_device{});
}

}  // namespace npuq

#pragma once

#include <npuq/front/helpers.hpp>
#include <npuq/front/model.hpp>
#include <npuq/library/callbacks.hpp>

#include <cstddef>
#include <tuple>
#include <utility>

// The typed interface of a model that a library holds. Its types come from the macros of the model's C header, so a
// source file that uses it does not compile the model.
namespace npuq::library {

template <port_name Name, any_tensor Tensor>
struct port {
    static constexpr std::string_view name = Name.view();
    using tensor = Tensor;
};

/// The inputs or the outputs of a model.
template <class... Ports>
struct ports {
    static constexpr std::size_t count = sizeof...(Ports);

    template <std::size_t Index>
    using tensor = typename std::tuple_element_t<Index, std::tuple<Ports...>>::tensor;

    /// It is `count` if none has the name.
    static constexpr std::size_t index_of(std::string_view name) {
        std::size_t index = 0;
        for (const std::string_view own : std::initializer_list<std::string_view>{Ports::name...}) {
            if (own == name) break;
            ++index;
        }
        return index;
    }

    /// A macro can repeat a term of a sum, but not the commas between template arguments.
    template <class More>
    ports<Ports..., More> operator+(ports<More>) const;
};

template <port_name Name, any_tensor Tensor>
using one_port = ports<port<Name, Tensor>>;

/// `Library` has the ports, the sizes and the C functions; see model.hpp.in. The members mean what those of
/// `basic_model` do.
template <class Library>
class typed_model {
    using inputs = typename Library::inputs;
    using outputs = typename Library::outputs;

  public:
    static constexpr std::size_t input_count = inputs::count, output_count = outputs::count;
    static constexpr std::size_t arena_bytes = Library::arena_bytes, state_bytes = Library::state_bytes,
                                 sram_bytes = Library::sram_bytes, flash_bytes = Library::flash_bytes,
                                 cpu_operators = Library::cpu_operators, step_count = Library::step_count;

    template <std::size_t Index>
    using input_tensor = typename inputs::template tensor<Index>;
    template <std::size_t Index>
    using output_tensor = typename outputs::template tensor<Index>;
    template <std::size_t Index>
    using input_view = decltype(std::declval<const input_tensor<Index>&>().view());

    template <std::size_t Index>
        requires(Index < input_count && !Library::caller_inputs)
    NPUQ_PER_ISA static auto input() {
        return view_at<input_tensor<Index>>(Library::input_data(Index));
    }

    template <std::size_t Index>
        requires(Index < output_count)
    NPUQ_PER_ISA static auto output() {
        return view_at<output_tensor<Index>>(Library::output_data(Index));
    }

    template <port_name Name>
        requires(!Library::caller_inputs)
    NPUQ_PER_ISA static auto input() {
        static_assert(inputs::index_of(Name.view()) < input_count, "the model has no input of that name");
        return input<inputs::index_of(Name.view()) % input_count>();
    }

    template <port_name Name>
    NPUQ_PER_ISA static auto output() {
        static_assert(outputs::index_of(Name.view()) < output_count, "the model has no output of that name");
        return output<outputs::index_of(Name.view()) % output_count>();
    }

    template <any_tensor... Inputs>
    NPUQ_PER_ISA static status run(const Inputs&... given) {
        static_assert(sizeof...(Inputs) == (Library::caller_inputs ? input_count : 0),
                      "a run takes every input with the option CALLER_INPUTS, and none without");
        const char* failure = nullptr;
        if constexpr (Library::caller_inputs) {
            static_assert(are_inputs<decltype(front::described(given))...>(std::index_sequence_for<Inputs...>{}),
                          "an input has another shape or scaling than the model's");
            const void* const pointers[] = {given.data()..., nullptr};
            failure = Library::run(pointers);
        } else {
            failure = Library::run();
        }
        if (failure == nullptr) return {};
        if (Library::waiting()) return status::waiting();
        return Library::started() ? status::failure(failure) : status::not_started(failure);
    }

    NPUQ_PER_ISA static void reset() { Library::reset(); }

  private:
    template <class... Tensors, std::size_t... Index>
    static constexpr bool are_inputs(std::index_sequence<Index...> /*all*/) {
        return (std::same_as<Tensors, input_tensor<Index>> && ...);
    }

    template <any_tensor Tensor>
    NPUQ_PER_ISA static auto view_at(void* data) {
        using view = decltype(std::declval<Tensor&>().view());
        return view{static_cast<typename view::pointer>(data)};
    }
};

}  // namespace npuq::library

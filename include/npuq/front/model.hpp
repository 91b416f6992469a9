#pragma once

#include <npuq/front/execution.hpp>
#include <npuq/front/tensor.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

namespace npuq {

template <class T>
concept static_model = requires {
    { T::arena_bytes } -> std::convertible_to<std::size_t>;
    { T::state_bytes } -> std::convertible_to<std::size_t>;
    { T::arena_alignment } -> std::convertible_to<std::size_t>;
};

/// Working memory for any one of `Models` at a time, followed by the state of each. Put it in whichever section the
/// NPU can reach. It needs no initial value.
template <static_model... Models>
struct alignas(std::max({Models::arena_alignment...})) arena {
    static constexpr std::size_t alignment = std::max({Models::arena_alignment...});
    static constexpr std::size_t shared_bytes = round_up(std::max({std::size_t{1}, Models::arena_bytes...}), alignment);

    template <class Model>
    static constexpr std::size_t state_offset = [] {
        std::size_t offset = shared_bytes;
        static_cast<void>(
            ((!std::same_as<Model, Models> && (offset += round_up(Models::state_bytes, alignment)) > 0) && ...));
        return offset;
    }();

    std::byte bytes[(shared_bytes + ... + round_up(Models::state_bytes, alignment))];
};

template <class Model, class... Models>
concept served_by = (std::same_as<Model, Models> || ...);

/// The name of an input or an output, as a template argument.
template <std::size_t Size>
struct port_name {
    char chars[Size]{};

    constexpr port_name(const char (&name)[Size]) { std::copy_n(name, Size, chars); }
    constexpr std::string_view view() const { return {chars, Size - 1}; }
};

/// A model that the C++ compiler has checked and compiled. `Source` is the bytes of a .tflite file, or a `network`.
template <const auto& Source, target Target, options Options = options{}>
    requires model_source<decltype(Source)>
class model {
    using request = front::request<Source, Target, Options>;
    using verdict = typename front::verdict<front::refusals<request>>::type;

    /// After the one error, a refused model is an empty one, so that its users add no more.
    static constexpr bool accepted = front::refusals<request>.size() == 0;
    static constexpr const front::frozen_program& program = front::program<request>;

    template <bool Input, std::size_t Index>
    static constexpr plan::port port =
        accepted ? (Input ? program.inputs : program.outputs)[Index] : plan::port{{0}, {}};

    template <bool Input, std::size_t Index>
    static constexpr tensor_info port_tensor = port<Input, Index>.tensor;

    template <bool Input, port_name Name>
    static constexpr std::size_t index_of =
        static_cast<std::size_t>(plan::find_port(Input ? program.inputs : program.outputs, Name.view()));

  public:
    static constexpr std::size_t input_count = program.inputs.size(), output_count = program.outputs.size();
    static constexpr std::size_t cpu_operators = program.size.cpu_operators;
    static constexpr std::size_t arena_bytes = accepted ? program.size.arena_bytes : 1,
                                 state_bytes = program.size.state_bytes;
    static constexpr std::size_t arena_alignment = front::region_alignment(request::settings);
    static constexpr std::size_t sram_bytes = program.size.sram_bytes, flash_bytes = program.size.flash_bytes;

    template <class... Models>
        requires served_by<model, Models...> && (!npu_target<Target>)
    constexpr explicit model(arena<Models...>& memory)
        : arena_(memory.bytes), state_(memory.bytes + arena<Models...>::template state_offset<model>) {}

    template <class... Models, device Device>
        requires served_by<model, Models...> && npu_target<Target>
    constexpr model(arena<Models...>& memory, Device& npu)
        : arena_(memory.bytes), state_(memory.bytes + arena<Models...>::template state_offset<model>), npu_(npu) {}

    /// A run may overwrite its inputs, so fill them before each.
    template <std::size_t Index>
        requires(Index < input_count || !accepted)
    auto input() const {
        return view<true, Index>();
    }

    /// Valid from a successful run until an input is written or the arena serves another model.
    template <std::size_t Index>
        requires(Index < output_count || !accepted)
    auto output() const {
        return view<false, Index>();
    }

    /// By the name in the file's signature, or that of the tensor.
    template <port_name Name>
    auto input() const {
        static_assert(index_of<true, Name> < input_count || !accepted, "the model has no input of that name");
        return view<true, index_of<true, Name> % greatest(input_count, 1)>();
    }

    template <port_name Name>
    auto output() const {
        static_assert(index_of<false, Name> < output_count || !accepted, "the model has no output of that name");
        return view<false, index_of<false, Name> % greatest(output_count, 1)>();
    }

    status run() {
        if (state_bytes > 0 && !std::exchange(has_state_, true))
            restore_state(std::make_integer_sequence<int, program.first_values.size()>{});
        return front::run_steps<request>(regions(), npu_);
    }

    /// The next run starts from the state's first values, as the first run does.
    void reset() { has_state_ = false; }

    /// The constants and command streams, as they are in flash.
    static std::span<const std::byte, flash_bytes> image() {
        return std::span<const std::byte, flash_bytes>{reinterpret_cast<const std::byte*>(&front::image<request>),
                                                       flash_bytes};
    }

  private:
    front::regions<> regions() const {
        constexpr int fast_start = program.size.fast_start;
        return front::regions<>::over(&front::image<request>, arena_, fast_start, state_);
    }

    template <bool Input, std::size_t Index>
    auto view() const {
        using type = front::lifted<tensor_view, port_tensor<Input, Index>>;
        return type{
            reinterpret_cast<typename type::pointer>(regions().at(front::constant_value<port<Input, Index>.at>))};
    }

    template <int Index>
    static constexpr plan::first_value first_value = program.first_values[Index];

    template <int... Index>
    void restore_state(std::integer_sequence<int, Index...> /*all*/) const {
        (regions().restore(first_value<Index>), ...);
    }

    std::byte *arena_, *state_;
    [[no_unique_address]] std::conditional_t<npu_target<Target>, front::device_ref, front::no_device> npu_;
    bool has_state_ = false;
};

}  // namespace npuq

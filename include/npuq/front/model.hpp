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

/// A model's constants and command streams, for a section of your choice. The model that is given it holds no others.
template <static_model Model>
struct constants {
    front::image_of<typename Model::request> image = front::separate_image<typename Model::request>();
};

/// The name of an input or an output, as a template argument.
template <std::size_t Size>
struct port_name {
    char chars[Size]{};

    constexpr port_name(const char (&name)[Size]) { std::copy_n(name, Size, chars); }
    constexpr std::string_view view() const { return {chars, Size - 1}; }
};

/// The class behind `model`, which passes the `name_for` its source.
template <class Source, target Target, options Options>
class basic_model {
  public:
    using request = front::request<Source, Target, Options>;

  private:
    using key = front::stand_in_for<request>;
    using verdict = typename front::verdict<front::refusals<key>, typename Target::wording>::type;

    /// After the one error, a refused model is an empty one, so that its users add no more.
    static constexpr bool accepted = front::refusals<key>.size() == 0;

    static constexpr std::size_t given_inputs = Options.caller_inputs ? front::program<key>.inputs.size() : 0;

    /// GCC 16 cannot pass the reference through one more alias.
    template <std::size_t Index>
    struct owned_input {
        using type = front::lifted<tensor, front::port_tensor<key, true, Index>>;
    };

    template <bool Input, port_name Name>
    static constexpr std::size_t index_of = static_cast<std::size_t>(
        plan::find_by_name(Input ? front::program<key>.inputs : front::program<key>.outputs, Name.view()));

  public:
    static constexpr std::size_t input_count = front::program<key>.inputs.size(),
                                 output_count = front::program<key>.outputs.size();
    static constexpr std::size_t step_count = front::program<key>.steps.size();
    static constexpr std::size_t cpu_operators = front::program<key>.size.cpu_operators;
    static constexpr std::size_t arena_bytes = accepted ? front::program<key>.size.arena_bytes : 1,
                                 state_bytes = front::program<key>.size.state_bytes;
    static constexpr std::size_t arena_alignment = front::region_alignment(request::settings);
    static constexpr std::size_t sram_bytes = front::program<key>.size.sram_bytes,
                                 flash_bytes = front::program<key>.size.flash_bytes;

    /// The types of an input, for a buffer of the caller's.
    template <std::size_t Index>
    using input_tensor = typename owned_input<Index>::type;
    template <std::size_t Index>
    using input_view = decltype(std::declval<const input_tensor<Index>&>().view());

    template <class... Models>
        requires served_by<basic_model, Models...> && (!npu_target<Target>)
    constexpr explicit basic_model(arena<Models...>& memory) : basic_model(memory, {}, front::image<request>) {}

    template <class... Models, device Device>
        requires served_by<basic_model, Models...> && npu_target<Target>
    constexpr basic_model(arena<Models...>& memory, Device& npu)
        : basic_model(memory, front::device_ref{npu}, front::image<request>) {}

    template <class... Models, std::same_as<basic_model> Self>
        requires served_by<basic_model, Models...> && (!npu_target<Target>)
    constexpr basic_model(arena<Models...>& memory, const constants<Self>& placed)
        : basic_model(memory, {}, placed.image) {}

    template <class... Models, device Device, std::same_as<basic_model> Self>
        requires served_by<basic_model, Models...> && npu_target<Target>
    constexpr basic_model(arena<Models...>& memory, Device& npu, const constants<Self>& placed)
        : basic_model(memory, front::device_ref{npu}, placed.image) {}

    /// The model keeps the address of its constants.
    template <std::same_as<basic_model> Self>
    basic_model(auto& memory, const constants<Self>&&) = delete;
    template <std::same_as<basic_model> Self>
    basic_model(auto& memory, device auto& npu, const constants<Self>&&) = delete;

    /// A run may overwrite its inputs, so fill them before each.
    template <std::size_t Index>
        requires((Index < input_count && !Options.caller_inputs) || !accepted)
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
        requires(!Options.caller_inputs)
    auto input() const {
        static_assert(index_of<true, Name> < input_count || !accepted, "the model has no input of that name");
        return view<true, index_of<true, Name> % max(input_count, 1)>();
    }

    template <port_name Name>
    auto output() const {
        static_assert(index_of<false, Name> < output_count || !accepted, "the model has no output of that name");
        return view<false, index_of<false, Name> % max(output_count, 1)>();
    }

    /// With `caller_inputs` it takes them all, as tensors or views. A failure resets the state, unless the
    /// NPU never started.
    template <any_tensor... Inputs>
    status run(const Inputs&... inputs) {
        const bool had_run = has_run_;
        return end_run(had_run, front::run_steps<request>(begin_run(inputs...), npu_));
    }

    /// The same, and tells the hook of each step.
    template <step_hook Hook, any_tensor... Inputs>
    status run_with(Hook&& hook, const Inputs&... inputs) {
        const bool had_run = has_run_;
        return end_run(had_run, front::run_steps<request>(begin_run(inputs...), npu_, hook));
    }

    /// Begins a run of a model that is all on the NPU, for a device that can start a job and return. Call `reset` if
    /// the job fails after it has started.
    template <any_tensor... Inputs>
        requires(front::program<key>.steps.size() == 1 && front::program<key>.steps[0].calls_npu())
    npuq::job job(const Inputs&... inputs) {
        return front::job_at<request, 0>(begin_run(inputs...));
    }

    /// The next run starts from the state's first values, as the first run does.
    void reset() { has_run_ = false; }

    /// The index of the operator whose commands hold an address, such as the position of a failed job. -1 for none.
    int operator_at(const std::byte* address) const {
        static constexpr auto marks = [] {
            std::array<plan::mark, static_cast<std::size_t>(front::program<key>.marks.size())> exact{};
            for (int i = 0; plan::mark & m : exact) m = front::program<key>.marks[i++];
            return exact;
        }();
        return plan::operator_at(marks, static_cast<std::intptr_t>(reinterpret_cast<std::uintptr_t>(address) -
                                                                   reinterpret_cast<std::uintptr_t>(image_)));
    }

    /// The constants and command streams, as they are in flash.
    static std::span<const std::byte, flash_bytes> image() {
        return std::span<const std::byte, flash_bytes>{reinterpret_cast<const std::byte*>(&front::image<request>),
                                                       flash_bytes};
    }

  protected:
    using device_type = std::conditional_t<npu_target<Target>, front::device_ref, front::no_device>;

    constexpr basic_model(const front::image_of<request>& image, std::byte* arena, std::byte* state, device_type npu)
        : image_(&image), arena_(arena), state_(state), npu_(npu) {}

    void move_arena(std::byte* arena) { arena_ = arena; }

    front::regions<given_inputs> regions() const {
        constexpr int fast_start = front::program<key>.size.fast_start;
        return front::regions<given_inputs>::over(image_, arena_, fast_start, state_);
    }

  private:
    template <class... Models>
    constexpr basic_model(arena<Models...>& memory, device_type npu, const front::image_of<request>& image)
        : basic_model(image, memory.bytes, memory.bytes + arena<Models...>::template state_offset<basic_model>, npu) {}

    template <any_tensor... Inputs>
    front::regions<given_inputs> begin_run(const Inputs&... inputs) {
        static_assert(sizeof...(Inputs) == given_inputs || !accepted,
                      "a run takes every input with the option caller_inputs, and none without");
        front::regions<given_inputs> memory = regions();
        [&]<std::size_t... Index>(std::index_sequence<Index...>) {
            static_assert((std::same_as<decltype(front::described(inputs)), input_tensor<Index>> && ...) || !accepted,
                          "an input has another shape or scaling than the model's");
            ((memory.starts[plan::region_count + Index] = const_cast<std::byte*>(inputs.bytes().data())), ...);
        }(std::index_sequence_for<Inputs...>{});
        memory.new_constants = !std::exchange(has_run_, true);
        if (memory.new_constants)
            restore_state(std::make_integer_sequence<int, front::program<key>.initial_states.size()>{});
        return memory;
    }

    [[gnu::always_inline]] status end_run(bool had_run, status result) {
        has_run_ = result.started() ? result || (state_bytes > 0 && result.is_waiting()) : had_run;
        return result;
    }

    template <bool Input, std::size_t Index>
    auto view() const {
        using type = front::lifted<tensor_view, front::port_tensor<key, Input, Index>>;
        return type{reinterpret_cast<typename type::pointer>(
            regions().at(front::constant_value<front::port_of<key, Input, Index>.at>))};
    }

    template <int... Index>
    void restore_state(std::integer_sequence<int, Index...> /*all*/) const {
        (front::restore(regions(), front::constant_value<front::first_value_of<key, Index>>), ...);
    }

    const void* image_;
    std::byte *arena_, *state_;
    [[no_unique_address]] device_type npu_;
    bool has_run_ = false;
};

/// A model that the C++ compiler has checked and compiled. `Source` is the bytes of a .tflite file, or a `network`.
template <const auto& Source, target Target, options Options = options{}>
    requires model_source<decltype(Source)>
using model = basic_model<front::name_for<Source>, Target, Options>;

}  // namespace npuq

#pragma once

#include <npuq/front/refusal.hpp>
#include <npuq/front/regions.hpp>
#include <npuq/front/static_program.hpp>
#include <npuq/front/tensor.hpp>

#include <boost/hana/at.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

namespace npuq {

namespace front {

template <const auto& Source, npuq::target Target, options Options>
struct request {
    static constexpr const auto& source = Source;
    using target = Target;
    static constexpr compiler::settings settings = settings_for<Target>(Options);
};

template <class... Kernels>
constexpr std::size_t kernel_index(const boost::hana::basic_tuple<Kernels...>& /*kernels*/, u32 id) {
    std::size_t index = 0;
    static_cast<void>(((id != id_of<Kernels> && ++index > 0) && ...));
    return index;
}

/// One step on the CPU. Everything that the kernel calls is inlined here, where its parameters are constants.
template <class Request, int Index>
[[gnu::flatten, gnu::noinline]] void run_kernel(regions memory) {
    constexpr const plan::step& s = program<Request>.steps[Index];
    constexpr typename Request::target::kernels known;
    using kernel = std::remove_cvref_t<decltype(boost::hana::at_c<kernel_index(known, s.kernel)>(known))>;
    static constexpr auto parameters = s.parameters.template as<kernel>();
    static constexpr auto places = s.operands;
    parameters.template run<typename Request::target::isa, s.variant>(memory.operands(places));
}

struct no_device {};

}  // namespace front

template <class T>
concept static_model = requires {
    { T::arena_bytes } -> std::convertible_to<std::size_t>;
    { T::arena_alignment } -> std::convertible_to<std::size_t>;
};

/// Working memory for any one of `Models` at a time. Put it in whichever section the NPU can reach.
template <static_model... Models>
struct alignas(std::max({Models::arena_alignment...})) arena {
    std::byte bytes[std::max({std::size_t{1}, Models::arena_bytes...})];
};

template <class Model, class... Models>
concept served_by = (std::same_as<Model, Models> || ...);

/// A model that the C++ compiler has checked and compiled. `Source` is the bytes of a .tflite file.
template <const auto& Source, target Target, options Options = options{}>
class model {
    using request = front::request<Source, Target, Options>;

    /// After the one error, a refused model is an empty one, so that its users add no more.
    static constexpr bool accepted = front::refusals<request>.size() == 0;
    using verdict = typename front::verdict<front::refusals<request>>::type;
    static constexpr const front::frozen_program& program = front::program<request>;

    template <bool Input, std::size_t Index>
    static constexpr plan::port port = accepted ? (Input ? program.inputs : program.outputs)[Index] : plan::port{};

    template <bool Input, std::size_t Index>
    static constexpr tensor_info port_tensor = port<Input, Index>.tensor;

  public:
    static constexpr std::size_t input_count = program.inputs.size(), output_count = program.outputs.size();
    static constexpr std::size_t cpu_operators = program.size.cpu_operators;
    static constexpr std::size_t arena_bytes = accepted ? program.size.arena_bytes : 1;
    static constexpr std::size_t arena_alignment = front::region_alignment(request::settings);
    static constexpr std::size_t sram_bytes = program.size.sram_bytes, flash_bytes = program.size.flash_bytes;

    template <class... Models>
        requires served_by<model, Models...> && (!npu_target<Target>)
    constexpr explicit model(arena<Models...>& memory) : arena_(memory.bytes) {}

    template <class... Models, device Device>
        requires served_by<model, Models...> && npu_target<Target>
    constexpr model(arena<Models...>& memory, Device& npu) : arena_(memory.bytes), npu_(npu) {}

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

    status run() { return run_steps(std::make_integer_sequence<int, program.steps.size()>{}); }

    /// The constants and command streams, as they are in flash.
    static std::span<const std::byte, flash_bytes> image() {
        return std::span<const std::byte, flash_bytes>{reinterpret_cast<const std::byte*>(&front::image<request>),
                                                       flash_bytes};
    }

  private:
    front::regions regions() const {
        constexpr int fast_start = program.size.fast_start;
        return front::regions::over(&front::image<request>, arena_, fast_start);
    }

    template <bool Input, std::size_t Index>
    auto view() const {
        using type = front::lifted<tensor_view, port_tensor<Input, Index>>;
        constexpr plan::place at = accepted ? port<Input, Index>.at : plan::place{0};
        return type{reinterpret_cast<typename type::pointer>(regions().at(at))};
    }

    template <int... Index>
    status run_steps(std::integer_sequence<int, Index...> /*all*/) {
        status result;
        // A list, since Clang limits the length of a fold.
        static_cast<void>(std::initializer_list<bool>{result && (result = run_step<Index>())...});
        return result;
    }

    template <int Index>
    status run_step() {
        if constexpr (program.steps[Index].kernel == id_of<plan::npu_call>) {
            constexpr auto call = program.steps[Index].parameters.template as<plan::npu_call>();
            constexpr auto places = program.steps[Index].operands;
            return npu_.invoke(front::job_of(call, regions().operands(places)));
        } else {
            front::run_kernel<request, Index>(regions());
            return {};
        }
    }

    std::byte* arena_;
    [[no_unique_address]] std::conditional_t<npu_target<Target>, front::device_ref, front::no_device> npu_;
};

}  // namespace npuq

#pragma once

#include <npuq/front/in_parts.hpp>
#include <npuq/front/model.hpp>
#include <npuq/library/callbacks.hpp>
#include <npuq/library/description.hpp>
#include <npuq/library/words.hpp>

#include <array>
#include <utility>

// What the source file of a model's library, model.cpp.in, is made of.
namespace npuq::library {

/// Stands for the file after a mistake in the words, so that this is reported as a refusal is, and at once.
template <const choices& Chosen>
struct mistaken {
    static constexpr graph build(violations& found) {
        found.add(Chosen.mistake);
        return {};
    }
};

template <const choices& Chosen>
inline constexpr mistaken<Chosen> mistaken_source;

template <const auto& File, const choices& Chosen>
using source_for = std::conditional_t<Chosen.valid(), front::name_for<File>, front::name_for<mistaken_source<Chosen>>>;

/// The device of a model for the CPU, which never calls it.
struct no_npu {
    NPUQ_PER_ISA static status invoke(const job& /*work*/) { return status::not_started("the target has no NPU"); }
};

struct no_hook {};

/// A model with the members that C needs: they take indices and pointers at run time.
template <class Source, target Target, options Options>
class compiled_model : public basic_model<Source, Target, Options> {
    using base = basic_model<Source, Target, Options>;
    using key = front::stand_in_for<typename base::request>;
    using placed = constants<compiled_model>;

  public:
    static constexpr bool caller_inputs = Options.caller_inputs;

    /// All that the library itself holds if the application has the arena.
    struct alignas(base::arena_alignment) state_memory {
        std::byte bytes[max(base::state_bytes, 1)];
    };

    constexpr compiled_model(const placed& image, arena<compiled_model>& memory, device auto& npu)
        : base(image.image, memory.bytes, memory.bytes + memory.shared_bytes, device_of(npu)) {}

    constexpr compiled_model(const placed& image, state_memory& state, device auto& npu)
        : base(image.image, nullptr, base::state_bytes > 0 ? state.bytes : nullptr, device_of(npu)) {}

    /// Takes the arena from the application, which may move it between runs.
    compiled_model& in(void* arena) {
        this->move_arena(static_cast<std::byte*>(arena));
        return *this;
    }

    /// Null for an input that the caller owns, and past the last one.
    template <bool Input>
    void* data_of(std::size_t index) const {
        static constexpr auto places = [] {
            const auto& ports = Input ? front::program<key>.inputs : front::program<key>.outputs;
            std::array<address, Input ? (caller_inputs ? 0 : base::input_count) : base::output_count> exact{};
            for (int i = 0; address & at : exact) at = ports[i++].at;
            return exact;
        }();
        return index < places.size() && has_arena() ? this->regions().at(places[index]) : nullptr;
    }

    /// Returns null, or why it failed. `inputs` are read only with `caller_inputs`.
    const char* run_on(const void* const* inputs, auto hook) {
        last_ = run_at(inputs, hook, std::make_index_sequence<caller_inputs ? base::input_count : 0>{});
        return last_ ? nullptr : last_.message();
    }

    status last_result() const { return last_; }

  private:
    static constexpr auto device_of(device auto& npu) {
        if constexpr (npu_target<Target>) return front::device_ref{npu};
        else return front::no_device{};
    }

    bool has_arena() const { return this->regions().starts[static_cast<int>(plan::region::arena)] != nullptr; }

    template <std::size_t Index>
    static auto view_of(const void* input) {
        using view = typename base::template input_view<Index>;
        return view{static_cast<typename view::pointer>(input)};
    }

    template <class Hook, std::size_t... Index>
    status run_at([[maybe_unused]] const void* const* inputs, [[maybe_unused]] Hook hook,
                  std::index_sequence<Index...> /*given*/) {
        if (!has_arena()) return status::not_started("the arena is null");
        if (((inputs == nullptr || inputs[Index] == nullptr) || ...)) return status::not_started("an input is null");
        if constexpr (step_hook<Hook>) return this->run_with(hook, view_of<Index>(inputs[Index])...);
        else return this->run(view_of<Index>(inputs[Index])...);
    }

    status last_;
};

}  // namespace npuq::library

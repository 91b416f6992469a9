#pragma once

#include <npuq/front/model.hpp>
#include <npuq/host/estimate.hpp>

#include <array>
#include <utility>

// The cycle estimate of a static model, as a constant. It is read from the finished commands, like the figure of
// `npuq-run`, and only for a model whose estimate the program names.
namespace npuq {

namespace front {

/// Returns the payload of a step that calls the NPU.
template <stand_in Key>
constexpr list<u8> payload_of(const plan::step& s) {
    list<u8> payload(s.parameters.as<plan::npu_call>().bytes[0]);
    const auto copy_from = [&](auto&& words, int first) {
        constexpr int width = sizeof(words[0]);
        for (u8& byte : payload) {
            byte = static_cast<u8>(words[first / width] >> first % width * 8);
            ++first;
        }
    };
    // npuq's commands are the end of the image. Vela's are among the constants, so they need the whole of it.
    constexpr int commands_start = program<Key>.size.flash_bytes - 4 * program<Key>.commands.size();
    if constexpr (program<Key>.commands.size() > 0)
        copy_from(program<Key>.commands.data(), s.operands[0].offset - commands_start);
    else copy_from(make_image<original<Key>>().words(), s.operands[0].offset);
    return payload;
}

template <stand_in Key>
constexpr i64 estimate_step(const plan::step& s) {
    if (!s.calls_npu()) return 0;
    const list<u8> payload = payload_of<Key>(s);
    return simulation::cycles_of({payload.begin(), payload.size()}, original<Key>::settings, [](int, i64) {});
}

/// Each step has a constant evaluation of its own.
template <stand_in Key, int Index>
inline constexpr i64 cycles_of_step = estimate_step<Key>(step_of<Key, Index>);

template <stand_in Key, int... Index>
consteval std::array<i64, sizeof...(Index)> cycles_of_steps(std::integer_sequence<int, Index...> /*all*/) {
    return {cycles_of_step<Key, Index>...};
}

template <stand_in Key, int... Index>
consteval i64 cycles_of_run(std::integer_sequence<int, Index...> all) {
    i64 total = 0;
    for (int position = 0; const i64 cycles : cycles_of_steps<Key>(all)) {
        if (cycles > 0) total += cycles * plan::repetitions(program<Key>.steps, position);
        ++position;
    }
    return total;
}

}  // namespace front

/// An array of the NPU's estimated cycles for each step of a static model. The CPU's steps have 0.
template <static_model Model>
inline constexpr auto estimated_step_cycles = front::cycles_of_steps<front::stand_in_for<typename Model::request>>(
    std::make_integer_sequence<int, Model::step_count>{});

/// The NPU's estimated cycles for one run of a static model, with the memory timings of its options.
template <static_model Model>
inline constexpr i64 estimated_cycles = front::cycles_of_run<front::stand_in_for<typename Model::request>>(
    std::make_integer_sequence<int, Model::step_count>{});

}  // namespace npuq

#pragma once

#include <npuq/loader/accesses.hpp>

// The NPU checks no bounds, so a damaged stream could read or overwrite anything that the NPU can reach. This reads a
// payload as Arm's driver and the NPU would, and finds the first command that might leave its regions. A stream has no
// loops or branches once BRANCH is refused, so one pass sees every command with the registers that it will have.
namespace npuq::loader {

struct stream_verdict {
    stream_fault fault;
    int offset = -1;  ///< of the command at fault, in bytes from the start of the stream; -1 for the payload itself
    bool uses_fast_memory = false;
};

/// Returns the commands of a payload for the NPU with this index. It must start with the action that checks the
/// configuration, and end with its one stream.
template <int Npu>
constexpr byte_view commands_of(byte_view payload, stream_fault& fault) {
    namespace action = ethosu::payload;
    constexpr int word = 4, stream_alignment = 16;
    constexpr int action_at = word, configuration_at = 2 * word, first_free_action = 4 * word;
    const auto action_of = [&](int at) { return u32{payload.load<u8>(at)}; };
    fault.require(payload.size >= action::header_bytes && payload.load<u32>(0) == action::magic &&
                      action_of(action_at) == action::configuration,
                  "its payload", "does not start with COP1 and a configuration");
    if (fault) return {};
    fault.require(ethosu::configuration_of<Npu>().accepts(payload.load<u32>(configuration_at)), "it",
                  "was compiled for another NPU");
    int at = first_free_action;
    while (at + 2 * word <= payload.size && action_of(at) == action::nothing) at += word;
    const int first = at + word, bytes = ethosu::driver_word::stream_bytes(payload.load<u32>(at));
    fault.require(action_of(at) == action::stream && first % stream_alignment == 0 && bytes == payload.size - first,
                  "its payload", "does not end with one aligned command stream");
    return fault ? byte_view{} : payload.slice(first, bytes);
}

template <int Npu>
constexpr stream_verdict check_payload(byte_view payload, const region_sizes& sizes) {
    using code = typename access_checker<Npu>::code;
    access_checker<Npu> checker{sizes};
    stream_fault& fault = checker.fault;
    const byte_view stream = commands_of<Npu>(payload, fault);
    if (fault) return {fault};

    for (int at = 0, next = 0; next < stream.size; at = next) {
        const auto what = static_cast<code>(stream.load<u16>(at));
        next = at + (has_second_word(what) ? 8 : 4);
        fault.require(is_command(what), "it", "is unknown");
        if constexpr (ethosu::is_u85(Npu))
            fault.require(what != code::branch, "it", "is a branch, whose effect cannot be checked");
        // After an interrupt the driver would hand the arena back, while the NPU still runs.
        fault.require(what != code::irq, "it", "raises an interrupt before the end");
        fault.require(what == code::stop ? next == stream.size : next < stream.size, "the stream",
                      "must end with its only STOP");
        if (fault) return {fault, at};

        if (sets_register(what)) checker.registers.set(what, stream.data + at);
        else if (what == code::dma_start) checker.check_dma();
        else if (what >= code::conv && what < code::dma_start) checker.check_operation(what, stream.load<u16>(at + 2));
        if (fault) return {fault, at};
    }
    fault.require(stream.size > 0, "its payload", "has no commands");
    return {.fault = fault, .uses_fast_memory = checker.uses_fast_memory};
}

}  // namespace npuq::loader

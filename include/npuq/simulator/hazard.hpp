#pragma once

#include <npuq/base/text.hpp>

namespace npuq::simulation {

/// What a stream can do wrong. From `buffers` on, the value is the number that docs/simulator.md gives the hazard.
enum class hazard : int {
    payload,
    buffers,
    block_shape,
    block_dependency,
    waits,
    lut,
    weights,
    alignment,
    cores,
    registers,
    memory,
    chains,
    kept_accumulators,
    transposition,
    resize,
};

/// Thrown inside the simulator, and turned into a status before it leaves.
struct fault {
    hazard kind;
    text words;
};

/// Firmware has no exceptions. It reads commands only in constant evaluation, where this stops the build.
[[noreturn]] void fail([[maybe_unused]] hazard kind, [[maybe_unused]] const auto&... parts) {
#ifdef __cpp_exceptions
    throw fault{kind, format(parts...)};
#else
    __builtin_trap();
#endif
}

constexpr void expect(bool condition, hazard kind, const auto&... parts) {
    if (!condition) [[unlikely]]
        fail(kind, parts...);
}

}  // namespace npuq::simulation

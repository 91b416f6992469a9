#pragma once

#include <npuq/base/device.hpp>

#include <string_view>

namespace npuq {

/// One step of a run: a call of one kernel of the CPU, or of one command stream.
struct step_info {
    int index = 0;           ///< among the model's steps
    int operator_index = 0;  ///< in the model's file or network; for a stream, that of its first operator
    std::string_view name;   ///< of that operator, such as "CONV_2D"
    bool on_npu = false;
};

/// Is told of each step just before it, and just after it, whether or not it has failed.
template <class T>
concept step_hook = requires(T& hook, const step_info& step) {
    hook.before(step);
    hook.after(step);
};

/// The hook of a run that has none. It leaves no code behind, even at -O0.
struct no_hook {};

/// Returns `run()`, which runs the step that `describe()` describes.
template <class Hook>
NPUQ_PER_ISA [[gnu::always_inline]] inline status run_with_hook(Hook& hook, auto describe, auto run) {
    if constexpr (step_hook<Hook>) {
        const step_info step = describe();
        hook.before(step);
        const status result = run();
        hook.after(step);
        return result;
    } else {
        return run();
    }
}

}  // namespace npuq

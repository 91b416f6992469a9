#pragma once

#include <npuq/base/integer.hpp>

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
///
/// The functions that run steps take a pack of hooks. It is empty in a plain run, which so has no code for them.
template <class T>
concept step_hook = requires(T& hook, const step_info& step) {
    hook.before(step);
    hook.after(step);
};

}  // namespace npuq

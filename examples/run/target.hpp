#pragma once

#include "arguments.hpp"

#include <npuq/ir/graph.hpp>

namespace run {

/// Completes `args.options` from the model and from Vela's configuration. It returns the target, which is a position in
/// ethosu::configurations, or compiler::settings::no_npu for the CPU alone.
int choose_target(arguments& args, const npuq::graph& g);

}  // namespace run

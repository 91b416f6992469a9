#pragma once

#include "arguments.hpp"
#include "data.hpp"

#include <npuq/host/compilation.hpp>

// npuq-run is two source files, which build side by side: running.cpp holds the kernels, and main.cpp the rest.
namespace run {

/// Throws a refusal, in the words of the command line, unless there is no violation.
void expect_none(const npuq::violations& found);

/// Runs the model on the user's inputs, and writes its outputs or compares its layers.
void run_inputs(const arguments& args, const npuq::graph& g, int npu, result_files& results);

}  // namespace run

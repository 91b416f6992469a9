#pragma once

#include "arguments.hpp"
#include "compile.hpp"

namespace run {

/// Runs a compiled model on the files of --input, and adds the files of --output. If the model was compiled into
/// Vela's form, it is that file which runs.
void run_inputs(const arguments& args, const compiled_model& compiled, result_files& results);

/// Runs a model on `npu` and on `other_npu`, and prints the first layer whose results differ.
void compare_layers(const arguments& args, const npuq::graph& g, int npu, int other_npu);

}  // namespace run

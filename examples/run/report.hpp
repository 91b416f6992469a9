#pragma once

#include "arguments.hpp"
#include "compile.hpp"

namespace run {

/// Adds the files that --emit, --image, --json and --html ask for.
void add_compiler_files(const arguments& args, const compiled_model& model, result_files& results);

/// Prints what --report, --tradeoff and --disassemble ask for, or the figures if nothing else is asked.
void print_reports(const arguments& args, const compiled_model& model);

}  // namespace run

#pragma once

#include <npuq/comparison.hpp>

namespace run {

/// Compiles a model for two targets, keeping the result of every layer. It is defined in compile.cpp, but declared
/// apart from compile.hpp, which would otherwise have to include the whole library.
npuq::comparison<> compile_comparison(const npuq::graph& g, int first_npu, int second_npu, const npuq::options& chosen);

}  // namespace run

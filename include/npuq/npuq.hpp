#pragma once

#if __cplusplus < 202002L
#error "npuq needs C++20: compile with -std=c++20"
#else

#include <npuq/front/model.hpp>
#include <npuq/front/queries.hpp>
#include <npuq/front/single_kernel.hpp>

#endif

#pragma once

#if __cplusplus < 202002L
#error "npuq needs C++20: compile with -std=c++20"
#else

#include <npuq/front/model.hpp>

#endif

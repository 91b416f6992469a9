#pragma once

#include <npuq/front/helpers.hpp>
#include <npuq/front/model.hpp>
#include <npuq/front/queries.hpp>
#include <npuq/front/single_kernel.hpp>
#include <npuq/front/trained.hpp>

// At -O0 GCC writes out every `static` variable, so a model's file would stand in flash beside its image. This setting,
// which is the default at every other level, drops the variables that follow if no code refers to them.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__OPTIMIZE__)
#pragma GCC optimize("toplevel-reorder")
#endif

#pragma once

#include <npuq/front/helpers.hpp>
#include <npuq/front/model.hpp>
#include <npuq/front/queries.hpp>
#include <npuq/front/single_kernel.hpp>

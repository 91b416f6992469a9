#pragma once

#include <npuq/host/estimate.hpp>
#include <npuq/host/static_estimate.hpp>

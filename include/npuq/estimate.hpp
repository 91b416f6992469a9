#pragma once

#include <npuq/host/estimate.hpp>

#pragma once

#include <stdexcept>

namespace run {

/// Thrown for a model or data that the program refuses. The program prints the message, and ends with status 1.
struct refusal : std::runtime_error {
    using runtime_error::runtime_error;
};

}  // namespace run

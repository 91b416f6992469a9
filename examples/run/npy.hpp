#pragma once

#include "files.hpp"

#include <npuq/quant/element_type.hpp>

namespace run {

/// The contents of one of NumPy's .npy files.
struct npy_array {
    std::string dtype;  ///< NumPy's name for the type of its elements, such as float64
    std::size_t element_bytes = 0;
    std::vector<std::size_t> shape;
    bool column_major = false;  ///< the first index changes fastest, as in Fortran
    bytes data;
};

npy_array read_npy(const fs::path& path);

/// The bytes of a .npy file. `data` is in row-major order.
std::string to_npy(npuq::element_type type, const std::vector<std::size_t>& shape, const bytes& data);

}  // namespace run

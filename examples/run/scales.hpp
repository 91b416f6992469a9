#pragma once

#include <npuq/plan/options.hpp>

#include <filesystem>

namespace run {

/// Takes the scales of a model's inputs and outputs from a JSON file of the form
/// `{"inputs": [{"scale": 0.02, "zero_point": 4}], "outputs": [...]}`. An entry may also state its `type` and `shape`,
/// which must then be the model's.
void read_scales(const std::filesystem::path& path, const npuq::graph& g, npuq::options& chosen);

}  // namespace run

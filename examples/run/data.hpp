#pragma once

#include "files.hpp"

#include <npuq/plan/program.hpp>

// The files of inputs and outputs. There is one of raw bytes for all the tensors, or else one for each, raw or NumPy's.
// A file holds the values for one run of the model, or for several in turn.
namespace run {

/// The inputs of a model, or its outputs.
using io_tensors = npuq::list<npuq::plan::io_tensor>;

/// The values of a model's inputs, or of its outputs, in every run.
struct tensor_data {
    std::vector<bytes> tensors;  ///< for each tensor, its bytes in one run after another
    std::size_t runs = 1;

    std::span<const std::byte> of(std::size_t tensor, std::size_t run) const {
        const std::size_t run_bytes = tensors[tensor].size() / runs;
        return std::span{tensors[tensor]}.subspan(run * run_bytes, run_bytes);
    }
};

/// Refuses a count of files that does not suit the tensors. `option` is --input or --output.
void expect_files(const std::vector<fs::path>& files, const io_tensors& all, const std::string& option);

tensor_data read_inputs(const std::vector<fs::path>& files, const io_tensors& all);

void add_outputs(const std::vector<fs::path>& files, const io_tensors& all, const tensor_data& outputs,
                 result_files& results);

}  // namespace run

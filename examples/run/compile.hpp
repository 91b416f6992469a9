#pragma once

#include "files.hpp"

#include <npuq/ir/graph.hpp>
#include <npuq/plan/options.hpp>

#include <memory>

// These two are only declared, since their headers bring in the whole compiler.
namespace npuq {
struct summary;
namespace host {
struct compilation;
}
}  // namespace npuq

// Each function here throws a refusal that lists every rule which the model breaks. `npu` is a position in
// ethosu::configurations, or compiler::settings::no_npu. The results point into the bytes of the model's file, so those
// must outlive them.
namespace run {

/// What the compiler made of a model.
struct compiled_model {
    std::shared_ptr<const npuq::host::compilation> compilation;
    std::shared_ptr<npuq::summary> summary;
    bytes vela_file{};  ///< empty unless the model was compiled into Vela's form
};

npuq::graph read_model(std::span<const std::byte> file);

/// The stages of the compiler. A model is written to standard output after each of them that is `printed`.
std::vector<std::string> stage_names();

/// Compiles a model so that npuq's own kernels run the CPU's operators.
compiled_model compile(const npuq::graph& g, int npu, const npuq::options& chosen,
                       const std::vector<std::string>& printed = {});

/// Adds the front of trade-offs between SRAM and cycles to the summary. That compiles the model for each point.
void add_tradeoff(const npuq::graph& g, compiled_model& model);

/// Compiles a model into a file such as Vela writes, in which the CPU's operators are left for an interpreter.
compiled_model compile_to_vela_file(std::span<const std::byte> file, int npu, const npuq::options& chosen,
                                    const std::vector<std::string>& printed = {});

}  // namespace run

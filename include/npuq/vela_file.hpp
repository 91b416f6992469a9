#pragma once

#include <npuq/host/compilation.hpp>
#include <npuq/vela/program_writer.hpp>

namespace npuq {

/// The bytes of a file, or else why there are none.
struct vela_file {
    violations refusals;
    std::vector<std::byte> bytes{};
    host::compilation compiled{};  ///< what the file was written from. Its CPU steps cannot be run
};

/// Compiles a .tflite or TOSA file into the form that Vela writes. `npu` is an NPU index (see `npu_index`). The
/// operators that are allowed on the CPU stay as they are, for the interpreter to run.
inline vela_file to_vela_file(std::span<const std::byte> file, int npu, const options& chosen = {},
                              const host::stage_printer& printer = {}) {
    const bool from_tflite = file.size() > limits::file_bytes || !is_tosa(view_of(file));
    violations found;
    graph g = host::read(file, found);
    host::session<builtin_operators, compiler::no_user_rules> session{
        g, found, {.npu = npu, .options = chosen}, printer};
    const compiler::scheduled_program model = vela::exporter{session.driver}.compile(from_tflite);
    host::compilation compiled = session.link(model);
    if (!compiled.program.refusals.empty()) return {compiled.program.refusals};
    std::vector<std::byte> bytes = vela::program_writer{from_tflite ? view_of(file) : byte_view{}, g, model.pool,
                                                        compiled.program, compiled.image.bytes()}
                                       .write();
    return {{}, std::move(bytes), std::move(compiled)};
}

}  // namespace npuq

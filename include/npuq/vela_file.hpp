#pragma once

#include <npuq/host/compilation.hpp>
#include <npuq/vela/file_writer.hpp>

#include <map>
#include <set>

namespace npuq {
namespace host {

/// Writes a program whose CPU steps are whole operators of its source, with an `ethos-u` operator for each stream.
class vela_form {
  public:
    /// `g` is the graph that was lowered, and `pool` its pool.
    vela_form(byte_view source, const graph& g, const list<u8>& pool, const list<bool>& on_npu,
              const compilation& compiled)
        : file_{source}, g_(g), pool_(pool), on_npu_(on_npu), compiled_(compiled), program_(compiled.program) {}

    std::vector<std::byte> write() {
        std::vector<file_writer::port> inputs, outputs;
        for (int i = 0; i < g_.inputs.size(); ++i)
            inputs.push_back({tensor_at(g_.inputs[i], program_.inputs[i].at), g_.tensors[g_.inputs[i]].alias});
        std::vector<piece> pieces;
        for (int i = 0; const plan::step& s : program_.steps)
            pieces.push_back(s.calls_npu() ? stream_piece(s, i) : cpu_piece(s, i));
        for (int i = 0; i < g_.outputs.size(); ++i)
            outputs.push_back({tensor_at(g_.outputs[i], program_.outputs[i].at), g_.tensors[g_.outputs[i]].alias});

        for (std::size_t i = 0; i < pieces.size(); ++i) {
            const piece& p = pieces[i];
            if (p.entry < 0) {
                out_.add_custom(op::precompiled::name, tflite::schema::npu_options, p.inputs, results_[i]);
                continue;
            }
            const tflite::table entry = operators_[p.entry];
            const auto code = tflite::operator_code::read(model_.tables(
                tflite::schema::model::operator_codes)[entry.get<i32>(tflite::schema::operation::code_index)]);
            out_.add_like(entry, code.builtin, code.custom_name, code.version, p.inputs, p.outputs);
        }
        const tflite::table_vector signatures = model_.tables(tflite::schema::model::signatures);
        return out_.finish(inputs, outputs,
                           signatures.size() == 0 ? byte_view{} : signatures[0].vector(tflite::schema::signature::key));
    }

  private:
    struct piece {
        int entry = -1;  ///< among the source's operators; none for a stream
        std::vector<int> inputs{}, outputs{};
    };

    /// The nodes of a stream are those from `next` up to the next for the CPU. It lists what it reads from others.
    piece stream_piece(const plan::step& s, int& next) {
        const auto call = s.parameters.as<plan::npu_call>();
        const std::span<const std::byte> payload = compiled_.payload_of(s);
        if (shared_.empty()) {
            // An interpreter takes an empty tensor for one without data, so each has a size.
            std::vector<std::byte> constants(to_size(max(call.bytes[1], 16)));
            std::ranges::copy(compiled_.image.bytes().first(to_size(call.bytes[1])), constants.begin());
            const int fast = call.bytes[1 + ethosu::fast_region];
            shared_ = {out_.add_bytes("read_only", static_cast<int>(constants.size()),
                                      out_.add_buffer(view_of(constants)), -1),
                       out_.add_bytes("scratch", call.bytes[1 + ethosu::arena_region], 0, 0),
                       out_.add_bytes("scratch_fast", max(fast, 16), 0, fast == 0 ? 0 : program_.size.fast_start)};
        }
        piece p{-1, {out_.add_bytes("command_stream", call.bytes[0], out_.add_buffer(view_of(payload)), -1)}};
        p.inputs.insert(p.inputs.end(), shared_.begin(), shared_.end());
        std::set<int> read;
        for (; next < g_.nodes.size() && on_npu_[next]; ++next) {
            for (const int t : g_.nodes[next].inputs)
                if (const auto known = first_of_.find(t); known != first_of_.end()) read.insert(known->second);
            for (const int t : g_.nodes[next].outputs) stream_of_[t] = results_.size();
        }
        p.inputs.insert(p.inputs.end(), read.begin(), read.end());
        results_.emplace_back();
        return p;
    }

    /// The step's operands are the node's inputs that are not constant, and then its outputs.
    piece cpu_piece(const plan::step& s, int& next) {
        const node& n = g_.nodes[next++];
        std::map<int, address> places;
        const address* operand = s.operands.begin();
        for (const list<int>* side : {&n.inputs, &n.outputs})
            for (const int t : *side)
                if (t != node::absent && !g_.tensors[t].is_constant) places[t] = *operand++;
        piece p{n.index};
        for (const auto& [field, into] : {std::pair{tflite::schema::operation::inputs, &p.inputs},
                                          std::pair{tflite::schema::operation::outputs, &p.outputs}}) {
            const byte_view tensors = operators_[n.index].vector(field, 4);
            for (int i = 0; i < tensors.size / 4; ++i) {
                const int t = tensors.element<i32>(i);
                into->push_back(t == node::absent ? t : tensor_at(t, places[t]));
            }
        }
        results_.emplace_back();
        return p;
    }

    /// A tensor that a stream has made becomes one of its outputs, once something else needs it.
    int tensor_at(int t, address at) {
        const auto [known, is_new] = written_.try_emplace({t, at.offset});
        if (!is_new) return known->second;
        const tensor_info& info = g_.tensors[t];
        const bool constant = info.is_constant;
        known->second =
            out_.add_like(graph_.tables(tflite::schema::subgraph::tensors)[t], info.shape,
                          constant ? out_.add_buffer(info.data.in(pool_.begin())) : 0, constant ? -1 : at.offset);
        if (const auto stream = stream_of_.find(t); stream != stream_of_.end())
            results_[stream->second].push_back(known->second);
        if (!constant) first_of_.try_emplace(t, known->second);
        return known->second;
    }

    tflite::flatbuffer file_;
    tflite::table model_{file_, file_.follow(0)}, graph_ = model_.tables(tflite::schema::model::subgraphs)[0];
    tflite::table_vector operators_ = graph_.tables(tflite::schema::subgraph::operators);
    const graph& g_;
    const list<u8>& pool_;
    const list<bool>& on_npu_;
    const compilation& compiled_;
    const compiler::program& program_;

    file_writer out_;
    std::vector<int> shared_;                     ///< the constants, the arena and the fast memory
    std::map<std::pair<int, int>, int> written_;  ///< by tensor and offset
    std::map<int, int> first_of_;                 ///< by tensor
    std::map<int, std::size_t> stream_of_;        ///< for a tensor that the NPU makes, its piece
    std::vector<std::vector<int>> results_;       ///< of each piece that is a stream
};

}  // namespace host

/// The bytes of a file, or else why there are none.
struct vela_file {
    violations refusals;
    std::vector<std::byte> bytes{};
};

/// Compiles a .tflite file into the form that Vela writes. `npu` is a place in ethosu::configurations. The operators
/// that are allowed on the CPU stay as they are, for the interpreter to run.
inline vela_file to_vela_file(std::span<const std::byte> file, int npu, const options& chosen = {}) {
    const compiler::settings target{.npu = npu, .options = chosen, .interpreted = true};
    violations found;
    graph g = host::read(file, found);
    const auto refuse = [&](bool breaks, std::string_view requirement) {
        if (breaks && found.empty()) found.add({"vela_form", format("a file in Vela's form ", requirement)});
    };
    refuse(!target.has_npu(), "must have an NPU target, but the target is the CPU");
    refuse(op::is_from_vela(g), "must be made from the original model, but this one is compiled already");
    refuse(chosen.caller_inputs, "must have its inputs in the arena, so leave out the option for the caller's inputs");
    refuse(std::ranges::any_of(g.tensors, &tensor_info::is_state),
           "cannot keep state, and this model has variables or an LSTM: compile it with npuq::model instead");
    const list<bool> on_npu = compiler::check<builtin_operators, cpu>(g, target, found);
    for (int i = 0; i < on_npu.size(); ++i)
        refuse(!on_npu[i] && g.nodes[i].inputs.size() + g.nodes[i].outputs.size() > plan::step::most_operands,
               "must have at most 16 operands for an operator on the CPU, but one has more");
    if (!found.empty()) return {found};
    const compiler::lowered model = compiler::lower_checked<builtin_operators>(g, on_npu, target);
    const host::compilation compiled{model, target};
    if (!compiled.program.refusals.empty()) return {compiled.program.refusals};
    return {{}, host::vela_form{view_of(file), g, model.pool, on_npu, compiled}.write()};
}

}  // namespace npuq

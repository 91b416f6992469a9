#pragma once

#include <npuq/backends/ethosu/payload.hpp>
#include <npuq/ops/precompiled.hpp>
#include <npuq/plan/program.hpp>
#include <npuq/plan/real_weights.hpp>
#include <npuq/readers/tflite/reader.hpp>
#include <npuq/vela/file_writer.hpp>

#include <map>
#include <memory>
#include <set>

namespace npuq::vela {

/// Writes a program that the exporter has compiled, with an `ethos-u` operator for each stream. Tensors and the CPU's
/// operators are copied from the source file, where they have the same indices as in the graph. It is for hosts.
class program_writer {
  public:
    /// `g` is the graph that was lowered, and `pool` its pool. `source` is empty if that was no .tflite file, and then
    /// the program must have no operators on the CPU.
    program_writer(byte_view source, const graph& g, const list<u8>& pool, const plan::program& program,
                   std::span<const std::byte> image)
        : file_{source}, g_(g), pool_(pool), program_(program), image_(image) {}

    std::vector<std::byte> write() {
        std::vector<host::file_writer::port> inputs, outputs;
        for (int i = 0; const int t : g_.inputs)
            inputs.push_back({tensor_at(t, program_.inputs[i++].at), g_.tensors[t].alias});
        for (const plan::step& s : program_.steps) entries_.push_back(s.calls_npu() ? stream_entry(s) : cpu_entry(s));
        for (int i = 0; const int t : g_.outputs)
            outputs.push_back(
                {tensor_at(t, g_.tensors[t].is_constant ? address{} : program_.outputs[i++].at), g_.tensors[t].alias});
        for (const entry& e : entries_) add_operator(e);
        const tflite::table_vector signatures = model_.tables(tflite::schema::model::signatures);
        return out_.finish(inputs, outputs,
                           signatures.size() == 0 ? byte_view{} : signatures[0].vector(tflite::schema::signature::key));
    }

  private:
    /// An operator of the new file.
    struct entry {
        int source = -1;  ///< among the source's operators; none for a stream
        std::vector<int> inputs{}, outputs{};
    };

    void add_operator(const entry& e) {
        if (e.source < 0)
            return out_.add_custom(op::precompiled::name, tflite::schema::npu_options, e.inputs, e.outputs);
        const tflite::table source = operators_[e.source];
        const auto code = tflite::operator_code::read(model_.tables(
            tflite::schema::model::operator_codes)[source.get<i32>(tflite::schema::operation::code_index)]);
        out_.add_like(source, code.builtin, code.custom_name, code.version, e.inputs, e.outputs);
    }

    /// The constants, the scratch memory and the fast memory, which all streams share. An interpreter takes an empty
    /// tensor for one without data, so each has a size.
    std::vector<int> add_regions(const plan::npu_call& call) {
        constexpr int least_bytes = 16;
        const int constant_bytes = call.bytes[1 + ethosu::constant_region],
                  fast_bytes = call.bytes[1 + ethosu::fast_region];
        std::vector<std::byte> constants(to_size(max(constant_bytes, least_bytes)));
        std::ranges::copy(image_.first(to_size(constant_bytes)), constants.begin());
        return {
            out_.add_bytes("read_only", static_cast<int>(constants.size()), out_.add_buffer(view_of(constants)), -1),
            out_.add_bytes("scratch", call.bytes[1 + ethosu::arena_region], 0, 0),
            out_.add_bytes("scratch_fast", max(fast_bytes, least_bytes), 0,
                           fast_bytes == 0 ? 0 : program_.size.fast_start)};
    }

    /// A stream lists what its nodes read from the other operators.
    entry stream_entry(const plan::step& s) {
        const auto call = s.parameters.as<plan::npu_call>();
        if (regions_.empty()) regions_ = add_regions(call);
        const byte_view payload = view_of(image_.subspan(to_size(s.operands[0].offset), to_size(call.bytes[0])));
        entry stream{.inputs = {out_.add_bytes("command_stream", payload.size, out_.add_buffer(payload), -1)}};
        stream.inputs.insert(stream.inputs.end(), regions_.begin(), regions_.end());
        take_npu_nodes();
        std::set<int> read;
        for (const node* n : std::exchange(npu_nodes_, {})) {
            for (const int t : n->inputs)
                if (const auto known = first_of_.find(t); known != first_of_.end()) read.insert(known->second);
            for (const int t : n->outputs) stream_of_[t] = entries_.size();
        }
        stream.inputs.insert(stream.inputs.end(), read.begin(), read.end());
        return stream;
    }

    /// Nodes that only make views need no stream, so they count with the next.
    void take_npu_nodes() {
        while (next_node_ < g_.nodes.size() && g_.nodes[next_node_].backend != 0)
            npu_nodes_.push_back(&g_.nodes[next_node_++]);
    }

    entry cpu_entry(const plan::step& s) {
        take_npu_nodes();
        const node& n = g_.nodes[next_node_++];
        std::map<int, address> addresses;
        const address* operand = s.operands.begin();
        for (const list<int>* side : {&n.inputs, &n.outputs})
            for (const int t : *side) addresses[t] = *operand++;
        const auto tensors_in = [&](int field) {
            const byte_view stored = operators_[n.index].vector(field, 4);
            std::vector<int> tensors;
            for (int i = 0; i < stored.size / 4; ++i) {
                const int t = stored.element<i32>(i);
                tensors.push_back(t == node::absent ? t : tensor_at(t, addresses[t]));
            }
            return tensors;
        };
        return {n.index, tensors_in(tflite::schema::operation::inputs), tensors_in(tflite::schema::operation::outputs)};
    }

    /// Returns the constant's buffer. One that the source computes with DEQUANTIZE is written as float32.
    int add_constant(const tensor_info& info) {
        if (info.dequantized_from < 0) return out_.add_buffer(info.data.in(pool_.begin()));
        const tensor_info& stored = g_.tensors[info.dequantized_from];
        std::vector<u64> words;
        plan::real_weights::in_order(info.elements()).for_each_chunk(stored, [&](const plan::real_weights& part) {
            const auto bits = std::make_unique<plan::bit_string>();
            plan::chunk::of(0, part, plan::real_weights::sources_of(stored)).encode(pool_.begin(), *bits);
            words.insert(words.end(), bits->words, bits->words + bits->count);
        });
        return out_.add_buffer(view_of(std::as_bytes(std::span{words})).slice(0, info.bytes()));
    }

    /// A tensor that a stream has made becomes one of its outputs, once something else needs it.
    int tensor_at(int t, address at) {
        const auto [known, is_new] = written_.try_emplace({t, at.offset});
        if (!is_new) return known->second;
        const tensor_info& info = g_.tensors[t];
        const bool constant = info.is_constant;
        const int buffer = constant ? add_constant(info) : 0, offset = constant ? -1 : at.offset;
        known->second = file_.bytes.size == 0 ? out_.add_described(info, buffer, offset)
                                              : out_.add_like(graph_.tables(tflite::schema::subgraph::tensors)[t],
                                                              info.shape, buffer, offset);
        if (const auto stream = stream_of_.find(t); stream != stream_of_.end())
            entries_[stream->second].outputs.push_back(known->second);
        if (!constant) first_of_.try_emplace(t, known->second);
        return known->second;
    }

    tflite::flatbuffer file_;
    tflite::table model_{file_, file_.follow(0)}, graph_ = model_.tables(tflite::schema::model::subgraphs)[0];
    tflite::table_vector operators_ = graph_.tables(tflite::schema::subgraph::operators);
    const graph& g_;
    const list<u8>& pool_;
    const plan::program& program_;
    std::span<const std::byte> image_;

    host::file_writer out_;
    std::vector<entry> entries_;
    std::vector<int> regions_;
    int next_node_ = 0;
    std::vector<const node*> npu_nodes_;          ///< those that are in no stream yet
    std::map<std::pair<int, int>, int> written_;  ///< the new tensors, by tensor and offset
    std::map<int, int> first_of_;                 ///< the first of those, by tensor
    std::map<int, std::size_t> stream_of_;        ///< for a tensor that the NPU makes, its entry
};

}  // namespace npuq::vela

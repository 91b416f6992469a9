#pragma once

#include <npuq/graph/violation.hpp>
#include <npuq/tflite/options.hpp>

#include <iterator>

namespace npuq::tflite {

/// Turns the first subgraph of a file into a graph, which points into the file's bytes.
template <class Operators>
class reader {
  public:
    constexpr reader(byte_view bytes, violations& found) : file_{bytes}, found_(found) {}

    constexpr graph read() {
        if (file_.bytes.size < 8 || !file_.bytes.slice(4, 4).spells("TFL3")) {
            fail("the file is not a TFLite model: it lacks the identifier TFL3");
            return {};
        }
        read_model({file_, file_.follow(0)});
        // What was read from a damaged file means nothing, so this is the only message.
        if (file_.damaged) found_ = {{"file", say("the file is cut short or damaged: it refers to data past its end")}};
        return std::move(g_);
    }

  private:
    struct operator_code {
        text name;
        u32 id = 0;
        int version = 1;
    };

    /// Only the first fault of the file itself is reported.
    constexpr void fail(const auto&... parts) {
        if (found_.empty()) found_.add({"file", say(parts...)});
    }

    constexpr void read_model(const table& model) {
        if (model.get<u32>(schema::model::version) != schema::version)
            return fail("the file has schema version ", model.get<u32>(schema::model::version),
                        ", and npuq reads version 3");
        const table_vector subgraphs = model.tables(schema::model::subgraphs),
                           codes = model.tables(schema::model::operator_codes);
        if (subgraphs.size() == 0) return fail("the model has no subgraph");
        if (codes.size() > limits::operators)
            return fail("the model has ", codes.size(), " operator codes, above the limit of ", limits::operators);
        buffers_ = model.tables(schema::model::buffers);
        for (int i = 0; i < codes.size(); ++i) codes_.add(read_code(codes[i]));
        const table main = subgraphs[0];
        read_subgraph(main);
        g_.inputs = indices(main, schema::subgraph::inputs, 0);
        g_.outputs = indices(main, schema::subgraph::outputs, 0);
        if (g_.outputs.empty()) fail("the model has no output");
        if (found_.empty()) read_vela_plan(model);
    }

    static constexpr operator_code read_code(const table& entry) {
        // Codes below 127 may be in either field, depending on the converter's age.
        const int code = greatest(int{entry.get<i8>(schema::operator_code::small_code)},
                                  entry.get<i32>(schema::operator_code::code));
        text name;
        if (code == schema::custom_operator) name << entry.vector(schema::operator_code::custom_name);
        else if (code >= 0 && code < std::ssize(schema::operator_names)) name << schema::operator_names[code];
        else name << "builtin " << code;
        return {name, id_from(name.view()), entry.get<i32>(schema::operator_code::version, 1)};
    }

    constexpr void read_subgraph(const table& subgraph) {
        const table_vector tensors = subgraph.tables(schema::subgraph::tensors),
                           operators = subgraph.tables(schema::subgraph::operators);
        if (tensors.size() > limits::tensors)
            return fail("the model has ", tensors.size(), " tensors, above the limit of ", limits::tensors);
        if (operators.size() > limits::operators)
            return fail("the model has ", operators.size(), " operators, above the limit of ", limits::operators);
        g_.tensors.resize(tensors.size());
        for (int i = 0; i < tensors.size() && found_.empty(); ++i)
            if (const text fault = read_tensor(tensors[i], g_.tensors[i]); !fault.empty())
                fail(name_tensor(g_, i), ' ', fault);
        if (!found_.empty()) return;
        g_.nodes.reserve(operators.size());
        for (int i = 0; i < operators.size() && !file_.damaged; ++i) read_operator(operators[i], i);
    }

    /// Models above 2 GB, and some below, keep their buffers behind the FlatBuffer.
    constexpr byte_view buffer(u32 index) {
        if (index == 0) return {};
        if (index >= static_cast<u32>(buffers_.size())) return fail("the file has no buffer ", index), byte_view{};
        const table entry = buffers_[static_cast<int>(index)];
        const i64 offset = entry.get<i64>(schema::buffer::offset), size = entry.get<i64>(schema::buffer::size);
        if (offset == 0 || offset == 1) return entry.vector(schema::buffer::data);
        return file_.holds(offset, size) ? file_.bytes.slice(static_cast<int>(offset), static_cast<int>(size))
                                         : byte_view{};
    }

    constexpr text read_tensor(const table& entry, tensor_info& t) {
        t.name = entry.vector(schema::tensor::name);
        const int type = entry.get<u8>(schema::tensor::type);
        t.type = schema::type_of(type);
        if (t.type == element_type::unknown)
            return say("has the type ",
                       type < std::ssize(schema::type_names) ? say(schema::type_names[type]) : say(type),
                       ", which is not supported: quantize the model to 8-bit weights");
        if (entry.has(schema::tensor::sparsity)) return say("is stored as a sparse tensor, which is not supported");
        if (entry.get<u32>(schema::tensor::external_buffer) != 0)
            return say("is stored in another file, which is not supported");

        const byte_view extents = entry.vector(schema::tensor::shape, 4),
                        signature = entry.vector(schema::tensor::shape_signature, 4);
        if (extents.size / 4 > limits::rank)
            return say("has rank ", extents.size / 4, ", above the limit of ", limits::rank);
        for (int i = 0; i < extents.size / 4; ++i) t.shape.add(extents.element<i32>(i));
        // No extents can mean a scalar or no information; and where the signature has -1, the extent is a stand-in.
        t.has_shape = extents.size > 0;
        for (int i = 0; i < signature.size / 4; ++i) t.has_shape = t.has_shape && signature.element<i32>(i) >= 0;

        for (const int extent : t.shape)
            if (extent < 0) return say("has the shape ", t.shape);
        t.data.bytes = buffer(entry.get<u32>(schema::tensor::buffer));
        t.is_state = entry.get<u8>(schema::tensor::is_variable) != 0;
        t.is_constant = !t.is_state && (t.data.size() > 0 || t.elements() == 0);
        if (t.data.size() > 0 && t.data.size() != i64{t.elements()} * bytes_of(t.type))
            return say("is ", name_of(t.type), t.shape, " and has ", t.data.size(), " bytes of data");
        return t.type == element_type::float32 ? text{}
                                               : read_quantization(entry.child(schema::tensor::quantization), t);
    }

    static constexpr text read_quantization(const table& entry, tensor_info& t) {
        if (entry.get<u8>(schema::quantization::details_type) != 0)
            return say("has block-wise or custom quantization, which is not supported");
        const byte_view scales = entry.vector(schema::quantization::scale, 4),
                        zeros = entry.vector(schema::quantization::zero_point, 8);
        if (scales.size == 0) return {};
        if (zeros.size > 8 && zeros.size / 8 != scales.size / 4)
            return say("has ", scales.size / 4, " scales and ", zeros.size / 8, " zero points");
        t.quant = {scales.size / 4,
                   {scales.element<float>(0), zeros.size == 0 ? 0 : zeros.element<i32>(0)},
                   entry.get<i32>(schema::quantization::axis),
                   scales,
                   {}};
        if (!is_quantized(t.type)) return {};
        for (int at = 0; at < zeros.size; at += 8) {
            const u8* p = zeros.data + at;
            if (t.zero_point() == 0 && (p[0] | p[1] | p[2] | p[3] | p[4] | p[5] | p[6] | p[7]) == 0) continue;
            const i64 zero_point = zeros.load<i64>(at);
            if (!range_of(t.type).contains(zero_point))
                return say("has zero point ", zero_point, ", outside the range of ", name_of(t.type));
            if (zero_point != t.zero_point()) t.quant.zero_points = zeros;
        }
        return {};
    }

    constexpr list<int> indices(const table& owner, int field, int lowest) {
        const byte_view stored = owner.vector(field, 4);
        list<int> result;
        if ((references_ += stored.size / 4) > limits::tensors * 8)
            return fail("the operators have too many operands"), result;
        for (int i = 0; i < stored.size / 4; ++i) {
            const int index = stored.element<i32>(i);
            if (index >= lowest && index < g_.tensors.size()) result.add(index);
            else fail("the file refers to tensor ", index, " and has ", g_.tensors.size());
        }
        return result;
    }

    constexpr void read_operator(const table& entry, int index) {
        const u32 code_index = entry.get<u32>(schema::operation::code_index);
        if (code_index >= static_cast<u32>(codes_.size())) return fail("the file has no operator code ", code_index);
        const operator_code& code = codes_[static_cast<int>(code_index)];
        node n{code.id,
               {},
               index,
               {},
               indices(entry, schema::operation::inputs, node::absent),
               indices(entry, schema::operation::outputs, 0)};
        stored_operator stored{entry, code.version, n};
        const bool known = with_operator(Operators{}, code.id, {}, [&]<class Op>(Op) {
            Op op{};
            if constexpr (requires { tflite::read(op, stored); }) tflite::read(op, stored);
            else if constexpr (requires { op.read(stored); }) op.read(stored);
            else if (stored.custom_options().size > 0)
                stored.fail("it has options, and the operator has no `read` for them");
            n.name = Op::name;
            n.attributes = n.attributes.from(op);
        });
        if (!known) report_unknown(code, index);
        else if (!stored.problem.empty()) found_.add({"options", stored.problem, {}, index, n.name});
        g_.nodes.add(std::move(n));
    }

    constexpr void report_unknown(const operator_code& code, int index) {
        if (unknown_.contains(code.id)) return;
        unknown_.add(code.id);
        found_.add({"known_operator", say("operator ", index, " is ", code.name, ", which npuq does not support")});
    }

    /// Vela's streams hold the offsets of their tensors. It lists them as: version, subgraphs, count, offsets.
    constexpr void read_vela_plan(const table& model) {
        bool compiled = false;
        for (const node& n : g_.nodes) {
            if (!n.is<op::precompiled>() || n.inputs.size() < 4) continue;
            compiled = true;
            for (const int i : {2, 3})
                if (n.inputs[i] != node::absent)
                    g_.tensors[n.inputs[i]].is_state = !g_.tensors[n.inputs[i]].is_constant;
        }
        const table_vector entries = model.tables(schema::model::metadata);
        for (int i = 0; compiled && i < entries.size(); ++i) {
            if (!entries[i].vector(schema::metadata::name).spells("OfflineMemoryAllocation")) continue;
            const byte_view plan = buffer(entries[i].get<u32>(schema::metadata::buffer));
            if (plan.size / 4 < 3 + g_.tensors.size()) return fail("Vela's memory plan does not cover every tensor");
            for (int t = 0; t < g_.tensors.size(); ++t) {
                tensor_info& tensor = g_.tensors[t];
                tensor.planned_offset = plan.element<i32>(3 + t);
                if (tensor.planned_offset > limits::tensor_bytes ||
                    (tensor.planned_offset > 0 && tensor.planned_offset % bytes_of(tensor.type) != 0))
                    return fail("Vela's memory plan puts ", name_tensor(g_, t), " at ", tensor.planned_offset);
            }
            return;
        }
    }

    flatbuffer file_;
    violations& found_;
    table_vector buffers_{file_, 0, 0};
    list<operator_code> codes_;
    list<u32> unknown_;
    i64 references_ = 0;
    graph g_;
};

}  // namespace npuq::tflite

#pragma once

#include <npuq/ir/shape.hpp>
#include <npuq/readers/tflite/sections.hpp>

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace npuq::host {

/// Builds a TFLite file of one subgraph, with a memory plan, from new parts and from those of another file.
class file_writer {
  public:
    using reference = flatbuffers::Offset<void>;

    file_writer() {
        buffers_.push_back(table([] {}));
    }

    int add_buffer(byte_view bytes) {
        out_.ForceVectorAlignment(size_of(bytes), 1, 16);
        const reference data = out_.CreateVector(bytes.data, size_of(bytes)).Union();
        buffers_.push_back(table([&] { put(tflite::schema::buffer::data, data); }));
        return static_cast<int>(buffers_.size()) - 1;
    }

    /// Bytes that only the NPU looks into. They are in a buffer, or at an offset of the arena.
    int add_bytes(std::string_view name, int size, int buffer, int offset) {
        constexpr u8 uint8 = 3;
        return add_tensor(out_.CreateString(name.data(), name.size()).Union(), {size}, uint8, buffer, {}, offset);
    }

    /// A tensor like one of another file.
    int add_like(const tflite::table& other, const shape& extents, int buffer, int offset) {
        namespace field = tflite::schema::quantization;
        const tflite::table given = other.child(tflite::schema::tensor::quantization);
        const reference scales = numbers<float>(given.vector(field::scale, 4)),
                        zeros = numbers<i64>(given.vector(field::zero_point, 8));
        const reference quantization = table([&] {
            put(field::scale, scales), put(field::zero_point, zeros);
            put(field::axis, extents.rank() == 1 ? 0 : given.get<i32>(field::axis));
        });
        return add_tensor(string(other.vector(tflite::schema::tensor::name)), extents,
                          other.get<u8>(tflite::schema::tensor::type), buffer, quantization, offset);
    }

    void add_custom(std::string_view name, std::string_view options, const std::vector<int>& inputs,
                    const std::vector<int>& outputs) {
        const auto view = [](std::string_view words) { return view_of(std::as_bytes(std::span{words})); };
        add_operator(code_index(tflite::schema::custom_operator, view(name), 1), inputs, outputs, 0, {}, view(options));
    }

    /// An operator of another file, with other operands.
    void add_like(const tflite::table& other, int builtin, byte_view custom_name, int version,
                  const std::vector<int>& inputs, const std::vector<int>& outputs) {
        namespace field = tflite::schema::operation;
        const auto type = other.get<u8>(field::options_type);
        add_operator(code_index(builtin, custom_name, version), inputs, outputs, type,
                     other.has(field::options) ? copy_options(other.child(field::options), type) : reference{},
                     other.vector(field::custom_options));
    }

    struct port {
        int tensor;
        byte_view name;  ///< in the signature; empty if there is none
    };

    std::vector<std::byte> finish(const std::vector<port>& inputs, const std::vector<port>& outputs,
                                  byte_view signature_key) {
        namespace schema = tflite::schema;
        const auto indices = [&](const std::vector<port>& ports) {
            std::vector<int> all(ports.size());
            std::ranges::transform(ports, all.begin(), &port::tensor);
            return vector(all);
        };
        const reference tensors = vector(tensors_), operators = vector(operators_), in = indices(inputs),
                        out = indices(outputs);
        const reference graphs = vector(std::vector{table([&] {
            put(schema::subgraph::tensors, tensors), put(schema::subgraph::operators, operators);
            put(schema::subgraph::inputs, in), put(schema::subgraph::outputs, out);
        })});
        offsets_.insert(offsets_.begin(), {0, 1, static_cast<int>(offsets_.size())});
        const int plan = add_buffer(view_of(std::as_bytes(std::span{offsets_})));
        const reference plan_name = out_.CreateString(schema::plan_name).Union();
        const reference metadata = vector(
            std::vector{table([&] { put(schema::metadata::name, plan_name), put(schema::metadata::buffer, plan); })});
        const reference signatures = signature_key.size == 0 ? reference{} : signature(inputs, outputs, signature_key);
        const reference codes = vector(codes_), buffers = vector(buffers_),
                        description = out_.CreateString(tflite::own_description).Union();
        out_.Finish(table([&] {
            put(schema::model::version, schema::version), put(schema::model::operator_codes, codes),
                put(schema::model::subgraphs, graphs);
            put(schema::model::description, description), put(schema::model::buffers, buffers),
                put(schema::model::metadata, metadata);
            put(schema::model::signatures, signatures);
        }),
                    "TFL3");
        const auto bytes = std::as_bytes(std::span{out_.GetBufferPointer(), out_.GetSize()});
        return {bytes.begin(), bytes.end()};
    }

  private:
    static std::size_t size_of(byte_view bytes) { return static_cast<std::size_t>(bytes.size); }
    static flatbuffers::voffset_t slot(int field) {
        return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
    }

    void put(int field, reference value) { out_.AddOffset(slot(field), value); }
    template <std::integral T>
    void put(int field, T value) {
        out_.AddElement<T>(slot(field), value);
    }

    reference table(auto put_fields) {
        const flatbuffers::uoffset_t start = out_.StartTable();
        put_fields();
        return out_.EndTable(start);
    }

    template <class T>
    reference vector(const std::vector<T>& values) {
        return out_.CreateVector(values).Union();
    }

    template <number T>
    reference numbers(byte_view bytes) {
        if (bytes.size == 0) return {};
        return out_
            .CreateVector<T>(size_of(bytes) / sizeof(T), [&](std::size_t i) {
            return bytes.element<T>(static_cast<int>(i));
        }).Union();
    }

    reference string(byte_view bytes) {
        return out_.CreateString(std::string{bytes.data, bytes.data + bytes.size}).Union();
    }

    int add_tensor(reference name, const shape& extents, u8 type, int buffer, reference quantization, int offset) {
        namespace field = tflite::schema::tensor;
        const reference dimensions = vector(std::vector<int>{extents.begin(), extents.end()});
        tensors_.push_back(table([&] {
            put(field::shape, dimensions), put(field::type, type), put(field::buffer, buffer), put(field::name, name),
                put(field::quantization, quantization);
        }));
        offsets_.push_back(offset);
        return static_cast<int>(tensors_.size()) - 1;
    }

    int code_index(int builtin, byte_view custom_name, int version) {
        namespace field = tflite::schema::operator_code;
        const auto key = std::tuple{builtin, custom_name, version};
        const auto known = std::ranges::find(code_keys_, key);
        if (known != code_keys_.end()) return static_cast<int>(known - code_keys_.begin());
        const reference name = custom_name.size == 0 ? reference{} : string(custom_name);
        code_keys_.push_back(key);
        codes_.push_back(table([&] {
            put(field::small_code, static_cast<i8>(min(builtin, 127))), put(field::custom_name, name),
                put(field::version, version), put(field::code, builtin);
        }));
        return static_cast<int>(codes_.size()) - 1;
    }

    void add_operator(int code, const std::vector<int>& inputs, const std::vector<int>& outputs, u8 type,
                      reference options, byte_view custom) {
        namespace field = tflite::schema::operation;
        const reference in = vector(inputs), out = vector(outputs), more = numbers<u8>(custom);
        operators_.push_back(table([&] {
            put(field::code_index, code), put(field::inputs, in), put(field::outputs, out),
                put(field::options_type, type);
            put(field::options, options), put(field::custom_options, more);
        }));
    }

    /// Options are numbers of at most four bytes, but for the one vector of RESHAPE and of SQUEEZE. A shorter number is
    /// the start of a longer, so no field's type is needed.
    reference copy_options(const tflite::table& options, int type) {
        constexpr int of_reshape = 17, of_squeeze = 30;
        if (type == of_reshape || type == of_squeeze) {
            const reference values = numbers<i32>(options.vector(0, 4));
            return table([&] { put(0, values); });
        }
        return table([&] {
            for (int field = options.first_present(0); field >= 0; field = options.first_present(field + 1))
                put(field, options.start_of(field));
        });
    }

    reference signature(const std::vector<port>& inputs, const std::vector<port>& outputs, byte_view key) {
        namespace schema = tflite::schema;
        const auto names = [&](const std::vector<port>& ports) {
            std::vector<reference> all;
            for (const port& p : ports)
                if (const reference name = string(p.name); p.name.size > 0)
                    all.push_back(
                        table([&] { put(schema::tensor_map::name, name), put(schema::tensor_map::tensor, p.tensor); }));
            return vector(all);
        };
        const reference in = names(inputs), out = names(outputs), name = string(key);
        return vector(std::vector{table([&] {
            put(schema::signature::inputs, in), put(schema::signature::outputs, out), put(schema::signature::key, name);
        })});
    }

    flatbuffers::FlatBufferBuilder out_;
    std::vector<reference> buffers_, tensors_, operators_, codes_;
    std::vector<std::tuple<int, byte_view, int>> code_keys_;
    std::vector<int> offsets_;
};

}  // namespace npuq::host

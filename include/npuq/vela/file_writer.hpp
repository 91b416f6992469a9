#pragma once

#include <npuq/ir/graph.hpp>
#include <npuq/readers/tflite/operator_schema.hpp>
#include <npuq/readers/tflite/sections.hpp>

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

// Writes a .tflite file with the FlatBuffers library, naming fields as readers/tflite/schema.hpp does.
//
// A FlatBuffer is built from its leaves to its root, and no object can be started while a table is open. So each
// function here first writes the strings and vectors that a table refers to, and then the table. The order of those
// calls decides the bytes of the file.
namespace npuq::host {

/// Builds a TFLite file of one subgraph, with a memory plan, from new parts and from those of another file.
///
/// A function that adds a buffer or a tensor returns its index in the new file. A tensor either has its data in
/// `buffer` and the `offset` -1, or has `schema::no_buffer` and lies at `offset` in the arena.
class file_writer {
  public:
    /// Refers to an object that has been written. A field that is given an empty reference is left out.
    using reference = flatbuffers::Offset<void>;

    /// Starts with the empty buffer that the schema asks for.
    file_writer() {
        buffers_.push_back(table([] {}));
    }

    int add_buffer(byte_view bytes) {
        out_.ForceVectorAlignment(size_of(bytes), sizeof(u8), buffer_alignment);
        const reference data = out_.CreateVector(bytes.data, size_of(bytes)).Union();
        buffers_.push_back(table([&] { put(tflite::schema::buffer::data, data); }));
        return static_cast<int>(buffers_.size()) - 1;
    }

    /// Adds a tensor of `size` bytes that only the NPU looks into.
    int add_bytes(std::string_view name, int size, int buffer, int offset) {
        return add_tensor(out_.CreateString(name.data(), name.size()).Union(), {size},
                          tflite::schema::tensor_type::uint8, buffer, /*quantization=*/{}, offset);
    }

    /// Adds a tensor that has at most one scale.
    int add_described(const tensor_info& info, int buffer, int offset) {
        namespace field = tflite::schema::quantization;
        const reference scales =
            info.quant.known() ? out_.CreateVector(std::vector{info.scale()}).Union() : reference{};
        const reference zero_points =
            info.quant.known() ? out_.CreateVector(std::vector{i64{info.zero_point()}}).Union() : reference{};
        const reference quantization = table([&] {
            put(field::scale, scales);
            put(field::zero_point, zero_points);
        });
        u8 code = 0;
        while (tflite::schema::type_of(code) != info.type) ++code;
        return add_tensor(string(info.name), info.shape, code, buffer, quantization, offset);
    }

    /// Adds a tensor with the name, the type and the quantization of `other`, a tensor of another file.
    int add_like(const tflite::table& other, const shape& extents, int buffer, int offset) {
        namespace field = tflite::schema::quantization;
        const tflite::table given = other.child(tflite::schema::tensor::quantization);
        const reference scales = numbers<float>(given.vector(field::scale, tflite::width_of<float>));
        const reference zero_points = numbers<i64>(given.vector(field::zero_point, tflite::width_of<i64>));
        const reference quantization = table([&] {
            put(field::scale, scales);
            put(field::zero_point, zero_points);
            put(field::quantized_dimension, extents.rank() == 1 ? 0 : given.get<i32>(field::quantized_dimension));
        });
        return add_tensor(string(other.vector(tflite::schema::tensor::name)), extents,
                          other.get<u8>(tflite::schema::tensor::type), buffer, quantization, offset);
    }

    /// Appends a custom operator, whose custom options are the bytes of `options`.
    void add_custom(std::string_view name, std::string_view options, const std::vector<int>& inputs,
                    const std::vector<int>& outputs) {
        const auto view = [](std::string_view words) { return view_of(std::as_bytes(std::span{words})); };
        const int code = code_index(tflite::schema::custom_operator, view(name), /*version=*/1);
        add_operator(code, inputs, outputs, tflite::schema::no_options, /*options=*/{}, view(options));
    }

    /// Appends an operator with the options of `other`, an operator of another file, and with new operands.
    void add_like(const tflite::table& other, int builtin, byte_view custom_name, int version,
                  const std::vector<int>& inputs, const std::vector<int>& outputs) {
        namespace field = tflite::schema::operation;
        const auto type = other.get<u8>(field::builtin_options_type);
        const reference options =
            other.has(field::options) ? copy_options(other.child(field::options), type) : reference{};
        const int code = code_index(builtin, custom_name, version);
        add_operator(code, inputs, outputs, type, options, other.vector(field::custom_options));
    }

    /// An input or an output of the model.
    struct port {
        int tensor;
        byte_view name;  ///< in the signature; empty if there is none
    };

    /// Returns the bytes of the file, which has a signature unless `signature_key` is empty. Nothing may follow this.
    std::vector<std::byte> finish(const std::vector<port>& inputs, const std::vector<port>& outputs,
                                  byte_view signature_key) {
        namespace schema = tflite::schema;
        const reference subgraphs = vector(std::vector{subgraph(inputs, outputs)});
        const reference metadata = vector(std::vector{memory_plan()});
        const reference signatures =
            signature_key.size == 0 ? reference{} : vector(std::vector{signature(inputs, outputs, signature_key)});
        const reference codes = vector(codes_);
        const reference buffers = vector(buffers_);
        const reference description = out_.CreateString(tflite::own_description).Union();
        const reference model = table([&] {
            put(schema::model::version, schema::version);
            put(schema::model::operator_codes, codes);
            put(schema::model::subgraphs, subgraphs);
            put(schema::model::description, description);
            put(schema::model::buffers, buffers);
            put(schema::model::metadata, metadata);
            put(schema::model::signatures, signatures);
        });
        out_.Finish(model, schema::identifier);
        const auto bytes = std::as_bytes(std::span{out_.GetBufferPointer(), out_.GetSize()});
        return {bytes.begin(), bytes.end()};
    }

  private:
    /// The NPU reads the payload and the constants where they lie in the file, and needs them on such a boundary.
    static constexpr std::size_t buffer_alignment = 16;

    static std::size_t size_of(byte_view bytes) { return static_cast<std::size_t>(bytes.size); }

    /// The library names a field by the position of its entry in the vtable.
    static flatbuffers::voffset_t vtable_entry(int field) {
        return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
    }

    /// Writes a field of the open table. A number takes the width of its C++ type, which must be that in the schema.
    void put(int field, reference value) { out_.AddOffset(vtable_entry(field), value); }

    template <std::integral T>
    void put(int field, T value) {
        out_.AddElement<T>(vtable_entry(field), value);
    }

    /// Writes a table, for each of whose fields `put_fields` calls `put`.
    reference table(auto put_fields) {
        const flatbuffers::uoffset_t start = out_.StartTable();
        put_fields();
        return out_.EndTable(start);
    }

    template <class T>
    reference vector(const std::vector<T>& values) {
        return out_.CreateVector(values).Union();
    }

    /// Writes the vector of T that has these bytes, or nothing if there are none.
    template <number T>
    reference numbers(byte_view bytes) {
        if (bytes.size == 0) return {};
        const auto element = [&](std::size_t i) { return bytes.element<T>(static_cast<int>(i)); };
        return out_.CreateVector<T>(size_of(bytes) / sizeof(T), element).Union();
    }

    reference string(byte_view bytes) {
        return out_.CreateString(std::string{bytes.data, bytes.data + bytes.size}).Union();
    }

    int add_tensor(reference name, const shape& extents, u8 type, int buffer, reference quantization, int offset) {
        namespace field = tflite::schema::tensor;
        const reference dimensions = vector(std::vector<int>{extents.begin(), extents.end()});
        tensors_.push_back(table([&] {
            put(field::shape, dimensions);
            put(field::type, type);
            put(field::buffer, buffer);
            put(field::name, name);
            put(field::quantization, quantization);
        }));
        arena_offsets_.push_back(offset);
        return static_cast<int>(tensors_.size()) - 1;
    }

    /// Returns the index of an operator code, which it adds if no earlier operator has it.
    int code_index(int builtin, byte_view custom_name, int version) {
        namespace field = tflite::schema::operator_code;
        const auto key = std::tuple{builtin, custom_name, version};
        const auto known = std::ranges::find(code_keys_, key);
        if (known != code_keys_.end()) return static_cast<int>(known - code_keys_.begin());
        const reference name = custom_name.size == 0 ? reference{} : string(custom_name);
        code_keys_.push_back(key);
        codes_.push_back(table([&] {
            put(field::small_code, static_cast<i8>(min(builtin, tflite::schema::placeholder_for_greater_op_codes)));
            put(field::custom_name, name);
            put(field::version, version);
            put(field::code, builtin);
        }));
        return static_cast<int>(codes_.size()) - 1;
    }

    void add_operator(int code, const std::vector<int>& inputs, const std::vector<int>& outputs, u8 options_type,
                      reference options, byte_view custom_options) {
        namespace field = tflite::schema::operation;
        const reference input_indices = vector(inputs);
        const reference output_indices = vector(outputs);
        const reference custom_bytes = numbers<u8>(custom_options);
        operators_.push_back(table([&] {
            put(field::code_index, code);
            put(field::inputs, input_indices);
            put(field::outputs, output_indices);
            put(field::builtin_options_type, options_type);
            put(field::options, options);
            put(field::custom_options, custom_bytes);
        }));
    }

    /// Copies an options table of another file, without knowing the types of its fields.
    ///
    /// Every option that npuq accepts is a number of at most four bytes, but for the one vector of RESHAPE and of
    /// SQUEEZE. Numbers are little-endian, so four bytes from the start of a shorter one still read as that number.
    reference copy_options(const tflite::table& options, int union_type) {
        using tflite::schema::reshape_options;
        using tflite::schema::squeeze_options;
        if (union_type == reshape_options::kind.union_type) return copy_vector(options, reshape_options::new_shape);
        if (union_type == squeeze_options::kind.union_type) return copy_vector(options, squeeze_options::squeeze_dims);
        return table([&] {
            for (int field = options.first_present(0); field >= 0; field = options.first_present(field + 1))
                put(field, options.start_of(field));
        });
    }

    /// Copies an options table whose only field is a vector of int32.
    reference copy_vector(const tflite::table& options, int field) {
        const reference values = numbers<i32>(options.vector(field, tflite::width_of<i32>));
        return table([&] { put(field, values); });
    }

    /// Writes the `SubGraph` of all tensors and operators.
    reference subgraph(const std::vector<port>& inputs, const std::vector<port>& outputs) {
        namespace field = tflite::schema::subgraph;
        const auto indices_of = [&](const std::vector<port>& listed) {
            std::vector<int> all(listed.size());
            std::ranges::transform(listed, all.begin(), &port::tensor);
            return vector(all);
        };
        const reference tensors = vector(tensors_);
        const reference operators = vector(operators_);
        const reference input_indices = indices_of(inputs);
        const reference output_indices = indices_of(outputs);
        return table([&] {
            put(field::tensors, tensors);
            put(field::operators, operators);
            put(field::inputs, input_indices);
            put(field::outputs, output_indices);
        });
    }

    /// Adds the memory plan as a buffer, and writes the `Metadata` that names it.
    reference memory_plan() {
        namespace schema = tflite::schema;
        std::vector<int> plan(schema::plan_header::field_count);
        plan[schema::plan_header::version] = 0;
        plan[schema::plan_header::subgraph_count] = 1;
        plan[schema::plan_header::tensor_count] = static_cast<int>(arena_offsets_.size());
        plan.insert(plan.end(), arena_offsets_.begin(), arena_offsets_.end());
        const int buffer = add_buffer(view_of(std::as_bytes(std::span{plan})));
        const reference name = out_.CreateString(schema::plan_name).Union();
        return table([&] {
            put(schema::metadata::name, name);
            put(schema::metadata::buffer, buffer);
        });
    }

    /// Writes a `TensorMap` for each input or output that has a name, and the vector of those.
    reference tensor_maps(const std::vector<port>& listed) {
        namespace field = tflite::schema::tensor_map;
        std::vector<reference> maps;
        for (const port& each : listed) {
            const reference name = string(each.name);
            if (each.name.size == 0) continue;
            maps.push_back(table([&] {
                put(field::name, name);
                put(field::tensor, each.tensor);
            }));
        }
        return vector(maps);
    }

    /// Writes a `SignatureDef`.
    reference signature(const std::vector<port>& inputs, const std::vector<port>& outputs, byte_view key) {
        namespace field = tflite::schema::signature;
        const reference input_maps = tensor_maps(inputs);
        const reference output_maps = tensor_maps(outputs);
        const reference name = string(key);
        return table([&] {
            put(field::inputs, input_maps);
            put(field::outputs, output_maps);
            put(field::key, name);
        });
    }

    flatbuffers::FlatBufferBuilder out_;
    std::vector<reference> buffers_, tensors_, operators_, codes_;
    std::vector<std::tuple<int, byte_view, int>>
        code_keys_;                   ///< the builtin code, custom name and version of each code
    std::vector<int> arena_offsets_;  ///< for each tensor
};

}  // namespace npuq::host

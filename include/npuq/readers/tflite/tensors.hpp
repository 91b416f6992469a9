#pragma once

#include <npuq/ir/tensor_info.hpp>
#include <npuq/ops/operator.hpp>
#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tflite/schema.hpp>

#include <array>

// Reads a `Tensor` table of a file into a `tensor_info`, which then points into the file's bytes.
//
// Each function returns what is wrong with the tensor, in words that can follow its name, or else an empty text.
namespace npuq::tflite {

inline constexpr std::string_view misplaced_int4 =
    "is int4, which only the constant weights of a convolution or a fully connected layer may be";

/// Reads a `QuantizationParameters` table. The tensor must already have its type.
constexpr text read_quantization(const table& entry, tensor_info& tensor) {
    namespace field = schema::quantization;
    if (entry.get<u8>(field::details_type) != 0)
        return format("has block-wise or custom quantization, which is not supported");
    const byte_view scales = entry.vector(field::scale, width_of<float>),
                    zero_points = entry.vector(field::zero_point, width_of<i64>);
    const int scale_count = scales.size / width_of<float>, zero_point_count = zero_points.size / width_of<i64>;
    if (scale_count == 0) return {};
    if (zero_point_count > 1 && zero_point_count != scale_count)
        return format("has ", scale_count, " scales and ", zero_point_count, " zero points");

    // The low half of the first zero point is enough here, since the loop below checks the whole of each.
    tensor.quant = {.count = scale_count,
                    .first = {.scale = scales.element<float>(0),
                              .zero_point = zero_point_count == 0 ? 0 : zero_points.element<i32>(0)},
                    .axis = entry.get<i32>(field::quantized_dimension),
                    .scales = {scales},
                    .zero_points = {}};
    const bool symmetric = tensor.zero_point() == 0;
    for (const u8 *p = zero_points.data, *end = p + zero_points.size; p != end; p += width_of<i64>) {
        // Weights have a zero for each channel. In constant evaluation this test costs far less than a load.
        if (symmetric && (p[0] | p[1] | p[2] | p[3] | p[4] | p[5] | p[6] | p[7]) == 0) continue;
        const i64 zero_point = byte_view{p, width_of<i64>}.load<i64>(0);
        if (!range_of(tensor.type).contains(zero_point))
            return format("must have a zero point in the range of ", name_of(tensor.type), ", but it has zero point ",
                          zero_point);
        if (zero_point != tensor.zero_point()) tensor.quant.zero_points = zero_points;
    }
    return {};
}

/// Reads the shape of a `Tensor` table, and sets `has_shape` only if that shape can be relied on.
constexpr text read_shape(const table& entry, tensor_info& tensor) {
    const byte_view extents = entry.vector(schema::tensor::shape, width_of<i32>),
                    signature = entry.vector(schema::tensor::shape_signature, width_of<i32>);
    const int rank = extents.size / width_of<i32>, signature_rank = min(signature.size / width_of<i32>, limits::rank);
    if (rank > limits::rank) return format("has rank ", rank, ", above the limit of ", limits::rank);
    for (int i = 0; i < rank; ++i) tensor.shape.add(extents.element<i32>(i));
    for (const int extent : tensor.shape)
        if (extent < 0) return format("has the shape ", tensor.shape);
    // Rank 0 can mean a scalar or no information. Where the signature has -1, the stored extent is only a placeholder.
    tensor.has_shape = rank > 0;
    for (int i = 0; i < signature_rank; ++i) tensor.has_shape = tensor.has_shape && signature.element<i32>(i) >= 0;
    return {};
}

/// Reads a whole `Tensor` table. `data` is the content of the buffer that it names.
constexpr text read_tensor(const table& entry, byte_view data, tensor_info& tensor) {
    namespace field = schema::tensor;
    tensor.name = entry.vector(field::name);
    const int type = entry.get<u8>(field::type);
    tensor.is_packed = type == schema::tensor_type::int4;
    tensor.type = tensor.is_packed ? element_type::int8 : schema::type_of(type);
    if (tensor.type == element_type::unknown || (tensor.type == element_type::float16 && data.size == 0)) {
        const text name = type < std::ssize(schema::type_names) ? format(schema::type_names[type]) : format(type);
        if (name.view() == "variant")
            return format(
                "is a tensor list, which TFLite Micro cannot run either: give the recurrent layer unroll=True, "
                "or convert the model with a fixed batch size");
        const bool is_float = begins_with(name.view(), "float") || begins_with(name.view(), "bfloat");
        return format("must be ", all_types, ", but it has the type ", name,
                      is_float ? ": convert the model with float32 data, or quantize the whole model"
                               : ": convert the model without that type");
    }
    if (entry.has(field::sparsity)) return format("is stored as a sparse tensor, which is not supported");
    if (entry.get<u32>(field::external_buffer) != 0) return format("is stored in another file, which is not supported");
    if (const text fault = read_shape(entry, tensor); !fault.empty()) return fault;
    tensor.data.bytes = data;
    tensor.is_state = entry.get<u8>(field::is_variable) != 0;
    tensor.is_constant = !tensor.is_state && (data.size > 0 || tensor.elements() == 0);
    if (tensor.is_packed && !tensor.is_constant) return format(misplaced_int4);
    if (tensor.is_packed && data.size != tensor.stored_bytes())
        return format("is int4", tensor.shape, " and has ", data.size, " bytes of data");
    if (!tensor.is_packed && data.size > 0 && data.size != i64{tensor.elements()} * bytes_of(tensor.type))
        return format("is ", name_of(tensor.type), tensor.shape, " and has ", data.size, " bytes of data");
    // Nothing reads the scales of a bias, so only 8-bit and 16-bit tensors get their quantization.
    return is_quantized(tensor.type) ? read_quantization(entry.child(field::quantization), tensor) : text{};
}

}  // namespace npuq::tflite

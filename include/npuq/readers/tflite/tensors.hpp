#pragma once

#include <npuq/ir/tensor_info.hpp>
#include <npuq/ops/operator.hpp>
#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tflite/schema.hpp>

#include <iterator>

// Each function returns what is wrong with the tensor, or nothing.
namespace npuq::tflite {

constexpr text read_quantization(const table& entry, tensor_info& t) {
    if (entry.get<u8>(schema::quantization::details_type) != 0)
        return format("has block-wise or custom quantization, which is not supported");
    const byte_view scales = entry.vector(schema::quantization::scale, 4),
                    zeros = entry.vector(schema::quantization::zero_point, 8);
    if (scales.size == 0) return {};
    if (zeros.size > 8 && zeros.size / 8 != scales.size / 4)
        return format("has ", scales.size / 4, " scales and ", zeros.size / 8, " zero points");
    t.quant = {scales.size / 4,
               {scales.element<float>(0), zeros.size == 0 ? 0 : zeros.element<i32>(0)},
               entry.get<i32>(schema::quantization::axis),
               {scales},
               {}};
    const bool symmetric = t.zero_point() == 0;
    for (const u8 *p = zeros.data, *end = p + zeros.size; p != end; p += 8) {
        if (symmetric && (p[0] | p[1] | p[2] | p[3] | p[4] | p[5] | p[6] | p[7]) == 0) continue;
        const i64 zero_point = byte_view{p, 8}.load<i64>(0);
        if (!range_of(t.type).contains(zero_point))
            return format("must have a zero point in the range of ", name_of(t.type), ", but it has zero point ",
                          zero_point);
        if (zero_point != t.zero_point()) t.quant.zero_points = zeros;
    }
    return {};
}

constexpr text read_shape(const table& entry, tensor_info& t) {
    const byte_view extents = entry.vector(schema::tensor::shape, 4),
                    signature = entry.vector(schema::tensor::shape_signature, 4);
    if (extents.size / 4 > limits::rank)
        return format("has rank ", extents.size / 4, ", above the limit of ", limits::rank);
    for (int i = 0; i < extents.size / 4; ++i) t.shape.add(extents.element<i32>(i));
    for (const int extent : t.shape)
        if (extent < 0) return format("has the shape ", t.shape);
    // No extents can mean a scalar or no information; and where the signature has -1, the extent is a stand-in.
    t.has_shape = extents.size > 0;
    for (int i = 0; i < min(signature.size / 4, limits::rank); ++i)
        t.has_shape = t.has_shape && signature.element<i32>(i) >= 0;
    return {};
}

constexpr text read_tensor(const table& entry, byte_view data, tensor_info& t) {
    t.name = entry.vector(schema::tensor::name);
    const int type = entry.get<u8>(schema::tensor::type);
    t.type = schema::type_of(type);
    if (t.type == element_type::unknown) {
        const text name = type < std::ssize(schema::type_names) ? format(schema::type_names[type]) : format(type);
        const bool is_float = name.view().starts_with("float") || name.view().starts_with("bfloat");
        return format("must be ", all_types, ", but it has the type ", name,
                      is_float ? ": quantize the whole model to integers" : ": convert the model without that type");
    }
    if (entry.has(schema::tensor::sparsity)) return format("is stored as a sparse tensor, which is not supported");
    if (entry.get<u32>(schema::tensor::external_buffer) != 0)
        return format("is stored in another file, which is not supported");
    if (const text fault = read_shape(entry, t); !fault.empty()) return fault;
    t.data.bytes = data;
    t.is_state = entry.get<u8>(schema::tensor::is_variable) != 0;
    t.is_constant = !t.is_state && (data.size > 0 || t.elements() == 0);
    if (data.size > 0 && data.size != i64{t.elements()} * bytes_of(t.type))
        return format("is ", name_of(t.type), t.shape, " and has ", data.size, " bytes of data");
    // Nothing reads the scales of a bias.
    return is_quantized(t.type) ? read_quantization(entry.child(schema::tensor::quantization), t) : text{};
}

}  // namespace npuq::tflite

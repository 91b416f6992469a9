#pragma once

#include <npuq/base/bytes.hpp>
#include <npuq/ir/shape.hpp>
#include <npuq/quant/element_type.hpp>
#include <npuq/quant/scaling.hpp>

namespace npuq {

/// Constant bytes, either in the model's own storage or in the pool of bytes that the compiler made. The pool moves
/// from one constant evaluation to the next, so those are named by their offset.
struct blob {
    byte_view bytes;
    int pool_offset = -1;

    constexpr int size() const { return bytes.size; }
    constexpr byte_view in(const u8* pool) const {
        return pool_offset < 0 ? bytes : byte_view{pool + pool_offset, bytes.size};
    }

    constexpr blob slice(int offset, int length) const {
        return pool_offset < 0 ? blob{bytes.slice(offset, length)} : blob{{nullptr, length}, pool_offset + offset};
    }
};

/// Bytes of the pool, in a form that the attributes of an operator can hold.
struct pool_range {
    int offset = 0, bytes = 0;

    constexpr bool exists() const { return bytes > 0; }
    constexpr blob as_blob() const { return {{nullptr, bytes}, offset}; }
};

/// No scaling, one for the whole tensor, or one for each index along an axis.
struct quantization {
    int count = 0;
    scaling first;
    int axis = 0;
    blob scales;            ///< float32, when there are several. Only those of pruned weights are in the pool
    byte_view zero_points;  ///< int64, when there are several; empty if all equal the first

    static constexpr quantization per_tensor(scaling only) { return {1, only, 0, {}, {}}; }

    constexpr bool known() const { return count > 0; }
    NPUQ_PER_ISA constexpr bool per_axis() const { return count > 1; }

    NPUQ_PER_ISA constexpr scaling operator[](int index) const {
        if (count <= 1) return first;
        return {scales.bytes.element<float>(index),
                zero_points.size == 0 ? first.zero_point : zero_points.load<i32>(8 * index)};
    }
};

/// Element `index` of int4 values that are packed two to a byte, the first in the low bits.
constexpr int unpack_int4(const u8* bytes, int index) { return ((bytes[index >> 1] >> 4 * (index & 1) & 15) ^ 8) - 8; }

struct tensor_info {
    element_type type = element_type::unknown;
    npuq::shape shape;
    bool has_shape = false;
    quantization quant;
    bool is_constant = false;
    bool is_state = false;   ///< keeps its value from run to run
    bool is_packed = false;  ///< constant weights of 4 bits, two to a byte, which otherwise count as int8
    blob data;               ///< of a constant; or the first value of state, if that is not real zero
    /// A float32 constant that the file computes with DEQUANTIZE has no data. This is the tensor that stores it.
    int dequantized_from = -1;
    byte_view name;
    byte_view alias;  ///< the name that a signature gives an input or an output

    constexpr int elements() const { return shape.elements(); }
    constexpr int bytes() const { return shape.elements() * bytes_of(type); }
    constexpr int stored_bytes() const { return is_packed ? divide_up(elements(), 2) : bytes(); }
    constexpr float scale() const { return quant.first.scale; }
    constexpr int zero_point() const { return quant.first.zero_point; }

    template <int N>
    friend constexpr basic_text<N>& operator<<(basic_text<N>& words, const tensor_info& tensor) {
        words << (tensor.is_packed ? "int4" : name_of(tensor.type)) << tensor.shape;
        if (tensor.quant.per_axis()) return words << " with " << tensor.quant.count << " scales";
        if (!tensor.quant.known()) return is_quantized(tensor.type) ? words << " with no scale" : words;
        return words << " with scale " << tensor.scale() << " and zero point " << tensor.zero_point();
    }
};

/// Equal scaling is equal type, scales and zero points, by value. A tensor without quantization equals nothing.
constexpr bool scale_equally(const tensor_info& a, const tensor_info& b) {
    bool equal = a.type == b.type && a.quant.known() && a.quant.count == b.quant.count;
    if (equal && a.quant.per_axis()) equal = a.shape.rank() - a.quant.axis == b.shape.rank() - b.quant.axis;
    for (int i = 0; equal && i < a.quant.count; ++i) equal = a.quant[i] == b.quant[i];
    return equal;
}

}  // namespace npuq

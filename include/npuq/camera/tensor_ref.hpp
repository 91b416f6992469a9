#pragma once

#include <npuq/base/device.hpp>
#include <npuq/ir/shape.hpp>
#include <npuq/quant/scaling.hpp>

#include <cstddef>
#include <span>

namespace npuq::camera {

/// A `tensor` or a `tensor_view`, with one scaling, whose memory can be seen as `Byte`.
template <class T, class Byte>
concept typed_tensor = requires(T& tensor) {
    requires !std::remove_cvref_t<T>::parameters.per_axis();
    std::span<Byte>{tensor.bytes()};
};

/// An input or an output of a `loaded_model`.
template <class T>
concept loaded_port = requires(const T& port) {
    std::span<std::byte>{port.bytes};
    npuq::scaling{port.scaling};
};

/// The `npuq_tensor` of a model's C header, whose types have the numbers of `element_type`.
template <class T>
concept c_tensor = requires(const T& tensor) {
    requires std::same_as<decltype(tensor.data), void*>;
    tensor.shape[tensor.rank - 1];
    npuq::scaling{tensor.scale, tensor.zero_point};
};

/// A tensor whose type, shape and scaling are values. Whatever describes a model's input or output converts to it, so
/// the code that takes it exists once for all models.
template <class Byte>
struct basic_tensor_ref {
    std::span<Byte> bytes;
    element_type type = element_type::unknown;
    npuq::shape shape;
    npuq::scaling scaling;  ///< floats need none

    NPUQ_PER_ISA constexpr basic_tensor_ref(std::span<Byte> memory, element_type elements, const npuq::shape& extents,
                                            npuq::scaling quantization = {})
        : bytes(memory), type(elements), shape(extents), scaling(quantization) {}

    template <typed_tensor<Byte> Tensor>
    NPUQ_PER_ISA basic_tensor_ref(Tensor&& tensor)  // NOLINT(bugprone-forwarding-reference-overload)
        : basic_tensor_ref(tensor.bytes(), type_of<std::remove_cvref_t<Tensor>>, tensor.shape,
                           {.scale = tensor.scale, .zero_point = tensor.zero_point}) {}

    template <loaded_port Port>
    NPUQ_PER_ISA basic_tensor_ref(const Port& port)
        : basic_tensor_ref(port.bytes, port.type, port.shape, port.scaling) {}

    template <c_tensor Tensor>
    NPUQ_PER_ISA basic_tensor_ref(const Tensor& tensor)
        : basic_tensor_ref({static_cast<Byte*>(tensor.data), tensor.bytes}, static_cast<element_type>(tensor.type), {},
                           {.scale = tensor.scale, .zero_point = tensor.zero_point}) {
        // A rank that is out of range leaves no axes, which every function refuses.
        shape.count = tensor.rank >= 0 && tensor.rank <= limits::rank ? tensor.rank : 0;
        for (int axis = 0; axis < shape.count; ++axis) shape[axis] = tensor.shape[axis];
    }

  private:
    template <class Tensor>
    static constexpr element_type type_of = Tensor::info().type;
};

using tensor_ref = basic_tensor_ref<std::byte>;
using const_tensor_ref = basic_tensor_ref<const std::byte>;

inline namespace NPUQ_ISA_NAME {

/// Says why the camera's functions cannot use a tensor, if they cannot.
inline status check(const const_tensor_ref& tensor) {
    const bool is_integer =
        tensor.type == element_type::int8 || tensor.type == element_type::uint8 || tensor.type == element_type::int16;
    if (!is_integer && tensor.type != element_type::float32)
        return status::not_started("the tensor's type must be int8, uint8, int16 or float32");
    if (is_integer && !is_valid_scale(tensor.scaling.scale))
        return status::not_started("the tensor's scale must be positive and finite");
    if (is_integer && saturate(tensor.scaling.zero_point, tensor.type) != tensor.scaling.zero_point)
        return status::not_started("the tensor's zero point is outside its type");
    bool has_elements = tensor.shape.rank() >= 0 && tensor.shape.rank() <= limits::rank;
    for (int axis = 0; has_elements && axis < tensor.shape.rank(); ++axis) has_elements = tensor.shape[axis] > 0;
    if (!has_elements || tensor.shape.elements() > limits::tensor_bytes)
        return status::not_started("the tensor must have at most 6 axes, and from 1 to 2^28 elements");
    const std::size_t element_bytes = to_size(bytes_of(tensor.type));
    if (tensor.bytes.data() == nullptr || tensor.bytes.size() < to_size(tensor.shape.elements()) * element_bytes)
        return status::not_started("the tensor has too few bytes for its shape and type");
    if (reinterpret_cast<std::uintptr_t>(tensor.bytes.data()) % element_bytes != 0)
        return status::not_started("the tensor must start on a multiple of the size of its elements");
    return {};
}

/// Whether a shape has `axes` axes, after any number of extent 1.
constexpr bool has_last_axes(const shape& extents, int axes) {
    return extents.rank() >= axes && extents.product(0, extents.rank() - axes) == 1;
}

/// Calls `use` with a zero of the C++ type that stores the elements of a tensor that has passed `check`.
constexpr decltype(auto) with_elements(element_type type, auto&& use) {
    switch (type) {
    case element_type::int8: return use(i8{});
    case element_type::uint8: return use(u8{});
    case element_type::int16: return use(i16{});
    default: return use(float{});
    }
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera

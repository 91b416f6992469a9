#pragma once

#include <npuq/front/quantized.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

// Tensors whose element, quantization and shape are part of their C++ type.
//
// `tensor` holds its elements, and `tensor_view` points to someone else's. Both are dense and row-major, and a position
// counts elements in that order. A stored number is the integer or float that lies in memory, without its scaling;
// quantized.hpp defines scalings and elements. The compiler describes a tensor by a value, a `tensor_info`. `info()`
// leads from a type to that value, and `front::lifted` leads back.
namespace npuq {

/// What the owning and the viewing form of a tensor share: its type, and access to the `data()` of `Self`.
template <class Self, element Element, int... Extents>
struct tensor_base {
    using element = Element;
    using storage = typename element_traits<Element>::storage;
    static constexpr npuq::shape shape{Extents...};
    static constexpr std::size_t size = (std::size_t{1} * ... * static_cast<std::size_t>(Extents));
    static constexpr quantization parameters = element_traits<Element>::parameters;

    /// The tensor's scaling, or the first of them if it is per-axis. Both are 0 without quantization.
    static constexpr float scale = parameters.first.scale;
    static constexpr int zero_point = parameters.first.zero_point;

    static_assert(sizeof...(Extents) <= limits::rank && ((Extents > 0) && ...),
                  "a tensor has up to 6 positive extents");
    static_assert(!parameters.per_axis() ||
                      (shape.has_axis(parameters.axis) && shape[shape.axis(parameters.axis)] == parameters.count),
                  "a per-axis tensor has that axis, and one scale for each index along it");

    /// Describes the type as the compiler does, with a quantized axis that is never negative.
    static constexpr tensor_info info() {
        tensor_info t;
        t.type = element_type_of<storage>;
        t.shape = shape;
        t.has_shape = true;
        t.quant = parameters;
        t.quant.axis = shape.axis(parameters.axis);
        return t;
    }

    /// Returns the scaling of the element at a row-major position.
    NPUQ_PER_ISA static constexpr scaling scaling_at(std::size_t position) {
        if (!parameters.per_axis()) return parameters.first;
        return parameters[static_cast<int>(position) / shape.product(shape.axis(parameters.axis) + 1, shape.rank()) %
                          parameters.count];
    }

    /// Returns a span of the stored numbers, in row-major order.
    NPUQ_PER_ISA constexpr auto raw() { return span_over(static_cast<Self&>(*this).data()); }
    NPUQ_PER_ISA constexpr auto raw() const { return span_over(static_cast<const Self&>(*this).data()); }

    /// Returns the same memory as a span of bytes.
    NPUQ_PER_ISA auto bytes() { return bytes_over(raw()); }
    NPUQ_PER_ISA auto bytes() const { return bytes_over(raw()); }

    /// Returns the element at a row-major position.
    NPUQ_PER_ISA constexpr Element operator[](std::size_t position) const
        requires plain_element<Element> || quantized_number<Element>
    {
        return Element{raw()[position]};
    }

    /// Sets the element at a row-major position. Only a value with the tensor's own scaling is accepted.
    NPUQ_PER_ISA constexpr void set(std::size_t position, Element value)
        requires plain_element<Element> || quantized_number<Element>
    {
        if constexpr (plain_element<Element>) raw()[position] = value;
        else raw()[position] = value.raw;
    }

  private:
    template <class T>
    NPUQ_PER_ISA static constexpr std::span<T, size> span_over(T* data) {
        return std::span<T, size>{data, size};
    }

    template <class T>
    NPUQ_PER_ISA static auto bytes_over(std::span<T, size> values) {
        if constexpr (std::is_const_v<T>) return std::as_bytes(values);
        else return std::as_writable_bytes(values);
    }
};

/// A tensor in memory that something else owns. `tensor_view<const Element, ...>` cannot write to it.
template <class Element, int... Extents>
    requires element<std::remove_const_t<Element>>
class tensor_view : public tensor_base<tensor_view<Element, Extents...>, std::remove_const_t<Element>, Extents...> {
    using stored = typename element_traits<std::remove_const_t<Element>>::storage;

  public:
    using pointer = std::conditional_t<std::is_const_v<Element>, const stored*, stored*>;

    NPUQ_PER_ISA constexpr explicit tensor_view(pointer data) : data_(data) {}
    NPUQ_PER_ISA constexpr pointer data() const { return data_; }

  private:
    pointer data_;
};

/// A tensor that holds its elements. As a type alone it describes one: element, scaling and shape.
template <element Element, int... Extents>
class tensor : public tensor_base<tensor<Element, Extents...>, Element, Extents...> {
    using base = tensor_base<tensor, Element, Extents...>;
    using stored = typename base::storage;

  public:
    NPUQ_PER_ISA constexpr tensor() = default;

    /// Takes all of the tensor's stored numbers, in row-major order.
    template <std::size_t Count>
        requires(Count == base::size)
    NPUQ_PER_ISA constexpr tensor(const stored (&numbers)[Count]) : values_(bits_as<decltype(values_)>(numbers)) {}

    NPUQ_PER_ISA constexpr stored* data() { return values_.data(); }
    NPUQ_PER_ISA constexpr const stored* data() const { return values_.data(); }
    NPUQ_PER_ISA constexpr tensor_view<Element, Extents...> view() { return tensor_view<Element, Extents...>{data()}; }
    NPUQ_PER_ISA constexpr tensor_view<const Element, Extents...> view() const {
        return tensor_view<const Element, Extents...>{data()};
    }

    /// Returns the elements as an array of bytes. Unlike `bytes`, this works in constant evaluation.
    NPUQ_PER_ISA constexpr auto copy_of_bytes() const { return bits_as<std::array<u8, sizeof(values_)>>(values_); }

    NPUQ_PER_ISA friend constexpr bool operator==(const tensor& a, const tensor& b) {
        const stored *first = a.data(), *second = b.data();
        for (std::size_t i = 0; i < base::size; ++i)
            if (first[i] != second[i]) return false;
        return true;
    }

  private:
    std::array<stored, base::size> values_{};
};

/// A `tensor` or a `tensor_view`.
template <class T>
concept any_tensor = requires {
    typename T::element;
    { T::info() } -> std::same_as<tensor_info>;
};

/// Two tensors have equal storage, scales and zero points. This never holds for a tensor without quantization.
template <class A, class B>
concept same_scaling = any_tensor<A> && any_tensor<B> && scale_equally(A::info(), B::info());

/// Makes a tensor of `To` with the shape of another. Each stored number is `convert(position, scaling)`, where
/// `scaling` is that of the new element.
template <element To, class Self, class From, int... Extents>
NPUQ_PER_ISA constexpr tensor<To, Extents...> converted(const tensor_base<Self, From, Extents...>& /*like*/,
                                                        auto convert) {
    tensor<To, Extents...> result;
    for (std::size_t i = 0; i < result.size; ++i)
        result.data()[i] = static_cast<typename element_traits<To>::storage>(convert(i, result.scaling_at(i)));
    return result;
}

// These three convert each element of a tensor as the functions of quantized.hpp convert one number.

template <quantized_element Q, class Self, int... Extents>
NPUQ_PER_ISA constexpr tensor<Q, Extents...> quantize(const tensor_base<Self, float, Extents...>& reals) {
    return converted<Q>(
        reals, [&](std::size_t i, scaling to) { return to.quantize(reals[i], element_type_of<typename Q::storage>); });
}

template <class Self, quantized_element Q, int... Extents>
NPUQ_PER_ISA constexpr tensor<float, Extents...> dequantize(const tensor_base<Self, Q, Extents...>& values) {
    return converted<float>(values,
                            [&](std::size_t i, scaling) { return values.scaling_at(i).dequantize(values.raw()[i]); });
}

template <quantized_number To, class Self, quantized_number From, int... Extents>
NPUQ_PER_ISA constexpr tensor<To, Extents...> requantize(const tensor_base<Self, From, Extents...>& values) {
    return converted<To>(values, [&](std::size_t i, scaling) { return requantize<To>(values[i]).raw; });
}

/// Returns for each index along an axis the scale at which the largest absolute value there becomes 127. This is how
/// TFLite quantizes weights.
template <int Axis, class Self, int... Extents>
NPUQ_PER_ISA constexpr auto weight_scales(const tensor_base<Self, float, Extents...>& reals) {
    constexpr shape extents{Extents...};
    constexpr int axis = extents.axis(Axis);
    constexpr auto count = static_cast<std::size_t>(extents[axis]);
    constexpr auto stride = static_cast<std::size_t>(extents.product(axis + 1, extents.rank()));
    // Each entry first holds the largest absolute value, and then the scale for that.
    std::array<float, count> scales{};
    for (std::size_t i = 0; i < reals.size; ++i)
        scales[i / stride % count] = max(scales[i / stride % count], abs(reals[i]));
    for (float& scale : scales) scale = symmetric_scaling(scale, element_type::int8).scale;
    return scales;
}

namespace front {

/// `decltype(described(x))` is the `tensor` type with the element and the shape of x, even if x is a view.
template <class Self, class Element, int... Extents>
tensor<Element, Extents...> described(const tensor_base<Self, Element, Extents...>&);

/// Returns an object of the element type that has the storage and the quantization of `Info`.
template <const tensor_info& Info>
constexpr auto lift_element() {
    using storage = std::conditional_t<Info.type == element_type::boolean, bool, storage_of<Info.type>>;
    if constexpr (Info.quant.per_axis()) {
        // Collects one field of each scaling into an array.
        constexpr auto column = []<class T>(T scaling::* field) {
            std::array<T, static_cast<std::size_t>(Info.quant.count)> values{};
            for (int i = 0; auto& value : values) value = Info.quant[i++].*field;
            return values;
        };
        return per_axis<storage, Info.quant.axis, column(&scaling::scale), column(&scaling::zero_point)>{};
    } else if constexpr (Info.quant.known()) {
        return quantized<storage, Info.scale(), Info.zero_point()>{};
    } else {
        return storage{};
    }
}

/// Only its return type is used, which spells out the extent of each axis.
template <template <class, int...> class Form, const tensor_info& Info, int... Axis>
Form<decltype(lift_element<Info>()), Info.shape[Axis]...> lift_tensor(std::integer_sequence<int, Axis...>);

/// The type that `Info` describes. `Form` is `tensor` or `tensor_view`.
template <template <class, int...> class Form, const tensor_info& Info>
using lifted = decltype(lift_tensor<Form, Info>(std::make_integer_sequence<int, Info.shape.rank()>{}));

}  // namespace front
}  // namespace npuq

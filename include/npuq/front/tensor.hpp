#pragma once

#include <npuq/front/quantized.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace npuq {

/// What the owning and the viewing form of a tensor share: its type, and access to the `data()` of `Self`.
template <class Self, element Element, int... Extents>
struct tensor_base {
    using element = Element;
    using storage = typename element_traits<Element>::storage;
    static constexpr npuq::shape shape{Extents...};
    static constexpr std::size_t size = (std::size_t{1} * ... * static_cast<std::size_t>(Extents));
    static constexpr quantization parameters = element_traits<Element>::parameters;

    /// Of the first index, if there is one for each along an axis. 0 without quantization.
    static constexpr float scale = parameters.first.scale;
    static constexpr int zero_point = parameters.first.zero_point;

    static_assert(sizeof...(Extents) <= limits::rank && ((Extents > 0) && ...),
                  "a tensor has up to 6 positive extents");
    static_assert(!parameters.per_axis() ||
                      (shape.has_axis(parameters.axis) && shape[shape.axis(parameters.axis)] == parameters.count),
                  "a per-axis tensor has that axis, and one scale for each index along it");

    static constexpr tensor_info info() {
        tensor_info t;
        t.type = element_type_of<storage>, t.shape = shape, t.has_shape = true, t.quant = parameters;
        t.quant.axis = shape.axis(parameters.axis);
        return t;
    }

    /// Of the element at a row-major position.
    NPUQ_PER_ISA static constexpr scaling scaling_at(std::size_t position) {
        if (!parameters.per_axis()) return parameters.first;
        return parameters[static_cast<int>(position) / shape.product(shape.axis(parameters.axis) + 1, shape.rank()) %
                          parameters.count];
    }

    /// The stored numbers, in row-major order.
    NPUQ_PER_ISA constexpr auto raw() { return span_over(static_cast<Self&>(*this).data()); }
    NPUQ_PER_ISA constexpr auto raw() const { return span_over(static_cast<const Self&>(*this).data()); }

    NPUQ_PER_ISA auto bytes() { return bytes_over(raw()); }
    NPUQ_PER_ISA auto bytes() const { return bytes_over(raw()); }

    /// The element at a row-major position.
    NPUQ_PER_ISA constexpr Element operator[](std::size_t position) const
        requires plain_element<Element> || quantized_number<Element>
    {
        return Element{raw()[position]};
    }

    /// Only an element of the tensor's own scaling is accepted.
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

    /// From all of its stored numbers, in row-major order.
    template <std::size_t Count>
        requires(Count == base::size)
    NPUQ_PER_ISA constexpr tensor(const stored (&numbers)[Count]) : values_(bits_as<decltype(values_)>(numbers)) {}

    NPUQ_PER_ISA constexpr stored* data() { return values_.data(); }
    NPUQ_PER_ISA constexpr const stored* data() const { return values_.data(); }
    NPUQ_PER_ISA constexpr tensor_view<Element, Extents...> view() { return tensor_view<Element, Extents...>{data()}; }
    NPUQ_PER_ISA constexpr tensor_view<const Element, Extents...> view() const {
        return tensor_view<const Element, Extents...>{data()};
    }

    /// Works in constant evaluation, unlike `bytes`.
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

template <class T>
concept any_tensor = requires {
    typename T::element;
    { T::info() } -> std::same_as<tensor_info>;
};

/// Equal type, scales and zero points, by value. A tensor without quantization scales as nothing does.
template <class A, class B>
concept same_scaling = any_tensor<A> && any_tensor<B> && scale_equally(A::info(), B::info());

/// Applies `convert(position)` to make each stored number of a tensor of the same shape.
template <element To, class Self, class From, int... Extents>
NPUQ_PER_ISA constexpr tensor<To, Extents...> converted(const tensor_base<Self, From, Extents...>& /*like*/,
                                                        auto convert) {
    tensor<To, Extents...> result;
    for (std::size_t i = 0; i < result.size; ++i)
        result.data()[i] = static_cast<typename element_traits<To>::storage>(convert(i, result.scaling_at(i)));
    return result;
}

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

/// For each index along an axis, the scale at which its largest magnitude becomes 127: how weights are quantized.
template <int Axis, class Self, int... Extents>
NPUQ_PER_ISA constexpr auto weight_scales(const tensor_base<Self, float, Extents...>& reals) {
    constexpr shape extents{Extents...};
    constexpr auto count = static_cast<std::size_t>(extents[extents.axis(Axis)]),
                   inner = static_cast<std::size_t>(extents.product(extents.axis(Axis) + 1, extents.rank()));
    std::array<float, count> scales{};
    for (std::size_t i = 0; i < reals.size; ++i)
        scales[i / inner % count] = max(scales[i / inner % count], abs(reals[i]));
    for (float& scale : scales) scale = symmetric_scaling(scale, element_type::int8).scale;
    return scales;
}

namespace front {

/// A tensor's description alone, whether the tensor owns or views its elements.
template <class Self, class Element, int... Extents>
tensor<Element, Extents...> described(const tensor_base<Self, Element, Extents...>&);

template <const tensor_info& Info>
constexpr auto lift_element() {
    using storage = std::conditional_t<Info.type == element_type::boolean, bool, storage_of<Info.type>>;
    if constexpr (Info.quant.per_axis()) {
        constexpr auto column = []<class T>(T scaling::* field) {
            std::array<T, static_cast<std::size_t>(Info.quant.count)> values{};
            for (int i = 0; T & value : values) value = Info.quant[i++].*field;
            return values;
        };
        return per_axis<storage, Info.quant.axis, column(&scaling::scale), column(&scaling::zero_point)>{};
    } else if constexpr (Info.quant.known()) {
        return quantized<storage, Info.scale(), Info.zero_point()>{};
    } else {
        return storage{};
    }
}

template <template <class, int...> class Form, const tensor_info& Info, int... Axis>
Form<decltype(lift_element<Info>()), Info.shape[Axis]...> lift_tensor(std::integer_sequence<int, Axis...>);

/// The tensor or view type that a description stands for.
template <template <class, int...> class Form, const tensor_info& Info>
using lifted = decltype(lift_tensor<Form, Info>(std::make_integer_sequence<int, Info.shape.rank()>{}));

}  // namespace front
}  // namespace npuq

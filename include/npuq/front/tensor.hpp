#pragma once

#include <npuq/front/quantized.hpp>

#include <cstddef>
#include <span>
#include <utility>

namespace npuq {

/// What the owning and the viewing form of a tensor share: its type, and access to the `data()` of `Self`.
template <class Self, element Element, int... Extents>
struct tensor_base {
    static_assert(sizeof...(Extents) <= limits::rank && ((Extents > 0) && ...),
                  "a tensor has up to 6 positive extents");

    using element = Element;
    using storage = typename element_traits<Element>::storage;
    static constexpr npuq::shape shape{Extents...};
    static constexpr std::size_t size = (std::size_t{1} * ... * Extents);
    static constexpr float scale = element_traits<Element>::parameters.first.scale;
    static constexpr int zero_point = element_traits<Element>::parameters.first.zero_point;

    static constexpr tensor_info info() {
        tensor_info t;
        t.type = element_type_of<storage>, t.shape = shape, t.has_shape = true,
        t.quant = element_traits<Element>::parameters;
        return t;
    }

    /// The stored numbers, in row-major order.
    constexpr auto raw() { return span_over(static_cast<Self&>(*this).data()); }
    constexpr auto raw() const { return span_over(static_cast<const Self&>(*this).data()); }

    auto bytes() { return bytes_over(raw()); }
    auto bytes() const { return bytes_over(raw()); }

  private:
    template <class T>
    static constexpr std::span<T, size> span_over(T* data) {
        return std::span<T, size>{data, size};
    }

    template <class T>
    static auto bytes_over(std::span<T, size> values) {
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

    constexpr explicit tensor_view(pointer data) : data_(data) {}
    constexpr pointer data() const { return data_; }

  private:
    pointer data_;
};

namespace front {

template <element_type Type>
using storage_of = std::conditional_t<
    Type == element_type::boolean, bool,
    std::conditional_t<
        Type == element_type::int8, i8,
        std::conditional_t<
            Type == element_type::uint8, u8,
            std::conditional_t<Type == element_type::int16, i16,
                               std::conditional_t<Type == element_type::int32, i32,
                                                  std::conditional_t<Type == element_type::int64, i64, float>>>>>>;

template <const tensor_info& Info>
constexpr auto lift_element() {
    if constexpr (Info.quant.count == 1 && is_quantized(Info.type))
        return quantized<storage_of<Info.type>, Info.scale(), Info.zero_point()>{};
    else return storage_of<Info.type>{};
}

template <template <class, int...> class Form, const tensor_info& Info, int... Axis>
Form<decltype(lift_element<Info>()), Info.shape[Axis]...> lift_tensor(std::integer_sequence<int, Axis...>);

/// The tensor or view type that a description stands for.
template <template <class, int...> class Form, const tensor_info& Info>
using lifted = decltype(lift_tensor<Form, Info>(std::make_integer_sequence<int, Info.shape.rank()>{}));

}  // namespace front
}  // namespace npuq

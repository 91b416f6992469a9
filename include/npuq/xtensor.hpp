#pragma once

#include <npuq/front/tensor.hpp>

#if __has_include(<xtensor/containers/xadapt.hpp>)  // from 0.26 on
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/core/xmath.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xmath.hpp>
#endif

#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <stdexcept>
#include <vector>

// Connects npuq's tensors to the xtensor library, on a host. It uses the heap and throws, so it is not for firmware.
//
// A scaling is a scale and a zero point, by which a stored number q stands for the real value scale * (q - zero point).
// An expression is xtensor's word for any array, and a lazy one computes each element only when that is read. To
// calibrate is to choose a scaling whose range covers sample data.
namespace npuq::arrays {

template <class T>
concept expression = xt::is_xexpression<std::remove_cvref_t<T>>::value;

/// Returns the stored numbers of a tensor or a view as an expression of the same shape. Nothing is copied, so the
/// elements must outlive it.
template <class Tensor>
    requires any_tensor<std::remove_cvref_t<Tensor>>
auto view(Tensor&& values) {
    using type = std::remove_cvref_t<Tensor>;
    static_assert(std::is_lvalue_reference_v<Tensor> || requires { typename type::pointer; },
                  "a temporary tensor would be gone before its view is used");
    std::array<std::size_t, static_cast<std::size_t>(type::shape.rank())> extents{};
    std::copy(type::shape.begin(), type::shape.end(), extents.begin());
    return xt::adapt(values.data(), std::size_t{type::size}, xt::no_ownership{}, extents);
}

/// Applies `convert(value, scaling)` lazily to each element, with the scaling that Q has for that element.
template <quantized_element Q, expression Values>
auto with_scalings(Values&& values, auto convert) {
    // `indices` numbers the scalings along Q's axis, and has extent 1 elsewhere so that it broadcasts over the values.
    std::vector<std::size_t> extents(values.dimension(), 1);
    if constexpr (Q::parameters.per_axis()) {
        const auto axis =
            static_cast<std::size_t>(Q::parameters.axis + (Q::parameters.axis < 0 ? std::ssize(extents) : 0));
        if (axis >= extents.size() || values.shape()[axis] != Q::parameters.count)
            throw std::invalid_argument{"the array does not have one index along the axis for each scale"};
        extents[axis] = Q::parameters.count;
    }
    auto indices = xt::xarray<int>::from_shape(extents);
    std::iota(indices.begin(), indices.end(), 0);
    return xt::make_lambda_xfunction([convert](auto value, int index) { return convert(value, Q::parameters[index]); },
                                     std::forward<Values>(values), std::move(indices));
}

/// Returns a lazy expression of the stored numbers of Q that are nearest to real values.
template <quantized_element Q, expression Reals>
auto quantize(Reals&& reals) {
    using storage = typename Q::storage;
    return with_scalings<Q>(std::forward<Reals>(reals), [](auto real, scaling to) {
        return static_cast<storage>(to.quantize(static_cast<float>(real), element_type_of<storage>));
    });
}

/// Returns a lazy expression of the real values of a quantized tensor or view.
template <class Tensor>
    requires quantized_element<typename std::remove_cvref_t<Tensor>::element>
auto dequantize(Tensor&& values) {
    return with_scalings<typename std::remove_cvref_t<Tensor>::element>(
        view(std::forward<Tensor>(values)), [](auto number, scaling from) { return from.dequantize(number); });
}

/// A symmetric scaling has real zero in the middle of its range, and an asymmetric one wherever the samples put it.
enum class symmetry : bool { asymmetric, symmetric };

/// Returns for each index along an axis the scaling that covers the samples there, and real zero. A negative axis
/// counts from the end. int16 is always symmetric.
inline std::vector<scaling> calibrate_per_axis(const xt::xarray<float>& samples, int axis,
                                               element_type type = element_type::int8,
                                               symmetry kind = symmetry::symmetric) {
    const auto along = static_cast<std::size_t>(axis) + (axis < 0 ? samples.dimension() : 0);
    if (along >= samples.dimension()) throw std::invalid_argument{"the samples have no such axis"};
    if (samples.size() == 0 || !is_quantized(type))
        throw std::invalid_argument{"calibration needs samples, and int8, uint8 or int16"};
    const std::size_t count = samples.shape()[along];
    // xtensor gives an axis of extent 1 the stride 0.
    const std::size_t stride = max(static_cast<std::size_t>(samples.strides()[along]), 1);
    std::vector<float> low(count), high(count);
    for (std::size_t position = 0; const float value : samples) {
        if (value != 0 && !is_valid_scale(abs(value))) throw std::invalid_argument{"a sample is not finite"};
        const std::size_t index = position / stride % count;
        low[index] = min(low[index], value);
        high[index] = max(high[index], value);
        ++position;
    }
    const bool symmetric = kind == symmetry::symmetric || type == element_type::int16;
    std::vector<scaling> result(count);
    for (std::size_t i = 0; i < count; ++i)
        result[i] =
            symmetric ? symmetric_scaling(max(-low[i], high[i]), type) : covering_scaling(low[i], high[i], type);
    return result;
}

/// Returns the one scaling that covers all samples, and real zero.
inline scaling calibrate(xt::xarray<float> samples, element_type type = element_type::int8,
                         symmetry kind = symmetry::asymmetric) {
    samples.reshape({std::size_t{1}, samples.size()});
    return calibrate_per_axis(samples, /*axis=*/0, type, kind)[0];
}

}  // namespace npuq::arrays

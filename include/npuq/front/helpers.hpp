#pragma once

#include <npuq/front/single_kernel.hpp>
#include <npuq/ir/suppress.hpp>

#include <array>
#include <span>

// The usual work before and after a model: quantizing its input, dequantizing its output, picking the best classes, and
// non-maximum suppression of boxes. None of it uses the heap.
namespace npuq {
namespace front {

/// Views an array of floats, which may be const, as a tensor with the shape of another.
template <class Real, class Self, class Element, int... Extents>
NPUQ_PER_ISA tensor_view<Real, Extents...> reals_like(const tensor_base<Self, Element, Extents...>& /*shaped*/,
                                                      Real* values) {
    return tensor_view<Real, Extents...>{values};
}

}  // namespace front

template <class T>
concept quantized_tensor =
    any_tensor<std::remove_cvref_t<T>> && quantized_element<typename std::remove_cvref_t<T>::element>;

/// Fills a tensor, such as a model's input, from as many real values. It runs the vector kernel of QUANTIZE.
template <quantized_tensor Tensor>
NPUQ_PER_ISA void quantize_into(Tensor&& into, std::span<const float, std::remove_cvref_t<Tensor>::size> reals) {
    static_cast<void>(compute<op::quantize{}>(into, front::reals_like(into, reals.data())));
}

/// Writes the real value of each element of a tensor, such as a model's output. It runs the vector kernel of
/// DEQUANTIZE.
template <quantized_tensor Tensor>
NPUQ_PER_ISA void dequantize_into(std::span<float, Tensor::size> reals, const Tensor& from) {
    static_cast<void>(compute<op::dequantize{}>(front::reals_like(from, reals.data()), from));
}

/// An element that `top_k` has picked.
struct ranked {
    std::size_t index = 0;  ///< its row-major position in the tensor
    float value = 0;        ///< its real value
};

/// Returns the `Count` largest elements, largest first. Of equal ones the earlier comes first.
template <std::size_t Count, any_tensor Tensor>
    requires(Count > 0 && Count <= Tensor::size)
NPUQ_PER_ISA constexpr std::array<ranked, Count> top_k(const Tensor& values) {
    std::array<ranked, Count> best{};
    for (std::size_t i = 0; i < Tensor::size; ++i) {
        ranked next{.index = i, .value = static_cast<float>(values.raw()[i])};
        if constexpr (quantized_tensor<Tensor>) next.value = Tensor::scaling_at(i).dequantize(values.raw()[i]);
        // Each smaller entry moves down by one to make room, and the last falls off the end.
        std::size_t at = min(i, Count);
        for (; at > 0 && best[at - 1].value < next.value; --at)
            if (at < Count) best[at] = best[at - 1];
        if (at < Count) best[at] = next;
    }
    return best;
}

}  // namespace npuq

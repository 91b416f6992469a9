#pragma once

#include <npuq/front/single_kernel.hpp>
#include <npuq/graph/box.hpp>

#include <algorithm>

// What goes before and after a model. None of it uses the heap.
namespace npuq {
namespace front {

template <class Real, class Self, class Element, int... Extents>
tensor_view<Real, Extents...> reals_like(const tensor_base<Self, Element, Extents...>& /*shaped*/, Real* values) {
    return tensor_view<Real, Extents...>{values};
}

}  // namespace front

template <class T>
concept quantized_tensor =
    any_tensor<std::remove_cvref_t<T>> && quantized_element<typename std::remove_cvref_t<T>::element>;

/// Fills a tensor, such as a model's input, from as many real values. It runs the vector kernel of QUANTIZE.
template <quantized_tensor Tensor>
void quantize_into(Tensor&& into, std::span<const float, std::remove_cvref_t<Tensor>::size> reals) {
    static_cast<void>(compute<op::quantize{}>(into, front::reals_like(into, reals.data())));
}

template <quantized_tensor Tensor>
void dequantize_into(std::span<float, Tensor::size> reals, const Tensor& from) {
    static_cast<void>(compute<op::dequantize{}>(front::reals_like(from, reals.data()), from));
}

struct ranked {
    std::size_t index = 0;
    float value = 0;  ///< real
};

/// The `Count` largest elements, largest first. Of equal ones the earlier comes first.
template <std::size_t Count, any_tensor Tensor>
    requires(Count > 0 && Count <= Tensor::size)
constexpr std::array<ranked, Count> top_k(const Tensor& values) {
    std::array<ranked, Count> best;
    for (std::size_t i = 0; i < Tensor::size; ++i) {
        ranked next{i, static_cast<float>(values.raw()[i])};
        if constexpr (quantized_tensor<Tensor>) next.value = Tensor::scaling_at(i).dequantize(values.raw()[i]);
        std::size_t at = least(i, Count);
        for (; at > 0 && best[at - 1].value < next.value; --at)
            if (at < Count) best[at] = best[at - 1];
        if (at < Count) best[at] = next;
    }
    return best;
}

struct detection {
    npuq::box box{};
    float score = 0;
    int label = 0;
};

/// Drops each candidate that overlaps a better one of its label by more than `most_overlap`, as intersection over
/// union. Returns those that remain, best first, at the start of `candidates`.
constexpr std::span<detection> suppress(std::span<detection> candidates, float most_overlap) {
    auto kept = candidates.begin();
    for (auto end = candidates.end(); kept != end; ++kept) {
        const auto best =
            std::max_element(kept, end, [](const detection& a, const detection& b) { return a.score < b.score; });
        std::rotate(kept, best, best + 1);
        end = std::remove_if(kept + 1, end, [&](const detection& other) {
            return other.label == kept->label && other.box.overlap(kept->box) > most_overlap;
        });
    }
    return {candidates.begin(), kept};
}

}  // namespace npuq

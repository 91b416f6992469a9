#pragma once

#include <npuq/npuq.hpp>

// Pseudo-random weights and inputs, which are the same on every board.
namespace board {

/// A linear congruential generator, with the constants of Numerical Recipes.
struct random_numbers {
    npuq::u32 state = 1;

    /// Numbers of 8 and 16 bits take every value. Wider ones have 12 bits, so that no product or sum overflows.
    template <std::integral T>
    constexpr T next() {
        constexpr int bits = sizeof(T) <= 2 ? 8 * sizeof(T) : 12;
        state = state * 1664525 + 1013904223;
        return static_cast<T>(static_cast<npuq::i32>(state) >> (32 - bits));
    }
};

/// `Pruned` makes two of each four numbers zero.
template <npuq::any_tensor Tensor, bool Pruned = false>
inline constexpr Tensor random_tensor = [] {
    Tensor all;
    random_numbers numbers{.state = Tensor::size};
    auto* const values = all.data();
    for (std::size_t i = 0; i < Tensor::size; ++i) {
        const auto value = numbers.next<typename Tensor::storage>();
        // TFLite's int8 weights are symmetric, so they lack -128.
        if (value != -128 && (!Pruned || i % 4 < 2)) values[i] = value;
    }
    return all;
}();

/// The scale at which a sum of `Taps` random products is about as large as its inputs, and so seldom saturates.
template <int Taps>
inline constexpr float weight_scale = 0.01F / npuq::real::sqrt(Taps);

template <int Channels, int Side, int Depth, bool Pruned = false>
inline constexpr auto filters = npuq::constant<
    random_tensor<npuq::tensor<npuq::qint8<weight_scale<Side * Side * Depth>>, Channels, Side, Side, Depth>, Pruned>>;

template <int Side, int Depth>
inline constexpr auto depthwise_filters =
    npuq::constant<random_tensor<npuq::tensor<npuq::qint8<weight_scale<Side * Side>>, 1, Side, Side, Depth>>>;

template <class Element, int... Extents>
inline constexpr auto numbers = npuq::constant<random_tensor<npuq::tensor<Element, Extents...>>>;

}  // namespace board

#pragma once

#include <npuq/base/integer.hpp>

#include <concepts>

namespace npuq::simd {

/// What the compiler needs to know of an instruction set to choose tiles and pack weights.
struct unit {
    int lanes = 4;  ///< of 32 bits
    int registers = 8;
    bool byte_dots = true;         ///< `dot_bytes` exists, and is faster than `dot_halves`
    bool unsigned_inputs = false;  ///< `dot_bytes` takes its activations as unsigned

    constexpr int bytes() const { return 4 * lanes; }
};

/// The primitives that kernels are written over. `words` is a vector of 32-bit lanes with C++'s operators.
template <class T>
concept instruction_set = requires(typename T::words w, const i8* in, i8* out, int count) {
    { T::description } -> std::convertible_to<unit>;
    { T::load(in, count) } -> std::same_as<decltype(w)>;  // `count` elements, each widened to a lane
    T::store(out, w, count);                              // `count` lanes, whose values fit
    { T::high_multiply(w, w) } -> std::same_as<decltype(w)>;
    { T::load_halves(in, count) } -> std::same_as<decltype(w)>;  // two bytes a lane, widened, less `count`
    { T::dot_halves(w, w, w) } -> std::same_as<decltype(w)>;     // adds each lane's two 16-bit products
};

}  // namespace npuq::simd

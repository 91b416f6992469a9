#pragma once

#include <npuq/base/integer.hpp>

namespace npuq::simd {

/// What the compiler needs to know of an instruction set to choose tiles and pack weights.
struct unit {
    int lanes = 4;  ///< of 32 bits
    int registers = 8;
    bool byte_dots = true;           ///< its dot products take bytes, and are faster so than with halves
    bool unsigned_inputs = false;    ///< `dot_bytes` takes its activations as unsigned
    bool symmetric_weights = false;  ///< `dot_bytes` is exact only for weights from -127 to 127
    bool sums_across = false;        ///< its best dot product sums a whole vector into one number

    NPUQ_PER_ISA constexpr int bytes() const { return 4 * lanes; }
};

/// The primitives that kernels are written over. `words` is a vector of 32-bit lanes with C++'s operators. None
/// touches memory past the count that it is given.
template <class T>
concept instruction_set = requires(typename T::words w, const i8* in, i8* out, const u8* table, int count) {
    { T::description } -> std::convertible_to<unit>;
    { T::load_raw(in, count) } -> std::same_as<decltype(w)>;  // `count` bytes, and then zeros
    T::store_raw(out, w, count);
    { T::load(in, count) } -> std::same_as<decltype(w)>;  // `count` 8- or 16-bit elements, each widened to a lane
    T::store(out, w, count);                              // `count` lanes, each saturated to its element
    { T::load_halves(in, count) } -> std::same_as<decltype(w)>;         // two bytes a lane, widened, less `count`
    { T::dot_halves(w, w, w) } -> std::same_as<decltype(w)>;            // adds each lane's two 16-bit products
    { T::lacks(w, w) } -> std::same_as<bool>;                           // whether some lane has no bit in common
    { typename T::byte_table{table}(w) } -> std::same_as<decltype(w)>;  // each byte's entry among 256
};

/// Multiplies to 64 bits, as x86 does: the even lanes of two vectors, or the odd ones moved down. `upper_halves` joins
/// the two. The others have `high_multiply`, which is npuq::high_multiply for each lane.
template <class T>
concept widens_products = instruction_set<T> && requires(typename T::words w, typename T::longs l) {
    { T::multiply_even(w, w) } -> std::same_as<decltype(l)>;
    { T::upper_halves(l, l) } -> std::same_as<decltype(w)>;
};

/// Loads and stores several short rows with gaps between them: `spacing{rows, length, pitch}`, in bytes.
template <class T>
concept spaces_rows = instruction_set<T> && std::constructible_from<typename T::spacing, int, int, int>;

}  // namespace npuq::simd

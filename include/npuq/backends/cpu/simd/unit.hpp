#pragma once

#include <npuq/base/integer.hpp>

// The CPU kernels are written once, over a small set of vector primitives. An instruction set is a struct that has
// those primitives as static members, and each has a header in this folder.
//
// A vector is one SIMD register, seen as 32-bit lanes; its type is called `words`. A lane may also hold two 16-bit
// values, which are called halves, or four bytes. A dot product multiplies the bytes or halves of two vectors in pairs.
// Most instruction sets add the products within each lane. Helium adds all those of a vector into one number, which is
// called summing across.
namespace npuq::simd {

/// What the compiler needs to know of an instruction set to choose tiles and pack weights.
struct unit {
    int lanes = 4;                   ///< The 32-bit lanes of a vector.
    int registers = 8;               ///< The vector registers that a tile may fill.
    bool byte_dots = true;           ///< Its dot products take bytes, and are faster so than with halves.
    bool unsigned_inputs = false;    ///< `dot_bytes` takes its activations as unsigned.
    bool symmetric_weights = false;  ///< `dot_bytes` is exact only for weights from -127 to 127.
    bool sums_across = false;        ///< Its best dot product sums a whole vector into one number.
    bool pairs_steps = false;        ///< Its vectors are core registers, for which paired_steps.hpp is written.

    /// The size of a vector.
    NPUQ_PER_ISA constexpr int bytes() const { return 4 * lanes; }

    /// Whether vectors have more than 128 bits. Such a core has large caches, and speed matters more than code size.
    NPUQ_PER_ISA constexpr bool is_wide() const { return lanes > 4; }
};

/// The primitives that every instruction set has. `words` has C++'s operators, lane by lane. No primitive touches
/// memory past the count that it is given.
///
/// An instruction set with `byte_dots` that does not sum across also has `dot_bytes(sums, activations, weights)`, which
/// adds each lane's four 8-bit products to its sum. vectors.hpp has defaults for the optional primitives.
template <class T>
concept instruction_set =
    requires(typename T::words vector, const i8* from, i8* to, const u8* lut, int count, int zero_point) {
        { T::description } -> std::convertible_to<unit>;

        // These move the first `count` bytes of a vector. The load fills the rest with zeros.
        { T::load_raw(from, count) } -> std::same_as<decltype(vector)>;
        T::store_raw(to, vector, count);

        // These move `count` elements of 8 or 16 bits, one to a lane. The load widens them and the store saturates.
        { T::load(from, count) } -> std::same_as<decltype(vector)>;
        T::store(to, vector, count);

        // This loads two bytes for each lane, widens them to halves, and subtracts the zero point.
        { T::load_halves(from, zero_point) } -> std::same_as<decltype(vector)>;

        // `dot_halves(sums, a, b)` adds each lane's two 16-bit products to its sum.
        { T::dot_halves(vector, vector, vector) } -> std::same_as<decltype(vector)>;

        // `lacks(a, b)` says whether `a & b` is zero in any lane.
        { T::lacks(vector, vector) } -> std::same_as<bool>;

        // A `byte_table` replaces each byte of a vector by its entry in a LUT of 256 bytes.
        { typename T::byte_table{lut}(vector) } -> std::same_as<decltype(vector)>;
    };

/// An instruction set that multiplies to 64 bits, as x86 does. `multiply_even` gives the products of the even lanes, as
/// `longs`. `upper_halves(even, odd)` interleaves the upper 32 bits of two such results.
///
/// `odd_lanes` moves the odd lanes down into the even ones, and leaves the odd ones unspecified.
///
/// Every other instruction set has `high_multiply`, which is npuq::high_multiply for each lane.
template <class T>
concept widens_products = instruction_set<T> && requires(typename T::words vector, typename T::longs products) {
    { T::multiply_even(vector, vector) } -> std::same_as<decltype(products)>;
    { T::odd_lanes(vector) } -> std::same_as<decltype(vector)>;
    { T::upper_halves(products, products) } -> std::same_as<decltype(vector)>;
};

/// An instruction set that converts four vectors to bytes at once. `truncate` makes integers of floats, and gives the
/// lowest integer for one that is out of range or not a number. `narrow_four<T>` saturates the lanes of four vectors to
/// the bytes of one.
template <class T>
concept narrows_four = instruction_set<T> && requires(typename T::words vector, typename T::reals real) {
    { T::truncate(real) } -> std::same_as<decltype(vector)>;
    { T::template narrow_four<i8>(vector, vector, vector, vector) } -> std::same_as<decltype(vector)>;
};

/// An instruction set that can put any byte of two vectors anywhere. A quarter of a vector has a byte for each lane.
/// `load_quarters` loads the first `count` bytes of each from an address of its own. `spread_quarters<First>(a, b)`
/// gives each lane its byte of four successive quarters, from number `First` on among the eight.
template <class T>
concept permutes_bytes = instruction_set<T> && requires(typename T::words vector, const u8* from, int count) {
    { T::load_quarters(from, from, from, from, count) } -> std::same_as<decltype(vector)>;
    { T::template spread_quarters<0>(vector, vector) } -> std::same_as<decltype(vector)>;
};

/// An instruction set that can load or store several short rows at once. `spacing{rows, length, pitch}` describes rows
/// of `length` bytes that start `pitch` bytes apart in memory, and are adjacent in a vector.
template <class T>
concept spaces_rows = instruction_set<T> && std::constructible_from<typename T::spacing, int, int, int>;

}  // namespace npuq::simd

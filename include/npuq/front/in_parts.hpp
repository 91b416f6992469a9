#pragma once

#include <npuq/front/static_program.hpp>

#include <utility>

// GCC frees the memory of constant evaluation only where a function template is defined at namespace scope, and naming
// a model compiles all of it in one declaration. A source file that says NPUQ_COMPILE_IN_PARTS before that has the work
// done in many, with such a definition after each, and needs a fraction of the memory.
namespace npuq::front {

/// As many as NPUQ_COMPILE_IN_PARTS names.
inline constexpr int part_count = 128;

template <stand_in Key, int First, int... Index>
constexpr bool encodes_chunks(std::integer_sequence<int, Index...> /*all*/) {
    return ((chunk<Key, First + Index>.count >= 0) && ...);
}

template <stand_in Key, int Part, int Count = scheduled<Key>.chunks.size(), int First = Part * Count / part_count>
inline constexpr bool encodes_part =
    encodes_chunks<Key, First>(std::make_integer_sequence<int, (Part + 1) * Count / part_count - First>{});

}  // namespace npuq::front

// clang-format off

/// Evaluates a condition, and lets GCC free what that took. No two uses in a namespace have the same number.
#define NPUQ_EVALUATE(number, ...) \
    static_assert(__VA_ARGS__);    \
    template <class> void collect_garbage(std::integral_constant<int, number>) {}

#define NPUQ_PART(key, n) NPUQ_EVALUATE(n, npuq::front::encodes_part<key, n>)
#define NPUQ_2_PARTS(key, n) NPUQ_PART(key, n) NPUQ_PART(key, (n) + 1)
#define NPUQ_4_PARTS(key, n) NPUQ_2_PARTS(key, n) NPUQ_2_PARTS(key, (n) + 2)
#define NPUQ_8_PARTS(key, n) NPUQ_4_PARTS(key, n) NPUQ_4_PARTS(key, (n) + 4)
#define NPUQ_16_PARTS(key, n) NPUQ_8_PARTS(key, n) NPUQ_8_PARTS(key, (n) + 8)
#define NPUQ_32_PARTS(key, n) NPUQ_16_PARTS(key, n) NPUQ_16_PARTS(key, (n) + 16)
#define NPUQ_64_PARTS(key, n) NPUQ_32_PARTS(key, n) NPUQ_32_PARTS(key, (n) + 32)

/// `key` is the stand-in for a request.
#define NPUQ_COMPILE_IN_PARTS(key)                                    \
    NPUQ_EVALUATE(-1, npuq::front::scheduled<key>.chunks.size() >= 0) \
    NPUQ_64_PARTS(key, 0)                                             \
    NPUQ_64_PARTS(key, 64)                                            \
    NPUQ_EVALUATE(-2, npuq::front::program<key>.steps.size() >= 0)

// clang-format on

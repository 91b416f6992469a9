#pragma once

#include <npuq/front/static_program.hpp>

#include <utility>

// GCC frees memory only between declarations at namespace scope, and naming a model compiles all of it in one. A source
// file that says NPUQ_COMPILE_IN_PARTS before that has the work done in many declarations, and needs a fraction of the
// memory.
namespace npuq::front {

/// As many as NPUQ_256_PARTS names.
inline constexpr int part_count = 256;

/// Calls `evaluate` with the indices of one part of `Count` things.
template <int Part, int Count>
constexpr bool for_part(auto evaluate) {
    constexpr int first = Part * Count / part_count, end = (Part + 1) * Count / part_count;
    return [&]<int... Index>(std::integer_sequence<int, Index...>) {
        return evaluate(std::integer_sequence<int, first + Index...>{});
    }(std::make_integer_sequence<int, end - first>{});
}

template <stand_in Key, int Part>
constexpr bool encodes_part() {
    return for_part<Part, scheduled<Key>.chunks.size()>(
        []<int... Index>(std::integer_sequence<int, Index...>) { return ((chunk<Key, Index>.count >= 0) && ...); });
}

}  // namespace npuq::front

#define NPUQ_PART(step, key, n) static_assert(npuq::front::step<key, n>());
#define NPUQ_4_PARTS(step, key, n)    \
    NPUQ_PART(step, key, 4 * (n) + 0) \
    NPUQ_PART(step, key, 4 * (n) + 1) NPUQ_PART(step, key, 4 * (n) + 2) NPUQ_PART(step, key, 4 * (n) + 3)
#define NPUQ_16_PARTS(step, key, n)      \
    NPUQ_4_PARTS(step, key, 4 * (n) + 0) \
    NPUQ_4_PARTS(step, key, 4 * (n) + 1) NPUQ_4_PARTS(step, key, 4 * (n) + 2) NPUQ_4_PARTS(step, key, 4 * (n) + 3)
#define NPUQ_64_PARTS(step, key, n)       \
    NPUQ_16_PARTS(step, key, 4 * (n) + 0) \
    NPUQ_16_PARTS(step, key, 4 * (n) + 1) NPUQ_16_PARTS(step, key, 4 * (n) + 2) NPUQ_16_PARTS(step, key, 4 * (n) + 3)
#define NPUQ_256_PARTS(step, key, n)      \
    NPUQ_64_PARTS(step, key, 4 * (n) + 0) \
    NPUQ_64_PARTS(step, key, 4 * (n) + 1) NPUQ_64_PARTS(step, key, 4 * (n) + 2) NPUQ_64_PARTS(step, key, 4 * (n) + 3)

#define NPUQ_COMPILE_IN_PARTS(request) \
    NPUQ_256_PARTS(encodes_part, npuq::front::stand_in_for<request>, 0) static_assert(true)

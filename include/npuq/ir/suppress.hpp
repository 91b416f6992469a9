#pragma once

#include <npuq/ir/box.hpp>

#include <cstddef>
#include <span>

namespace npuq {

/// A box that a detector has found, with the score of its class `label`.
struct detection {
    npuq::box box{};
    float score = 0;
    int label = 0;
};

/// Drops each candidate that overlaps a better one of its label by more than `most_overlap`, as intersection over
/// union. Returns those that remain, best first, at the start of `candidates`.
NPUQ_PER_ISA constexpr std::span<detection> suppress(std::span<detection> candidates, float most_overlap) {
    // These loops stand in for standard algorithms. The linker would keep one copy of each of those, even for source
    // files that are compiled for different instruction sets.
    detection* const all = candidates.data();
    std::size_t remaining = candidates.size();
    for (std::size_t kept = 0; kept < remaining; ++kept) {
        // The best undecided candidate moves to the front of them, and the others keep their order.
        std::size_t best = kept;
        for (std::size_t i = kept + 1; i < remaining; ++i)
            if (all[best].score < all[i].score) best = i;
        const detection winner = all[best];
        for (std::size_t i = best; i > kept; --i) all[i] = all[i - 1];
        all[kept] = winner;

        // Those that it covers are dropped, and the rest close the gaps.
        std::size_t end = kept + 1;
        for (std::size_t i = kept + 1; i < remaining; ++i) {
            const bool covered = all[i].label == winner.label && all[i].box.overlap(winner.box) > most_overlap;
            if (!covered) all[end++] = all[i];
        }
        remaining = end;
    }
    return {all, remaining};
}

}  // namespace npuq

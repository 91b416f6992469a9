#pragma once

#include <npuq/ops/operator.hpp>

namespace npuq {

/// NumPy's broadcasting over the first `count` inputs: axes align at the end, and an extent of 1 is repeated.
constexpr inferred infer_broadcast(const call& c, int count) {
    int rank = 0;
    for (int i = 0; i < count; ++i) rank = greatest(rank, c.input(i).shape.rank());
    shape result;
    for (int back = rank; back >= 1; --back) {
        result.add(1);
        for (int i = 0; i < count; ++i) {
            const int extent = c.input(i).shape.from_end(back);
            if (extent == 1) continue;
            if (result.back() != 1 && result.back() != extent)
                return say("the shapes ", c.input().shape, " and ", c.input(i).shape, " do not broadcast");
            result.back() = extent;
        }
    }
    return result;
}

}  // namespace npuq

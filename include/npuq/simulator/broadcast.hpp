#pragma once

#include <npuq/simulator/feature_map.hpp>

#include <algorithm>

namespace npuq::simulation {

/// Repeats the values of an operand along each axis on which its extent is 1, to fill the shape of the OFM.
inline list<i32> broadcast(list<i32> values, volume own, volume full) {
    if (own == full) return values;
    list<i32> repeated(static_cast<int>(full.elements()));
    i32* next = repeated.begin();
    for (int y = 0; y < full.height; ++y)
        for (int x = 0; x < full.width; ++x) {
            const i32* pixel = &values[(y % own.height * own.width + x % own.width) * own.depth];
            next = own.depth == 1 ? std::fill_n(next, full.depth, *pixel) : std::copy_n(pixel, full.depth, next);
        }
    return repeated;
}

/// The part of an operand of the shape `own` that is read for one part of the OFM.
inline box broadcast_source(box ofm, volume own) {
    return {{min(ofm.begin.height, own.height - 1), min(ofm.begin.width, own.width - 1),
             min(ofm.begin.depth, own.depth - 1)},
            ofm.end};
}

/// `combine(a, b)` for each pair of elements.
list<i32> combine_elements(list<i32> first, const list<i32>& second, auto combine) {
    for (int i = 0; i < first.size(); ++i) first[i] = combine(i64{first[i]}, i64{second[i]});
    return first;
}

}  // namespace npuq::simulation

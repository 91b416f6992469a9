#pragma once

#include <npuq/quant/real.hpp>

namespace npuq {

/// In the order of TFLite's detections.
struct box {
    float top, left, bottom, right;

    NPUQ_PER_ISA constexpr float area() const { return (bottom - top) * (right - left); }

    /// The intersection over the union.
    NPUQ_PER_ISA constexpr float overlap(const box& other) const {
        if (area() <= 0 || other.area() <= 0) return 0;
        const float shared = real::unfused(max(min(bottom, other.bottom) - max(top, other.top), 0) *
                                           max(min(right, other.right) - max(left, other.left), 0));
        return shared / (real::unfused(area()) + real::unfused(other.area()) - shared);
    }
};

}  // namespace npuq

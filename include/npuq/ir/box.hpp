#pragma once

#include <npuq/quant/real.hpp>

namespace npuq {

/// A bounding box, with its edges in the order of TFLite's detections.
struct box {
    float top, left, bottom, right;

    NPUQ_PER_ISA constexpr float area() const { return (bottom - top) * (right - left); }

    /// The intersection over the union (IoU) of two boxes, or 0 if either is empty.
    NPUQ_PER_ISA constexpr float overlap(const box& other) const {
        if (area() <= 0 || other.area() <= 0) return 0;
        const float height = max(min(bottom, other.bottom) - max(top, other.top), 0);
        const float width = max(min(right, other.right) - max(left, other.left), 0);
        const float intersection = real::unfused(height * width);
        return intersection / (real::unfused(area()) + real::unfused(other.area()) - intersection);
    }
};

}  // namespace npuq

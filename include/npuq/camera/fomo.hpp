#pragma once

#include <npuq/camera/head.hpp>

// Decodes the head of Edge Impulse's FOMO. It is a grid of cells over the input, and each cell has the probability of
// the background and then that of each class.
namespace npuq::camera {

struct fomo_options {
    float threshold = 0.5F;
};

inline namespace NPUQ_ISA_NAME {

/// Adds a cell to the candidates. It takes in each box of its label that it touches, if only at a corner, and so may
/// grow to touch more.
inline void add_cell(shortlist& found, detection cell) {
    box& grown = cell.box;
    for (std::size_t i = 0; i < found.size();) {
        const detection& other = found[i];
        const bool touches = other.label == cell.label && other.box.left <= grown.right &&
                             grown.left <= other.box.right && other.box.top <= grown.bottom &&
                             grown.top <= other.box.bottom;
        if (!touches) {
            ++i;
            continue;
        }
        grown = {.top = min(grown.top, other.box.top),
                 .left = min(grown.left, other.box.left),
                 .bottom = max(grown.bottom, other.box.bottom),
                 .right = max(grown.right, other.box.right)};
        cell.score = max(cell.score, other.score);
        found.remove(i);
        i = 0;
    }
    found.add(cell);
}

/// Decodes a head of [1, rows, columns, 1 + classes]. Cells of one class that reach the threshold and touch become one
/// box, with their best score. Label 0 is the first class after the background.
inline decoded decode_fomo(const const_tensor_ref& head, const placement& placed, std::span<detection> room,
                           const fomo_options& options = {}) {
    if (const status result = check(head, placed, options.threshold, room); !result) return {result};
    if (head.shape.rank() != 4 || head.shape[0] != 1 || head.shape[3] < 2)
        return {status::not_started("a FOMO head must be [1, rows, columns, 1 + classes]")};
    const int rows = head.shape[1], columns = head.shape[2], classes = head.shape[3] - 1;
    const head_fields cells{.head = head, .entries = rows * columns, .entry_step = 1 + classes, .field_step = 1};
    const stored_threshold threshold{head, options.threshold};

    // Boxes are in units of cells until all have been merged, so that the edges of neighbours are exactly equal.
    const auto in_frame = [&](const box& b) {
        const auto x = [&](float at) { return at * static_cast<float>(placed.width) / static_cast<float>(columns); };
        const auto y = [&](float at) { return at * static_cast<float>(placed.height) / static_cast<float>(rows); };
        return placed.to_frame({.top = y(b.top), .left = x(b.left), .bottom = y(b.bottom), .right = x(b.right)});
    };
    shortlist found{room};
    for (int cell = 0; cell < cells.entries; ++cell) {
        if (threshold.best_of(cells.after(1), cell, classes) < 0) continue;
        const int row = cell / columns, column = cell % columns;
        const auto top = static_cast<float>(row), left = static_cast<float>(column);
        const box edges{.top = top, .left = left, .bottom = top + 1, .right = left + 1};
        if (!has_area(in_frame(edges))) continue;
        for (int label = 0; label < classes; ++label)
            if (threshold.best_of(cells.after(1 + label), cell, 1) == 0)
                add_cell(found, {.box = edges, .score = cells.real(cell, 1 + label), .label = label});
    }
    for (std::size_t i = 0; i < found.size(); ++i) found[i].box = in_frame(found[i].box);
    return found.result();
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera

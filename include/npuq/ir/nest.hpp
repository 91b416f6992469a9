#pragma once

#include <npuq/base/inlining.hpp>
#include <npuq/ir/shape.hpp>

#include <utility>

namespace npuq {

NPUQ_INLINE_BEGIN

/// Nested loops that step through an output and up to two inputs, which are its operands. Elementwise operators, copies
/// and broadcasts all take this form. Each loop has an extent, and a stride for each operand. Strides are in elements,
/// and a stride of 0 repeats a value.
struct nest {
    static constexpr int operands = 3;

    /// The indices in `strides` of the output, the first input and the second input.
    static constexpr int of_output = 0, of_first = 1, of_second = 2;

    shape extents;  ///< The outermost loop comes first.
    shape strides[operands];

    /// The same walk in as few loops as possible, and at least one. Loops of one step are dropped, and a loop joins the
    /// one outside it if that continues where it ends, in every operand.
    constexpr nest merged() const {
        nest result;
        for (int axis = 0; axis < extents.rank(); ++axis) {
            if (extents[axis] == 1) continue;
            bool joins = !result.extents.empty();
            for (int i = 0; joins && i < operands; ++i)
                joins = result.strides[i].back() == i64{strides[i][axis]} * extents[axis];
            if (!joins) result.add_loop();
            result.extents.back() *= extents[axis];
            for (int i = 0; i < operands; ++i) result.strides[i].back() = strides[i][axis];
        }
        if (result.extents.empty()) result.add_loop();
        return result;
    }

    /// Whether the innermost loop runs over adjacent elements of the output, and adjacent or repeated ones of the
    /// inputs.
    constexpr bool has_rows() const {
        return strides[of_output].back() == 1 && (strides[of_first].back() | strides[of_second].back()) >> 1 == 0;
    }

    /// Adds an innermost loop of one step.
    constexpr void add_loop() {
        extents.add(1);
        for (shape& s : strides) s.add(1);
    }

    /// Exchanges two loops, which changes only the order of the walk.
    constexpr void swap(int a, int b) {
        std::swap(extents[a], extents[b]);
        for (shape& s : strides) std::swap(s[a], s[b]);
    }

    /// The position of one step in each operand, in elements.
    struct offsets {
        int output = 0, first = 0, second = 0;
    };

    /// Calls `visit(offsets)` for each step of the outer `loops` loops.
    NPUQ_PER_ISA constexpr void for_each_outer(int loops, auto visit) const {
        for_first(extents.product(0, loops), loops, visit);
    }

    /// Calls `visit(offsets)` for the first `count` steps of the outer `loops` loops.
    NPUQ_PER_ISA constexpr void for_first(int count, int loops, auto visit) const {
        int index[shape::capacity()]{};
        offsets at{};
        for (int left = count; left > 0; --left) {
            visit(at);
            // The indices count like an odometer: a loop that wraps goes back to its start and carries outwards.
            for (int axis = loops - 1; axis >= 0; --axis) {
                const bool wraps = ++index[axis] == extents[axis];
                const int steps = wraps ? 1 - extents[axis] : 1;
                at = {.output = at.output + steps * strides[of_output][axis],
                      .first = at.first + steps * strides[of_first][axis],
                      .second = at.second + steps * strides[of_second][axis]};
                if (!wraps) break;
                index[axis] = 0;
            }
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq

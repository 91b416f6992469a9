#pragma once

#include <npuq/backends/cpu/kernel.hpp>
#include <npuq/plan/builder.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// What the `lower` function of each operator works with when the operator runs on the CPU. Its operands are dense,
/// except for copies and matrix products.
struct lowering : plan::lowering_context {
    simd::unit unit;
    bool saves_memory = false;
    bool stripes = false;  ///< kernels that can should take any range of their rows, so that they can form cascades

    /// Says that the last step does. `images` are its first operands, and `effort` the dot products for each output.
    constexpr void allow_stripes(const window_axis& rows, int output, std::initializer_list<operand> images,
                                 i64 effort = 0) const {
        plan::step& s = plan.result.steps.back();
        s.striping = {rows, output};
        s.rows.end = rows.output;
        for (int i = 0; const operand& image : images) {
            s.rows.rings[i] = i == output ? rows.output : rows.input;
            s.striping.row_bytes.add(image.shape.elements() / s.rows.rings[i++] * bytes_of(image.type));
        }
        s.striping.row_cycles = s.striping.row_bytes[output] * (2 + effort);
    }
};

/// Loops whose innermost runs over adjacent elements of the output, and adjacent or repeated ones of the inputs.
struct row_loops {
    nest loops;
    flag striped{};  ///< there are two, and the outer is over the rows of dense images

    static constexpr row_loops of(const operand& out, const operand& a, const operand& b, bool stripes = false) {
        row_loops result{broadcast_nest(out, a, b).merged()};
        nest& loops = result.loops;
        const shape &image = out.shape, one{1};
        if (stripes && image.rank() == 4 && image[0] == 1 && image[1] > 1 && loops.strides[0] == one &&
            loops.strides[1] == one && loops.strides[2] == one) {
            const shape extents{image[1], image.product(2, 4)};
            return {{extents, {extents.strides(), extents.strides(), extents.strides()}}, true};
        }
        if (!loops.has_rows()) loops.add_loop();
        return result;
    }

    constexpr int length() const { return loops.extents.back(); }
    constexpr bool moves(int operand) const { return loops.strides[operand].back() != 0; }
    constexpr window_axis rows() const { return {loops.extents[0], loops.extents[0]}; }

    /// Calls `visit(offsets)` for each row.
    void for_each(const plan::stripe& part, auto visit) const {
        int y = striped ? part.first : 0;
        const int outer = loops.extents.rank() - 1;
        loops.for_first(striped ? part.end - y : loops.extents.product(0, outer), outer, [&](nest::offsets at) {
            if (striped)
                at = {part.in_rolling_buffer(0, y) * length(), part.in_rolling_buffer(1, y) * length(),
                      part.in_rolling_buffer(2, y) * length()},
                ++y;
            visit(at);
        });
    }
};

/// Calls `visit(offsets)` for every element.
inline void for_each_element(const nest& loops, auto visit) {
    const int inner = loops.extents.rank() - 1, count = loops.extents[inner];
    const nest::offsets step{loops.strides[0][inner], loops.strides[1][inner], loops.strides[2][inner]};
    loops.for_each_outer(inner, [&](nest::offsets at) {
        for (int i = 0; i < count; ++i)
            visit(nest::offsets{at.output + i * step.output, at.first + i * step.first, at.second + i * step.second});
    });
}

NPUQ_INLINE_END

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/kernel.hpp>
#include <npuq/plan/backend.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Lets a kernel's output overlap an input, if it starts at least `lead` bytes before that.
struct overwriting {
    int output = 0;
    small_list<int, 2> inputs{};  ///< any one of them; all are positions among the operands
    int lead = 0;
    bool only_exactly = false;  ///< both must start at one address

    /// For an elementwise kernel whose operands are an output and two inputs of its type, in that order.
    static constexpr overwriting of_pair(const operand& out, const operand& a, const operand& b) {
        overwriting result;
        for (int position = 1; const operand& in : {a, b}) {
            if (in.dense() && out.dense() && in.shape.elements() == out.shape.elements()) result.inputs.add(position);
            ++position;
        }
        return result;
    }
};

/// How a kernel that can compute any range of its output rows reads and writes its first operands, which are images.
struct row_access {
    window_axis rows{};
    int output = 0;                  ///< its position
    small_list<int, 3> row_bytes{};  ///< of each image; empty for a kernel that cannot
    i64 row_cycles = 0;              ///< roughly
};

/// One task of the CPU.
struct kernel_call {
    plan::step step{};
    overwriting overwrites{};
    row_access striping{};
};

/// Whether a convolution writes straight into its part of a concatenation. That saves a copy, but the whole result is
/// then alive from its first part on.
constexpr bool convolves_into_views(const simd::unit& unit, bool saves_memory) {
    return unit.is_wide() && !saves_memory;
}

/// What the `lower` function of each operator works with when the operator runs on the CPU. Its operands are dense,
/// except for copies and matrix products.
struct lowering : plan::lowering_context {
    static constexpr bool convolves = true;

    list<kernel_call>& calls;
    simd::unit unit;
    bool saves_memory = false;
    bool stripes = false;  ///< kernels that can should take any range of their rows, so that they can form cascades

    template <class Kernel>
        requires named<Kernel> && word_struct<Kernel>
    constexpr void add_step(const Kernel& kernel, const small_list<address, plan::step::most_operands>& addresses,
                            int variant = 0, const overwriting& overwrites = {}) const {
        calls.add({{.kernel = id_of<Kernel>,
                    .variant = variant,
                    .parameters = erased<64>::from(kernel),
                    .operands = addresses},
                   overwrites});
    }

    /// Says that the last step takes stripes. `images` are its first operands, and it needs so many dot products for
    /// each output.
    constexpr void allow_stripes(const window_axis& rows, int output, std::initializer_list<operand> images,
                                 i64 dot_products = 0) const {
        constexpr int cycles_to_requantize = 2;
        auto& [step, overwrites, striping] = calls.back();
        striping = {rows, output};
        step.rows.end = rows.output;
        for (const operand& image : images) {
            const int position = striping.row_bytes.size(), height = position == output ? rows.output : rows.input;
            step.rows.rings[position] = height;
            striping.row_bytes.add(image.shape.elements() / height * bytes_of(image.type));
        }
        striping.row_cycles = striping.row_bytes[output] * (cycles_to_requantize + dot_products);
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
            if (striped) {
                at = {part.in_rolling_buffer(0, y) * length(), part.in_rolling_buffer(1, y) * length(),
                      part.in_rolling_buffer(2, y) * length()};
                ++y;
            }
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

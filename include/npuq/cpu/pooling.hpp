#pragma once

#include <npuq/cpu/lowering.hpp>
#include <npuq/cpu/requantize.hpp>
#include <npuq/ops/pooling.hpp>

namespace npuq::kernels {

/// Operands: input, output.
template <bool Average>
struct pooling {
    static constexpr std::string_view name = Average ? "average_pool" : "max_pool";
    static constexpr int variants = quantized_variants;

    window geometry;
    int depth = 1;
    clamp_range range;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        const window_axis &rows = geometry.rows, &columns = geometry.columns;
        T* out = memory.get<T>(1);
        for (int batch = 0; batch < geometry.batches; ++batch)
            for (int y = 0; y < rows.output; ++y)
                for (int x = 0; x < columns.output; ++x, out += depth) {
                    const auto [top, height] = inside(rows, y);
                    const auto [left, width] = inside(columns, x);
                    const T* corner = memory.get<T>(0) + ((batch * rows.input + top) * columns.input + left) * depth;
                    for_each_vector<Isa>(depth, [&, height = height, width = width](int c, int count) {
                        const words<Isa> value = reduce<Isa>(corner + c, height, width, count);
                        Isa::store(out + c,
                                   lesser<Isa>(greater<Isa>(value, splat<Isa>(range.low)), splat<Isa>(range.high)),
                                   count);
                    });
                }
    }

  private:
    struct stretch {
        int first, count;
    };

    static stretch inside(const window_axis& axis, int output) {
        if (!axis.padded()) return {output * axis.stride, axis.taps};
        const int start = output * axis.stride - axis.before, first = greatest(start, 0);
        return {first, least(start + axis.taps, axis.input) - first};
    }

    template <simd::instruction_set Isa, class T>
    words<Isa> reduce(const T* corner, int height, int width, int count) const {
        words<Isa> value = splat<Isa>(Average ? 0 : range.low);
        for (int y = 0; y < height; ++y)
            for (int x = 0; x < width; ++x) {
                const words<Isa> next = Isa::load(corner + (y * geometry.columns.input + x) * depth, count);
                value = Average ? value + next : greater<Isa>(value, next);
            }
        if constexpr (Average) {
            const int taps = height * width;
            const words<Isa> size = ((value < 0 ? -value : value) + taps / 2) / taps;
            value = value < 0 ? -size : size;
        }
        return value;
    }
};

template <bool Average>
constexpr void lower(const op::pool_2d<Average>& op, const call& c, const lowering& to) {
    to.plan.add_step(pooling<Average>{op.geometry(c), c.input().shape[3], op.range(c)}, to.places(),
                     variant_for(c.input().type));
}

}  // namespace npuq::kernels

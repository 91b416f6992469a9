#pragma once

#include <npuq/ops/moves.hpp>
#include <npuq/ops/window.hpp>
#include <npuq/quant/real.hpp>

namespace npuq {

/// Where the outputs of a resize lie along one axis of its input.
struct resize_axis {
    int input = 1, output = 1;
    flag align_corners{}, half_pixel_centers{};

    /// Outputs are `inputs / outputs` apart.
    NPUQ_PER_ISA constexpr int inputs() const { return align_corners && output > 1 ? input - 1 : input; }
    NPUQ_PER_ISA constexpr int outputs() const { return align_corners && output > 1 ? output - 1 : output; }
    NPUQ_PER_ISA constexpr float step() const { return static_cast<float>(inputs()) / static_cast<float>(outputs()); }

    constexpr int nearest(int index) const {
        const float at = real::unfused((static_cast<float>(index) + (half_pixel_centers ? 0.5F : 0.0F)) * step());
        return min(align_corners ? round_half_away(at) : static_cast<i32>(at), input - 1);
    }

    /// TFLite interpolates uint8 and float32 at this position, and int8 and int16 at the next, in 1024ths.
    NPUQ_PER_ISA constexpr float position(int index) const {
        return half_pixel_centers ? real::unfused((static_cast<float>(index) + 0.5F) * step()) - 0.5F
                                  : real::unfused(static_cast<float>(index) * step());
    }

    NPUQ_PER_ISA constexpr i64 fixed_position(int index) const {
        const i64 fixed_step = (i64{1024} * inputs() + outputs() / 2) / outputs();
        return index * fixed_step + (half_pixel_centers ? fixed_step / 2 - 512 : 0);
    }
};

namespace op {

template <bool Bilinear>
struct resize {
    static constexpr std::string_view name = Bilinear ? "RESIZE_BILINEAR" : "RESIZE_NEAREST_NEIGHBOR";
    static constexpr signature takes{.types = Bilinear ? real_types : all_types, .keeps_scaling = true};

    static constexpr int copied_inputs = 1;

    pair_2d size{};
    flag align_corners{}, half_pixel_centers{};

    constexpr void bind(parameter_reader& read) {
        const shape given = read.extents(1, "size", 2);
        size = {given[0], given[1]};
    }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        if (in.rank() != 4) return format("the input is ", in, " and needs rank 4");
        if (Bilinear && align_corners && half_pixel_centers)
            return format("align_corners and half_pixel_centers exclude each other");
        return shape{in[0], size.height, size.width, in[3]};
    }

    constexpr resize_axis rows(const call& c) const {
        return {c.input().shape[1], size.height, align_corners, half_pixel_centers};
    }
    constexpr resize_axis columns(const call& c) const {
        return {c.input().shape[2], size.width, align_corners, half_pixel_centers};
    }

    /// Interpolation has nothing to do along an axis that keeps its size or has one pixel.
    constexpr bool only_moves(const call& c) const {
        const auto trivial = [](const resize_axis& axis) { return axis.input == 1 || axis.input == axis.output; };
        return !Bilinear || (trivial(rows(c)) && trivial(columns(c)));
    }

    constexpr void move(const call& c, moves& m) const {
        const auto runs = [](const resize_axis& axis) {
            list<int> sources(axis.output);
            for (int i = 0; i < axis.output; ++i) sources[i] = Bilinear ? min(i, axis.input - 1) : axis.nearest(i);
            return runs_of(sources);
        };
        const list<index_run> down = runs(rows(c)), across = runs(columns(c));
        for (const index_run& y : down)
            for (const index_run& x : across)
                m.copy(m.in[0].slice(1, y.source, y.count, y.source_step).slice(2, x.source, x.count, x.source_step),
                       m.out[0].slice(1, y.first, y.count, y.step).slice(2, x.first, x.count, x.step));
    }
};

using resize_bilinear = resize<true>;
using resize_nearest_neighbor = resize<false>;

}  // namespace op
}  // namespace npuq

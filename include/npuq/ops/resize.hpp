#pragma once

#include <npuq/ops/integer/resize.hpp>
#include <npuq/ops/moves.hpp>
#include <npuq/ops/window.hpp>

namespace npuq::op {

/// An axis that gives the nearest input of each of its outputs.
template <class T>
concept picking_axis = requires(const T axis) {
    { axis.nearest(axis.output) } -> std::same_as<int>;
};

/// Fills an image with the nearest pixels of another.
template <picking_axis Axis>
constexpr void pick_nearest(moves& m, const Axis& rows, const Axis& columns) {
    const auto runs = [](const Axis& axis) {
        list<int> sources(axis.output);
        for (int i = 0; i < axis.output; ++i) sources[i] = axis.nearest(i);
        return runs_of(sources);
    };
    const list<index_run> down = runs(rows), across = runs(columns);
    for (const index_run& y : down)
        for (const index_run& x : across)
            m.copy(m.in[0].slice(1, y.source, y.count, y.source_step).slice(2, x.source, x.count, x.source_step),
                   m.out[0].slice(1, y.first, y.count, y.step).slice(2, x.first, x.count, x.step));
}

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

    constexpr void move(const call& c, moves& m) const { pick_nearest(m, picked(rows(c)), picked(columns(c))); }

  private:
    /// Where interpolation has nothing to do, it picks what the plainest mode does.
    static constexpr resize_axis picked(const resize_axis& axis) {
        return Bilinear ? resize_axis{axis.input, axis.output} : axis;
    }
};

using resize_bilinear = resize<true>;
using resize_nearest_neighbor = resize<false>;

}  // namespace npuq::op

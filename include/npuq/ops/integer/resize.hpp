#pragma once

#include <npuq/base/erased.hpp>
#include <npuq/quant/real.hpp>
#include <npuq/quant/scaling.hpp>

#include <string_view>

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

namespace integer {

/// RESIZE_BILINEAR of one 8-bit image, and then ARG_MAX or ARG_MIN along its depth, as a segmentation model ends.
struct resized_arg_max {
    static constexpr std::string_view name = "resized_arg_max";

    resize_axis rows{}, columns{};
    flag largest{};
};

}  // namespace integer
}  // namespace npuq

#pragma once

#include <npuq/base/inlining.hpp>
#include <npuq/base/integer.hpp>

namespace npuq {

/// `same` pads so that the output is the input divided by the stride; `valid` does not pad.
enum class padding : int { same, valid };

NPUQ_INLINE_BEGIN

/// How a window moves along one axis.
struct window_axis {
    int input = 1;
    int output = 1;
    int kernel_size = 1;
    int stride = 1;
    int dilation = 1;
    int before = 0;  ///< padding

    /// The inputs that one window spans, and that `outputs` adjacent windows span.
    NPUQ_PER_ISA constexpr int dilated_size() const { return (kernel_size - 1) * dilation + 1; }
    NPUQ_PER_ISA constexpr int span(int outputs) const { return (outputs - 1) * stride + dilated_size(); }

    NPUQ_PER_ISA constexpr int after() const { return max(span(output) - before - input, 0); }
    NPUQ_PER_ISA constexpr bool padded() const { return before > 0 || after() > 0; }

    /// Steps that are never taken become 1, so that no limit applies to them.
    static constexpr window_axis sliding(int input, int kernel_size, int stride, int dilation, padding mode) {
        window_axis axis{input, 1, kernel_size, stride, kernel_size == 1 ? 1 : dilation};
        axis.output = divide_up(mode == padding::same ? input : input - axis.dilated_size() + 1, stride);
        axis.before = max(axis.span(axis.output) - input, 0) / 2;
        if (axis.output == 1) axis.stride = 1;
        return axis;
    }
};

NPUQ_INLINE_END

}  // namespace npuq

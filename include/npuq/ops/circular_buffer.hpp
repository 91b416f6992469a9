#pragma once

#include <npuq/ops/common_rules.hpp>

namespace npuq::op {

/// TFLite Micro's operator for streaming convolutions. It keeps the last frames of its input and gives them all, the
/// oldest first. To stride in time, it lets only every `cycles_max`th run go on, and ends the others with
/// `status::waiting()`.
///
/// Inputs: a frame as [batches, 1, width, depth]; state as [batches, frames, width, depth]; and, unless `cycles_max`
/// is 1, one int32 of state that counts the runs.
struct circular_buffer {
    static constexpr std::string_view name = "CIRCULAR_BUFFER";
    static constexpr signature takes{.inputs = {2, 3}, .types = {element_type::int8}, .keeps_scaling = true};
    static constexpr int history_input = 1, counter_input = 2;
    static constexpr int time_axis = 1;

    static constexpr auto rules() {
        return rule_list(rules::one_type<2>, rules::per_tensor<2>, rules::keeps_scaling,
                         rule{"buffer_cycles", "cycles_max must be 1, or be more and have one int32 of state to count",
                              [](const call& c, interval) {
            const int cycles = c.as<circular_buffer>().cycles_max;
            const bool counts = c.has_input(counter_input) && c.input(counter_input).is_state &&
                                c.input(counter_input).type == element_type::int32;
            return unless(cycles == 1 || (cycles > 1 && counts), "it is ", cycles);
        }});
    }

    int cycles_max = 1;

    static constexpr inferred infer(const call& c) {
        const tensor_info& history = c.input(history_input);
        if (!history.is_state || history.shape.rank() != 4 || history.shape.with(time_axis, 1) != c.input().shape)
            return format("the input ", c.input().shape, " is not one frame of the state ", history.shape);
        return history.shape;
    }
};

}  // namespace npuq::op

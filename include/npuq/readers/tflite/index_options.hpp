#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/readers/tflite/stored_operator.hpp>

// The `read` functions of the operators that work with indices or along time. options.hpp says what such a function
// does.
namespace npuq::tflite {

constexpr void read(op::embedding_lookup& /*op*/, stored_operator& in) {
    namespace stored = schema::embedding_lookup_inputs;
    in.expect(/*newest_version=*/4);
    in.reorder_inputs({stored::value, stored::lookup});
}

constexpr void read(op::one_hot& op, stored_operator& in) {
    using field = schema::one_hot_options;
    namespace stored = schema::one_hot_inputs;
    in.expect(/*newest_version=*/1, field::kind);
    in.reorder_inputs({stored::on_value, stored::off_value, stored::indices, stored::depth});
    op.axis = in.integer(field::axis);
}

constexpr void read(op::cumsum& op, stored_operator& in) {
    using field = schema::cumsum_options;
    in.expect(/*newest_version=*/1, field::kind);
    op.exclusive = in.boolean(field::exclusive);
    op.reverse = in.boolean(field::reverse);
}

/// Early converters stored no `cycles_max`. TFLite Micro then strides by 2, except in the buffers that it takes for the
/// last of a model: those of certain shapes.
constexpr int implied_cycles(const graph& g, const shape& frames) {
    int position = 1;  // among the buffers since the last that did not stride
    for (int i = g.nodes.size() - 1; i >= 0; --i) {
        if (!g.nodes[i].is<op::circular_buffer>()) continue;
        if (call{g, g.nodes[i]}.as<op::circular_buffer>().cycles_max == 1) break;
        ++position;
    }
    const int count = frames.from_end(3);
    const bool is_last = count == 5 || count == 13 || count == 25 ||
                         (position == 5 && frames.from_end(2) == 2 && frames.from_end(1) == 96);
    return is_last ? 1 : 2;
}

/// This is a custom operator, whose output is also its state. npuq keeps the two apart.
constexpr void read(op::circular_buffer& op, stored_operator& in) {
    in.expect(/*newest_version=*/1);
    if (in.inputs.size() != 1 || in.outputs.size() != 1) return in.fail("it needs one input and one output");
    op.cycles_max = 0;
    if (in.custom_options().size > 0)
        in.for_each_custom_option([&](byte_view key, double value) {
            op.cycles_max = round_half_away(value);
            return key.spells("cycles_max");
        });
    tensor_info state = in.g.tensors[in.outputs[0]];
    if (op.cycles_max <= 0) op.cycles_max = implied_cycles(in.g, state.shape);
    in.g.tensors[in.outputs[0]].is_state = false;
    state.is_state = true;
    in.inputs.add(in.g.tensors.add(state));
    if (op.cycles_max == 1) return;
    tensor_info counter;
    counter.type = element_type::int32;
    counter.is_state = true;
    in.inputs.add(in.g.tensors.add(counter));
}

}  // namespace npuq::tflite

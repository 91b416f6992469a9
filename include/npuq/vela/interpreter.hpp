#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/ops/all.hpp>

// In a file in Vela's form, the kernels of TFLite Micro run the CPU's operators. They accept some operators that they
// then compute wrongly. Each function here is empty if they give npuq's result, and otherwise says what they do
// instead.

namespace npuq::vela {

/// For the operators that pass stored numbers on.
constexpr text unchanged_scaling(const call& c, int inputs) {
    for (int i = 0; i < min(inputs, c.input_count()); ++i)
        for (int j = 0; c.has_input(i) && j < c.output_count(); ++j)
            if (change_between(c.input(i), c.output(j)))
                return format("it would ignore that input ", i, " is ", c.input(i), " and the output is ", c.output(j));
    return {};
}

constexpr text one_scale(const call& c) {
    return unless(!c.input().quant.per_axis() && !c.output().quant.per_axis(),
                  "it would use one scale where there is one for each channel");
}

template <an_operator Op>
constexpr text interpreter_difference(const Op& /*op*/, const call& c) {
    return Op::takes.keeps_scaling ? unchanged_scaling(c, many) : text{};
}

template <arithmetic What>
constexpr text interpreter_difference(const op::binary<What>& op, const call& c) {
    return op.selects ? unchanged_scaling(c, 2) : text{};
}

template <an_operator Op>
    requires weighted_operator<Op> && (!std::same_as<Op, op::fully_connected>)
constexpr text interpreter_difference(const Op& /*op*/, const call& c) {
    return unless(c.input(1).type != element_type::int8 || c.input(1).zero_point() == 0,
                  "it would ignore the zero point of the weights");
}

constexpr text interpreter_difference(const op::quantize& /*op*/, const call& c) { return one_scale(c); }
constexpr text interpreter_difference(const op::dequantize& /*op*/, const call& c) { return one_scale(c); }

/// Its sums start from the negated zero point, and not from zero.
template <an_operator Op>
    requires std::same_as<Op, op::add_n> || std::same_as<Op, op::cumsum>
constexpr text interpreter_difference(const Op& /*op*/, const call& c) {
    return unless(c.input().zero_point() == 0, "it would subtract the zero point once too often");
}

constexpr text interpreter_difference(const op::log_softmax& /*op*/, const call& c) {
    constexpr int overflowing_sum = 1 << integer::softmax::sum_bits;
    return unless(bytes_of(c.input().type) > 1 || c.input().shape.from_end(1) < overflowing_sum,
                  "it can overflow on rows of ", overflowing_sum, " or more");
}

constexpr text interpreter_difference(const op::softmax& /*op*/, const call& c) {
    constexpr int overflowing_sum = 512;  // of exponentials, each of which is at most 1
    return unless(bytes_of(c.input().type) > 1 || c.input().shape.from_end(1) < overflowing_sum,
                  "it can overflow on rows of ", overflowing_sum, " or more");
}

constexpr text interpreter_difference(const op::batch_matmul& op, const call& c) {
    const auto batches = [](const shape& s) { return s.product(0, s.rank() - 2); };
    return unless(!op.adj_x || batches(c.input(0).shape) == batches(c.input(1).shape),
                  "it would read the wrong batch of a transposed first input");
}

constexpr void check_interpreter(const an_operator auto& op, const call& c, violations& found) {
    if (const text difference = interpreter_difference(op, c); !difference.empty())
        found.add({"interpreter", format("TFLite Micro must give its right result, since the NPU cannot run it"),
                   difference, c.n.index, c.n.name, false,
                   "to run it on npuq's own kernel, compile the original file with npuq::model"});
}

}  // namespace npuq::vela

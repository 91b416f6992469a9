#pragma once

#include <npuq/ops/signal/operator.hpp>
#include <npuq/readers/tflite/stored_operator.hpp>

namespace npuq::tflite {

/// The options of a Signal operator are a FlexBuffers map of integers, and none has a default. An operator that takes
/// several types also has the option T, which repeats the type of its input.
template <signal_operator Op>
constexpr void read(Op& op, stored_operator& in) {
    in.expect(/*newest_version=*/1);
    const auto for_each_option = [&]([[maybe_unused]] auto visit) {
        if constexpr (!std::is_empty_v<Op>) op.for_each_option(visit);
    };
    list<std::string_view> given;
    const auto take = [&](byte_view key, double value) {
        if (!(abs(value) <= 0x7fffffff) || value != static_cast<int>(value)) {
            in.fail("the option ", key, " is ", value, ", which is no int32");
            return true;
        }
        const int number = static_cast<int>(value), before = given.size();
        if (key.spells("T") && Op::operand_types[0] == element_type::unknown) {
            const int input = in.inputs.empty() ? node::absent : in.inputs[0];
            if (input != node::absent && in.g.tensors[input].type != schema::type_of(number))
                in.fail("the option T is ", number, ", which does not stand for ", name_of(in.g.tensors[input].type));
            return true;
        }
        for_each_option([&](std::string_view name, int& field, interval /*range*/) {
            if (!key.spells(name)) return;
            field = number;
            given.add(name);
        });
        return given.size() > before;
    };
    if (in.custom_options().size > 0) in.for_each_custom_option(take);
    for_each_option([&](std::string_view name, int /*value*/, interval /*range*/) {
        if (!given.contains(name)) in.fail("the option ", name, " is missing");
    });
    // This comes before the shapes are inferred, so that the message names the option and not what follows from it.
    if (const text fault = option_fault(op); !fault.empty()) in.fail("the option ", fault);
}

}  // namespace npuq::tflite

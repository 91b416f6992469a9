#pragma once

#include <npuq/ops/operator.hpp>

namespace npuq::op {

/// A command stream from Vela. Inputs: the driver's payload, the constants, and then the tensors that the stream
/// reads. It finds those, and its outputs, where Vela's memory plan puts them.
struct precompiled {
    static constexpr std::string_view name = "ethos-u";
    static constexpr signature takes{.inputs = {2, many}, .types = {element_type::uint8}, .outputs = {0, many}};

    int arena_offset = -1, arena_bytes = 0;  ///< in Vela's plan
    int fast_bytes =
        0;  ///< its place in that plan means nothing: Vela lays it over the arena, for the driver to replace

    flag from_npuq{};  ///< npuq wrote the file

    static constexpr auto rules() {
        return rule_list(
            rule{"vela_plan",
                 "the stream and its weights must be constant, and Vela's memory plan must place the other tensors",
                 [](const call& c, interval) {
            if (!c.input(0).is_constant || !c.input(1).is_constant) return format("they are not constant");
            if (c.as<precompiled>().arena_offset < 0) return format("the arena has no place");
            for (int i = 2; i < c.input_count(); ++i)
                if (c.input(i).planned_offset < 0) return format("input ", i + 2, " has no place");
            for (int i = 0; i < c.output_count(); ++i)
                if (c.output(i).planned_offset < 0) return format("output ", i, " has no place");
            return text{};
        }});
    }

    static constexpr inferred infer(const call& c) {
        list<shape> shapes;
        for (int i = 0; i < c.output_count(); ++i) shapes.add(c.output(i).shape);
        return shapes;
    }
};

/// Whether Vela has compiled a graph, and so has fixed its order and its memory plan.
constexpr bool is_from_vela(const graph& g) {
    for (const node& n : g.nodes)
        if (n.is<precompiled>()) return true;
    return false;
}

}  // namespace npuq::op

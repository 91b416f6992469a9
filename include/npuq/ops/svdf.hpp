#pragma once

#include <npuq/ops/elementwise.hpp>

namespace npuq::op {

/// Filters over features and then over time, as keyword spotters use them. Each output sums `rank` filters.
///
/// Inputs: [batches, depth]; int8 feature weights as [filters, depth]; int16 time weights as [filters, memory]; int16
/// state as [batches, filters * memory]; perhaps a bias.
struct svdf {
    static constexpr std::string_view name = "SVDF";
    static constexpr signature takes{.inputs = {4, 5}, .types = {element_type::int8}};
    static constexpr int feature_weights = 1, time_weights = 2, state = 3, bias = 4;

    int rank = 1;

    static constexpr auto rules() {
        return rule_list(rules::arithmetic<1>(),
                         rule{"svdf_operands",
                              "the weights must be constant int8 and int16 and the state int16, each with one scale "
                              "and zero point 0, "
                              "and the bias must be constant int32",
                              [](const call& c, interval) {
            for (int i = feature_weights; c.has_input(i); ++i) {
                const tensor_info& t = c.input(i);
                const element_type wanted = i == bias              ? element_type::int32
                                            : i == feature_weights ? element_type::int8
                                                                   : element_type::int16;
                if (t.type != wanted || !(i == state ? t.is_state : t.is_constant) ||
                    (i != bias && (t.quant.count != 1 || t.zero_point() != 0)))
                    return format("input ", i, " is ", t);
            }
            return text{};
        }},
                         rule{"svdf_size",
                              "each output must sum at most {high} products over time",
                              [](const call& c, interval limit) {
            const i64 products = i64{c.as<svdf>().rank} * c.input(time_weights).shape[1];
            return unless(limit.contains(products), "it sums ", products);
        },
                              {1, 1 << 16}});
    }

    constexpr inferred infer(const call& c) const {
        const shape &in = c.input().shape, &features = c.input(feature_weights).shape,
                    &times = c.input(time_weights).shape;
        if (in.rank() != 2 || features.rank() != 2 || times.rank() != 2 || features[1] != in[1] ||
            times[0] != features[0])
            return format("the input ", in, " does not suit the weights ", features, " and ", times);
        if (rank < 1 || features[0] % rank != 0)
            return format("the rank ", rank, " does not divide ", features[0], " filters");
        if (c.input(state).shape != shape{in[0], times.elements()})
            return format("the state is ", c.input(state).shape);
        if (c.has_input(bias) && c.input(bias).elements() != features[0] / rank)
            return format("the bias is ", c.input(bias).shape);
        return shape{in[0], features[0] / rank};
    }

    /// From the product of two inputs to the scale of a tensor.
    static constexpr multiplier factor(const call& c, int first, int second, const tensor_info& result) {
        return float_ratio(double{c.input(first).scale()} * c.input(second).scale(), result.scale());
    }
};

}  // namespace npuq::op

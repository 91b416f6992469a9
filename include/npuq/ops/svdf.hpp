#pragma once

#include <npuq/ops/elementwise.hpp>
#include <npuq/ops/float_layers.hpp>

namespace npuq::op {

/// A fully connected layer over a stretch of time, factored by singular value decomposition. Keyword spotters use it.
///
/// A filter is a row of feature weights and a row of time weights. In each run, the dot product of its feature weights
/// with the input joins its last `memory` such results, which the state keeps. The filter's value is the dot product of
/// those with its time weights. Each output is the sum of `rank` consecutive filters and the bias.
///
/// Inputs: [batches, depth]; int8 feature weights as [filters, depth]; int8 or int16 time weights as [filters, memory];
/// state of the same type as [batches, filters * memory]; perhaps a bias. It also runs with all of them float32.
struct svdf {
    static constexpr std::string_view name = "SVDF";
    static constexpr signature takes{.inputs = {4, 5}, .types = {element_type::int8, element_type::float32}};
    static constexpr int feature_weights = 1, time_weights = 2, state = 3, bias = 4;  ///< the indices of those inputs

    /// A product of two int16 is at most 2^30, so a sum of this many is at most 2^46.
    static constexpr int most_products = 1 << 16;

    int rank = 1;
    npuq::activation activation = activation::relu;  ///< of floats

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<1>(),
            rule{"svdf_operands",
                 "the feature weights must be constant int8, the time weights constant and of the state's type, int8 "
                 "or int16, and the bias constant int32; "
                 "each needs one scale and zero point 0, except that an int8 state may have any zero point",
                 [](const call& c, interval) {
            const bool narrow = c.input(state).type == element_type::int8;
            for (int i = feature_weights; c.has_input(i); ++i) {
                const tensor_info& t = c.input(i);
                const element_type wanted = i == bias                        ? element_type::int32
                                            : i == feature_weights || narrow ? element_type::int8
                                                                             : element_type::int16;
                const bool stored_as_wanted = i == state ? t.is_state : t.is_constant;
                const bool scaled_as_wanted =
                    i == bias || (t.quant.count == 1 && (t.zero_point() == 0 || (i == state && narrow)));
                if (t.type != wanted || !stored_as_wanted || !scaled_as_wanted) return format("input ", i, " is ", t);
            }
            return text{};
        }},
            rule{"svdf_size",
                 "each output must sum at most {high} products over time",
                 [](const call& c, interval limit) {
            const int memory = c.input(time_weights).shape[1];
            const i64 products = i64{c.as<svdf>().rank} * memory;
            return unless(limit.contains(products), "it sums ", products);
        },
                 {1, most_products}});
    }

    static constexpr auto float_rules() { return rules::float_layer<state, state + 1>(); }

    constexpr inferred infer(const call& c) const {
        const shape& in = c.input().shape;
        const shape& features = c.input(feature_weights).shape;
        const shape& times = c.input(time_weights).shape;
        if (in.rank() != 2 || features.rank() != 2 || times.rank() != 2 || features[1] != in[1] ||
            times[0] != features[0])
            return format("the input ", in, " does not suit the weights ", features, " and ", times);
        const int batches = in[0], filters = features[0];
        if (rank < 1 || filters % rank != 0) return format("the rank ", rank, " does not divide ", filters, " filters");
        if (c.input(state).shape != shape{batches, times.elements()})
            return format("the state is ", c.input(state).shape);
        if (c.has_input(bias) && c.input(bias).elements() != filters / rank)
            return format("the bias is ", c.input(bias).shape);
        return shape{batches, filters / rank};
    }

    /// Returns the multiplier that rescales a product of inputs `first` and `second` to the scale of `result`.
    static constexpr multiplier factor(const call& c, int first, int second, const tensor_info& result) {
        return float_ratio(double{c.input(first).scale()} * c.input(second).scale(), result.scale());
    }
};

}  // namespace npuq::op

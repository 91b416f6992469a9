#pragma once

#include <npuq/ops/activations.hpp>

namespace npuq::op {

/// From float32 to one scaling or one for each index along an axis; or from one scaling to another.
struct quantize {
    static constexpr std::string_view name = "QUANTIZE";
    static constexpr signature takes{.types = real_types};

    static constexpr auto rules() {
        return rule_list(rules::has_scaling<1>,
                         rule{"result_type", "the output is int8, uint8 or int16",
                              [](const call& c, interval) {
            return unless(is_quantized(c.output().type), "it is ", name_of(c.output().type));
        }},
                         rule{"per_tensor", "only float32 is quantized with a scale for each channel",
                              [](const call& c, interval limits) {
            return c.input().type == element_type::float32 ? text{} : rules::per_tensor<1>.check(c, limits);
        }});
    }

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    static constexpr slopes as_slopes(const call& c) {
        const multiplier m = to_multiplier(double{c.input().scale()} / c.output().scale());
        return {m, m, range_after(activation::none, c.output().type, {})};
    }
};

struct dequantize {
    static constexpr std::string_view name = "DEQUANTIZE";
    static constexpr signature takes{};
    static constexpr auto rules() { return rule_list(rules::has_scaling<1>, rules::result_is<element_type::float32>); }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::float32; }
    static constexpr inferred infer(const call& c) { return c.input().shape; }
};

/// Converts the stored numbers as C++ does, whatever their scaling. A float that no integer can hold saturates.
struct cast {
    static constexpr std::string_view name = "CAST";
    static constexpr signature takes{.types = all_types};

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    static constexpr list<i64> fold(const call& c) {
        list<i64> values;
        if (c.has_constant_indices())
            for (int i = 0; i < c.input().elements(); ++i) values.add(c.g.integer(c.input(), i));
        return values;
    }
};

}  // namespace npuq::op

#pragma once

#include <npuq/ops/activations.hpp>

namespace npuq::op {

/// From float32, or from one scaling to another. Either side may have a scaling for each index along an axis.
/// One side of a change of scaling may instead be int32.
struct quantize {
    static constexpr std::string_view name = "QUANTIZE";
    static constexpr signature takes{.types = {element_type::int8, element_type::uint8, element_type::int16,
                                               element_type::int32, element_type::float32}};

    static constexpr auto rules() {
        return rule_list(
            rules::has_scaling<1>,
            rule{"result_type", "the output must be int8, uint8 or int16, or int32 if the input is one of those",
                 [](const call& c, interval) {
            const bool widens = is_quantized(c.input().type) && c.output().type == element_type::int32;
            return unless(is_quantized(c.output().type) || widens, "it is ", name_of(c.output().type));
        }},
            rule{"int32_scaling", "to or from int32, each side must have one finite and positive scale",
                 [](const call& c, interval) {
            return !has_int32(c) ? text{} : rules::for_activations(c, 1, [](const tensor_info& t) {
                return unless(t.quant.count == 1 && is_valid_scale(t.scale()), " is ", t);
            });
        }},
            rule{"one_axis", "the per-channel scales of the input and the output must lie along one axis",
                 [](const call& c, interval) {
            const quantization &in = c.input().quant, &out = c.output().quant;
            return unless(!in.per_axis() || !out.per_axis() || in.axis == out.axis, "they lie along ", in.axis, " and ",
                          out.axis);
        }});
    }

    static constexpr inferred_shape infer(const call& c) { return c.input().shape; }

    static constexpr bool has_int32(const call& c) {
        return c.input().type == element_type::int32 || c.output().type == element_type::int32;
    }

    static constexpr integer::rescale as_rescale(scaling from, scaling to, element_type result) {
        const multiplier m = to_multiplier(double{from.scale} / to.scale);
        return {.positive = m, .negative = m, .range = range_after(activation::none, result, {})};
    }

    /// Floats, and scales for each channel, have no integer form.
    static constexpr void legalize(const call& c, legalizer& to) {
        const tensor_info &in = c.input(), &out = c.output();
        if (in.type == element_type::float32 || in.quant.per_axis() || out.quant.per_axis()) return to.keep();
        const integer::rescale line = as_rescale(in.quant.first, out.quant.first, out.type);
        if (has_int32(c)) to.replace_with(integer::wide_rescale{line.positive});
        else to.replace_with(line);
    }
};

/// Of a constant, which may also be float16, it is done when the model is compiled.
struct dequantize {
    static constexpr std::string_view name = "DEQUANTIZE";
    static constexpr signature takes{
        .types = {element_type::int8, element_type::uint8, element_type::int16, element_type::float16}};
    static constexpr auto rules() { return rule_list(rules::has_scaling<1>, rules::result_is<element_type::float32>); }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::float32; }
    static constexpr inferred_shape infer(const call& c) { return c.input().shape; }
};

/// Converts the stored numbers as C++ does, whatever their scaling. A float that no integer can hold saturates.
struct cast {
    static constexpr std::string_view name = "CAST";
    static constexpr signature takes{.types = all_types};

    static constexpr inferred_shape infer(const call& c) { return c.input().shape; }

    static constexpr list<i64> fold(const call& c) {
        list<i64> values;
        if (c.has_constant_indices())
            for (int i = 0; i < c.input().elements(); ++i) values.add(c.g.integer(c.input(), i));
        return values;
    }
};

}  // namespace npuq::op

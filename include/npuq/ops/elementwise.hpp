#pragma once

#include <npuq/ops/broadcast.hpp>
#include <npuq/ops/common_rules.hpp>
#include <npuq/quant/multiplier.hpp>

namespace npuq {

/// How a quantized sum is formed: each operand is shifted up by the headroom and brought to a common scale, twice the
/// larger of theirs; the sum is brought to the output's.
struct sum_scaling {
    int headroom = 0;
    multiplier first, second, result;

    static constexpr sum_scaling of(const call& c) {
        const int headroom = c.input().type == element_type::int16 ? 15 : 20;
        const double a = c.input(0).scale(), b = c.input(1).scale(), common = 2 * greatest(a, b);
        return {headroom, to_multiplier(a / common), to_multiplier(b / common),
                to_multiplier(common / (double{c.output().scale()} * (1 << headroom)))};
    }
};

namespace op {

struct add {
    static constexpr std::string_view name = "ADD";
    static constexpr signature takes{.inputs = {2, 2}};
    static constexpr auto rules() { return rules::arithmetic<2>(); }

    npuq::activation activation = activation::none;

    static constexpr inferred infer(const call& c) { return infer_broadcast(c, 2); }
};

}  // namespace op
}  // namespace npuq

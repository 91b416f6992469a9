#pragma once

#include <npuq/ops/softmax.hpp>

namespace npuq::op {

/// The logarithm of SOFTMAX. Let d be an input less the maximum of its row. The result is d less the logarithm of the
/// row's sum of exp(d), and 8-bit data has both terms in the Q5 of quant/fixed_point.hpp.
struct log_softmax {
    static constexpr std::string_view name = "LOG_SOFTMAX";
    static constexpr signature takes{.types = {element_type::int8, element_type::uint8, element_type::float32}};

    /// An output step is 2^-4, and so this many bits above the last of Q5.
    static constexpr int output_shift = 26 - 4;

    static constexpr scaling result_scaling(const call& c) {
        return {1.0F / 16, static_cast<int>(range_of(c.output().type).high)};
    }

    static constexpr auto rules() {
        return rule_list(
            rules::arithmetic<1>(),
            rule{"log_softmax_output", "a quantized output must have scale 1/16, and the top of its type as zero point",
                 [](const call& c, interval) {
            return unless(!is_quantized(c.output().type) || c.output().quant.first == result_scaling(c), "it is ",
                          c.output());
        }});
    }

    static constexpr inferred infer(const call& c) { return c.input().shape; }

    /// For each d from -255 to 0, its value in Q5. From -16 on every output is the lowest, so none is below that. Each
    /// is one less than it should be, since rounding halves up then rounds the results' halves away from zero.
    static constexpr list<i32> differences(const call& c) {
        constexpr i32 lowest = -(16 << 26);
        list<i32> table(256, lowest);
        softmax{}.for_each_difference(c, [&](int index, i32 d) { table[index] = max(d - 1, lowest); });
        return table;
    }
};

}  // namespace npuq::op

#pragma once

#include <npuq/ops/comparison.hpp>
#include <npuq/ops/conversion.hpp>

// What comparisons, selections and casts must meet on every generation.
namespace npuq::ethosu {

template <bool Less, bool Equal, bool Greater>
constexpr auto logic_rules(const op::comparison<Less, Equal, Greater>& /*op*/) {
    using Op = op::comparison<Less, Equal, Greater>;
    return rule_list(rule{"npu_types", "the data must be bool, or integers of at most 32 bits",
                          [](const call& c, interval) {
        return unless(c.input().type != element_type::float32 && bytes_of(c.input().type) <= 4, "it is ",
                      name_of(c.input().type));
    }},
                     // A scaled operand then fits in 32 bits.
                     rule{"compared_scales",
                          "8-bit scales, and the ratio of int16 scales, must be below {high}",
                          [](const call& c, interval limit) {
        const auto fits = [&](int input) {
            return limit.contains((i64{Op::factor(c, input).value} >> Op::factor(c, input).shift) + 1);
        };
        return unless(!Op::is_scaled(c) || (fits(0) && fits(1)), "the inputs are ", c.input(0), " and ", c.input(1));
    },
                          {0, 256}});
}

template <bool Broadcasts>
constexpr auto logic_rules(const op::selection<Broadcasts>& /*op*/) {
    return rule_list(rule{"npu_types", "the data must have at most 32 bits", [](const call& c, interval) {
        return unless(bytes_of(c.input().type) <= 4, "it is ", name_of(c.input().type));
    }});
}

constexpr auto logic_rules(const op::cast& /*op*/) {
    return rule_list(rule{"npu_types", "neither side may be float32, uint32 or uint64, and int64 cannot become bool",
                          [](const call& c, interval) {
        const element_type from = c.input().type, to = c.output().type;
        return unless(from != element_type::float32 && to != element_type::float32 && !is_wide_unsigned(from) &&
                          !is_wide_unsigned(to) && (from != element_type::int64 || to != element_type::boolean),
                      "it goes from ", name_of(from), " to ", name_of(to));
    }});
}

template <class Op>
concept has_logic_rules = requires(const Op op) { ethosu::logic_rules(op); };

}  // namespace npuq::ethosu

#pragma once

#include <npuq/ops/elementwise.hpp>

// A Boolean is a byte that is 0 or 1, so AND is a minimum and OR is a maximum.
namespace npuq::op {

template <bool Or>
struct logical {
    static constexpr std::string_view name = Or ? "LOGICAL_OR" : "LOGICAL_AND";
    static constexpr signature takes{.inputs = {2, 2}, .types = {element_type::boolean}};
    static constexpr auto rules() { return rule_list(rules::one_type<2>); }

    static constexpr inferred infer(const call& c) { return infer_broadcast(c); }

    static constexpr void legalize(const call& /*c*/, legalizer& to) {
        to.replace_with(integer::plain_binary{Or ? arithmetic::maximum : arithmetic::minimum});
    }
};

using logical_and = logical<false>;
using logical_or = logical<true>;

struct logical_not {
    static constexpr std::string_view name = "LOGICAL_NOT";
    static constexpr signature takes{.types = {element_type::boolean}};
    static constexpr auto rules() { return rule_list(rules::one_type<1>); }

    static constexpr inferred infer(const call& c) { return c.input().shape; }
};

}  // namespace npuq::op

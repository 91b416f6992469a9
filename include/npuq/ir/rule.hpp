#pragma once

#include <npuq/ir/graph.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <string_view>

namespace npuq {

/// One requirement on an operator. The same value gives the check, the message and the line in the manual.
struct rule {
    std::string_view name;
    std::string_view requirement;  ///< "{low}" and "{high}" stand for the limits

    /// Empty when the rule holds; otherwise what it saw.
    text (*check)(const call&, interval limits) = nullptr;
    interval limits{};

    constexpr text words() const {
        text result;
        for (std::string_view rest = requirement; !rest.empty();) {
            const bool low = begins_with(rest, "{low}"), high = begins_with(rest, "{high}");
            if (low || high) result << (low ? limits.low : limits.high);
            else result << rest.front();
            rest.remove_prefix(low || high ? rest.find('}') + 1 : 1);
        }
        return result;
    }
};

/// For a check: nothing if `holds`, else the parts in words.
constexpr text unless(bool holds, const auto&... seen) { return holds ? text{} : format(seen...); }

/// A Hana sequence of rules.
template <std::same_as<rule>... Rules>
constexpr auto rule_list(const Rules&... rules) {
    return boost::hana::make_basic_tuple(rules...);
}

/// The rules of a family with more after them. There is no way to take one out.
template <class... Family, std::same_as<rule>... Rules>
constexpr auto rule_list(const boost::hana::basic_tuple<Family...>& family, const Rules&... more) {
    return boost::hana::unpack(
        family, [&](const auto&... general) { return boost::hana::make_basic_tuple(general..., more...); });
}

template <class... Rules>
constexpr list<rule> to_list(const boost::hana::basic_tuple<Rules...>& rules) {
    return boost::hana::unpack(rules, [](const auto&... each) { return list<rule>{each...}; });
}

}  // namespace npuq

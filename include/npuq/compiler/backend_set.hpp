#pragma once

#include <npuq/plan/backend.hpp>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>

#include <utility>

// The compiler drives a valid graph through the passes, the back ends and the scheduler, and links the result.
namespace npuq::compiler {

/// The back ends of a target. A node runs on the preferred one if it can, and otherwise on the first.
template <plan::backend... All>
struct backend_set {
    boost::hana::basic_tuple<All...> all;
    int preferred = static_cast<int>(sizeof...(All)) - 1;

    using last = std::remove_cvref_t<decltype(boost::hana::at_c<sizeof...(All) - 1>(all))>;

    static constexpr int size() { return sizeof...(All); }

    /// Returns `use(backend)` for the one at a position.
    template <std::size_t First = 0>
    constexpr decltype(auto) visit(int position, auto&& use) {
        if constexpr (First + 1 < sizeof...(All))
            if (position != First) return visit<First + 1>(position, use);
        return use(boost::hana::at_c<First>(all));
    }

    constexpr plan::backend_traits traits(int position) {
        return visit(position, [](const auto& backend) { return backend.traits(); });
    }
};

template <class T>
concept set_of_backends = requires(T set) {
    { set.traits(set.preferred) } -> std::same_as<plan::backend_traits>;
};

}  // namespace npuq::compiler

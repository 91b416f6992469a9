#pragma once

#include <npuq/front/compile.hpp>
#include <npuq/front/layers.hpp>
#include <npuq/front/stand_in.hpp>
#include <npuq/front/target.hpp>
#include <npuq/readers/model_file.hpp>

#include <boost/hana/basic_tuple.hpp>

#include <array>
#include <cstddef>
#include <utility>

// The two things that a static model is made from: the bytes of a file, and a network of typed layers.
namespace npuq {

/// An array of bytes, such as a string literal or the result of #embed.
template <class T>
concept file_bytes = requires(const T& bytes) {
    { std::data(bytes) } -> std::same_as<const unsigned char*>;
    std::size(bytes);
};

template <class T>
concept typed_network = requires(violations& found) {
    { T::build(found) } -> std::same_as<graph>;
};

template <class T>
concept model_source = file_bytes<std::remove_cvref_t<T>> || typed_network<std::remove_cvref_t<T>>;

namespace front {

constexpr byte_view bytes_in(const file_bytes auto& source) {
    return {std::data(source), static_cast<int>(std::size(source))};
}

template <model_source Source>
constexpr bool is_tosa_file(const Source& source) {
    if constexpr (file_bytes<Source>) return is_tosa(bytes_in(source));
    else return false;
}

template <class Operators, bool IsTosa, model_source Source>
constexpr graph graph_of(const Source& source, violations& found) {
    if constexpr (IsTosa) {
        return tosa::reader<builtin_operators>{bytes_in(source), found}.read();
    } else if constexpr (file_bytes<Source>) {
        return read_model<Operators, /*MayBeTosa=*/false>(bytes_in(source), found);
    } else {
        graph g = Source::build(found);
        for (const node& n : g.nodes)
            if (!with_operator(Operators{}, n.id, {}, [](const auto&) {}))
                found.add({"known_operator",
                           format("the target does not know it: add it with npuq::with_operators"),
                           {},
                           n.index,
                           n.name});
        return g;
    }
}

/// Only a .tflite file lists its operators.
template <bool IsTosa, model_source Source>
constexpr list<u32> operators_in(const Source& source) {
    if constexpr (file_bytes<Source> && !IsTosa) {
        return tflite::operators_in(bytes_in(source));
    } else {
        violations ignored;
        const graph g = graph_of<boost::hana::basic_tuple<>, IsTosa>(source, ignored);
        list<u32> ids;
        for (const node& n : g.nodes) ids.add(n.id);
        return ids;
    }
}

template <class Source>
struct used_operators {
    static constexpr auto compute() {
        const list<u32> ids = operators_in<is_tosa_file(referent<Source>::get())>(referent<Source>::get());
        constexpr int most_operators = 256;
        small_list<u32, most_operators> distinct;
        for (const u32 id : ids)
            if (!distinct.contains(id) && distinct.size() < most_operators) distinct.add(id);
        return distinct;
    }
};

/// An operator with the one that validation may turn it into.
template <an_operator Op>
constexpr auto with_substitute(const Op& /*op*/) {
    if constexpr (has_substitute<Op>) return boost::hana::basic_tuple<Op, typename Op::may_become>{};
    else return boost::hana::basic_tuple<Op>{};
}

/// A fold over these instantiates less than hana::filter over all operators, and every static model pays for it.
template <an_operator... Ops>
struct operator_list {
    using tuple = boost::hana::basic_tuple<Ops...>;

    template <class... More>
    constexpr operator_list<Ops..., More...> operator+(operator_list<More...> /*more*/) const {
        return {};
    }
};

template <an_operator... Ops>
operator_list<Ops...> as_operator_list(const boost::hana::basic_tuple<Ops...>&);

template <class Used, an_operator Op>
constexpr auto if_used() {
    if constexpr (computed<Used>.contains(id_of<Op>)) return decltype(as_operator_list(with_substitute(Op{}))){};
    else return operator_list<>{};
}

template <class Source, class... Ops>
constexpr auto used_among(const boost::hana::basic_tuple<Ops...>& /*known*/) {
    return (operator_list<>{} + ... + if_used<stand_in_for<used_operators<Source>>, Ops>());
}

/// The part of a request that has external linkage whatever the source and the target have.
template <int Npu, simd::unit Unit, options Options, bool CallerBuffers>
struct request_settings {
    static constexpr compiler::settings settings{Npu, Unit, Options, CallerBuffers};
};

/// All that determines a static model. The compiler is instantiated only for the operators that the model uses.
/// `Source` is the `name_for` a file or a network.
template <class Source, npuq::target Target, options Options, bool CallerBuffers = false>
struct request : request_settings<Target::npu, Target::isa::description, Options, CallerBuffers> {
    using target = Target;
    using operators = typename decltype(used_among<Source>(typename Target::operators{}))::tuple;

    using backends = compiler::backends_for<Target::npu>;
    using driver = compiler::driver<operators, typename Target::user_rules, backends>;

    static constexpr const auto& source() { return referent<Source>::get(); }
    static constexpr bool is_array_of_bytes = std::is_array_v<std::remove_cvref_t<decltype(referent<Source>::get())>>;

    static constexpr graph read(violations& found) {
        return graph_of<operators, is_tosa_file(referent<Source>::get())>(source(), found);
    }
};

}  // namespace front
}  // namespace npuq

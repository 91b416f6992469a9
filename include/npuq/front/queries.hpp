#pragma once

#include <npuq/front/refusal.hpp>
#include <npuq/front/source.hpp>

#include <boost/hana/concat.hpp>

#include <array>

// Questions about operators and models whose answers are data, and that encode no weights.
namespace npuq {

/// Every rule that an operator must meet on a target, as a Hana sequence.
template <target Target, an_operator Op>
inline constexpr auto rules_of = boost::hana::concat(
    boost::hana::concat(validity_rules<Op>(), compiler::backends_for<Target::npu>::last::rules_for(Op{})),
    Target::user_rules::template rules_for<Op>());

/// The result of a check: true if nothing is wrong, and otherwise a range of violations.
template <std::size_t Count>
struct report {
    std::array<violation, Count> violations{};
    int cpu_operators = 0;

    constexpr explicit operator bool() const { return Count == 0; }
    constexpr std::size_t size() const { return violations.size(); }
    constexpr const violation* begin() const { return violations.data(); }
    constexpr const violation* end() const { return begin() + Count; }

    constexpr bool breaks(std::string_view rule_name) const {
        for (const violation& v : violations)
            if (v.rule == rule_name) return true;
        return false;
    }

    /// The words of the compile error that a model would give.
    constexpr message words() const {
        npuq::violations all;
        all.append(violations);
        return front::explain(all);
    }
};

namespace front {

struct findings {
    frozen<violation> found;
    int cpu_operators = 0;
};

template <class Check>
constexpr auto to_report() {
    using key = stand_in_for<Check>;
    report<static_cast<std::size_t>(computed<key>.found.size())> result{{}, computed<key>.cpu_operators};
    for (int i = 0; violation & v : result.violations) v = computed<key>.found[i++];
    return result;
}

template <class Request>
struct model_check {
    static constexpr findings compute() {
        violations found;
        graph g = Request::read(found);
        auto backends = compiler::make_backends<typename Request::backends>(Request::settings);
        typename Request::driver driver{g, backends, Request::settings.options, found};
        check(driver);
        return {found, found.empty() ? driver.cpu_operators : compiler::count_cpu_operators(g)};
    }
};

/// In a signature, `const T&` is a constant whose values are not given.
template <class T>
constexpr tensor_info operand_info() {
    tensor_info t = std::remove_cvref_t<T>::info();
    t.is_constant = std::is_reference_v<T>;
    return t;
}

template <class Output>
struct results_of {
    static constexpr list<tensor_info> infos() { return {Output::info()}; }
};

template <class... Outputs>
struct results_of<boost::hana::basic_tuple<Outputs...>> {
    static constexpr list<tensor_info> infos() { return {Outputs::info()...}; }
};

/// Written for a type of operator, so that the queries about one share their instantiation.
template <target Target, an_operator Op>
constexpr violations check_call(const Op& op, const list<tensor_info>& inputs, const list<tensor_info>& outputs) {
    graph g;
    node n = node::of(op, {}, {});
    for (const tensor_info& t : inputs)
        if (n.inputs.add(g.tensors.add(t)); !t.is_constant) g.inputs.add(n.inputs.back());
    for (const tensor_info& t : outputs) n.outputs.add(g.tensors.add(t));
    g.outputs = n.outputs;
    g.nodes.add(std::move(n));
    using operators = decltype(with_substitute(op));
    violations found = validate<operators>(g);
    auto backends = compiler::make_backends<compiler::backends_for<Target::npu>>({Target::npu});
    if (found.empty() && !g.nodes.empty())
        visit(operators{}, g.nodes[0], [&](const auto& actual) {
            compiler::check_support<typename Target::user_rules>(actual, {g, g.nodes[0]}, backends, found);
        });
    return found;
}

template <target Target, class Result, class... Inputs>
constexpr violations check_signature(const an_operator auto& op, std::type_identity<Result(Inputs...)> /*signature*/) {
    return check_call<Target>(op, {operand_info<Inputs>()...}, results_of<Result>::infos());
}

template <target Target, auto Op, class Signature>
struct call_check {
    static constexpr findings compute() { return {check_signature<Target>(Op, std::type_identity<Signature>{})}; }
};

struct inferred {
    frozen<violation> found;
    tensor_info tensor;
};

/// Finds the type of a value of a typed network.
template <layer_value Value, target Target>
struct inference {
    static constexpr network<Value> source{Value{}};
    using request = front::request<name_for<source>, Target, options{}>;

    static constexpr inferred compute() {
        violations found;
        graph g = request::read(found);
        if (found.empty()) found = validate<typename request::operators>(g);
        return {found, found.empty() ? g.tensors[g.outputs[0]] : tensor_info{}};
    }
};

// A template argument cannot refer to a member, so these are variables of their own.

template <stand_in Key>
inline constexpr frozen<violation> violations_in = computed<Key>.found;

template <stand_in Key>
inline constexpr tensor_info tensor_in = computed<Key>.tensor;

template <layer_value Value, target Target>
struct solved {
    using key = stand_in_for<inference<Value, Target>>;
    using verdict = typename front::verdict<violations_in<key>>::type;
    using type = lifted<tensor, tensor_in<key>>;
};

}  // namespace front

/// The results of an operator that has several, in a signature.
template <any_tensor... Tensors>
using outputs = boost::hana::basic_tuple<Tensors...>;

/// Whether a target can run an operator on tensors of these types: `supported<Npu, op::add{}, Out(A, B)>`. On an NPU
/// target that means on the NPU, and exactly. A constant operand, such as weights, is written `const W&`.
template <target Target, an_operator auto Op, class Signature>
inline constexpr bool supported = front::check_signature<Target>(Op, std::type_identity<Signature>{}).empty();

/// The report of every rule that stands against `supported`.
template <target Target, an_operator auto Op, class Signature>
inline constexpr auto broken_rules = front::to_report<front::call_check<Target, Op, Signature>>();

/// The report of what would make `model` refuse a source, short of its memory limits.
template <const auto& Source, target Target, options Options = options{}>
    requires model_source<decltype(Source)>
inline constexpr auto check =
    front::to_report<front::model_check<front::request<front::name_for<Source>, Target, Options>>>();

/// The tensor type of a value of a typed network. `Target` matters only for the operators that it knows.
template <layer_value auto Value, target Target = cpu>
using type_of = typename front::solved<std::remove_const_t<decltype(Value)>, Target>::type;

}  // namespace npuq

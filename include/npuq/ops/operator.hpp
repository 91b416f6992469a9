#pragma once

#include <npuq/ir/rule.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <concepts>
#include <initializer_list>

// A source operator is one of TFLite's, or a user's own. It is a struct of its attributes, which also says what it
// takes, which shapes it gives and when it is valid.
namespace npuq {

/// A set of element types.
struct type_set {
    unsigned bits = 0;

    constexpr type_set(std::initializer_list<element_type> types) {
        for (const element_type type : types) bits |= 1U << static_cast<int>(type);
    }
    constexpr bool contains(element_type type) const { return (bits >> static_cast<int>(type) & 1) != 0; }

    template <int N>
    friend constexpr basic_text<N>& operator<<(basic_text<N>& words, type_set types) {
        for (int type = 0; types.bits != 0; ++type) {
            if ((types.bits >> type & 1) == 0) continue;
            types.bits &= types.bits - 1;
            words << name_of(static_cast<element_type>(type));
            if (types.bits != 0) words << ((types.bits & (types.bits - 1)) == 0 ? " or " : ", ");
        }
        return words;
    }
};

inline constexpr type_set quantized_types{element_type::int8, element_type::uint8, element_type::int16};
inline constexpr type_set real_types{element_type::int8, element_type::uint8, element_type::int16,
                                     element_type::float32};
inline constexpr type_set numeric_types{element_type::int8,  element_type::uint8, element_type::int16,
                                        element_type::int32, element_type::int64, element_type::float32};
inline constexpr type_set comparable_types{element_type::int8,   element_type::uint8, element_type::int16,
                                           element_type::int32,  element_type::int64, element_type::float32,
                                           element_type::boolean};
inline constexpr type_set all_types{element_type::int8,    element_type::uint8,  element_type::int16,
                                    element_type::int32,   element_type::int64,  element_type::float32,
                                    element_type::boolean, element_type::uint32, element_type::uint64};

inline constexpr int many = limits::tensors;

/// What an operator takes and gives.
struct signature {
    interval inputs{1, 1};             ///< those past the lower count are optional
    type_set types = quantized_types;  ///< of the first input
    interval outputs{1, 1};

    /// Whether the output has the scaling of the first input unless it is given another.
    bool keeps_scaling = false;

    /// Whether its inputs are mere bytes, so that any shape will do.
    bool opaque_inputs = false;
};

/// The result of a type relation that has one output: its shape, or why the operands do not fit together. It needs no
/// heap, so `loaded_model` can use it.
struct inferred_shape {
    npuq::shape shape;
    text problem;

    constexpr inferred_shape(const npuq::shape& only) : shape(only) {}
    constexpr inferred_shape(const text& why) : problem(why) {}
};

/// The result of any type relation: the shapes of the outputs, or why the operands do not fit together.
struct inferred {
    list<shape> shapes;
    text problem;

    constexpr inferred(const shape& only) : shapes{only} {}
    constexpr inferred(list<shape> all) : shapes(std::move(all)) {}
    constexpr inferred(const text& why) : problem(why) {}
    constexpr inferred(const inferred_shape& one) : shapes{one.shape}, problem(one.problem) {}
};

/// The type relation of an operator that states it without the heap, in two parts: `misfit(call)` says why the operands
/// do not fit together, and if that is empty, `output_shape(call, i)` gives the shape of each output.
constexpr inferred infer_each_output(const auto& op, const call& c) {
    if (const text problem = op.misfit(c); !problem.empty()) return problem;
    list<shape> shapes;
    for (int i = 0; i < c.output_count(); ++i) shapes.add(op.output_shape(c, i));
    return shapes;
}

/// Whether a call has as many inputs and outputs as its operator takes, and none that it needs is left out.
constexpr bool has_arity(const call& c, const signature& takes) {
    bool complete = takes.inputs.contains(c.input_count()) && takes.outputs.contains(c.output_count());
    for (int i = 0; i < (takes.inputs.high == many ? c.input_count() : takes.inputs.low); ++i)
        complete = complete && c.has_input(i);
    return complete;
}

/// An operator: attributes, a name, a signature and a type relation. It may also have
///  - `static rules()`: what else makes it valid, as a rule_list;
///  - `static float_rules()`: the rules that replace those if its first input is float32;
///  - `result_type(call)`: if that is not the type of the first input;
///  - `later_result_type`: of the outputs after the first, if they have another;
///  - `result_scaling(call)`: if the operator fixes it;
///  - `bind(parameter_reader)`: takes parameters that a file gives as constant inputs into its attributes;
///  - `fold(call)`: the values of its integer output, or none if they are not known when it is compiled;
///  - `copied_inputs`: how many of its first inputs reach the output as stored numbers, whatever their scaling;
///  - `move(call, moves)`: all that it does, if it only moves data;
///  - `legalize(call, legalizer)`: the integer operators that it comes down to;
///  - the traits in ops/traits.hpp.
template <class T>
concept an_operator = operator_attributes<T> && requires(const T op, const call& c) {
    { T::takes } -> std::convertible_to<signature>;
    { op.infer(c) } -> std::convertible_to<inferred>;
};

template <an_operator Op>
constexpr auto validity_rules() {
    if constexpr (requires { Op::rules(); }) return Op::rules();
    else return rule_list();
}

template <class Op>
concept has_float_rules = an_operator<Op> && requires { Op::float_rules(); };

/// Calls `use(op)` with the operator of `operators`, a Hana sequence, that has this id. False if there is none.
template <operator_attributes... Ops>
constexpr bool with_operator(const boost::hana::basic_tuple<Ops...>& /*operators*/, [[maybe_unused]] u32 id,
                             const erased<40>& attributes, [[maybe_unused]] auto use) {
    return ((id == id_of<Ops> && (use(attributes.template as<Ops>()), true)) || ...);
}

/// Whether a Hana sequence of operators has one. A static model instantiates only what its operators need.
template <class Operators, class Op>
inline constexpr bool has_operator = false;

template <class... Ops, class Op>
inline constexpr bool has_operator<boost::hana::basic_tuple<Ops...>, Op> = (std::is_same_v<Ops, Op> || ...);

/// Calls `use(op)` with the operator of a node.
constexpr void visit(const auto& operators, const node& n, auto use) {
    with_operator(operators, n.id, n.attributes, use);
}

}  // namespace npuq

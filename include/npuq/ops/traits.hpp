#pragma once

#include <npuq/ops/operator.hpp>
#include <npuq/ops/window.hpp>

// What the passes and the compiler ask about an operator. An operator states a trait by having the member that the
// concept names, so nothing outside its own header lists it.
namespace npuq {

/// It never reaches a back end, because its result is known when the model is compiled.
template <class Op>
concept always_folded = Op::is_always_folded;

/// Validation may turn it into the operator `Op::may_become`.
template <class Op>
concept has_substitute = an_operator<typename Op::may_become>;

/// An NPU can run it wherever it could run `Op::supported_like` with the same attributes and operands.
template <class Op>
concept borrows_support_rules = an_operator<typename Op::supported_like>;

/// It stands for a pattern of a TOSA file, and only that reader makes it.
template <class Op>
concept tosa_operator = Op::name.starts_with("TOSA_");

/// Each of its results depends only on the input at the same position.
template <class Op>
concept pointwise_operator = Op::is_pointwise;

/// It is a function of the one input that `data_input(call)` names, if that is not -1. On 8-bit data it gives exactly
/// what it gives in float between a DEQUANTIZE and a QUANTIZE.
template <class Op>
concept tabulating_operator = Op::tabulates_floats;

/// It slides a window over an image.
template <class Op>
concept windowed_operator = requires(const Op op, const call& c) {
    { op.geometry(c) } -> std::same_as<window>;
};

/// Its window can supply a border of real zeros by itself, if `can_pad` says so.
template <class Op>
concept pads_with_zeros = windowed_operator<Op> && requires(Op op, const call& c) {
    { op.can_pad(c) } -> std::same_as<bool>;
    op.zeros = borders{};
};

/// Its output holds each input whole, so the inputs can be computed in their final places.
template <class Op>
concept embeds_inputs = Op::holds_whole_inputs;

/// It has a faster form that can be off by one, which it takes only if the user allows that.
template <class Op>
concept has_inexact_form = Op::may_be_inexact;

/// Only its first input is data. A back end reads the others, such as weights, when it encodes constants.
template <class Op>
concept encodes_constant_inputs = Op::has_weights_as_inputs;

/// A back end that has address strides can run it on parts of larger tensors, if `takes_views` says so.
template <class Op>
concept may_take_views = requires(const Op op, const call& c) {
    { op.takes_views(c) } -> std::same_as<bool>;
};

/// Every back end reads its inputs with any strides.
template <class Op>
concept reads_any_strides = Op::takes_any_strides;

/// It keeps values from run to run that are no tensor of the graph. Lowering gives it the memory for them.
template <class Op>
concept keeps_own_state = Op::has_own_state;

/// A copy of such a node would have a state of its own too.
template <class Operators>
constexpr bool has_own_state(const node& n) {
    bool has = false;
    visit(Operators{}, n, [&]<class Op>(const Op& /*op*/) { has = keeps_own_state<Op>; });
    return has;
}

/// Its last step is a clamp to `range`, which a further clamp or a LUT can join if `takes_activation` says so.
template <class Op>
concept may_take_activation = requires(Op op) {
    { op.takes_activation() } -> std::same_as<bool>;
    op.range = clamp_range{};
};

}  // namespace npuq

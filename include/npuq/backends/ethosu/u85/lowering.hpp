#pragma once

#include <npuq/backends/ethosu/lowering.hpp>
#include <npuq/backends/ethosu/u85/weights.hpp>
#include <npuq/quant/tables.hpp>

#include <limits>

// The Ethos-U85 shares most lowerings with the Ethos-U55. Each operation that those add is restated here in the terms
// of its own registers. Restating an operation twice changes nothing.
namespace npuq::ethosu::u85 {

/// As an operation's range, this turns the clamp off, so that a narrow result keeps its low bits.
inline constexpr clamp_range wrapping{std::numeric_limits<i32>::min(), std::numeric_limits<i32>::max()};

constexpr operation elementwise(elementwise_mode mode) {
    return {.kind = operation_kind::elementwise, .mode = static_cast<int>(mode)};
}
constexpr operation pooling(pooling_mode mode) {
    return {.kind = operation_kind::pool, .mode = static_cast<int>(mode)};
}

/// The LUT of both sigmoid and tanh: 512 pairs of a base and a slope, for 65536 sigmoid(i / 24) - 32768 from i = -256
/// on.
constexpr list<int> curve_table() {
    constexpr int middle = 256, half = 32768;
    const list<int> sigmoid = sigmoid_table();
    const auto base = [&](int i) { return (sigmoid[min(abs(i), middle - 1)] - half) * (i < 0 ? -1 : 1); };
    list<int> pairs;
    for (int i = -middle; i < middle; ++i) {
        pairs.add(base(i));
        pairs.add(base(i + 1) - base(i));
    }
    return pairs;
}

/// The table takes long to work out, so an earlier operation's serves if there is one.
constexpr address curve_lut(const ethosu::lowering& to) {
    for (int i = to.operations.size() - 1; i >= 0; --i)
        if (const operation& op = to.operations[i]; op.function != built_in_function::none && op.lut.exists())
            return op.lut;
    return to.plan.constant(curve_table(), 2);
}

/// Each operand has a scale of its own. The one that the Ethos-U55 only shifts up gets a power of two.
constexpr void restate_operand_scales(operation& op) {
    if (op.scaling == operand_scaling::both) return;
    op.headroom = bytes_of(op.ifm.type) == 1 ? 20 : 15;
    op.second_scale = {1U << 30, 31 - op.headroom};
    if (op.scaling == operand_scaling::second) std::swap(op.first_scale, op.second_scale);
    op.scaling = operand_scaling::both;
}

/// The scalar register has 32 bits.
constexpr void restate_constant(operation& op, const plan::builder& plan) {
    if (!op.ifm2.exists() || op.ifm2.type != element_type::int32 || op.ifm2.shape.elements() > 1) return;
    const auto half = [&](int offset) { return plan.value_of({op.ifm2.at + offset, element_type::int16, {}, {}}); };
    const std::optional<int> low = half(0), high = half(2);
    if (!low || !high) return;
    op.has_scalar = true;
    op.scalar = *high << 16 | (*low & 0xffff);
    op.ifm2 = {.type = element_type::int32};
}

/// AVERAGE always divides, so a sum is a mode of its own. Its multiplier has one bit less, and is rounded up.
constexpr void restate_pool(operation& op) {
    if (has_mode(op, pooling_mode::average) && !op.rows.padded() && !op.columns.padded())
        op.mode = static_cast<int>(pooling_mode::sum);
    if (const u32 value = op.output_scale.value; value >> 31 != 0)
        op.output_scale = {value / 2 + value % 2, op.output_scale.shift - 1};
}

/// A scale record has room for a 48-bit bias or for a 31-bit multiplier, and the accumulators' width says which. TFLite
/// makes the same choice: it sums in 64 bits only with a 15-bit multiplier.
constexpr void restate_weights(operation& op, const ethosu::lowering& to) {
    const weight_set& set = to.weight_sets[op.weights.set];
    const channel_scaling& scaling = set.scaling;
    const bool is_long =
        scaling.precision == channel_scaling::product::given && scaling.given.value > largest_short_multiplier;
    op.has_48_bit_sums = scaling.rounds_once && !is_long && op.ifm.type == element_type::int16;
    const operation& owner = to.operations[set.owner];
    if (&owner == &op) {
        op.weights.sparse = op.kind == operation_kind::convolution &&
                            set.weights.with_values(to.plan.g.bytes(set.from.data),
                                                    [&](auto values) { return is_sparse(set.weights, values); });
        return;
    }
    op.weights.sparse = owner.weights.sparse;
    // The order of weights depends on the strides, so a part with one output has them too.
    op.rows.stride = owner.rows.stride;
    op.columns.stride = owner.columns.stride;
}

/// Vela writes no negative strides for this NPU. It reverses in the output stage, which only a pool can. So a copy into
/// such strides becomes a 1x1 pool, and the emitter turns them round.
constexpr void restate_reversal(operation& op) {
    const bool copies = has_mode(op, elementwise_mode::max) && op.has_scalar && op.scalar == range_of(op.ifm.type).low;
    if (!copies || reversal_of(op.ofm) == reversal::none) return;
    op.kind = operation_kind::pool;
    op.mode = static_cast<int>(pooling_mode::sum);
    op.has_scalar = false;
}

constexpr void restate(operation& op, const ethosu::lowering& to) {
    restate_reversal(op);
    if (op.kind == operation_kind::elementwise) {
        restate_operand_scales(op);
        restate_constant(op, to.plan);
    }
    if (op.kind == operation_kind::pool) restate_pool(op);
    if (op.weights.exists()) restate_weights(op, to);
    if (op.function != built_in_function::none && !op.lut.exists()) op.lut = curve_lut(to);
}

/// A convolution of a few pixels waits for its weights, so they take the fast format, unless much of that were padding.
constexpr void restate_with_fast_weights(operation& op, const ethosu::lowering& to) {
    constexpr int most_pixels = 4, padding_share = 8;
    restate(op, to);
    if (op.kind != operation_kind::convolution || !op.weights.exists()) return;
    const weight_set& set = to.weight_sets[op.weights.set];
    const volume& out = to.operations[set.owner].ofm.shape;
    const int depth = set.weights.depth, padding = round_up(depth, ifm_slice_depth(op)) - depth;
    op.weights.fast =
        i64{out.height} * out.width <= most_pixels && padding * padding_share <= depth && !set.weights.is_unsigned;
}

/// Argument-dependent lookup prefers the `lower` functions for this to those that are shared.
struct lowering : ethosu::lowering {
    constexpr const ethosu::lowering& shared() const { return *this; }
};

}  // namespace npuq::ethosu::u85

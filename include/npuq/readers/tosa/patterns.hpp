#pragma once

#include <npuq/readers/tosa/windows.hpp>

namespace npuq::tosa {

/// Translates a RESCALE together with the operators that compute its input, where one integer operator can do them all.
template <class Operators>
class pattern_fuser {
  public:
    constexpr pattern_fuser(block<Operators>& file, node_builder<Operators>& to)
        : file_(file), to_(to), finder_(file) {}

    /// False if no pattern fits, and then it has added nothing.
    constexpr bool fuse(const operation& rescale, const rescaling& r) {
        const operation& before = finder_.behind_reshapes(rescale.inputs[0]);
        if (!r.is_signed() || before.what == code::unknown) return false;
        const shape computed = file_.tensor(before.output).shape, wanted = file_.tensor(rescale.inputs[0]).shape;
        const bool in_shape = before.output == rescale.inputs[0];
        const element_type type = file_.type_of(rescale.output);
        const int output = in_shape ? rescale.output : to_.temporary(type);
        const int own_index = std::exchange(to_.index, before.index);
        bool fused = false;
        if (before.what == code::conv2d || before.what == code::depthwise_conv2d ||
            before.what == code::transpose_conv2d) {
            fused = r.factors.size() == 1 || computed.from_end(1) == wanted.from_end(1);
            if (fused) window_translator{file_, to_}.add_convolution(before, r, output);
        } else if (r.is_plain() && is_quantized(type)) {
            fused = fuse_pair(before, r, output) || fuse_sum(before, r, output) || fuse_matmul(before, r, output) ||
                    fuse_table(before, r, output);
        }
        to_.index = own_index;
        if (fused && !in_shape) to_.finish_with_reshape(output, rescale.output);
        return fused;
    }

  private:
    /// A widened operand whose source has the type of the output.
    constexpr std::optional<widened> operand(int tensor, int output) const {
        const std::optional<widened> w = finder_.widened_at(tensor);
        return w && file_.type_of(w->source) == file_.type_of(output) ? w : std::nullopt;
    }

    constexpr int source_as(const widened& w, int tensor) {
        const shape extents = file_.tensor(tensor).shape;
        return file_.tensor(w.source).shape == extents ? w.source : to_.reshaped(w.source, extents);
    }

    constexpr bool fuse_pair(const operation& o, const rescaling& r, int output) {
        if (o.what != code::add && o.what != code::sub && o.what != code::mul) return false;
        const std::optional<widened> a = operand(o.inputs[0], output), b = operand(o.inputs[1], output);
        if (!a || !b) return false;
        const auto add = [&](const auto& op) {
            to_.add(op, {source_as(*a, o.inputs[0]), source_as(*b, o.inputs[1])}, output,
                    {.inputs = {a->zero_point, b->zero_point}, .output = r.output_zero_point});
            return true;
        };
        if (o.what == code::mul)
            return a->is_unscaled() && b->is_unscaled() && file_.scalar(o, 2, element_type::int8, "shift") == 0 &&
                   add(op::tosa_mul{{}, r.scaling()});
        const std::optional<sum_scaling> scales = finder_.sum_of(*a, *b, r.scaling());
        return scales && (o.what == code::add ? add(op::tosa_add{{}, *scales}) : add(op::tosa_sub{{}, *scales}));
    }

    constexpr bool fuse_sum(const operation& last, const rescaling& r, int output) {
        shape axes;
        int summed = last.output;
        while (file_.producer(summed).what == code::reduce_sum && axes.size() < limits::rank) {
            axes.add(file_.attributes(file_.producer(summed)).template get<i32>(schema::first::field));
            summed = file_.producer(summed).inputs[0];
        }
        const std::optional<widened> w = axes.empty() ? std::nullopt : operand(summed, output);
        if (!w || !w->is_unscaled()) return false;
        to_.add(op::tosa_reduce_sum{{axes, true}, r.scaling()}, {source_as(*w, summed)}, output,
                {.inputs = {w->zero_point}, .output = r.output_zero_point});
        return true;
    }

    constexpr bool fuse_matmul(const operation& o, const rescaling& r, int output) {
        if (o.what != code::matmul || file_.type_of(o.inputs[0]) != file_.type_of(output) ||
            file_.type_of(o.output) != accumulator_of(file_.type_of(output)))
            return false;
        to_.add(op::tosa_matmul{{}, r.scaling()}, {o.inputs[0], o.inputs[1]}, output,
                {.inputs = {file_.zero_point(o, 2, o.inputs[0]), file_.zero_point(o, 3, o.inputs[1])},
                 .output = r.output_zero_point});
        return true;
    }

    /// An int16 TABLE gives 7 fraction bits. Rounding those away is what the NPU's interpolation does.
    constexpr bool fuse_table(const operation& o, const rescaling& r, int output) {
        constexpr int segments = 512;
        if (o.what != code::table || file_.type_of(o.inputs[0]) != element_type::int16 ||
            file_.type_of(output) != element_type::int16 || r.factors[0] != to_multiplier(1.0 / 128) ||
            !r.rounds_once || !file_.expect_constant(o, 1, segments + 1, "table"))
            return false;
        list<i64> pairs;
        for (int i = 0; i < segments; ++i) {
            const i64 base = file_.g.integer(file_.tensor(o.inputs[1]), i);
            pairs.add(base);
            pairs.add(file_.g.integer(file_.tensor(o.inputs[1]), i + 1) - base);
            if (!range_of(element_type::int16).contains(pairs.back())) return false;
        }
        to_.add(op::tosa_table{{}, file_.g.keep_table(pairs, 2)}, {o.inputs[0]}, output);
        return true;
    }

    block<Operators>& file_;
    node_builder<Operators>& to_;
    arithmetic_finder<Operators> finder_;
};

}  // namespace npuq::tosa

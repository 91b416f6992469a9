#pragma once

#include <npuq/ops/tosa/elementwise.hpp>
#include <npuq/ops/tosa/fused.hpp>
#include <npuq/readers/tosa/block.hpp>

#include <optional>

// TOSA computes in int32. It widens each 8- or 16-bit operand with a RESCALE, and narrows the result with another. This
// works out what such operators amount to, so that the reader can fuse them.
namespace npuq::tosa {

/// The parameters of a RESCALE.
struct rescaling {
    list<multiplier> factors{multiplier{}};  ///< one, or one for each index of the last axis
    int input_zero_point = 0, output_zero_point = 0;
    bool rounds_once = true;
    bool input_unsigned = false, output_unsigned = false;

    constexpr bool is_signed() const { return !input_unsigned && !output_unsigned; }
    constexpr bool is_plain() const { return is_signed() && factors.size() == 1; }
    constexpr op::tosa_scaling scaling() const { return {factors[0], rounds_once}; }
};

/// A tensor whose values are those of an 8- or 16-bit one, less a zero point, shifted up, and then rescaled.
struct widened {
    int source = 0, zero_point = 0;
    int up = 0;
    op::tosa_scaling then{};

    constexpr bool is_shifted_only() const { return then.factor == multiplier{}; }
    constexpr bool is_unscaled() const { return is_shifted_only() && up == 0; }

    /// The factor that gives it from the source shifted up by `headroom`, if that rounds alike and is at most a half.
    constexpr std::optional<op::tosa_scaling> after_shift(int headroom) const {
        constexpr int first_rounding = 31, longest_shift = 62;
        const bool once = then.rounds_once || then.factor.shift <= first_rounding;
        const multiplier m{then.factor.value, then.factor.shift + headroom - up};
        const bool in_range = (m.shift > first_rounding || m == to_multiplier(0.5)) && m.shift <= longest_shift;
        if (!in_range || (!once && up != headroom)) return {};
        return op::tosa_scaling{m, once};
    }
};

/// An operator as a scalar function. `second` is absent for a RESCALE, whose multipliers take that place.
struct scalar_step {
    op::tosa_elementwise function;
    int second = node::absent;
};

template <class Operators>
class arithmetic_finder {
  public:
    constexpr explicit arithmetic_finder(block<Operators>& file) : file_(file) {}

    constexpr rescaling rescaling_of(const operation& o) const {
        namespace field = schema::rescale;
        enum : int { data, multipliers, shifts, input_zero_point, output_zero_point };
        const table attributes = file_.attributes(o);
        const auto is_set = [&](int which) { return attributes.get<u8>(which) != 0; };
        const tensor_info &in = file_.tensor(o.inputs[data]), &values = file_.tensor(o.inputs[multipliers]),
                          &distances = file_.tensor(o.inputs[shifts]);
        const u32 mode = attributes.get<u32>(field::rounding_mode);
        const bool is_int48 = in.type == element_type::int64, is_long = is_set(field::scale32);
        rescaling r{.rounds_once = mode == schema::rounding_mode::single_round,
                    .input_unsigned = is_set(field::input_unsigned),
                    .output_unsigned = is_set(field::output_unsigned)};
        if (!r.rounds_once && (mode != schema::rounding_mode::double_round || !is_long))
            file_.fail(o, "its rounding must be SINGLE_ROUND, or DOUBLE_ROUND with 32-bit multipliers");
        if ((is_int48 && is_long) || values.type != (is_long ? element_type::int32 : element_type::int16) ||
            distances.type != element_type::int8 || !schema::integers.contains(file_.type_of(o.output)) ||
            (!r.is_signed() && (!is_quantized(in.type) || !is_quantized(file_.type_of(o.output)))))
            file_.fail(o, "TOSA does not allow the types of its operands");

        const auto zero_point = [&](int input, int of, bool is_unsigned) {
            const element_type type = file_.type_of(of);
            if (!is_unsigned) return file_.zero_point(o, input, of);
            return file_.scalar(o, input, type, "zero point") & (type == element_type::int8 ? 0xff : 0xffff);
        };
        r.input_zero_point = zero_point(input_zero_point, o.inputs[data], r.input_unsigned);
        r.output_zero_point = zero_point(output_zero_point, o.output, r.output_unsigned);

        const int count = is_set(field::per_channel) ? in.shape.from_end(1) : 1;
        if (!file_.expect_constant(o, multipliers, count, "multiplier") ||
            !file_.expect_constant(o, shifts, count, "shift") || !file_.sound())
            return r;
        const byte_view value_bytes = file_.g.bytes(values.data), shift_bytes = file_.g.bytes(distances.data);
        r.factors.resize(count);
        for (int i = 0; i < count; ++i) {
            const multiplier m{is_long ? value_bytes.element<i32>(i) : value_bytes.element<i16>(i),
                               shift_bytes.data[i]};
            if (m.value < 0 || m.shift < shortest_shift || m.shift > longest_shift)
                file_.fail(o, "a multiplier must not be negative, and its shift must be from 2 to 62, but one is ",
                           print(m));
            else r.factors[i] = is_int48 ? m : normalized(m, r.rounds_once);
        }
        return r;
    }

    /// The first operator before a tensor that is not a RESHAPE.
    constexpr const operation& behind_reshapes(int tensor) const {
        for (int i = 0; i < deepest && file_.producer(tensor).what == code::reshape; ++i)
            tensor = file_.producer(tensor).inputs[0];
        return file_.producer(tensor);
    }

    constexpr std::optional<widened> widened_at(int tensor, int depth = deepest) const {
        if (is_quantized(file_.type_of(tensor))) return widened{tensor};
        const operation& o = behind_reshapes(tensor);
        if (depth == 0 || (o.what != code::cast && o.what != code::logical_left_shift && o.what != code::rescale))
            return {};
        std::optional<widened> w = widened_at(o.inputs[0], depth - 1);
        if (!w || !w->is_shifted_only() || file_.type_of(o.output) != element_type::int32) return {};
        i64 up = 0;
        if (o.what == code::logical_left_shift) {
            up = scalar_at(o.inputs[1]).value_or(-1);
        } else if (o.what == code::rescale) {
            const rescaling r = rescaling_of(o);
            if (!r.is_plain()) return {};
            w->zero_point += r.input_zero_point;
            if (r.factors[0].value == multiplier{}.value && r.factors[0].shift <= multiplier{}.shift)
                up = multiplier{}.shift - r.factors[0].shift;
            else w->then = r.scaling();
        }
        // A difference from the zero point has one bit more than its type.
        if (up < 0 || w->up + up > 30 - 8 * bytes_of(file_.type_of(w->source))) return {};
        w->up += static_cast<int>(up);
        return w;
    }

    /// How the NPU would scale two operands of a sum: it only shifts one of them.
    constexpr std::optional<sum_scaling> sum_of(const widened& a, const widened& b, op::tosa_scaling result) const {
        const int headroom = sum_scaling::of(file_.type_of(a.source), 1, 1, 1).headroom;
        const std::optional<op::tosa_scaling> first = a.after_shift(headroom), second = b.after_shift(headroom);
        if (!first || !second || (first->factor != to_multiplier(0.5) && second->factor != to_multiplier(0.5)))
            return {};
        return sum_scaling{headroom,
                           first->factor,
                           second->factor,
                           result.factor,
                           first->factor == to_multiplier(0.5) ? second->rounds_once : first->rounds_once,
                           result.rounds_once};
    }

    constexpr std::optional<scalar_step> step_of(const operation& o) const {
        using enum op::tosa_elementwise::function;
        const auto unary = [&](op::tosa_elementwise::function what) {
            return scalar_step{{what, file_.type_of(o.inputs[0]), file_.type_of(o.output)}, o.inputs[0]};
        };
        const auto binary = [&](op::tosa_elementwise::function what) {
            if (file_.type_of(o.inputs[1]) != file_.type_of(o.inputs[0]))
                file_.fail(o, "its inputs must have one type");
            return scalar_step{unary(what).function, o.inputs[1]};
        };
        switch (o.what) {
        case code::add: return binary(add);
        case code::sub: return binary(sub);
        case code::maximum: return binary(maximum);
        case code::minimum: return binary(minimum);
        case code::bitwise_and: return binary(bit_and);
        case code::bitwise_or: return binary(bit_or);
        case code::bitwise_xor: return binary(bit_xor);
        case code::logical_left_shift: return binary(shift_left);
        case code::logical_right_shift: return binary(logical_shift_right);
        case code::arithmetic_right_shift:
            return binary(file_.attributes(o).template get<u8>(schema::first::field) != 0 ? rounding_shift_right
                                                                                          : shift_right);
        case code::abs: return unary(abs);
        case code::bitwise_not: return unary(bit_not);
        case code::clz: return unary(leading_zeros);
        case code::mul: {
            scalar_step step = binary(product);
            step.function.shift = file_.scalar(o, 2, element_type::int8, "shift") & 63;
            return step;
        }
        case code::negate: {
            scalar_step step = unary(negate);
            step.function.input_zero_point = file_.zero_point(o, 1, o.inputs[0]);
            step.function.output_zero_point = file_.zero_point(o, 2, o.output);
            return step;
        }
        case code::rescale: {
            const rescaling r = rescaling_of(o);
            return scalar_step{{rescale, file_.type_of(o.inputs[0]), file_.type_of(o.output), 0, r.input_zero_point,
                                r.output_zero_point, r.input_unsigned, r.output_unsigned, r.rounds_once}};
        }
        default: return {};
        }
    }

    /// The results of an operator for each value of one int8 tensor, from the lowest on, if it depends on nothing else
    /// but single constants. `source` becomes that tensor.
    constexpr list<i64> tabulate(const operation& o, int& source, int depth = deepest) const {
        const std::optional<scalar_step> step = depth > 0 ? step_of(o) : std::nullopt;
        if (!step || !file_.sound()) return {};
        list<i64> results = values_at(o.inputs[0], source, depth), seconds;
        if (results.empty()) return {};
        if (step->second != node::absent) seconds = values_at(step->second, source, depth);
        else if (const rescaling r = rescaling_of(o); r.factors.size() == 1)
            seconds.resize(results.size(), op::tosa_elementwise::packed(r.factors[0]));
        if (seconds.empty()) return {};
        for (int i = 0; i < results.size(); ++i)
            results[i] = step->function.apply(results[i], [&](int /*entry*/) { return seconds[i]; });
        return results;
    }

  private:
    /// Of the operators in a row that one pattern may have. It also ends the search in a file that has a cycle.
    static constexpr int deepest = 4;
    static constexpr int shortest_shift = 2, longest_shift = 62;

    /// The same factor with its top bit in place, as kernels expect it. That must not move a second rounding.
    static constexpr multiplier normalized(multiplier m, bool rounds_once) {
        constexpr int first_rounding = 31;
        if (m.value == 0) return to_multiplier(0);
        const int room = (rounds_once ? longest_shift : first_rounding) - m.shift;
        const int up = clamp(first_rounding - bits_in(static_cast<u64>(m.value)), 0, max(room, 0));
        return {m.value << up, m.shift + up};
    }

    constexpr std::optional<i64> scalar_at(int tensor) const {
        const tensor_info& t = file_.tensor(tensor);
        if (!t.is_constant || t.elements() != 1) return {};
        return file_.g.integer(t, 0);
    }

    constexpr list<i64> values_at(int tensor, int& source, int depth) const {
        constexpr int entries = 256;
        if (const std::optional<i64> value = scalar_at(tensor)) return list<i64>(entries, *value);
        if (file_.type_of(tensor) != element_type::int8) return tabulate(file_.producer(tensor), source, depth - 1);
        if (source != node::absent && source != tensor) return {};
        source = tensor;
        list<i64> values(entries);
        for (int i = 0; i < entries; ++i) values[i] = i - entries / 2;
        return values;
    }

    block<Operators>& file_;
};

}  // namespace npuq::tosa

#pragma once

#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/gates.hpp>
#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/rearranging.hpp>
#include <npuq/backends/cpu/requantize.hpp>
#include <npuq/ops/conversion.hpp>
#include <npuq/ops/logic.hpp>

#include <limits>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Applies a function to each row of adjacent elements. The function has a `name`, the `types` of its variants, and
/// `prepare(table)`, which gives a function of an output row, an input row and their length.
/// Operands: output, input, table.
template <named Function>
struct rowwise {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = Function::types::variants;

    row_loops rows;
    Function function;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        auto* const out = memory.get<storage_of<Function::types::output(Variant)>>(0);
        const auto* const in = memory.get<const storage_of<Function::types::input(Variant)>>(1);
        if constexpr (requires { Function::maps_bytes; })
            if (!rows.striped &&
                move_short_rows<Isa>(rows.loops, 1, out, in, typename Isa::byte_table{memory.get<u8>(2)}))
                return;
        auto apply = function.template prepare<Isa>(memory.pointers[2]);
        rows.for_each(memory.rows, [&](nest::offsets at) { apply(out + at.output, in + at.first, rows.length()); });
    }
};

template <named Function>
constexpr void add_rowwise(const lowering& to, const Function& function, const operand& in, const operand& out,
                           int variant = 0, address table = {}) {
    row_loops rows = row_loops::of(out, in, in, to.stripes);
    if (!rows.moves(1)) rows.loops.add_loop();
    overwriting overwrites{.lead = out.shape.elements() * (bytes_of(out.type) - bytes_of(in.type))};
    // Only bytes may alias another type.
    if (in.dense() && out.dense() && in.shape.elements() == out.shape.elements() &&
        (in.type == out.type || bytes_of(in.type) == 1))
        overwrites.inputs = {1};
    to.add_step(rowwise<Function>{rows, function}, {out.at, in.at, table.exists() ? table : out.at}, variant,
                overwrites);
    if (rows.striped) to.allow_stripes(rows.rows(), 0, {out, in});
}

/// A function with one input and output type.
template <element_type Type>
struct within {
    static constexpr int variants = 1;
    static constexpr element_type input(int /*variant*/) { return Type; }
    static constexpr element_type output(int /*variant*/) { return Type; }
};

/// A function between any two of the first `Types` element types.
template <int Types>
struct between {
    static constexpr int variants = Types * Types;
    static constexpr int variant(element_type from, element_type into) {
        return variant_for(from) * Types + variant_for(into);
    }
    static constexpr element_type input(int variant) { return type_of_variant(variant / Types); }
    static constexpr element_type output(int variant) { return type_of_variant(variant % Types); }
};

/// The table is in the order of the bytes as unsigned numbers.
struct byte_lookup {
    using types = within<element_type::uint8>;
    static constexpr std::string_view name = "byte_lookup";
    static constexpr bool maps_bytes = true;

    flag long_rows{};

    template <simd::instruction_set Isa>
    auto prepare(const std::byte* table) const {
        const auto* entries = reinterpret_cast<const u8*>(table);
        return [this, entries, find = typename Isa::byte_table{entries}](u8* out, const u8* in, int count) {
            if (long_rows)
                for_each_vector<Isa, u8, 2>(
                    count, [&](int i, int n) { Isa::store_raw(out + i, find(Isa::load_raw(in + i, n)), n); });
            else
#pragma GCC unroll 4
                for (int i = 0; i < count; ++i) out[i] = entries[in[i]];
        };
    }
};

/// An interpolated table, or else the sigmoid's.
struct int16_lookup {
    using types = within<element_type::int16>;
    static constexpr std::string_view name = "int16_lookup";

    flag squashes{};
    integer::sigmoid_or_tanh form{};

    template <simd::instruction_set Isa>
    auto prepare(const std::byte* table) const {
        return [this, pairs = reinterpret_cast<const i32*>(table)](i16* out, const i16* in, int total) {
            for_each_vector<Isa>(total, [&](int /*first*/, int count) {
                const words<Isa> x = load_next<Isa>(in, count, count);
                store_next<Isa>(
                    out,
                    squashes ? squash_words<Isa>(pairs, form.tanh, argument<Isa>(x)) : interpolate_words<Isa>(pairs, x),
                    count);
            });
        };
    }

  private:
    /// A factor of more than 15 bits has no shift, so an input whose product would overflow is far beyond the table.
    template <simd::instruction_set Isa>
    words<Isa> argument(words<Isa> x) const {
        const auto [value, shift] = form.factor;
        if (value >= 1 << 15) x = greater(lesser(x, splat<Isa>((1 << 30) / value)), splat<Isa>(-(1 << 30) / value));
        return shift == 0 ? times<Isa>(x, value) : plus<Isa>(times<Isa>(x, value), 1 << (shift - 1)) >> shift;
    }
};

struct requantizer {
    using types = between<quantized_variants>;
    static constexpr std::string_view name = "requantize";

    integer::rescale line;
    int input_zero_point = 0;
    output_range output;

    template <simd::instruction_set Isa>
    auto prepare(const std::byte* /*table*/) const {
        return [this](auto* out, const auto* in, int count) {
            for_each_vector<Isa, i32, 2>(count, [&](int i, int n) {
                const words<Isa> x = plus<Isa>(Isa::load(in + i, n), -input_zero_point),
                                 above = scaled<Isa>(x, line.positive);
                Isa::store(out + i,
                           line.positive == line.negative ? above
                           : x < 0                        ? scaled<Isa>(x, line.negative)
                                                          : above,
                           n);
            });
        };
    }

  private:
    template <simd::instruction_set Isa>
    words<Isa> scaled(words<Isa> x, multiplier m) const {
        return output.finish(x, rescaler<Isa>{m});
    }
};

/// The first variants go from each quantized type to int32, the next ones back, and the last stays in int32.
struct wide_requantizer {
    struct types {
        static constexpr int variants = 2 * quantized_variants + 1;
        static constexpr int variant(element_type from, element_type into) {
            return from != element_type::int32 ? variant_for(from) : quantized_variants + variant_for(into);
        }
        static constexpr element_type input(int variant) {
            return variant < quantized_variants ? type_of_variant(variant) : element_type::int32;
        }
        static constexpr element_type output(int variant) {
            return variant < quantized_variants ? element_type::int32 : type_of_variant(variant - quantized_variants);
        }
    };
    static constexpr std::string_view name = "requantize_int32";

    multiplier factor;
    int input_zero_point = 0;
    output_range output;

    template <simd::instruction_set Isa>
    auto prepare(const std::byte* /*table*/) const {
        return [this]<class Out>(Out* out, const auto* in, int count) {
            for (int i = 0; i < count; ++i)
                out[i] = static_cast<Out>(output.finish(i64{in[i]} - input_zero_point, factor));
        };
    }
};

struct float_function {
    using types = within<element_type::float32>;
    static constexpr std::string_view name = "float_function";

    npuq::function function;

    template <simd::instruction_set Isa>
    auto prepare(const std::byte* /*table*/) const {
        return [this](float* out, const float* in, int count) {
            for_each_vector<Isa>(count, [&](int i, int n) {
                store_packed<Isa>(out + i, apply<Isa>(load_packed<Isa>(in + i, n), n), n);
            });
        };
    }

  private:
    /// The curves that networks have between their layers take whole vectors. The others go lane by lane.
    template <simd::instruction_set Isa>
    floats<Isa> apply(floats<Isa> x, int count) const {
        const floats<Isa> zero{};
        switch (function.kind) {
        case curve::relu: return at_least<Isa>(x, zero);
        case curve::relu_n1_to_1: return clamped<Isa>(x, -1, 1);
        case curve::relu6: return clamped<Isa>(x, 0, 6);
        case curve::relu_0_to_1: return clamped<Isa>(x, 0, 1);
        case curve::leaky_relu: return if_greater<Isa>(x, zero, x, x * function.alpha);
        case curve::abs: return if_greater<Isa>(zero, x, -x, x);
        case curve::neg: return -x;
        case curve::square: return x * x;
        case curve::hard_swish: return x * clamped<Isa>(x + 3, 0, 6) * (1.0F / 6);
        case curve::logistic: return sigmoid_of<Isa>(x);
        case curve::tanh: return tanh_of<Isa>(x);
        case curve::exp: return exp_of<Isa>(x);
        case curve::elu: return if_greater<Isa>(zero, x, exp_less_one<Isa>(x), x);
        default:
            for (int lane = 0; lane < count; ++lane) x[lane] = function(x[lane]);
            return x;
        }
    }
};

struct caster {
    using types = between<all_variants>;
    static constexpr std::string_view name = "cast";

    flag to_bool{};
    flag from_unsigned{}, to_unsigned{};  ///< that side is uint32 or uint64, and the variant has its carrier

    static constexpr caster of(const call& c) {
        const element_type from = c.input().type, into = c.output().type;
        return {into == element_type::boolean, is_wide_unsigned(from), is_wide_unsigned(into)};
    }

    static constexpr int variant_of(const call& c) {
        return types::variant(carrier_of(c.input().type), carrier_of(c.output().type));
    }

    template <simd::instruction_set Isa>
    auto prepare(const std::byte* /*table*/) const {
        return [this]<class Out, class In>(Out* out, const In* in, int count) {
            for (int i = 0; i < count; ++i) out[i] = to_bool ? in[i] != 0 : cast<Out>(in[i]);
        };
    }

  private:
    template <number Out, number In>
    Out cast(In value) const {
        if constexpr (std::integral<In>) {
            return from_unsigned ? static_cast<Out>(static_cast<std::make_unsigned_t<In>>(value))
                                 : static_cast<Out>(value);
        } else if constexpr (std::integral<Out>) {
            return to_unsigned ? static_cast<Out>(saturated<std::make_unsigned_t<Out>>(value)) : saturated<Out>(value);
        } else {
            return value;
        }
    }

    template <std::integral Out>
    static Out saturated(float value) {
        using limits = std::numeric_limits<Out>;
        // The greatest double that Out can hold lacks the bits beyond a double's 53.
        constexpr auto highest = static_cast<double>(limits::max() - (u64{limits::max()} >> 53));
        return is_nan(value) ? 0 : static_cast<Out>(clamp(double{value}, limits::min(), highest));
    }
};

NPUQ_INLINE_END

/// A LUT of int8 values, from the lowest on, in the order of their bytes.
struct signed_lut {
    static constexpr std::string_view name = "signed_lut";

    static constexpr void encode(const plan::sources& from, plan::bit_string& out) {
        plan::verbatim{.first = 128, .count = 128}.encode(from, out);
        plan::verbatim{.first = 0, .count = 128}.encode(from, out);
    }
};

constexpr void lower(const integer::lookup& op, const call& /*c*/, const lowering& to) {
    const operand &in = to.input(), &out = to.output();
    if (in.type == element_type::int16)
        return add_rowwise(to, int16_lookup{}, in, out, 0, to.plan.constant(op.entries.as_blob()));
    to.plan.begin_constant({op.entries.as_blob()});
    if (in.type == element_type::int8) to.plan.add_chunk(signed_lut{});
    else to.plan.add_chunk(plan::verbatim{.count = op.entries.bytes});
    add_rowwise(to, byte_lookup{row_loops::of(out, in, in).length() > 4}, in, out, 0, to.plan.end_constant());
}

constexpr void lower(const op::logical_not& /*op*/, const call& c, const lowering& to) {
    const list<int> entries = byte_table(element_type::uint8, [](int x) { return x == 0 ? 1 : 0; });
    lower(integer::lookup{to.plan.g.keep_table(entries, 1)}, c, to);
}

constexpr void lower(const integer::rescale& op, const call& c, const lowering& to) {
    constexpr int worth_a_lut = 512;  // elements
    const operand &in = to.input(), &out = to.output();
    if (bytes_of(in.type) == 1 && bytes_of(out.type) == 1 && out.shape.elements() >= worth_a_lut) {
        const list<int> entries =
            byte_table(in.type, [&](int q) { return op.apply(q - in.zero_point, out.zero_point); });
        return lower(integer::lookup{to.plan.g.keep_table(entries, 1)}, c, to);
    }
    add_rowwise(to,
                requantizer{op, in.zero_point,
                            output_range::of(out.type, out.zero_point, op.range).rounding_once(op.rounds_once)},
                in, out, requantizer::types::variant(in.type, out.type));
}

constexpr void lower(const integer::wide_rescale& op, const call& /*c*/, const lowering& to) {
    const operand &in = to.input(), &out = to.output();
    add_rowwise(to,
                wide_requantizer{op.factor, in.zero_point,
                                 output_range::of(out.type, out.zero_point).rounding_once(op.rounds_once)},
                in, out, wide_requantizer::types::variant(in.type, out.type));
}

constexpr void lower(const integer::sigmoid_or_tanh& op, const call& /*c*/, const lowering& to) {
    add_rowwise(to, int16_lookup{true, op}, to.input(), to.output(), 0, to.plan.constant(sigmoid_pairs(!op.tanh)));
}

/// On floats.
template <curve Kind>
constexpr void lower(const op::unary<Kind>& op, const call& /*c*/, const lowering& to) {
    add_rowwise(to, float_function{op.as_function()}, to.input(), to.output());
}

constexpr void lower(const op::cast& /*op*/, const call& c, const lowering& to) {
    add_rowwise(to, caster::of(c), to.input(), to.output(), caster::variant_of(c));
}

}  // namespace npuq::kernels

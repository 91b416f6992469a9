#pragma once

#include <npuq/cpu/lowering.hpp>
#include <npuq/cpu/requantize.hpp>
#include <npuq/ops/conversion.hpp>

#include <limits>

namespace npuq::kernels {

/// Applies a function to each row of adjacent elements. The function has a `name`, the `types` of its
/// variants, and `row(out, in, count, table)`. Operands: output, input, table.
template <named Function>
struct rowwise {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = Function::types::variants;

    nest loops;
    Function function;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const int inner = loops.extents.rank() - 1;
        loops.for_each_outer(inner, [&](nest::offsets at) {
            function.template row<Isa>(memory.get<storage_of<Function::types::output(Variant)>>(0) + at.output,
                                       memory.get<const storage_of<Function::types::input(Variant)>>(1) + at.first,
                                       loops.extents[inner], memory.pointers[2]);
        });
    }
};

template <named Function>
constexpr void add_rowwise(const lowering& to, const Function& function, const operand& in, const operand& out,
                           int variant = 0, place table = {}) {
    nest loops = rows_of(out, in, in);
    if (loops.strides[1].back() == 0) loops.add_loop();
    plan::overwriting overwrites{.lead = out.shape.elements() * (bytes_of(out.type) - bytes_of(in.type))};
    // Only bytes may alias another type.
    if (in.dense() && out.dense() && in.shape.elements() == out.shape.elements() &&
        (in.type == out.type || bytes_of(in.type) == 1))
        overwrites.inputs = {1};
    to.plan.add_step(rowwise<Function>{loops, function}, {out.at, in.at, table.exists() ? table : out.at}, variant,
                     overwrites);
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

/// The table starts at the lowest value of the type, so int8 flips its sign bit.
struct byte_lookup {
    using types = within<element_type::uint8>;
    static constexpr std::string_view name = "byte_lookup";

    int flip = 0;

    template <simd::instruction_set Isa>
    void row(u8* out, const u8* in, int count, const std::byte* table) const {
        const auto* entries = reinterpret_cast<const u8*>(table);
        int i = 0;
        if constexpr (requires { Isa::look_up(out, in, count, entries, flip); })
            i = Isa::look_up(out, in, count, entries, flip);
#pragma GCC unroll 4
        for (; i < count; ++i) out[i] = entries[in[i] ^ flip];
    }
};

/// An interpolated table, or else the sigmoid's.
struct int16_lookup {
    using types = within<element_type::int16>;
    static constexpr std::string_view name = "int16_lookup";

    flag squashes{};
    squashing form{};

    template <simd::instruction_set Isa>
    void row(i16* out, const i16* in, int count, const std::byte* table) const {
        for (int i = 0; i < count; ++i)
            out[i] =
                static_cast<i16>(squashes ? squash(reinterpret_cast<const u16*>(table), form.tanh, form.argument(in[i]))
                                          : interpolate(reinterpret_cast<const i16*>(table), in[i]));
    }
};

struct requantizer {
    using types = between<quantized_variants>;
    static constexpr std::string_view name = "requantize";

    slopes line;
    int input_zero_point = 0, output_zero_point = 0;

    template <simd::instruction_set Isa, class Out, class In>
    void row(Out* out, const In* in, int count, const std::byte* /*table*/) const {
        if (line.rounds_once || line.positive != line.negative) {
            for (int i = 0; i < count; ++i)
                out[i] = static_cast<Out>(line.apply(in[i] - input_zero_point, output_zero_point));
            return;
        }
        const rescaler<Isa> scale{line.positive};
        const output_range range{output_zero_point, line.range};
        for_each_vector<Isa>(count, [&](int i, int n) {
            Isa::store(out + i, range.finish(Isa::load(in + i, n) - input_zero_point, scale), n);
        });
    }
};

struct float_function {
    using types = within<element_type::float32>;
    static constexpr std::string_view name = "float_function";

    npuq::function function;

    template <simd::instruction_set Isa>
    void row(float* out, const float* in, int count, const std::byte* /*table*/) const {
        for (int i = 0; i < count; ++i) out[i] = function(in[i]);
    }
};

struct caster {
    using types = between<all_variants>;
    static constexpr std::string_view name = "cast";

    flag to_bool{};

    template <simd::instruction_set Isa, class Out, class In>
    void row(Out* out, const In* in, int count, const std::byte* /*table*/) const {
        for (int i = 0; i < count; ++i) {
            if constexpr (std::same_as<In, float> && !std::same_as<Out, float>)
                out[i] = to_bool
                             ? in[i] != 0
                             : static_cast<Out>(static_cast<i64>(
                                   is_nan(in[i]) ? 0
                                                 : clamp(double{in[i]}, std::numeric_limits<Out>::min(),
                                                         least(double{0x1p63 - 1024},
                                                               static_cast<double>(std::numeric_limits<Out>::max())))));
            else out[i] = to_bool ? in[i] != 0 : static_cast<Out>(in[i]);
        }
    }
};

/// Between float32 and a quantized type, with a scaling for each index of the middle axis of [outer, count, inner].
/// Operands: output, input, scalings.
template <bool Quantizes>
struct float_conversion {
    static constexpr std::string_view name = Quantizes ? "quantize" : "dequantize";
    static constexpr int variants = quantized_variants;

    int outer = 1, count = 1, inner = 1;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        auto* reals = memory.get<float>(Quantizes ? 1 : 0);
        T* integers = memory.get<T>(Quantizes ? 0 : 1);
        const float* scales = memory.get<float>(2);
        const i32* zeros = memory.get<i32>(2) + count;
        const auto convert = [&](int at, int n, words<Isa> scale, words<Isa> zero) {
            using floats = typename Isa::floats;
            auto* raw = reinterpret_cast<i32*>(reals + at);
            if constexpr (Quantizes)
                Isa::store(integers + at,
                           quantize<Isa, T>(reinterpret_cast<floats>(Isa::load(raw, n)),
                                            reinterpret_cast<floats>(scale), zero),
                           n);
            else
                Isa::store(
                    raw,
                    reinterpret_cast<words<Isa>>(__builtin_convertvector(Isa::load(integers + at, n) - zero, floats) *
                                                 reinterpret_cast<floats>(scale)),
                    n);
        };
        for (int slab = 0; slab < outer; ++slab) {
            if (inner == 1) {
                for_each_vector<Isa>(count, [&](int i, int n) {
                    convert(slab * count + i, n, Isa::load(reinterpret_cast<const i32*>(scales) + i, n),
                            Isa::load(zeros + i, n));
                });
                continue;
            }
            for (int index = 0; index < count; ++index) {
                const words<Isa> scale = splat<Isa>(std::bit_cast<i32>(scales[index])), zero = splat<Isa>(zeros[index]);
                for_each_vector<Isa>(
                    inner, [&](int i, int n) { convert((slab * count + index) * inner + i, n, scale, zero); });
            }
        }
    }

  private:
    /// scaling::quantize for a vector. Adding the float just below a half, and then truncating, rounds halves away.
    template <simd::instruction_set Isa, class T>
    static words<Isa> quantize(typename Isa::floats real, typename Isa::floats scale, words<Isa> zero) {
        using floats = typename Isa::floats;
        const auto bits = reinterpret_cast<words<Isa>>(real / scale);
        const words<Isa> size = bits & 0x7fffffff,
                         bounded =
                             size > 0x7f800000 ? words<Isa>{} : lesser<Isa>(size, splat<Isa>(std::bit_cast<i32>(1e6F)));
        const auto whole = __builtin_convertvector(reinterpret_cast<floats>(bounded) + 0.49999997F, words<Isa>);
        return lesser<Isa>(greater<Isa>((bits < 0 ? -whole : whole) + zero, splat<Isa>(std::numeric_limits<T>::min())),
                           splat<Isa>(std::numeric_limits<T>::max()));
    }
};

/// For 8-bit values a table of 256; for 16-bit values, of bases and slopes.
constexpr void look_up(const lowering& to, const list<int>& table, const operand& in, const operand& out) {
    const place entries = to.plan.constant(table, bytes_of(out.type));
    if (in.type == element_type::int16) add_rowwise(to, int16_lookup{}, in, out, 0, entries);
    else add_rowwise(to, byte_lookup{in.type == element_type::int8 ? 0x80 : 0}, in, out, 0, entries);
}

constexpr void apply(const lowering& to, const slopes& line, const operand& in, const operand& out) {
    add_rowwise(to, requantizer{line, in.zero_point, out.zero_point}, in, out,
                requantizer::types::variant(in.type, out.type));
}

constexpr void apply(const lowering& to, const squashing& form, const operand& in, const operand& out) {
    add_rowwise(to, int16_lookup{true, form}, in, out, 0, to.plan.constant(sigmoid_table(), 2));
}

constexpr void apply(const lowering& to, const function& on_floats, const operand& in, const operand& out) {
    add_rowwise(to, float_function{on_floats}, in, out);
}

template <bool Quantizes>
constexpr void convert_floats(const tensor_info& quantized, const lowering& to) {
    const quantization& q = quantized.quant;
    list<i32> table(2 * q.count);
    for (int i = 0; i < q.count; ++i) table[i] = std::bit_cast<i32>(q[i].scale), table[q.count + i] = q[i].zero_point;
    const int outer = q.per_axis() ? quantized.shape.product(0, q.axis) : 1;
    to.plan.add_step(float_conversion<Quantizes>{outer, q.count, quantized.elements() / outer / q.count},
                     {to.output().at, to.input().at, to.plan.constant(table)}, variant_for(quantized.type),
                     {0, {1}, Quantizes ? 0 : 4 * quantized.elements() - quantized.bytes()});
}

constexpr void lower(const op::quantize& /*op*/, const call& c, const lowering& to) {
    if (c.input().type == element_type::float32) convert_floats<true>(c.output(), to);
    else apply(to, op::quantize::as_slopes(c), to.input(), to.output());
}

constexpr void lower(const op::dequantize& /*op*/, const call& c, const lowering& to) {
    convert_floats<false>(c.input(), to);
}

constexpr void lower(const op::cast& /*op*/, const call& c, const lowering& to) {
    add_rowwise(to, caster{c.output().type == element_type::boolean}, to.input(), to.output(),
                caster::types::variant(c.input().type, c.output().type));
}

}  // namespace npuq::kernels

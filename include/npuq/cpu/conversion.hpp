#pragma once

#include <npuq/cpu/unary.hpp>

#include <numeric>

// QUANTIZE and DEQUANTIZE, with one scaling or one for each index along an axis.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Converts [outer, count, inner] with some 32-bit `Function::parameters` for each index of the middle axis.
/// Operands: output, input, the columns of parameters.
template <named Function>
struct along_axis {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = Function::types::variants;

    int total = 1, count = 1, inner = 1;
    flag plain{};  ///< every scale is far from the ends of float's range

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        auto* const out = memory.get<storage_of<Function::types::output(Variant)>>(0);
        const auto* const in = memory.get<const storage_of<Function::types::input(Variant)>>(1);
        const i32* const table = memory.get<i32>(2);
        const auto by_element = [&](int start, int length) {
            for_each_vector<Isa>(length, [&](int i, int n) {
                Function::template prepare<Isa>([&](int column) {
                    return Isa::load_raw(table + column * count + i, 4 * n);
                }, plain)(out + start + i, in + start + i, n);
            });
        };
        if (inner == 1) {
            for (int start = 0; start + count <= total; start += count) by_element(start, count);
            return by_element(total / count * count, total % count);
        }
        for (int start = 0, index = 0; start < total; start += inner, index = index + 1 == count ? 0 : index + 1) {
            auto convert = Function::template prepare<Isa>(
                [&](int column) { return splat<Isa>(table[column * count + index]); }, plain);
            for_each_vector<Isa, i32, 4>(inner, [&](int i, int n) { convert(out + start + i, in + start + i, n); });
        }
    }
};

/// Between float32 and the quantized types.
template <bool FromFloats>
struct with_floats {
    static constexpr int variants = quantized_variants;
    static constexpr element_type input(int variant) {
        return FromFloats ? element_type::float32 : type_of_variant(variant);
    }
    static constexpr element_type output(int variant) {
        return FromFloats ? type_of_variant(variant) : element_type::float32;
    }
};

/// scaling::quantize for a vector.
///
/// Dividing is slow, so 8-bit results come from a product with the reciprocal. Adding 1536 leaves it with 13 fraction
/// bits, of which the last can be wrong. Only a vector that has a lane so near a half is divided.
struct quantizer {
    using types = with_floats<true>;
    static constexpr std::string_view name = "quantize";

    static constexpr small_list<i32, 4> parameters(scaling /*from*/, scaling to) {
        return {std::bit_cast<i32>(to.scale), to.zero_point, std::bit_cast<i32>(real::to_float(1.0 / to.scale)),
                std::bit_cast<i32>(middle) + to.zero_point * one + one / 2 + 1};
    }

    template <simd::instruction_set Isa>
    static auto prepare(auto column, bool multiplies) {
        return [multiplies, column, reciprocal = as<float>(column(2)), offset = as<float>(column(3))]<class T>(
                   T* out, const float* in, int count) {
            const floats<Isa> real = load_packed<Isa>(in, count);
            if (sizeof(T) == 1 && multiplies) {
                const floats<Isa> moved = real * reciprocal + offset;
                const words<Isa> fixed = as<i32>(moved),
                                 usable = (fixed & 0x7fffffff) > 0x7f800000 ? words<Isa>{} : splat<Isa>(one - 4);
                if (!Isa::lacks(fixed, usable)) [[likely]]
                    return Isa::store(out, (fixed >> 13) - (std::bit_cast<i32>(middle) >> 13), count);
            }
            Isa::store(out, rounded<Isa>(as<i32>(real / as<float>(column(0)))) + column(1), count);
        };
    }

  private:
    static constexpr float middle = 1536;
    static constexpr int one = 1 << 13;

    /// Adding the float just below a half, and then truncating, rounds halves away. Not-a-number becomes 0.
    template <simd::instruction_set Isa>
    static words<Isa> rounded(words<Isa> bits) {
        const words<Isa> size = bits & 0x7fffffff, bounded = size > 0x7f800000
                                                                 ? words<Isa>{}
                                                                 : lesser(size, splat<Isa>(std::bit_cast<i32>(1e6F)));
        const auto whole = __builtin_convertvector(as<float>(bounded) + 0.49999997F, words<Isa>);
        return bits < 0 ? -whole : whole;
    }
};

struct dequantizer {
    using types = with_floats<false>;
    static constexpr std::string_view name = "dequantize";

    static constexpr small_list<i32, 4> parameters(scaling from, scaling /*to*/) {
        return {std::bit_cast<i32>(from.scale), from.zero_point};
    }

    template <simd::instruction_set Isa>
    static auto prepare(auto column, bool /*plain*/) {
        return [scale = as<float>(column(0)), zero = column(1)](float* out, const auto* in, int count) {
            store_packed<Isa>(out, __builtin_convertvector(Isa::load(in, count) - zero, floats<Isa>) * scale, count);
        };
    }
};

struct axis_requantizer {
    using types = between<quantized_variants>;
    static constexpr std::string_view name = "requantize_along_axis";

    static constexpr small_list<i32, 4> parameters(scaling from, scaling to) {
        const multiplier m = to_multiplier(double{from.scale} / to.scale);

        return {m.value, m.shift - 31, from.zero_point, to.zero_point};
    }

    template <simd::instruction_set Isa>
    static auto prepare(auto column, bool /*plain*/) {
        return [by = rescaler<Isa>{column(0), column(1), factors::any}, from = column(2), to = column(3)](
                   auto* out, const auto* in, int count) {
            Isa::store(out, by.scale(Isa::load(in, count) - from) + to, count);
        };
    }
};

NPUQ_INLINE_END

/// Rows that would leave vectors mostly empty get their parameters element by element, repeated to fill whole ones.
template <named Function>
constexpr void convert_along_axis(const call& c, const lowering& to, int variant) {
    const tensor_info &in = c.input(), &out = c.output();
    const quantization& axis = in.quant.per_axis() ? in.quant : out.quant;
    const int total = in.elements(), lanes = to.unit.lanes, indices = greatest(axis.count, 1);
    const int inner = axis.per_axis() ? in.shape.product(axis.axis + 1, in.shape.rank()) : total,
              period = indices * inner;
    const bool spreads = axis.per_axis() && inner < 2 * lanes && (inner % lanes != 0) && period <= 2048;
    const int count = !spreads ? indices : period < 8 * lanes ? least(std::lcm(period, lanes), total) : period;
    const int columns = Function::parameters({1}, {1}).size();
    list<i32> table(columns * count);
    bool plain = true;
    for (int i = 0; i < count; ++i) {
        const int index = spreads ? i / inner % indices : i;
        plain = plain && out.quant[index].scale > 1e-30F && out.quant[index].scale < 1e30F;
        const small_list<i32, 4> values = Function::parameters(in.quant[index], out.quant[index]);
        for (int column = 0; column < columns; ++column) table[column * count + i] = values[column];
    }
    plan::overwriting overwrites{0, {}, greatest(out.bytes() - in.bytes(), 0)};
    if (in.type == element_type::float32 || out.type == element_type::float32) overwrites.inputs = {1};
    to.plan.add_step(along_axis<Function>{total, count, spreads ? 1 : inner, plain},
                     {to.output().at, to.input().at, to.plan.constant(table)}, variant, overwrites);
}

constexpr void lower(const op::quantize& /*op*/, const call& c, const lowering& to) {
    const tensor_info &in = c.input(), &out = c.output();
    if (in.type == element_type::float32) convert_along_axis<quantizer>(c, to, variant_for(out.type));
    else if (in.quant.per_axis() || out.quant.per_axis())
        convert_along_axis<axis_requantizer>(c, to, axis_requantizer::types::variant(in.type, out.type));
    else apply(to, op::quantize::as_slopes(c), to.input(), to.output());
}

constexpr void lower(const op::dequantize& /*op*/, const call& c, const lowering& to) {
    convert_along_axis<dequantizer>(c, to, variant_for(c.input().type));
}

}  // namespace npuq::kernels

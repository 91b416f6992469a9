#pragma once

#include <npuq/backends/cpu/unary.hpp>
#include <npuq/quant/straight_line.hpp>

#include <numeric>

// QUANTIZE and DEQUANTIZE, with one scaling or one for each index along an axis.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

using columns = small_list<i32, 5>;

/// Whether a scale is far from the ends of float's range, so that its reciprocal is accurate.
constexpr bool is_plain_scale(float scale) { return scale > 1e-30F && scale < 1e30F; }

/// Converts [outer, count, inner] with some 32-bit `Function::parameters` for each index of the middle axis.
/// Operands: output, input, the columns of parameters.
template <named Function>
struct along_axis {
    static constexpr std::string_view name = Function::name;
    static constexpr int variants = Function::types::variants;

    int total = 1, count = 1, inner = 1;
    flag plain{};  ///< `is_plain_scale` holds for every scale of the output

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
            const auto repeated = [&](int column) { return splat<Isa>(table[column * count + index]); };
            auto convert = Function::template prepare<Isa>(repeated, plain);
            if constexpr (requires { Function::template prepare_four<Isa>(repeated, out); }) {
                auto convert_four = Function::template prepare_four<Isa>(repeated, out);
                for_each_vector<Isa, u8>(inner, [&](int first, int length) {
                    const int at = start + first;
                    if (plain && length == Isa::description.bytes() && convert_four(at, in + at)) [[likely]]
                        return;
                    for_each_vector<Isa>(length, [&](int i, int n) { convert(out + at + i, in + at + i, n); });
                });
            } else {
                for_each_vector<Isa, i32, 4>(inner, [&](int i, int n) { convert(out + start + i, in + start + i, n); });
            }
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

    static constexpr columns parameters(const call& /*c*/, scaling /*from*/, scaling to) {
        return {bits_as<i32>(to.scale), to.zero_point, bits_as<i32>(real::to_float(1.0 / to.scale)),
                bits_as<i32>(middle) + to.zero_point * one + one / 2 + 1};
    }

    template <simd::instruction_set Isa>
    static auto prepare(auto column, bool multiplies) {
        return [multiplies, column, reciprocal = as<float>(column(2)), offset = as<float>(column(3))]<class T>(
                   T* out, const float* in, int count) {
            const floats<Isa> real = load_packed<Isa>(in, count);
            if (sizeof(T) == 1 && multiplies) {
                // Not-a-number becomes a whole number, and so is divided.
                const floats<Isa> sum = real * reciprocal + offset, limit = repeated<Isa>(65536);
                const words<Isa> fixed = as<i32>(if_greater<Isa>(limit, sum, sum, limit));
                if (!Isa::lacks(fixed, splat<Isa>(one - 4))) [[likely]]
                    return Isa::store(out, plus<Isa>(fixed >> 13, -(bits_as<i32>(middle) >> 13)), count);
            }
            Isa::store(out, rounded<Isa>(as<i32>(quotient(real, as<float>(column(0))))) + column(1), count);
        };
    }

    /// Gives a function that quantizes four vectors to `out[at]` with one test for all, or returns false if a lane is
    /// near a half. Its results have 16 fraction bits, and err by less than `margin` in the last of them.
    template <simd::narrows_four Isa, std::integral T>
        requires(sizeof(T) == 1)
    static auto prepare_four(auto column, T* out) {
        constexpr int fraction_bits = 16, unit = 1 << fraction_bits, margin = 4;
        return [out, factor = as<float>(column(2)) * float{unit},
                offset = __builtin_convertvector(column(1) * unit + (unit / 2 + margin), floats<Isa>)](
                   int at, const float* in) {
            constexpr int lanes = Isa::description.lanes;
            const auto fixed = [&](int i) {
                return Isa::truncate(load_packed<Isa>(in + i * lanes, lanes) * factor + offset);
            };
            const words<Isa> a = fixed(0), b = fixed(1), c = fixed(2), d = fixed(3);
            const auto least_fractions = lesser(lesser(as<u16>(a), as<u16>(b)), lesser(as<u16>(c), as<u16>(d)));
            if (Isa::lacks(as<i32>(least_fractions), splat<Isa>(unit - 2 * margin))) return false;
            const words<Isa> bytes = Isa::template narrow_four<T>(a >> fraction_bits, b >> fraction_bits,
                                                                  c >> fraction_bits, d >> fraction_bits);
            Isa::store_raw(out + at, bytes, Isa::description.bytes());
            return true;
        };
    }

  private:
    static constexpr float middle = 1536;
    static constexpr int one = 1 << 13;

    /// Adding the float just below a half, and then truncating, rounds halves away. Not-a-number becomes 0.
    template <simd::instruction_set Isa>
    static words<Isa> rounded(words<Isa> bits) {
        const words<Isa> size = bits & 0x7fffffff,
                         bounded = size > 0x7f800000 ? words<Isa>{} : lesser(size, splat<Isa>(bits_as<i32>(1e6F)));
        const auto whole = truncated<Isa>(as<float>(bounded) + 0.49999997F);
        return bits < 0 ? -whole : whole;
    }
};

struct dequantizer {
    using types = with_floats<false>;
    static constexpr std::string_view name = "dequantize";

    static constexpr columns parameters(const call& /*c*/, scaling from, scaling /*to*/) {
        return {bits_as<i32>(from.scale), from.zero_point};
    }

    template <simd::instruction_set Isa>
    static auto prepare(auto column, bool /*plain*/) {
        return [scale = as<float>(column(0)), zero = column(1)](float* out, const auto* in, int count) {
            store_packed<Isa>(out, to_floats<Isa>(Isa::load(in, count) - zero) * scale, count);
        };
    }
};

/// Each multiplier as it is; or where that gives the same for every 8-bit input, as a straight line.
template <bool Straight>
struct axis_requantizer {
    using types = between<Straight ? 2 : quantized_variants>;
    static constexpr std::string_view name = Straight ? "requantize_in_one_step" : "requantize_along_axis";

    /// Empty if a channel has no straight line.
    static constexpr columns parameters(const call& c, scaling from, scaling to) {
        const integer::rescale exact = op::quantize::as_rescale(from, to, c.output().type);
        if (!Straight) return {exact.positive.value, exact.positive.shift - 31, from.zero_point, to.zero_point};
        const list<int> table =
            byte_table(c.input().type, [&](int q) { return exact.apply(q - from.zero_point, to.zero_point); });
        const std::optional<straight_line> line =
            straight_line::through(table, c.input().type, from, c.output().type, to);
        if (!line) return {};
        return {line->slope, line->bits, from.zero_point, line->below, line->above};
    }

    template <simd::instruction_set Isa>
    static auto prepare(auto column, bool /*plain*/) {
        return [=, factor = column(0), shift = column(1), zero = column(2), offset = column(3)](
                   auto* out, const auto* in, int count) {
            const words<Isa> q = Isa::load(in, count);
            if constexpr (Straight) Isa::store(out, (q * factor + (q < zero ? offset : column(4))) >> shift, count);
            else Isa::store(out, rescaler<Isa>{factor, shift, factors::any}.scale(q - zero) + offset, count);
        };
    }
};

NPUQ_INLINE_END

/// Rows that would leave vectors mostly empty get their parameters element by element, repeated to fill whole ones.
/// False if the function has none for some index.
template <named Function>
constexpr bool convert_along_axis(const call& c, const lowering& to, int variant) {
    const tensor_info &in = c.input(), &out = c.output();
    const quantization& axis = in.quant.per_axis() ? in.quant : out.quant;
    const int total = in.elements(), lanes = to.unit.lanes, indices = max(axis.count, 1);
    const int inner = axis.per_axis() ? in.shape.product(axis.axis + 1, in.shape.rank()) : total,
              period = indices * inner;
    const bool spreads = axis.per_axis() && inner < 2 * lanes && (inner % lanes != 0) && period <= 2048;
    const int count = !spreads             ? indices
                      : period < 8 * lanes ? min(period / common_divisor(period, lanes) * lanes, total)
                                           : period;
    list<columns> all;
    bool plain = true;
    for (int i = 0; i < indices; ++i) {
        if (all[all.add(Function::parameters(c, in.quant[i], out.quant[i]))].empty()) return false;
        plain = plain && is_plain_scale(out.quant[i].scale);
    }
    list<i32> table;
    for (int column = 0; column < all[0].size(); ++column)
        for (int i = 0; i < count; ++i) table.add(all[spreads ? i / inner % indices : i][column]);
    overwriting overwrites{0, {}, max(out.bytes() - in.bytes(), 0)};
    if (in.type == element_type::float32 || out.type == element_type::float32) overwrites.inputs = {1};
    to.add_step(along_axis<Function>{total, count, spreads ? 1 : inner, plain},
                {to.output().at, to.input().at, to.plan.constant(table)}, variant, overwrites);
    return true;
}

constexpr void lower(const op::quantize& /*op*/, const call& c, const lowering& to) {
    const tensor_info &in = c.input(), &out = c.output();
    // Proving a straight line costs 256 evaluations for each channel.
    const bool few_bytes = bytes_of(in.type) * bytes_of(out.type) == 1 &&
                           max(in.quant.count, out.quant.count) <= min(in.elements() / 256, 64);
    if (in.type == element_type::float32) convert_along_axis<quantizer>(c, to, variant_for(out.type));
    else if (!few_bytes || !convert_along_axis<axis_requantizer<true>>(c, to, between<2>::variant(in.type, out.type)))
        convert_along_axis<axis_requantizer<false>>(c, to, between<quantized_variants>::variant(in.type, out.type));
}

constexpr void lower(const op::dequantize& /*op*/, const call& c, const lowering& to) {
    convert_along_axis<dequantizer>(c, to, variant_for(c.input().type));
}

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/copy.hpp>
#include <npuq/backends/cpu/float_math.hpp>
#include <npuq/backends/cpu/pairwise.hpp>
#include <npuq/ops/reduction.hpp>
#include <npuq/quant/fixed_point.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Operands: output, input.
struct reducer {
    static constexpr std::string_view name = "reduce";
    static constexpr int variants = all_variants;

    integer::reduce form;
    int input_zero_point = 0;
    output_range output;
    flag long_indices{};

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = element_of<Variant>;
        for (int slab = 0; slab < form.outer; ++slab) {
            const T* in = memory.get<T>(1) + slab * form.length * form.inner;
            if constexpr (sizeof(T) <= 2) {
                // The sum of 2^15 differences fits a lane, and so does an index beside its value.
                if (form.kind < reduction::arg_max && form.inner > 1 && form.length <= 1 << 15) {
                    columns<Isa>(memory.get<T>(0) + slab * form.inner, in);
                    continue;
                }
                if (form.inner == 1 && form.length >= Isa::description.lanes && form.length <= 1 << 15) {
                    row<Isa>(in, memory, slab);
                    continue;
                }
            }
            if constexpr (std::same_as<T, float>) {
                if (form.kind <= reduction::sum && form.inner > 1) {
                    add_columns<Isa>(memory.get<T>(0) + slab * form.inner, in);
                    continue;
                }
            }
            for (int i = 0; i < form.inner; ++i) column(in + i, memory, slab * form.inner + i);
        }
    }

  private:
    bool seeks_largest() const { return form.kind == reduction::max || form.kind == reduction::arg_max; }

    template <simd::instruction_set Isa, class T>
    void columns(T* out, const T* in) const {
        if (form.kind > reduction::sum)
            return for_each_vector<Isa, T>(form.inner, [&](int c, int count) {
                packed<Isa, T> best = load_packed<Isa>(in + c, count);
                for (int i = 1; i < form.length; ++i)
                    best = extremum{seeks_largest()}(best, load_packed<Isa>(in + i * form.inner + c, count));
                store_packed<Isa>(out + c, best, count);
            });
        // With wide vectors, a pass takes four of each row, so that no cache line is read many times.
        constexpr int lanes = Isa::description.lanes, vectors = Isa::description.is_wide() ? 4 : 1;
        for_each_vector<Isa, std::conditional_t<vectors == 1, i32, u8>>(form.inner, [&](int c, int channels) {
            struct partial_sums {
                words<Isa> even, odd;
                const T* next;
            } parts[unsigned{vectors}]{};
            const auto for_each_part = [&](auto visit) {
#pragma GCC unroll 4
                for (int v = 0; v < vectors; ++v)
                    if (v * lanes < channels) visit(parts[v], c + v * lanes, min(channels - v * lanes, lanes));
            };
            for_each_part([&](partial_sums& part, int first, int /*count*/) {
                part.even = splat<Isa>(-input_zero_point * form.length);
                part.next = in + first;
            });
            for (int pairs = form.length / 2; pairs > 0; --pairs)
                for_each_part([&](partial_sums& part, int /*first*/, int count) {
                    part.even += load_next<Isa>(part.next, count, form.inner);
                    part.odd += load_next<Isa>(part.next, count, form.inner);
                });
            for_each_part([&](partial_sums& part, int first, int count) {
                if (form.length % 2 != 0) part.even += Isa::load(part.next, count);
                Isa::store(out + first, output.finish(part.even + part.odd, rescaler<Isa>{form.factor}), count);
            });
        });
    }

    /// A sum or a mean of floats.
    template <simd::instruction_set Isa>
    void add_columns(float* out, const float* in) const {
        const auto divisor = static_cast<float>(form.kind == reduction::mean ? form.length : 1);
        for_each_vector<Isa>(form.inner, [&](int c, int count) {
            floats<Isa> sums{};
            for (int i = 0; i < form.length; ++i) sums += load_packed<Isa>(in + i * form.inner + c, count);
            store_packed<Isa>(out + c, sums / divisor, count);
        });
    }

    /// Of at least one vector of adjacent elements.
    template <simd::instruction_set Isa, class T>
    void row(const T* in, const operands& memory, int at) const {
        constexpr int lanes = Isa::description.lanes;
        words<Isa> total{};
        if (form.kind <= reduction::sum) {
            for_each_vector<Isa>(form.length, [&](int i, int count) { total += Isa::load(in + i, count); });
            const i64 sum = sum_of_words<Isa>(total) - input_zero_point * form.length;
            memory.get<T>(0)[at] = static_cast<T>(output.finish(sum, form.factor));
            return;
        }
        // The least key is that of the first of the best values. A last vector moves back, to end with the row.
        total = splat<Isa>(0x7fffffff);
        for (int next = 0; next < form.length; next += lanes) {
            const int i = min(next, form.length - lanes);
            const words<Isa> values = Isa::load(in + i, lanes);
            total = lesser(total, ((seeks_largest() ? ~values : values) << 16) + ramp<Isa>() + i);
        }
        const int best = least_word<Isa>(total) & 0xffff;
        write(memory, at, in[best], best);
    }

    template <class T>
    void write(const operands& memory, int at, T value, int index) const {
        if (form.kind < reduction::arg_max) memory.get<T>(0)[at] = value;
        else if (long_indices) memory.get<i64>(0)[at] = index;
        else memory.get<i32>(0)[at] = index;
    }

    template <class T>
    void column(const T* in, const operands& memory, int at) const {
        if (form.kind >= reduction::max) {
            int best = 0;
            T value = in[0];
            for (int i = 1; i < form.length; ++i)
                if (const T next = in[i * form.inner]; seeks_largest() ? next > value : next < value)
                    value = next, best = i;
            return write(memory, at, value, best);
        }
        std::conditional_t<std::integral<T>, i64, T> total = in[0];
        for (int i = 1; i < form.length; ++i)
            total = calculate(form.kind == reduction::product ? arithmetic::mul : arithmetic::add, total,
                              decltype(total){in[i * form.inner]});
        if constexpr (sizeof(T) <= 2) total = output.finish(total - i64{input_zero_point} * form.length, form.factor);
        else if (form.kind == reduction::mean) total /= static_cast<decltype(total)>(form.length);
        if constexpr (std::same_as<T, i32>) total = saturate(total, element_type::int32);
        memory.get<T>(0)[at] = static_cast<T>(total);
    }
};

/// On int8, uint8 or float32. Operands: output, input.
struct l2_normalizer {
    static constexpr std::string_view name = "l2_normalization";
    static constexpr int variants = 3;

    int rows = 1, depth = 1;
    int input_zero_point = 0;
    output_range output;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = std::conditional_t<Variant == 2, float, element_of<Variant>>;
        const T* in = memory.get<T>(1);
        T* out = memory.get<T>(0);
        for (int row = 0; row < rows; ++row, in += depth, out += depth) {
            if constexpr (std::same_as<T, float>) {
                const float inverse = 1 / max(real::sqrt(dot<Isa>(in, in, depth)), 1e-6F);
                for_each_vector<Isa>(depth, [&](int i, int count) {
                    store_packed<Isa>(out + i, load_packed<Isa>(in + i, count) * inverse, count);
                });
            } else {
                i64 squares = 0;
                for (int i = 0; i < depth; ++i) squares += (in[i] - input_zero_point) * (in[i] - input_zero_point);
                int quarters = 0;
                for (; squares > 0x7fffffff; ++quarters) squares /= 4;
                const multiplier inverse = fixed_point::inverse_root(static_cast<i32>(squares));
                // TFLite shifts uint8 up before it rounds twice, and takes the same off the shift for int8.
                const int up = std::same_as<T, u8> ? 7 : 0;
                for (int i = 0; i < depth; ++i)
                    out[i] = static_cast<T>(output.finish(rescale(i64{in[i] - input_zero_point} << up,
                                                                  {inverse.value, inverse.shift + quarters + up - 7})));
            }
        }
    }
};

NPUQ_INLINE_END

constexpr void lower(const integer::reduce& op, const call& /*c*/, const lowering& to) {
    const operand in = made_dense(to, to.input().permuted(op.order)), &out = to.output();
    to.add_step(
        reducer{op, in.zero_point,
                is_quantized(out.type) ? output_range::of(out.type, out.zero_point).rounding_once(op.rounds_once)
                                       : output_range{},
                out.type == element_type::int64},
        {out.at, in.at}, variant_for(in.type));
}

/// On floats.
template <reduction Kind>
constexpr void lower(const op::reduce<Kind>& op, const call& c, const lowering& to) {
    lower(op.form(c), c, to);
}

constexpr void lower(const op::l2_normalization& /*op*/, const call& c, const lowering& to) {
    const tensor_info &in = c.input(), &out = c.output();
    const int depth = in.shape.from_end(1);
    const bool real = in.type == element_type::float32;
    to.add_step(l2_normalizer{in.elements() / depth, depth, in.zero_point(),
                              real ? output_range{} : output_range::of(out.type, out.zero_point())},
                {to.output().at, to.input().at}, real ? 2 : variant_for(in.type));
}

}  // namespace npuq::kernels

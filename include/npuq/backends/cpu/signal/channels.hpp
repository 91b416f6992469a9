#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/signal/channels.hpp>
#include <npuq/quant/real.hpp>

// The kernels of the filter bank, and of the Signal operators that work on its channels. Their operands are the
// operator's inputs, its outputs, and then any state or LUT. Results that do not fit their type wrap, as in TFLite
// Micro.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

struct filter_bank {
    static constexpr std::string_view name = "filter_bank";
    static constexpr int variants = 1;

    int channels = 1;
    flag unsigned_weights{};  ///< no weight or unweight is negative
    flag whole_vectors{};     ///< no band ends with a part of one

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using input = op::signal_filter_bank;
        u64* const out = memory.get<u64>(input::widths + 1);
        u64 carried = 0;
        for (int band = 0; band <= channels; ++band) {
            const int first = memory.get<i16>(input::weight_starts)[band], width = memory.get<i16>(input::widths)[band];
            const u32* const energies = memory.get<u32>(input::energies) + memory.get<i16>(input::energy_starts)[band];
            const i16 *const weights = memory.get<i16>(input::weights) + first, *const unweights =
                                                                                    memory.get<i16>(input::unweights) +
                                                                                    first;
            u64 below = carried, above = 0;
            int i = 0;
            if constexpr (requires(words<Isa> x) { Isa::sum_unsigned_products(below, x, x); }) {
                for (constexpr int lanes = Isa::description.lanes; unsigned_weights && i < width; i += lanes) {
                    const int count = whole_vectors ? lanes : min(width - i, lanes);
                    const words<Isa> x = Isa::load_raw(energies + i, 4 * count);
                    below = Isa::sum_unsigned_products(below, x, Isa::load(weights + i, count));
                    above = Isa::sum_unsigned_products(above, x, Isa::load(unweights + i, count));
                }
            }
            for (; i < width; ++i) {
                below += static_cast<u64>(i64{energies[i]} * weights[i]);
                above += static_cast<u64>(i64{energies[i]} * unweights[i]);
            }
            if (band > 0) out[band - 1] = below;
            carried = above;
        }
    }
};

struct channel_roots {
    static constexpr std::string_view name = "channel_roots";
    static constexpr int variants = 1;

    int channels = 1;

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        const i32 shift = *memory.get<i32>(1);
        if (shift < 0 || shift > 31)
            return status::failure("the shift of SignalFilterBankSquareRoot is not from 0 to 31");
        for (int i = 0; i < channels; ++i) memory.get<u32>(2)[i] = nearest_root(memory.get<u64>(0)[i]) >> shift;
        return {};
    }

    /// As in TFLite Micro, the root of a number of 32 bits is at most 2^16 - 1.
    template <std::same_as<u64> T>
    static u32 nearest_root(T x) {
        if (x == 0) return 0;
        const int spare_bits = (64 - bits_in(x)) / 2;
        u32 root = root_or_one_more(x << 2 * spare_bits) >> spare_bits;
        if (T{root} * root > x) --root;
        const u32 largest = x >> 32 == 0 ? 0xffff : 0xffffffff;
        return x - T{root} * root > root && root != largest ? root + 1 : root;
    }

  private:
    /// The root of a number from 2^62 on, rounded down, or one more. It needs only divisions of 32 bits. Newton's
    /// method gives the root of the upper word, which is the upper half of the result, and one more step gives the
    /// lower half.
    template <std::same_as<u64> T>
    static u32 root_or_one_more(T x) {
        const auto upper = static_cast<u32>(x >> 32), next_bits = static_cast<u32>(x) >> 17;
        u32 high = 3 << 14;  // the middle of the range, from which three steps suffice
#pragma GCC unroll 3
        for (int step = 0; step < 3; ++step) high = (high + upper / high) / 2;
        if (high > 0xffff || high * high > upper) --high;
        return high << 16 | min(((upper - high * high) << 15 | next_bits) / high, 0xffff);
    }
};

struct noise_subtraction {
    static constexpr std::string_view name = "noise_subtraction";
    static constexpr int variants = 1;

    op::signal_filter_bank_spectral_subtraction op;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const auto times = [](u32 value, int factor) { return u64{value} * static_cast<u32>(factor); };
        const auto whole = [&](u64 product) { return static_cast<u32>(product >> op.spectral_subtraction_bits); };
        u32* const noise = memory.get<u32>(3);
        for (int i = 0; i < op.num_channels; ++i) {
            const bool alternate = i % 2 != 0;
            const u32 input = memory.get<u32>(0)[i], signal = input << op.smoothing_bits;
            const u32 average =
                whole(times(signal, alternate ? op.alternate_smoothing : op.smoothing) +
                      times(noise[i], alternate ? op.alternate_one_minus_smoothing : op.one_minus_smoothing));
            const u32 subtracted = min(average, signal);
            memory.get<u32>(1)[i] =
                max((signal - subtracted) >> op.smoothing_bits, whole(times(input, op.min_signal_remaining)));
            memory.get<u32>(2)[i] = noise[i] = op.clamping ? subtracted : average;
        }
    }
};

/// A positive number as 2^octave (1 + fraction / 2^Bits), with the fraction rounded down.
template <int Bits>
struct in_octaves {
    int octave, fraction;

    explicit in_octaves(u32 x)
        : octave(31 - __builtin_clz(x)), fraction(static_cast<int>(x << (31 - octave) << 1 >> (32 - Bits))) {}
};

struct gain_control {
    static constexpr std::string_view name = "gain_control";
    static constexpr int variants = 1;

    int channels = 1, snr_shift = 0;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr int ratio_bits = 12, result_bits = 6;  // after the binary point
        for (int i = 0; i < channels; ++i) {
            const auto gain = static_cast<u32>(gain_for(memory.get<u32>(1)[i], memory.get<i16>(2)));
            const auto ratio = static_cast<u32>(u64{memory.get<u32>(0)[i]} * gain >> snr_shift);
            // The compression is x^2 / 4 up to 2, and x - 1 from there on.
            memory.get<u32>(3)[i] = ratio < 2 << ratio_bits
                                        ? ratio * ratio / 4 >> (2 * ratio_bits - result_bits)
                                        : (ratio >> (ratio_bits - result_bits)) - (1 << result_bits);
        }
    }

  private:
    /// Evaluates the parabola of the noise's octave by Horner's rule, with five more bits than the coefficients have.
    template <std::same_as<i16> T>
    static T gain_for(u32 noise, const T* lut) {
        constexpr int fraction_bits = 10, guard_bits = 5, dropped = fraction_bits + guard_bits;
        if (noise <= 2) return lut[noise];
        const auto [octave, fraction] = in_octaves<fraction_bits>{noise};
        const T* const coefficients = lut + 2 + 4 * (octave - 1);
        const int slope =
            (coefficients[1] << guard_bits) + (coefficients[2] * fraction >> (fraction_bits - guard_bits));
        return static_cast<T>(coefficients[0] + ((i64{slope} * fraction + (1 << (dropped - 1))) >> dropped));
    }
};

/// Within an octave, log2(1 + f) is f and a small correction. The LUT has that correction at the ends of 128 segments.
struct channel_logarithms {
    static constexpr std::string_view name = "channel_logarithms";
    static constexpr int variants = 1;
    static constexpr int fraction_bits = 16, segments = 128, segment_length = (1 << fraction_bits) / segments;

    int channels = 1;
    op::signal_filter_bank_log op;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr u32 half = 1 << (fraction_bits - 1);
        constexpr auto ln2 = static_cast<u64>(std::numbers::ln2 * (1 << fraction_bits));
        for (int i = 0; i < channels; ++i) {
            const auto [octave, fraction] =
                in_octaves<fraction_bits>{max(memory.get<u32>(0)[i] << op.input_correction_bits, 1)};
            const i16* const ends = memory.get<i16>(2) + fraction / segment_length;
            // TFLite Micro divides by the length of the octave here, and not by that of the segment.
            const int correction = ends[0] + ((ends[1] - ends[0]) * (fraction % segment_length) >> fraction_bits);
            const auto binary = static_cast<u32>((octave << fraction_bits) + fraction + correction);
            const auto natural = static_cast<u32>((binary * ln2 + half) >> fraction_bits);
            memory.get<i16>(1)[i] =
                static_cast<i16>(min((natural * static_cast<u32>(op.output_scale) + half) >> fraction_bits, 32767));
        }
    }
};

NPUQ_INLINE_END

template <std::same_as<op::signal_filter_bank> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    const auto all_of = [&](int input, auto holds) {
        const tensor_info& t = c.input(input);
        bool all = t.is_constant;
        for (int i = 0; all && i < t.elements(); ++i) all = holds(c.g.integer(t, i));
        return all;
    };
    const auto is_unsigned = [](i64 weight) { return weight >= 0; };
    to.add_step(filter_bank{op.num_channels, all_of(Op::weights, is_unsigned) && all_of(Op::unweights, is_unsigned),
                            all_of(Op::widths, [&](i64 width) { return width % to.unit.lanes == 0; })},
                to.addresses());
}

template <std::same_as<op::signal_filter_bank_square_root> Op>
constexpr void lower(const Op& /*op*/, const call& c, const lowering& to) {
    to.add_step(channel_roots{c.input().elements()}, to.addresses());
}

template <std::same_as<op::signal_filter_bank_spectral_subtraction> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    to.add_step(noise_subtraction{op}, to.addresses_and(to.plan.own_state(c.input().bytes())));
}

template <std::same_as<op::signal_pcan> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    to.add_step(gain_control{c.input().elements(), op.snr_shift}, to.addresses());
}

template <std::same_as<op::signal_filter_bank_log> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    list<i64> corrections(channel_logarithms::segments + 1);
    for (int i = 0; i < corrections.size(); ++i) {
        const double fraction = static_cast<double>(i) / channel_logarithms::segments;
        const double correction = real::log(1 + fraction) * std::numbers::log2e - fraction;
        corrections[i] = round_half_away(correction * (1 << channel_logarithms::fraction_bits));
    }
    to.add_step(channel_logarithms{c.input().elements(), op},
                to.addresses_and(to.plan.constant(corrections, sizeof(i16))));
}

}  // namespace npuq::kernels

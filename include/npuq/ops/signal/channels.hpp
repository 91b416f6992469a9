#pragma once

#include <npuq/ops/signal/operator.hpp>

// The Signal operators that gather the energies of a spectrum into channels, and then work on each channel.
namespace npuq::op {

/// A bank of triangular filters, such as the mel filters.
///
/// The energies are cut into bands, one more than there are channels. Channel i is the sum of the energies of band i
/// times their `unweights`, and of those of band i + 1 times their `weights`. Three tables have an entry for each band:
/// its first energy, the position of its first weight and unweight, and its width.
struct signal_filter_bank {
    static constexpr std::string_view name = "SignalFilterBank";
    static constexpr signature takes{.inputs = {6, 6}, .types = {element_type::uint32}};
    static constexpr element_type operand_types[] = {element_type::uint32, element_type::int16, element_type::int16,
                                                     element_type::int16,  element_type::int16, element_type::int16,
                                                     element_type::uint64};
    /// The indices of the inputs.
    static constexpr int energies = 0, weights = 1, unweights = 2, energy_starts = 3, weight_starts = 4, widths = 5;

    int num_channels = 1;

    constexpr void for_each_option(auto visit) { visit("num_channels", num_channels, signal_limits::length); }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::uint64; }

    constexpr inferred infer(const a_call auto& c) const {
        for (int i = energies; i <= widths; ++i) {
            const auto& t = c.input(i);
            if (t.shape.rank() != 1) return format("input ", i, " is ", t.shape, " and needs one axis");
            const bool is_table = t.is_constant && t.data.size() > 0 && t.type == element_type::int16;
            if (i >= energy_starts && (!is_table || t.elements() <= num_channels))
                return format("input ", i, " needs to be a constant with an int16 for each of ", i64{num_channels} + 1,
                              " bands");
        }
        for (int band = 0; band <= num_channels; ++band)
            for (const int read : {energies, weights, unweights}) {
                const i64 first = c.g.integer(c.input(read == energies ? energy_starts : weight_starts), band);
                const i64 width = c.g.integer(c.input(widths), band);
                if (first < 0 || width < 0 || first + width > c.input(read).elements())
                    return format("band ", band, " reads ", width, " elements from ", first, " on, and input ", read,
                                  " has ", c.input(read).elements());
            }
        return shape{num_channels};
    }
};

/// The rounded square root of each channel, shifted right by the second input. That undoes SignalFftAutoScale.
struct signal_filter_bank_square_root {
    static constexpr std::string_view name = "SignalFilterBankSquareRoot";
    static constexpr signature takes{.inputs = {2, 2}, .types = {element_type::uint64}};
    static constexpr element_type operand_types[] = {element_type::uint64, element_type::int32, element_type::uint32};

    static constexpr element_type result_type(const call& /*c*/) { return element_type::uint32; }

    static constexpr inferred infer(const a_call auto& c) {
        if (c.input(1).elements() != 1) return format("the shift is ", c.input(1).shape, " and needs to be one number");
        return if_vector(c, 0, c.input().elements(), c.input().shape);
    }
};

/// Estimates the noise of each channel by a running average over the runs, and subtracts it. The outputs are the rest,
/// and the estimate.
///
/// The estimate has `smoothing_bits` more fractional bits than the input, and the five factors have
/// `spectral_subtraction_bits`. Odd channels are averaged with the alternate factors.
struct signal_filter_bank_spectral_subtraction {
    static constexpr std::string_view name = "SignalFilterBankSpectralSubtraction";
    static constexpr signature takes{.types = {element_type::uint32}, .outputs = {2, 2}};
    static constexpr element_type operand_types[] = {element_type::uint32, element_type::uint32, element_type::uint32};
    static constexpr bool has_own_state = true;

    int num_channels = 1;
    int smoothing = 0, one_minus_smoothing = 0;  ///< the shares of the input and of the old estimate in the new one
    int alternate_smoothing = 0, alternate_one_minus_smoothing = 0;
    int min_signal_remaining = 0;  ///< the share of the input that always remains
    int smoothing_bits = 0, spectral_subtraction_bits = 0;
    flag clamping{};  ///< the estimate is never above the input

    constexpr void for_each_option(auto visit) {
        visit("num_channels", num_channels, signal_limits::length);
        visit("smoothing", smoothing, signal_limits::factor);
        visit("one_minus_smoothing", one_minus_smoothing, signal_limits::factor);
        visit("alternate_smoothing", alternate_smoothing, signal_limits::factor);
        visit("alternate_one_minus_smoothing", alternate_one_minus_smoothing, signal_limits::factor);
        visit("min_signal_remaining", min_signal_remaining, signal_limits::factor);
        visit("smoothing_bits", smoothing_bits, signal_limits::shift);
        visit("spectral_subtraction_bits", spectral_subtraction_bits, signal_limits::wide_shift);
        visit("clamping", clamping.value, signal_limits::boolean);
    }

    constexpr inferred infer(const a_call auto& c) const {
        return if_vector(c, 0, num_channels, list<shape>{c.input().shape, c.input().shape});
    }
};

/// Per-channel amplitude normalization. It multiplies each channel by a gain that depends on its noise, shifts right by
/// `snr_shift`, and compresses that ratio of signal to noise. Inputs: the channels, their noise, and the gain's LUT.
///
/// The LUT has the gains for a noise of 0 and 1. Each octave from 2 on then has four entries: the three coefficients of
/// a parabola, and a gap.
struct signal_pcan {
    static constexpr std::string_view name = "SignalPCAN";
    static constexpr signature takes{.inputs = {3, 3}, .types = {element_type::uint32}};
    static constexpr element_type operand_types[] = {element_type::uint32, element_type::uint32, element_type::int16,
                                                     element_type::uint32};
    static constexpr int lut_entries = 2 + 31 * 4 - 1;  ///< for every uint32, without the last gap

    int snr_shift = 0;

    constexpr void for_each_option(auto visit) { visit("snr_shift", snr_shift, signal_limits::wide_shift); }

    static constexpr inferred infer(const a_call auto& c) {
        if (const auto& lut = c.input(2).shape; lut.rank() != 1 || lut[0] < lut_entries)
            return format("the LUT is ", lut, " and needs at least ", lut_entries, " entries along one axis");
        const int channels = c.input().elements();
        return if_vector(c, 0, channels, if_vector(c, 1, channels, c.input().shape));
    }
};

/// The natural logarithm of each channel, shifted left by `input_correction_bits` before and multiplied by
/// `output_scale` after. That of 0 is 0.
struct signal_filter_bank_log {
    static constexpr std::string_view name = "SignalFilterBankLog";
    static constexpr signature takes{.types = {element_type::uint32}};
    static constexpr element_type operand_types[] = {element_type::uint32, element_type::int16};

    int output_scale = 1, input_correction_bits = 0;

    constexpr void for_each_option(auto visit) {
        visit("output_scale", output_scale, signal_limits::factor);
        visit("input_correction_bits", input_correction_bits, signal_limits::shift);
    }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::int16; }
    static constexpr inferred infer(const a_call auto& c) {
        return if_vector(c, 0, c.input().elements(), c.input().shape);
    }
};

}  // namespace npuq::op

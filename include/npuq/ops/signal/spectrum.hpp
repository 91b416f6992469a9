#pragma once

#include <npuq/ops/signal/operator.hpp>

// The Signal operators that lead from a frame to its spectrum, and back. A spectrum is a row of complex numbers, each
// stored as its real part and then its imaginary part.
namespace npuq::op {

/// Shifts a frame left as far as int16 allows, so that a transform loses fewer bits. The second output is the shift.
struct signal_fft_auto_scale {
    static constexpr std::string_view name = "SignalFftAutoScale";
    static constexpr signature takes{.types = {element_type::int16}, .outputs = {2, 2}};
    static constexpr element_type operand_types[] = {element_type::int16, element_type::int16, element_type::int32};

    static constexpr inferred infer(const a_call auto& c) {
        return if_vector(c, 0, c.input().elements(), list<shape>{c.input().shape, {}});
    }
};

/// The Fourier transform of each row of real numbers, which is first filled up with zeros to `fft_length`; or the
/// inverse. A spectrum has `fft_length / 2 + 1` frequencies. On integers, both directions divide by `fft_length`. On
/// floats, only the inverse does.
template <bool Inverse>
struct signal_fourier {
    static constexpr std::string_view name = Inverse ? "SignalIrfft" : "SignalRfft";
    static constexpr signature takes{.types = {element_type::int16, element_type::int32, element_type::float32}};
    static constexpr element_type operand_types[2] = {element_type::unknown, element_type::unknown};

    /// The twiddles are computed in one constant evaluation, and this keeps it within GCC's default limit.
    static constexpr interval lengths{4, 1 << 14};

    int fft_length = 4;

    constexpr void for_each_option(auto visit) { visit("fft_length", fft_length, lengths); }

    constexpr inferred infer(const a_call auto& c) const {
        int rest = fft_length;
        for (const int prime : {2, 3, 5})
            while (rest > 1 && rest % prime == 0) rest /= prime;
        // TFLite Micro crashes on any other length.
        if (fft_length % 2 != 0 || rest != 1)
            return format("the length ", fft_length, " needs to be even, with no prime factor above 5");
        const auto& in = c.input().shape;
        const int spectrum = fft_length + 2;
        if (in.rank() == 0 || (Inverse ? in.back() != spectrum : in.back() > fft_length))
            return format("the input ", in, " needs rows of ", Inverse ? "" : "at most ",
                          Inverse ? spectrum : fft_length);
        return in.with(in.rank() - 1, Inverse ? fft_length : spectrum);
    }
};

using signal_rfft = signal_fourier<false>;
using signal_irfft = signal_fourier<true>;

/// The squared magnitudes of a spectrum from `start_index` to before `end_index`. The others are zero.
struct signal_energy {
    static constexpr std::string_view name = "SignalEnergy";
    static constexpr signature takes{.types = {element_type::int16}};
    static constexpr element_type operand_types[] = {element_type::int16, element_type::uint32};

    int start_index = 0, end_index = 0;

    constexpr void for_each_option(auto visit) {
        visit("start_index", start_index, signal_limits::offset);
        visit("end_index", end_index, signal_limits::offset);
    }

    static constexpr element_type result_type(const call& /*c*/) { return element_type::uint32; }

    constexpr inferred infer(const a_call auto& c) const {
        const int frequencies = c.input().elements() / 2;
        if (start_index > end_index || end_index > frequencies)
            return format("the range from ", start_index, " to ", end_index, " is not within ", frequencies,
                          " frequencies");
        return if_vector(c, 0, c.input().elements(), shape{frequencies});
    }
};

}  // namespace npuq::op

#pragma once

#include <npuq/backends/cpu/convolution_form.hpp>

// Turns the sums of `across_tiles` into outputs. With short windows this takes as long as the dot products, so it has a
// form of its own for multipliers below 1/2, with the same results as `rescaler`.
//
// The right shift by s bits is a second high multiply, by 2^(31 - s), and Helium adds the zero point in the same
// instruction. It rounds halves up. A factor that is larger by one moves each product a little away from zero, which
// rounds halves away from zero; such a factor is called nudged. It moves nothing else across a boundary as long as the
// result is below 2^(31 - 2s).
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The largest shift whose nudged factor is exact for every 8-bit output.
inline constexpr int largest_nudged_shift = 11;

/// Finishes and stores one vector of channels for each of `Pixels` pixels. It keeps no reference to the layer, since
/// GCC at -O1 would then lose sight of its constants.
template <simd::instruction_set Isa, int Pixels>
class across_output {
    using vector = words<Isa>;
    using vectors = vector[unsigned{Pixels}];
    static constexpr int lanes = Isa::description.lanes;

  public:
    /// It starts at the output element `index`, and at the channel whose parameters are given.
    across_output(const convolution_form& conv, const operands& memory, int index, const u8* parameters)
        : next_(memory.get<u8>(convolution_form::output_operand) + index * bytes_of(conv.output_type)),
          parameters_(parameters) {}

    /// Those of the next channels.
    const u8* parameters() const { return parameters_; }

    /// Takes the 32-bit sums of the next `count` channels.
    ///
    /// Additions, multiplications and memory each have a unit of their own, and the core overlaps neighbouring
    /// instructions that use different ones. So each pixel is a stage behind the one before it.
    void finish(const convolution_form& conv, vectors& sums, int count) {
        const vector biases = Isa::take(parameters_);
        vector values{};
#pragma GCC unroll 3
        for (int p = 0; p < Pixels; ++p) {
            sums[p] = Isa::in_order(sums[p] + biases);
            if (p == 0) values = Isa::take(parameters_);
            if (conv.known != factors::any) sums[p] = Isa::in_order(multiplied(conv, sums[p], values));
        }
        const vector shifts = Isa::take(parameters_);
        store(conv, sums, count, [&](vector x) {
            if (conv.known == factors::any) return conv.output.finish(x, rescaler<Isa>{values, shifts, factors::any});
            return conv.output.template bound<Isa>(Isa::high_multiply_plus(x, shifts, conv.output.zero_point));
        });
    }

    /// Scales the 64-bit sum of one of the next `count` channels to 32 bits. An int64 output is not scaled, and is
    /// stored at once.
    i32 scale_long(const convolution_form& conv, i64 sum, int pixel, int lane, int count) const {
        const auto& [bias, scale] = reinterpret_cast<const long_channel*>(parameters_)[lane];
        if (conv.output_type == element_type::int64) {
            if (lane < count) reinterpret_cast<i64*>(next_)[pixel * conv.channels * conv.groups + lane] = sum + bias;
            return 0;
        }
        if (conv.output.rounds_once && conv.known != factors::any)
            return Isa::saturated_shift((sum + bias) * scale.value, scale.shift);
        return Isa::saturated_shift(rescale(sum + bias, scale, conv.output.rounds_once), 0);
    }

    /// Takes what `scale_long` gave for the next `count` channels.
    void finish_long(const convolution_form& conv, vectors& scaled, int count) {
        parameters_ += lanes * sizeof(long_channel);
        if (conv.output_type == element_type::int64) {
            next_ += lanes * sizeof(i64);
            return;
        }
        store(conv, scaled, count, [&](vector x) {
            return conv.output.template bound<Isa>(Isa::saturated_plus(x, conv.output.zero_point));
        });
    }

  private:
    /// The first of the two multiplications. A product that is rounded once is only truncated here.
    static vector multiplied(const convolution_form& conv, vector x, vector values) {
        if (conv.output.rounds_once) return Isa::high_multiply_down(x, values);
        const vector high = Isa::high_multiply(x, values);
        return conv.output.rectifies || conv.across.nudged ? high : high + (high >> 31);
    }

    void store(const convolution_form& conv, vectors& values, int count, auto last_stage) {
        if (conv.output_type == element_type::int8) store_as<i8>(conv, values, count, last_stage);
        else if (conv.output_type == element_type::uint8) store_as<u8>(conv, values, count, last_stage);
        else if (conv.output_type == element_type::int16) store_as<i16>(conv, values, count, last_stage);
        else store_as<i32>(conv, values, count, last_stage);
    }

    /// Applies `last_stage` to each vector, saturates it and stores it.
    template <std::integral T>
    void store_as(const convolution_form& conv, vectors& values, int count, auto last_stage) {
        const int pitch = conv.channels * conv.groups * int{sizeof(T)};
        const int to_next_channels = lanes * int{sizeof(T)} - (Pixels - 1) * pitch;
#pragma GCC unroll 5
        for (int p = 0; p < Pixels + 2; ++p) {
            if (p < Pixels) values[p] = Isa::in_order(last_stage(values[p]));
            if (p >= 1 && p <= Pixels)
                values[p - 1] = Isa::in_order(Isa::template saturated<T>(values[p - 1], conv.across.fits_halves));
            if (p >= 2) Isa::template put<T>(next_, values[p - 2], count, p <= Pixels ? pitch : to_next_channels);
        }
    }

    u8* next_;
    const u8* parameters_;
};

NPUQ_INLINE_END
}  // namespace npuq::kernels

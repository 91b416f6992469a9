#pragma once

#include <npuq/backends/cpu/convolution_form.hpp>

// The inner loop of `lane_tiles` on an instruction set that `pairs_steps`, as the DSP extension of Cortex-M does.
// convolution_form.hpp defines the terms.
//
// Its vectors are core registers, and a step takes two halves. Steps go in pairs, because one instruction then loads a
// pixel's input for both, and one word holds a channel's weights for both: those of the first step in its even bytes,
// and those of the second in its odd ones. A run with an odd number of steps ends with half a pair.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The core registers that a tile fills: its sums, a pair of inputs, the pairs of weights that it holds, and the two
/// addresses. With one pixel, it holds only the weights that one load brings.
constexpr int registers_for_pairs(int pixels, int channels) {
    constexpr int pair = 2, addresses = 2;
    return pixels * channels + pair + pair * (pixels == 1 ? min(channels, 2) : channels) + addresses;
}

/// The instructions of a pair of steps. A load of two words counts twice, since it takes about as long as two loads.
constexpr int cost_of_pair(int pixels, int channels) { return 2 * pixels * channels + 2 * pixels + 3 * channels; }

/// Stages `total` bytes as halves, less the zero point.
template <simd::instruction_set Isa, std::integral Byte>
void widen_bytes(i16* to, const Byte* from, int total, int zero_point) {
    for_each_vector<Isa, Byte, /*Unrolled=*/2>(total, [&](int first, int count) {
        if (count == 4) return Isa::widen_four(to + first, from + first, zero_point);
        for (int i = first; i < first + count; ++i) to[i] = static_cast<i16>(from[i] - zero_point);
    });
}

/// Adds the products of runs to the sums of `Pixels` pixels by `Channels` channels.
template <simd::instruction_set Isa, bool Depthwise, int Pixels, int Channels>
struct paired_steps {
    using two_words = typename Isa::two_words;
    using tile_sums = words<Isa>[unsigned{Pixels}][unsigned{Channels}];
    static constexpr int weights_in_pair = 4 * Channels;

    row_layout layout;
    bool offset_weights;
    int weight_zero_point;

    /// Does `steps` successive steps of one run, and moves `weights` past them.
    void accumulate(tile_sums& sums, const u8* input, const i8*& weights, int steps) const {
        constexpr int unrolled = Depthwise ? 2 : 4;  // the pragmas below must allow as many
        const int pairs = steps / 2;
        const auto take_pairs = [&](int count) {
#pragma GCC unroll 4
            for (int i = 0; i < count; ++i)
                take<true>(sums, input + 2 * i * layout.step_bytes, weights + i * weights_in_pair);
            if (pairs >= 2 * unrolled) {
                Isa::pin(input);
                Isa::pin(weights);
            }
            input += 2 * count * layout.step_bytes;
            weights += count * weights_in_pair;
        };
        // No register is left for a counter.
        const i8* const end = weights + pairs / unrolled * unrolled * weights_in_pair;
        if (pairs >= unrolled) {
            do take_pairs(unrolled);
            while (pairs >= 2 * unrolled && weights != end);
        }
        take_pairs(pairs % unrolled);
        if (steps % 2 == 0) return;
        take<false>(sums, input, weights);
        weights += weights_in_pair;
    }

  private:
    /// Loads one pixel's input for one step, or for `Both`. Neighbours in a depthwise tile need the same words, which
    /// the compiler loads once.
    template <bool Both>
    two_words load_input(const u8* address) const {
        if constexpr (Depthwise) {
            return {.first = load_words<Isa>(address),
                    .second = Both ? load_words<Isa>(address + layout.step_bytes) : words<Isa>{}};
        } else {
            const bool aligned = layout.pixel_bytes % 4 == 0 && (layout.runs == 1 || layout.run_bytes % 4 == 0);
            if (Both && aligned) return Isa::load_two(address);
            return {.first = Isa::load_raw(address, 4), .second = Isa::load_raw(address + 4, Both ? 4 : 0)};
        }
    }

    /// Does the first step of a pair, or `Both`. Weights are loaded only when the first pixel needs them.
    template <bool Both>
    void take(tile_sums& sums, const u8* input, const i8* weights) const {
        two_words bytes{}, halves[unsigned{Channels}];
#pragma GCC unroll 8
        for (int p = 0; p < Pixels; ++p) {
            // GCC keeps a const pair in memory.
            two_words activations = load_input<Both>(input + p * layout.pixel_bytes);
#pragma GCC unroll 4
            for (int c = 0; c < Channels; ++c) {
                if (p == 0) {
                    if (c % 2 == 0 && c + 1 < Channels) bytes = Isa::load_two(weights + 4 * c);
                    else bytes.first = c % 2 == 0 ? load_words<Isa>(weights + 4 * c) : bytes.second;
                    halves[c] = offset_weights ? Isa::template split_bytes<i8>(bytes.first, weight_zero_point)
                                               : Isa::split_bytes(bytes.first);
                }
                Isa::add_products(sums[p][c], activations.first, halves[c].first);
                if (Both) Isa::add_products(sums[p][c], activations.second, halves[c].second);
            }
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels

#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/ops/signal/frames.hpp>
#include <npuq/ops/signal/spectrum.hpp>

// The kernels of the Signal operators that work on frames, but for the Fourier transform. Their operands are the
// operator's inputs, its outputs, and then any state.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

struct frame_window {
    static constexpr std::string_view name = "frame_window";
    static constexpr int variants = 1;

    int frames = 1, length = 1, shift = 0;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const i16* const weights = memory.get<i16>(1);
        for (int frame = 0; frame < frames; ++frame) {
            const i16* const in = memory.get<i16>(0) + frame * length;
            i16* const out = memory.get<i16>(2) + frame * length;
            for_each_vector<Isa>(length, [&](int i, int n) {
                Isa::store(out + i, Isa::load(in + i, n) * Isa::load(weights + i, n) >> shift, n);
            });
        }
    }
};

/// The framer, the delay and the stacker. Each keeps the last `span` samples of a stream in a ring. It takes `step` new
/// samples at a time, and then gives the oldest `size`.
struct sliding_frames {
    static constexpr std::string_view name = "sliding_frames";
    static constexpr int variants = 1;

    /// The start of the state. The ring of each stream follows.
    struct position {
        i32 oldest;  ///< the index of that sample in each ring
        i32 steps;   ///< so far, less the whole periods since the first valid frame
    };

    int streams = 1, frames = 1;  ///< of one run
    int step = 1, span = 1, size = 1;
    int first_valid = 1;   ///< the steps that the first valid frame takes
    int period = 1;        ///< the steps from one valid frame to the next
    flag repeats_first{};  ///< the first step fills the whole ring
    flag reports{};        ///< a second output says whether all frames are valid

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        position& at = *memory.get<position>(reports ? 3 : 2);
        bool all_valid = true;
        for (int frame = 0; frame < frames; ++frame) {
            const int newest = at.oldest, copies = repeats_first && at.steps == 0 ? span / step : 1;
            at.oldest = (newest + step) % span;
            at.steps = at.steps + 1 == first_valid + period ? first_valid : at.steps + 1;
            const bool valid = at.steps == first_valid;
            all_valid = all_valid && valid;
            const int written_before_end = min(step, span - newest), read_before_end = min<int>(size, span - at.oldest);
            for (int stream = 0; stream < streams; ++stream) {
                const i16* const in = memory.get<i16>(0) + (stream * frames + frame) * step;
                i16* const out = memory.get<i16>(1) + (stream * frames + frame) * size;
                i16* const ring = reinterpret_cast<i16*>(&at + 1) + stream * span;
                for (int i = 0; i < copies; ++i) copy_elements<Isa>(ring + newest + i * step, in, written_before_end);
                copy_elements<Isa>(ring, in + written_before_end, step - written_before_end);
                if (valid) {
                    copy_elements<Isa>(out, ring + at.oldest, read_before_end);
                    copy_elements<Isa>(out + read_before_end, ring, size - read_before_end);
                } else {
                    __builtin_memset(out, 0, to_size(size) * sizeof(i16));
                }
            }
        }
        if (reports) *memory.get<u8>(2) = all_valid ? 1 : 0;
    }
};

/// The state has a frame for each stream: the sums that are not yet complete, and then zeros.
struct overlap_add {
    static constexpr std::string_view name = "overlap_add";
    static constexpr int variants = 2;  ///< int16 and float

    int streams = 1, frames = 1, size = 1, step = 1;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using T = std::conditional_t<Variant == 0, i16, float>;
        for (int frame = 0; frame < streams * frames; ++frame) {
            const T* const in = memory.get<T>(0) + frame * size;
            T* const pending = memory.get<T>(2) + frame / frames * size;
            add<Isa>(memory.get<T>(1) + frame * step, in, pending, step);
            add<Isa>(pending, in + step, pending + step, size - step);
        }
    }

  private:
    /// `out` may overlap an input that starts after it.
    template <simd::instruction_set Isa, number T>
    static void add(T* out, const T* a, const T* b, int count) {
        for_each_vector<Isa>(count, [&](int i, int n) {
            if constexpr (std::integral<T>) Isa::store(out + i, Isa::load(a + i, n) + Isa::load(b + i, n), n);
            else store_packed<Isa>(out + i, load_packed<Isa>(a + i, n) + load_packed<Isa>(b + i, n), n);
        });
    }
};

struct auto_scale {
    static constexpr std::string_view name = "auto_scale";
    static constexpr int variants = 1;

    int length = 1;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const i16* const in = memory.get<i16>(0);
        i16* const out = memory.get<i16>(1);
        // The highest bit of the largest magnitude is also the highest bit of any.
        words<Isa> bits{};
        for_each_vector<Isa, i16>(length, [&](int i, int n) {
            const packed<Isa, i16> samples = load_packed<Isa>(in + i, n);
            bits |= as<i32>(greater(samples, as<i16>(-as<u16>(samples))));
        });
        const i32 both = fold(bits, [](auto a, auto b) { return a | b; });
        int peak = static_cast<i16>(both | both >> 16);
        if (peak < 0) peak = peak_with_wrapping(in, length);

        const int shift = peak > 0 ? 15 - bits_in(static_cast<u64>(peak)) : 0;
        *memory.get<i32>(2) = shift;
        for_each_vector<Isa, i16>(length, [&](int i, int n) {
            store_packed<Isa>(out + i, as<i16>(as<u16>(load_packed<Isa>(in + i, n)) << shift), n);
        });
    }

  private:
    /// TFLite Micro keeps the running peak in an int16. The magnitude of -32768 wraps there, so that the next sample
    /// replaces it, with its sign. The features must equal its features, so this does the same.
    template <std::same_as<i16> T>
    static int peak_with_wrapping(const T* samples, int count) {
        T peak = 0;
        for (int i = 0; i < count; ++i)
            peak = samples[i] > peak ? samples[i] : static_cast<T>(max<int>(peak, -samples[i]));
        return peak;
    }
};

struct spectrum_energy {
    static constexpr std::string_view name = "spectrum_energy";
    static constexpr int variants = 1;

    int frequencies = 1, start = 0, end = 0;

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        const i16* const in = memory.get<i16>(0) + 2 * start;
        u32* const out = memory.get<u32>(1);
        __builtin_memset(out, 0, to_size(start) * sizeof(u32));
        for_each_vector<Isa>(end - start, [&](int i, int n) {
            const words<Isa> parts = Isa::load_raw(in + 2 * i, 4 * n);
            Isa::store_raw(out + start + i, Isa::dot_halves(words<Isa>{}, parts, parts), 4 * n);
        });
        __builtin_memset(out + end, 0, to_size(frequencies - end) * sizeof(u32));
    }
};

NPUQ_INLINE_END

template <std::same_as<op::signal_window> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    const int length = c.input(1).elements();
    to.add_step(frame_window{c.input().elements() / length, length, op.shift}, to.addresses());
}

constexpr void add_sliding_frames(const std::same_as<sliding_frames> auto& k, const lowering& to) {
    const int bytes = int{sizeof(sliding_frames::position)} +
                      round_up(k.streams * k.span * int{sizeof(i16)}, alignof(sliding_frames::position));
    to.add_step(k, to.addresses_and(to.plan.own_state(bytes)));
}

/// Without `prefill`, a frame starts with a step, so it is complete only with the step in which it ends.
template <std::same_as<op::signal_framer> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    const int samples = c.input().shape.back(), steps = divide_up(op.frame_size, op.frame_step);
    add_sliding_frames(sliding_frames{.streams = c.input().elements() / samples,
                                      .frames = samples / op.frame_step,
                                      .step = op.frame_step,
                                      .span = op.prefill ? op.frame_size : steps * op.frame_step,
                                      .size = op.frame_size,
                                      .first_valid = op.prefill ? 1 : steps,
                                      .reports = true},
                       to);
}

template <std::same_as<op::signal_delay> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    const int samples = c.input().shape.from_end(1);
    add_sliding_frames(sliding_frames{.streams = c.input().elements() / samples,
                                      .step = samples,
                                      .span = op.delay_length + samples,
                                      .size = samples},
                       to);
}

template <std::same_as<op::signal_stacker> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    add_sliding_frames(sliding_frames{.step = op.num_channels,
                                      .span = c.output().elements(),
                                      .size = c.output().elements(),
                                      .first_valid = op.stacker_right_context + 1,
                                      .period = op.stacker_step,
                                      .repeats_first = true,
                                      .reports = true},
                       to);
}

template <std::same_as<op::signal_overlap_add> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    const tensor_info& in = c.input();
    const int frames = in.shape.from_end(2);
    to.add_step(overlap_add{in.shape.product(0, in.shape.rank() - 2), frames, in.shape.back(), op.frame_step},
                to.addresses_and(to.plan.own_state(in.bytes() / frames)), in.type == element_type::int16 ? 0 : 1);
}

template <std::same_as<op::signal_fft_auto_scale> Op>
constexpr void lower(const Op& /*op*/, const call& c, const lowering& to) {
    to.add_step(auto_scale{c.input().elements()}, to.addresses());
}

template <std::same_as<op::signal_energy> Op>
constexpr void lower(const Op& op, const call& c, const lowering& to) {
    to.add_step(spectrum_energy{c.output().elements(), op.start_index, op.end_index}, to.addresses());
}

}  // namespace npuq::kernels

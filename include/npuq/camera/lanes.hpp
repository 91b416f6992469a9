#pragma once

#include <npuq/base/integer.hpp>

#ifdef __ARM_FEATURE_MVE
#include <arm_mve.h>
#endif

// The primitives of the camera's loops, which work on 16-bit numbers. Each set gives the same results. They are marked
// for inlining because at -Os compilers would call them.
namespace npuq::camera::inline NPUQ_ISA_NAME {

/// One number at a time, on any processor.
struct one_lane {
    static constexpr int count = 1;
    using numbers = int;

    [[gnu::always_inline]] static numbers splat(int value) { return value; }
    [[gnu::always_inline]] static numbers load(const i16* from) { return *from; }
    [[gnu::always_inline]] static void store(i16* to, numbers values) { *to = static_cast<i16>(values); }

    /// Loads the byte at each offset.
    [[gnu::always_inline]] static numbers gather(const u8* from, numbers offsets) { return from[offsets]; }

    /// Returns a * b / 2^15, with halves rounded up.
    [[gnu::always_inline]] static numbers high_multiply(numbers a, numbers b) { return (a * b + (1 << 14)) >> 15; }

    /// Returns a * m + b * n, of which only the low 16 bits count.
    [[gnu::always_inline]] static numbers weighted_sum(numbers a, int m, numbers b, int n) { return a * m + b * n; }

    [[gnu::always_inline]] static numbers clamped(numbers values, numbers high) { return clamp(values, 0, high); }

    /// The offsets of elements that are `step` apart.
    [[gnu::always_inline]] static numbers spaced(int /*step*/) { return 0; }

    /// Stores the table's entry for each index at its offset. Only the first `remaining` lanes are stored.
    template <number T>
    [[gnu::always_inline]] static void scatter(T* to, numbers offsets, const T* table, numbers indices,
                                               int /*remaining*/) {
        to[offsets] = table[indices];
    }
};

#ifdef __ARM_FEATURE_MVE

/// The vectors of Cortex-M55 and M85.
struct helium_lanes {
    static constexpr int count = 8;
    using numbers = int16x8_t;

    [[gnu::always_inline]] static numbers splat(int value) { return vdupq_n_s16(static_cast<i16>(value)); }
    [[gnu::always_inline]] static numbers load(const i16* from) { return vldrhq_s16(from); }
    [[gnu::always_inline]] static void store(i16* to, numbers values) { vstrhq_s16(to, values); }

    [[gnu::always_inline]] static numbers gather(const u8* from, numbers offsets) {
        return reinterpret_cast<numbers>(vldrbq_gather_offset_u16(from, as_unsigned(offsets)));
    }

    [[gnu::always_inline]] static numbers high_multiply(numbers a, numbers b) { return vqrdmulhq_s16(a, b); }

    [[gnu::always_inline]] static numbers weighted_sum(numbers a, int m, numbers b, int n) {
        return vmlaq_n_s16(vmulq_n_s16(a, static_cast<i16>(m)), b, static_cast<i16>(n));
    }

    [[gnu::always_inline]] static numbers clamped(numbers values, numbers high) {
        return vminq_s16(vmaxq_s16(values, splat(0)), high);
    }

    [[gnu::always_inline]] static numbers spaced(int step) {
        return reinterpret_cast<numbers>(vidupq_n_u16(0, 1)) * splat(step);
    }

    template <std::integral T>
    [[gnu::always_inline]] static void scatter(T* to, numbers offsets, const T* table, numbers indices, int remaining) {
        const mve_pred16_t wanted = vctp16q(static_cast<u32>(remaining));
        if constexpr (sizeof(T) == 1) {
            const numbers entries = gather(reinterpret_cast<const u8*>(table), indices);
            vstrbq_scatter_offset_p_s16(reinterpret_cast<i8*>(to), as_unsigned(offsets), entries, wanted);
        } else {
            const numbers entries = vldrhq_gather_shifted_offset_s16(table, as_unsigned(indices));
            vstrhq_scatter_shifted_offset_p_s16(to, as_unsigned(offsets), entries, wanted);
        }
    }

  private:
    [[gnu::always_inline]] static uint16x8_t as_unsigned(numbers values) {
        return reinterpret_cast<uint16x8_t>(values);
    }
};

using lanes = helium_lanes;

#else

using lanes = one_lane;

#endif

}  // namespace npuq::camera::inline NPUQ_ISA_NAME

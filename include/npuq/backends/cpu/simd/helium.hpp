#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>

#include <arm_mve.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// The vectors of Cortex-M55 and M85. Their float instructions are optional. unit.hpp describes the
/// primitives that every instruction set has.
///
/// There are eight registers, and both compilers reorder a tile until it spills, which nearly doubles its
/// instructions. So the steps of the inner loops are volatile, and stay in the order of the source.
struct helium {
    static constexpr unit description{.lanes = 4, .registers = 8, .sums_across = true};

    using words [[gnu::vector_size(16)]] = i32;

    static words splat(i32 value) { return as_words(vdupq_n_s32(value)); }

    static words load_raw(const void* from, int bytes) {
        const auto* start = static_cast<const i8*>(from);
        return as_words(bytes == 16 ? vldrbq_s8(start) : vldrbq_z_s8(start, vctp8q(static_cast<u32>(bytes))));
    }
    static void store_raw(void* to, words values, int bytes) {
        if (bytes == 16) vstrbq_s8(static_cast<i8*>(to), as_s8(values));
        else vstrbq_p_s8(static_cast<i8*>(to), as_s8(values), vctp8q(static_cast<u32>(bytes)));
    }

    static words load(const i8* from, int count) {
        return as_words(count == 4 ? vldrbq_s32(from) : vldrbq_z_s32(from, mask_of_first(count)));
    }
    static words load(const u8* from, int count) {
        return as_words(count == 4 ? vldrbq_u32(from) : vldrbq_z_u32(from, mask_of_first(count)));
    }
    static words load(const i16* from, int count) {
        return as_words(count == 4 ? vldrhq_s32(from) : vldrhq_z_s32(from, mask_of_first(count)));
    }

    /// Narrowing saturates into the bottom of each lane, which is all that the store takes.
    template <std::integral T>
    static void store(T* to, words values, int count) {
        asm("vqmovnb.s32 %q0, %q0" : "+w"(values));
        if constexpr (std::same_as<T, i8>) asm("vqmovnb.s16 %q0, %q0" : "+w"(values));
        if constexpr (std::same_as<T, u8>) asm("vqmovunb.s16 %q0, %q0" : "+w"(values));
        if constexpr (sizeof(T) == 2) {
            if (count == 4) vstrhq_s32(to, as_s32(values));
            else vstrhq_p_s32(to, as_s32(values), mask_of_first(count));
        } else {
            auto* bytes = reinterpret_cast<i8*>(to);
            if (count == 4) vstrbq_s32(bytes, as_s32(values));
            else vstrbq_p_s32(bytes, as_s32(values), mask_of_first(count));
        }
    }

    static words high_multiply(words a, words b) { return as_words(vqrdmulhq_s32(as_s32(a), as_s32(b))); }
    static words high_multiply_halves(words a, words b) { return as_words(vqrdmulhq_s16(as_s16(a), as_s16(b))); }
    static words high_multiply_down(words a, words b) { return as_words(vqdmulhq_s32(as_s32(a), as_s32(b))); }
    static words shift_half_up(words x, words count) { return as_words(vrshlq_s32(as_s32(x), as_s32(-count))); }

    static words load_halves(const i8* from, int zero_point) {
        const int16x8_t wide = vldrbq_s16(from);
        return as_words(zero_point == 0 ? wide : vsubq_n_s16(wide, static_cast<i16>(zero_point)));
    }

    static words dot_halves(words sums, words a, words b) {
        return sums + as_words(vmullbq_int_s16(as_s16(a), as_s16(b))) + as_words(vmulltq_int_s16(as_s16(a), as_s16(b)));
    }

    template <int Bits>
    static words shift_in(words older, words newest) {
        return as_words(vsriq_n_s32(as_s32(newest << (32 - Bits)), as_s32(older), Bits));
    }

    static words plus(words x, i32 number) { return as_words(vaddq_n_s32(as_s32(x), number)); }

    static words in_register(words value) {
        asm volatile("" : "+w"(value) : : "memory");
        return value;
    }

    /// Loads `from[indices[lane]]` into each of the first `count` lanes, and zeros into the rest.
    static words gather(const i32* from, words indices, int count) {
        return as_words(
            vldrwq_gather_shifted_offset_z_s32(from, reinterpret_cast<uint32x4_t>(indices), mask_of_first(count)));
    }

    /// Stores the four lanes 16 bytes apart, so that each goes to the same lane of a different vector in memory.
    static void spread(void* to, words values) {
        const uint32x4_t offsets = vidupq_n_u32(0, 8) * 2;  // the instruction counts in steps of at most 8
        vstrwq_scatter_offset_s32(static_cast<i32*>(to), offsets, as_s32(values));
    }

    /// Makes a vector of four numbers that are in scalar registers, two at a time.
    static words join(const i32 (&numbers)[4]) {
        words value;
        asm("vmov %q0[2], %q0[0], %1, %3\n\tvmov %q0[3], %q0[1], %2, %4"
            : "=w"(value)
            : "r"(numbers[0]), "r"(numbers[1]), "r"(numbers[2]), "r"(numbers[3]));
        return value;
    }

    /// Pins the sums of a tile in registers. A sum can only be in an even register, and asking for all of them at
    /// once keeps pointers out of those.
    static void hold(i32 (&sums)[6]) {
        asm volatile(""
                     : "+Te"(sums[0]), "+Te"(sums[1]), "+Te"(sums[2]), "+Te"(sums[3]), "+Te"(sums[4]), "+Te"(sums[5]));
    }
    static void hold(i32 (&sums)[4]) {
        asm volatile("" : "+Te"(sums[0]), "+Te"(sums[1]), "+Te"(sums[2]), "+Te"(sums[3]));
    }

    /// Loads a whole vector from any address, and moves `from` past it.
    static words take(const u8*& from) {
        words value;
        asm volatile("vldrb.8 %q0, [%1], #16" : "=w"(value), "+r"(from) : : "memory");
        return value;
    }

    /// Sums all the products of two vectors, which hold bytes if `Bytes` and otherwise halves. The result replaces
    /// `sum` if `Starts`, and is otherwise added to it.
    template <bool Bytes, bool Starts, std::signed_integral Sum>
    static void sum_across(Sum& sum, words a, words b) {
        if constexpr (sizeof(Sum) == 8) sum = vmlaldavaq_s16(Starts ? 0 : sum, as_s16(a), as_s16(b));
        else if constexpr (Starts)
            asm volatile("vmladav.s%c3 %0, %q1, %q2" : "=Te"(sum) : "w"(a), "w"(b), "n"(Bytes ? 8 : 16));
        else asm volatile("vmladava.s%c3 %0, %q1, %q2" : "+Te"(sum) : "w"(a), "w"(b), "n"(Bytes ? 8 : 16));
    }

#if __ARM_FEATURE_MVE & 2
    using floats [[gnu::vector_size(16)]] = float;

    static floats multiply_add(floats sums, floats a, floats b) {
        asm volatile("vfma.f32 %q0, %q1, %q2" : "+w"(sums) : "w"(a), "w"(b));
        return sums;
    }

    /// One factor can come from a scalar register, which saves a vector register.
    static floats multiply_add(floats sums, floats a, float b) {
        asm volatile("vfma.f32 %q0, %q1, %2" : "+w"(sums) : "w"(a), "r"(bits_as<u32>(b)));
        return sums;
    }

    /// GCC compares generic vectors of floats lane by lane.
    static floats if_greater(floats a, floats b, floats then, floats otherwise) {
        const auto native = [](floats x) { return reinterpret_cast<float32x4_t>(x); };
        return reinterpret_cast<floats>(vpselq_f32(native(then), native(otherwise), vcmpgtq_f32(native(a), native(b))));
    }
#endif

    /// Adds all the products of two vectors of unsigned lanes to a sum.
    static u64 sum_unsigned_products(u64 sum, words a, words b) {
        return vmlaldavaq_u32(sum, reinterpret_cast<uint32x4_t>(a), reinterpret_cast<uint32x4_t>(b));
    }

    /// These two take each lane as a complex number, as signal/complex.hpp explains. The product saturates.
    static words complex_product(words a, words b) {
        const int16x8_t real = vqrdmlsdhq_s16(vuninitializedq_s16(), as_s16(a), as_s16(b));
        return as_words(vqrdmladhxq_s16(real, as_s16(a), as_s16(b)));
    }
    template <bool Adds>
    static words add_turned(words a, words b) {
        return as_words(Adds ? vcaddq_rot90_s16(as_s16(a), as_s16(b)) : vcaddq_rot270_s16(as_s16(a), as_s16(b)));
    }

    static bool lacks(words a, words b) { return vminvq_u32(1, reinterpret_cast<uint32x4_t>(a & b)) == 0; }

    /// Loads and stores rows of `length` bytes that start `pitch` apart in memory, and are adjacent in a vector.
    class spacing {
      public:
        spacing(int rows, int length, int pitch) : mask_(vctp8q(static_cast<u32>(rows * length))) {
            for (int i = 0; i < 16; ++i) offsets_[i] = static_cast<u8>(i / length * pitch + i % length);
        }

        words load(const u8* from) const {
            return as_words(vldrbq_gather_offset_z_u8(from, vldrbq_u8(offsets_), mask_));
        }
        void store(u8* to, words values) const {
            vstrbq_scatter_offset_p_u8(to, vldrbq_u8(offsets_), reinterpret_cast<uint8x16_t>(values), mask_);
        }

      private:
        u8 offsets_[16];
        mve_pred16_t mask_;
    };

    struct byte_table {
        const u8* entries;

        words operator()(words indices) const {
            return as_words(vldrbq_gather_offset_u8(entries, reinterpret_cast<uint8x16_t>(indices)));
        }
    };

  private:
    /// The predicate that selects the first `count` lanes.
    static mve_pred16_t mask_of_first(int count) { return vctp32q(static_cast<u32>(count)); }
    static words as_words(auto vector) { return reinterpret_cast<words>(vector); }
    static int8x16_t as_s8(words w) { return reinterpret_cast<int8x16_t>(w); }
    static int16x8_t as_s16(words w) { return reinterpret_cast<int16x8_t>(w); }
    static int32x4_t as_s32(words w) { return reinterpret_cast<int32x4_t>(w); }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME
